"""The map of a table's gaps, which more than one study opens with."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from phenotree.report.theme import (
    MUTED,
    WIDTH,
    colour,
    notice,
    short,
    themed,
)
from phenotree.stats.estimates import FEWEST_PATIENTS

_MOST_COLUMNS, _MOST_BLOCKS = 40, 300


@themed()
def missingness_map(gaps: np.ndarray, labels: Sequence[str], limit: float | None = None) -> Figure:
    """Show which rows lack which columns, in blocks of rows with like gaps, beside the totals."""
    shares = gaps.mean(axis=0)
    order = np.argsort(-shares, kind="stable")[
        : min(_MOST_COLUMNS, np.count_nonzero(shares > 0.001))
    ]
    if not len(order):
        return notice("No column lacks more than 0.1% of its values.")
    gaps = gaps[:, order]
    blocks = np.array_split(
        gaps[np.lexsort(gaps.T[::-1])], np.clip(len(gaps) // FEWEST_PATIENTS, 1, _MOST_BLOCKS)
    )
    figure = Figure(figsize=(WIDTH, 1.0 + 0.17 * max(len(order), 6)), layout="constrained")
    pattern, totals = figure.subplots(1, 2, sharey=True, width_ratios=[3.2, 1])
    pattern.imshow(
        np.array([block.mean(axis=0) for block in blocks]).T,
        cmap="Blues", vmin=-0.04, vmax=1.15, aspect="auto", interpolation="nearest",
        extent=(0, len(gaps), len(order) - 0.5, -0.5),
    )  # fmt: skip
    pattern.set_yticks(range(len(order)), [short(labels[index]) for index in order], fontsize=8)
    pattern.set(xlabel="Rows, sorted by their gaps", title="Where the gaps are (dark)")
    over = shares[order] > (1 if limit is None else limit)
    totals.barh(range(len(order)), shares[order], color=np.where(over, colour(3), colour(0)))
    if limit is not None and over.any():
        totals.axvline(limit, color=MUTED, linestyle="--", linewidth=1)
    totals.xaxis.set_major_formatter(PercentFormatter(1))
    totals.set(xlabel="Share of rows", title="Missing")
    return figure
