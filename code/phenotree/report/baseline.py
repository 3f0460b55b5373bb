"""Table 1: who the patients were at their first visit, side by side in groups."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import skew

from phenotree.report.wording import NOT_ESTIMABLE, level_labels, number, percent
from phenotree.stats.disclosure import (
    FEWEST_FOR_QUARTILES,
    WITHHELD,
    Grouping,
    count_text,
    is_small,
    suppress,
)
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.tables.cells import YES, level_key
from phenotree.tables.cohort import Cohort
from phenotree.tables.schema import Column, Schema

NOTE = (
    "Each patient counts once, at their first visit. Percentages are of those with a value. SMD is "
    "the standardised mean difference, or the largest between any two groups. Whatever would "
    "reveal a count under 5 is withheld, and a percentage stands alone where its count would."
)
_MOST_SKEW = 0.5


def table_one(
    cohort: Cohort,
    groups: Mapping[str, ArrayLike] | None = None,
    *,
    labels: Mapping[str, str] | None = None,
    variables: Sequence[Hashable] | None = None,
) -> pd.DataFrame:
    """Return a journal's table of baseline characteristics, as text that holds no small count.

    A symmetric amount has its mean and SD, any other its median and quartiles, and each level its
    count. Standardised differences are Austin's (2009, Statistics in Medicine 28:3083).

    Parameters
    ----------
    cohort
        The table as it was read.
    groups
        For each column after "All", its heading and the mask of its rows.
    labels
        The names of columns, with their units, and of levels.
    variables
        The columns to describe. None takes every variable, in the table's order.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.tables.cohort import Cohort
    >>> table = pt.datasets.simulate_cohort(100).table
    >>> list(table_one(Cohort.of(table, id="pid"), {"Died": table["died"] == 1}))
    ['Variable', 'Missing', 'All', 'Died']
    """
    first, groups, labels = cohort.first_rows, groups or {}, labels or {}
    member = np.array([np.asarray(rows, bool)[first] for rows in groups.values()], bool)
    sides = _Sides(member.reshape(len(groups), len(first)))
    known = {level_key(column.name): column for column in cohort.schema.columns}
    keys = map(level_key, cohort.table if variables is None else variables)
    columns = [known[key] for key in keys if key in known]

    sizes = np.where(sides.hidden_sizes, WITHHELD, [f"{rows.sum():,}" for rows in sides.member])
    rows = [["Patients, n", "", *sizes.tolist(), ""]]
    for column, codes in zip(columns, cohort.encode(Schema(columns))[first].T, strict=True):
        label = labels.get(str(column.name), str(column.name))
        missing = count_text(int(np.isnan(codes).sum()), len(codes))
        if column.kind in ("continuous", "ordinal") and column.span is not None:
            summary, cells = _amounts(column, codes, sides)
            rows.append([f"{label}, {summary}", missing, *cells])
            continue
        levels = _levels(column, codes, level_labels(labels, column.name))
        for name, cells in zip(levels, _counts(list(levels.values()), sides), strict=True):
            rows.append([f"{label}{name and ': '}{name}, n (%)", missing, *cells])
            missing = ""
    table = pd.DataFrame(rows, columns=["Variable", "Missing", "All", *groups, "SMD"])
    return table if len(groups) > 1 else table.iloc[:, :-1]


class _Sides:
    """The table's columns of patients: everyone, and then each group."""

    def __init__(self, groups: np.ndarray) -> None:
        everyone = np.ones((1, groups.shape[1]), dtype=bool)
        self.member = np.vstack([everyone, groups])
        patients = np.arange(groups.shape[1])
        self._groupings = [Grouping(each, patients) for each in (everyone, groups) if len(each)]
        self.hidden_sizes = np.concatenate([each.hidden_sizes for each in self._groupings])

    def hidden(self, values: np.ndarray, *, is_proportion: bool) -> np.ndarray:
        count = values.shape[1]
        return np.vstack(
            [each.hidden(values, [is_proportion] * count, [0] * count) for each in self._groupings]
        )


