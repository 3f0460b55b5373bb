"""The map of a table's missing values, which more than one study opens with."""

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
def missingness_map(
    is_missing: np.ndarray, labels: Sequence[str], limit: float | None = None
) -> Figure:
    """Show which rows lack which columns, in blocks of rows of like pattern, beside the totals.

    Parameters
    ----------
    is_missing
        A boolean matrix with the table's shape.
    labels
        What to call each column.
    limit
        A proportion of missing values past which a column's total is highlighted.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.report import missingness_map
    >>> table = pt.datasets.simulate_cohort(100, n_variables=4).table
    >>> figure = missingness_map(table.isna().to_numpy(), list(table))
    >>> figure.axes[1].get_xlabel()
    'Proportion of rows'
    """
    proportions = is_missing.mean(axis=0)
    order = np.argsort(-proportions, kind="stable")[
        : min(_MOST_COLUMNS, np.count_nonzero(proportions > 0.001))
    ]
    if not len(order):
        return notice("No column lacks more than 0.1% of its values.")
    is_missing = is_missing[:, order]
    blocks = np.array_split(
        is_missing[np.lexsort(is_missing.T[::-1])],
        np.clip(len(is_missing) // FEWEST_PATIENTS, 1, _MOST_BLOCKS),
    )
    figure = Figure(figsize=(WIDTH, 1.0 + 0.17 * max(len(order), 6)), layout="constrained")
    pattern, totals = figure.subplots(1, 2, sharey=True, width_ratios=[3.2, 1])
    pattern.imshow(
        np.array([block.mean(axis=0) for block in blocks]).T,
        cmap="Blues", vmin=-0.04, vmax=1.15, aspect="auto", interpolation="nearest",
        extent=(0, len(is_missing), len(order) - 0.5, -0.5),
    )  # fmt: skip
    pattern.set_yticks(range(len(order)), [short(labels[index]) for index in order], fontsize=8)
    pattern.set(xlabel="Rows, sorted by what they lack", title="Missing values (dark)")
    over = proportions[order] > (1 if limit is None else limit)
    totals.barh(range(len(order)), proportions[order], color=np.where(over, colour(3), colour(0)))
    if limit is not None and over.any():
        totals.axvline(limit, color=MUTED, linestyle="--", linewidth=1)
    totals.xaxis.set_major_formatter(PercentFormatter(1))
    totals.set(xlabel="Proportion of rows", title="Missing")
    return figure
