"""The figures of the simulated experiments."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from phenotree.causal.experiments.count_batches import FALSE_DISCOVERY_RATE
from phenotree.causal.experiments.scenarios import Runs
from phenotree.causal.narrative.experiments import (
    REMEDY_NAMES,
    SWEEP_NAMES,
    published_for,
    title_of,
)
from phenotree.report.theme import FAINT, INK, MUTED, colour, new_grid, notice, themed, wrapped

_ORIGINS = {
    "signal": ("Moved by the implanted signal", colour(0)),
    "nuisance": ("Moved by the confounder or batch", colour(3)),
    "neither": ("Moved by neither", MUTED),
}
_ERRORS = {"validation_error": "Where it was trained", "test_error": "In the test population"}
_BAND = "#cbd2d9"
_MOST_KMERS = 8


@themed()
def errors_beside_published(scores: pd.DataFrame) -> Figure:
    columns = [name for name in _ERRORS if name in scores]
    figure, panels = _rows(scores, len(columns))
    for axes, column in zip(panels, columns, strict=True):
        for row, name in enumerate(scores["scenario"].unique()):
            if published := published_for(name):
                median, low, high = getattr(published, column)
                axes.barh(row - 0.2, high - low, 0.24, left=low, color=_BAND)
                axes.vlines(median, row - 0.34, row - 0.06, color=INK, lw=1.6)
        _dots(axes, scores, column, colour(0), offset=0.14)
        axes.axvline(0.5, color=MUTED, ls=":", lw=1)
        axes.set(title=_ERRORS[column], xlabel="Balanced error (0.5 is guessing)")
        axes.set_xlim(-0.01, max(0.6, scores[columns].max().max() + 0.02))
    handles = [
        Patch(color=_BAND, label="Published range and median"),
        Line2D(
            [], [], color=colour(0), marker="o", ls="", ms=4, label="Our repetitions and median"
        ),
    ]
    figure.legend(handles=handles, loc="outside lower right", ncols=2)
    return figure


@themed()
def learned_effects(scores: pd.DataFrame) -> Figure:
    figure, panels = _rows(scores, 2, sharex=True)
    causes = {"signal": "The signal alone", "nuisance": "The confounder or batch alone"}
    for axes, (cause, title) in zip(panels, causes.items(), strict=True):
        _dots(axes, scores, f"{cause}_effect", _ORIGINS[cause][1])
        axes.axvline(0, color=MUTED, lw=0.8)
        axes.set(title=title, xlabel="Change in the model's score (SD)")
    return figure


@themed()
def largest_coefficients(runs: Runs) -> Figure:
    """The k-mers with the largest mean coefficient. Simulated genes are new in each repetition."""
    repetitions = runs.scores["scenario"].value_counts(sort=False)
    names = [name for name in repetitions.index if not name.startswith("rnaseq")]
    if not names:
        return notice("No scenario has k-mers.")
    figure, panels = new_grid(len(names), 2 if len(names) == 4 else 3, 2.0, 0.7)
    for axes, name in zip(panels, names, strict=True):
        found = runs.features[runs.features["scenario"] == name].groupby("feature")
        means = found["coefficient"].sum() / repetitions[name]
        means = means[means.abs().nlargest(_MOST_KMERS).index]
        origins = [found.get_group(kmer)["origin"].mode()[0] for kmer in means.index]
        axes.barh(range(len(means)), means, color=[_ORIGINS[origin][1] for origin in origins])
        axes.set_yticks(range(len(means)), means.index, family="monospace")
        axes.axvline(0, color=MUTED, lw=0.8)
        axes.set(title=wrapped(title_of(name), 40), ylim=(_MOST_KMERS - 0.4, -0.6))
        axes.set_xlabel("Mean coefficient per SD")
    handles = [Patch(color=shade, label=label) for label, shade in _ORIGINS.values()]
    figure.legend(handles=handles, loc="outside lower right", ncols=3)
    _mark_simulated(figure)
    return figure


@themed()
def discoveries(scores: pd.DataFrame) -> Figure:
    if "genes_found" not in scores:
        return notice("No scenario has genes.")
    scores = scores.dropna(subset="genes_found")
    figure, panels = _rows(scores, 2, sharex=True)
    _dots(panels[0], scores, "genes_found", colour(0))
    _dots(panels[1], scores, "false_discoveries", colour(3))
    panels[0].set(title="True genes that are found", xlim=(0, 1.03))
    panels[1].set_title("Calls that are false")
    panels[1].axvline(FALSE_DISCOVERY_RATE, color=MUTED, ls=":", lw=1)
    panels[1].xaxis.set_major_formatter(PercentFormatter(1))
    return figure


@themed()
def remedy_curves(sweeps: pd.DataFrame) -> Figure:
    figure, panels = new_grid(sweeps["sweep"].nunique(), 2, 3.1, 0.7, sharey=True)
    shades = dict(zip(REMEDY_NAMES.values(), map(colour, [3, 0, 2, 1]), strict=True))
    for axes, (name, sweep) in zip(panels, sweeps.groupby("sweep", sort=False), strict=True):
        sns.lineplot(
            sweep, x="value", y="test_error", hue=sweep["remedy"].map(REMEDY_NAMES), ax=axes,
            estimator="median", errorbar=("pi", 50), err_kws={"alpha": 0.15, "lw": 0},
            palette=shades, marker="o", ms=4.5,
        )  # fmt: skip
        axes.legend().remove()
        values = np.unique(sweep["value"])
        axes.axhline(0.5, color=MUTED, ls=":", lw=1)
        ticks = [
            f"{v:.0%}" + "\nas in training" * bool(v == sweep["value"].iloc[0]) for v in values
        ]
        axes.set_xticks(values, ticks)
        axes.set(title=SWEEP_NAMES[name][0], xlabel=f"In the test: {SWEEP_NAMES[name][1]}")
        axes.invert_xaxis()
    panels[0].set_ylabel("Balanced error (0.5 is guessing)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower right", ncols=4)
    _mark_simulated(figure)
    return figure


def _rows(scores: pd.DataFrame, count: int, **shared: bool) -> tuple[Figure, list[Axes]]:
    """Return panels that have a row for each scenario."""
    names = scores["scenario"].unique()
    figure, panels = new_grid(count, count, 0.42 * len(names), 1.2, sharey=True, **shared)
    panels[0].set_yticks(range(len(names)), map(title_of, names))
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    for axes in panels:
        axes.hlines(
            np.arange(1, len(names)) - 0.5,
            0,
            1,
            FAINT,
            lw=0.6,
            transform=axes.get_yaxis_transform(),
        )
        axes.tick_params(axis="y", length=0)
    _mark_simulated(figure)
    return figure, panels


def _dots(axes: Axes, scores: pd.DataFrame, column: str, shade: str, offset: float = 0) -> None:
    for row, (_, values) in enumerate(scores.groupby("scenario", sort=False)[column]):
        heights = row + offset + np.linspace(-0.1, 0.1, len(values) + 2)[1:-1]
        axes.scatter(values, heights, 14, shade, alpha=0.55, lw=0)
        axes.vlines(values.median(), row + offset - 0.17, row + offset + 0.17, shade, lw=1.8)


def _mark_simulated(figure: Figure) -> None:
    figure.text(0.005, 0.008, "Simulated data", color=MUTED, style="italic", fontsize=8)
