"""Counts of missing values that a report may show: none under five, even by subtraction."""

from itertools import compress

import numpy as np
import pandas as pd

from phenotree.learning.labelled import Labelled
from phenotree.stats.disclosure import Grouping, suppress


def common_patterns(data: Labelled, count: int = 10) -> pd.DataFrame:
    """Return the commonest patterns of missingness, with their rows and proportion of positives.

    Whatever would let a reader work out a small count is left out, or NaN.
    """
    distinct, which, sizes = np.unique(
        np.isnan(data.cohort.codes), axis=0, return_inverse=True, return_counts=True
    )
    common, cases = np.argsort(-sizes, kind="stable")[:count], np.bincount(which, data.labels)
    grouping = Grouping(common[:, None] == which, data.groups)
    is_dropped = grouping.hidden_sizes[:, None]
    # All the rows together would show how few the cohort's reading has beyond them.
    is_dropped[-1] |= data.has_small_remainder
    is_dropped = _withheld(sizes[:, None], distinct, common, is_dropped)
    is_hidden = is_dropped | grouping.hidden(1.0 * data.labels[:, None], [True], ["label"])
    is_hidden = _withheld(np.column_stack([cases, sizes - cases]), distinct, common, is_hidden)
    return pd.DataFrame({
        "missing": [list(compress(data.variables, lacks)) for lacks in distinct[common]],
        "rows": sizes[common],
        "positive": np.where(is_hidden.any(axis=1), np.nan, (cases / sizes)[common]),
    })[~is_dropped[:, 0]]  # fmt: skip


def is_disclosive_by_label(data: Labelled) -> pd.Series:
    """Mark the features whose missing values, in either class, would give a small count away."""
    classes, names = Grouping(np.array([data.labels, ~data.labels]), data.groups), data.variables
    hidden = classes.hidden(1.0 * np.isnan(data.cohort.codes), [True] * len(names), names)
    return pd.Series(hidden.any(axis=0), names)


def _withheld(
    counts: np.ndarray, distinct: np.ndarray, shown: np.ndarray, hidden: np.ndarray
) -> np.ndarray:
    """Withhold more of the `shown` patterns, until no feature's totals give a small count away."""
    hidden, before = np.repeat(hidden, counts.shape[1], axis=1), -1
    totals = np.unique([*distinct.T, *~distinct.T, np.ones(len(distinct), dtype=bool)], axis=0)
    while hidden.sum() > before:
        before = hidden.sum()
        for is_part in totals[totals[:, shown].any(axis=1)]:
            own = is_part[shown]
            rest = counts[is_part].sum(axis=0) - counts[shown[own]].sum(axis=0)
            table = np.vstack([counts[shown[own]], rest])
            hidden[own] = suppress(table, np.pad(hidden[own], [(0, 1), (0, 0)]))[:-1]
    return hidden
