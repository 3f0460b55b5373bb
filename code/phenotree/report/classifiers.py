"""Panels that show how well any classifier does."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from phenotree.report.theme import INK, MUTED
from phenotree.stats.estimates import FEWEST_PATIENTS, wilson_interval
from phenotree.stats.metrics import reliability


def draw_calibration(
    axes: Axes, labels: np.ndarray, chances: np.ndarray, shade: str, name: str
) -> None:
    bins = reliability(labels, chances)
    bins = bins[bins["count"] >= FEWEST_PATIENTS]
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, zorder=1)
    axes.vlines(bins["predicted"], *wilson_interval(bins["observed"], bins["count"]), shade, lw=1)
    axes.plot(bins["predicted"], bins["observed"], "o", ms=4, color=shade, label=name)
    axes.set_xlabel("Predicted probability")


def draw_confusion(
    axes: Axes, counts: np.ndarray, actual: Sequence[str], called: Sequence[str]
) -> None:
    """Each row is an actual class, and sums to 100%."""
    proportions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(proportions, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, place), proportion in np.ndenumerate(proportions):
        text, shade = (
            f"{proportion:.1%}\n{counts[row, place]:,}",
            "white" if proportion > 0.5 else INK,
        )
        axes.text(place, row, text, ha="center", va="center", color=shade)
    axes.set_xticks(range(len(called)), called)
    axes.set_yticks(range(len(actual)), actual)
    axes.set(xlabel="Called", ylabel="Actual")