def _amounts(column: Column, codes: np.ndarray, sides: _Sides) -> tuple[str, list[str]]:
    values, seen = column.amounts(codes), ~np.isnan(codes)
    is_varied = column.kind == "continuous" and len(np.unique(values[seen])) > 2
    is_symmetric = is_varied and abs(skew(values[seen])) <= _MOST_SKEW
    hidden = sides.hidden(values[:, None], is_proportion=False)[:, 0]
    samples, cells = [values[rows & seen] for rows in sides.member], []
    hidden |= [0 < len(sample) < FEWEST_FOR_QUARTILES for sample in samples]
    for sample, is_hidden in zip(samples, hidden, strict=True):
        if is_hidden or not len(sample):
            cells.append(WITHHELD if is_hidden else NOT_ESTIMABLE)
        elif is_symmetric:
            cells.append(f"{number(sample.mean())} ({number(sample.std(ddof=1))})")
        else:
            low, middle, high = map(number, np.quantile(sample, [0.25, 0.5, 0.75]))
            cells.append(f"{middle} ({low} to {high})")
    summary = "mean (SD)" if is_symmetric else "median (quartiles)"
    return summary, [*cells, _largest_difference(samples, hidden, ddof=1)]


def _levels(column: Column, codes: np.ndarray, words: Mapping[str, str]) -> dict[str, np.ndarray]:
    """Return 0, 1 or NaN for each level. A rare level might identify a patient, so has no name."""
    named = [
        code
        for code in range(len(column.levels) - bool(column.pooled))
        if (codes == code).sum() >= FEWEST_PATIENTS
    ]
    names = [words.get(level_key(level), str(level)) for level in column.levels]
    if column.kind == "binary":
        if level_key(column.levels[1]) in YES:
            return {"": codes}
        return {names[1]: codes} if 1 in named else {names[0] if named else "": 1 - codes}
    levels = {names[code]: codes == code for code in named}
    if (rare := ~np.isnan(codes) & ~np.isin(codes, named)).any():
        levels["rarer levels"] = rare
    return {name: np.where(np.isnan(codes), np.nan, rows) for name, rows in levels.items()}


def _counts(levels: list[np.ndarray], sides: _Sides) -> Iterator[list[str]]:
    if not levels:
        return
    seen = ~np.isnan(levels[0])
    # A count beside its percentage tells how many have a value, and so how many have none.
    lacking = (sides.member & ~seen).sum(axis=1)
    is_bare = np.append(is_small(lacking[0]), suppress(lacking[1:])) | is_small(lacking[0])
    marks = sides.hidden(np.column_stack(levels), is_proportion=True)
    for values, hidden in zip(levels, marks.T, strict=True):
        samples, cells = [values[rows & seen] for rows in sides.member], []
        for sample, is_hidden, bare in zip(samples, hidden, is_bare, strict=True):
            if is_hidden or not len(sample):
                cells.append(WITHHELD if is_hidden else NOT_ESTIMABLE)
            else:
                proportion = percent(sample.mean())
                cells.append(proportion if bare else f"{sample.sum():,.0f} ({proportion})")
        yield [*cells, _largest_difference(samples, hidden, ddof=0)]


def _largest_difference(samples: list[np.ndarray], hidden: np.ndarray, ddof: int) -> str:
    """Compare only the groups that are shown, or the figure would give the others away."""
    shown = [each for each, hide in zip(samples[1:], hidden[1:], strict=True) if not hide]
    moments = [(each.mean(), each.var(ddof=ddof)) for each in shown if len(each)]
    differences = [
        abs(mean - other) / np.sqrt((variance + theirs) / 2)
        for (mean, variance), (other, theirs) in combinations(moments, 2)
        if variance + theirs > 0
    ]
    return f"{max(differences):.2f}" if differences else ""
