"""What a reader should know about a table before trusting anything computed from it.

Reports are passed around, so notes give no small count, and no value that few rows share.
"""

from collections.abc import Collection, Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenotree.core.errors import listing
from phenotree.stats.disclosure import count_text
from phenotree.stats.estimates import auc, wilson_interval
from phenotree.tables.cells import is_missing
from phenotree.tables.cohort import Cohort
from phenotree.tables.outcomes import Outcome
from phenotree.tables.outliers import limits
from phenotree.tables.schema import Column, Schema

GIVES_AWAY = "may give away the outcome"
_REVEALING_AUC = 0.95
# A group reveals an outcome if it holds this proportion of it, and is surely this pure. It must
# also be halfway from the whole table to certainty, or any large group would reveal a common one.
_REVEALING_PURITY, _REVEALING_REACH = 0.8, 0.1


class Note(NamedTuple):
    column: Hashable
    concern: str
    detail: str


def audit(cohort: Cohort, schema: Schema | None = None) -> pd.DataFrame:
    """List suspicious values, and columns whose value or absence nearly gives away an outcome."""
    schema = schema or cohort.schema
    codes, notes = cohort.encode(schema), []
    originals = np.isin(
        cohort.patients, cohort.patients[cohort.first_rows]
    )  # Copies prove nothing.
    for endpoint in cohort.endpoints:
        outcome, values = endpoint.outcome, endpoint.values
        for index, column in enumerate(schema.columns):
            if detail := _giveaway(column, codes[originals, index], outcome, values[originals]):
                notes.append(Note(column.name, GIVES_AWAY, detail))
        if np.isnan(values).any():
            detail = f"{_rows(np.isnan(values))}, counted as neither event nor non-event."
            notes.append(Note(outcome.name, "outcome unknown", detail))
    read = [endpoint.outcome.name for endpoint in cohort.endpoints]
    detail = "It has one value only, and is left out."
    notes += [
        Note(name, "constant outcome", detail)
        for name in cohort.named("outcome")
        if name not in read
    ]
    for index, column in enumerate(schema.columns):
        notes += _suspicious(column, cohort.column(column.name), codes[:, index])
    if cohort.n_copies:
        count = count_text(cohort.n_copies, cohort.n_patients).capitalize()
        detail = f"{count} repeat another. Copies stay together in splits, and count once in tests."
        notes.append(Note("", "copied patients", detail))
    elif (repeats := cohort.table.duplicated().to_numpy()).any():
        notes.append(Note("", "duplicate rows", f"{_rows(repeats)} repeating another; all kept."))
    notes += [Note("", "reading the file", note) for note in cohort.table.attrs.get("notes", [])]
    return pd.DataFrame(notes, columns=list(Note._fields))


def leak_warning(notes: pd.DataFrame, among: Collection[Hashable]) -> str:
    """Word the give-aways among the columns that an analysis uses, or return nothing."""
    suspects = [
        name
        for name in notes.loc[notes["concern"] == GIVES_AWAY, "column"].unique()
        if name in among
    ]
    if not suspects:
        return ""
    return (
        f"Check {listing(suspects)}: the value or its absence nearly gives away the outcome. "
        "Ignore any column that restates it, or was recorded after it began."
    )


def _suspicious(column: Column, cells: pd.Series, codes: np.ndarray) -> Iterator[Note]:
    if column.pooled:
        detail = f"The {len(column.pooled)} rarest levels count as one."
        yield Note(column.name, "many levels", detail)
    if column.is_tick:
        yield Note(column.name, "a tick or a blank", "Blanks were read as no.")
    if column.span is None:
        return
    dropped = np.isnan(codes) & ~is_missing(cells)
    numbers = column.numbers(cells)
    if (words := dropped & np.isnan(numbers)).any():
        yield Note(column.name, "text among numbers", f"{_rows(words)}, treated as missing.")
    if (outliers := dropped & ~words).any():
        detail = (
            f"{_rows(outliers)} far from all others, as a code like -999 is; treated as missing."
        )
        yield Note(column.name, "missing-value codes", detail)
    low, high = limits(column.span)
    if (extremes := ~dropped & ((numbers < low) | (numbers > high))).any():
        detail = f"{_rows(extremes)} far from all others; kept, but clipped."
        yield Note(column.name, "extreme values", detail)
    if column.kind == "continuous":
        seen = codes[~np.isnan(codes)]
        others = seen[seen != 0]
        if len(others) < len(seen) < 1.1 * len(others) and others.min() > 2 * others.std():
            detail = f"{_rows(codes == 0)}; kept, but 0 may stand for 'not measured'."
            yield Note(column.name, "zeros far below the rest", detail)


def _giveaway(
    column: Column, codes: np.ndarray, outcome: Outcome, values: np.ndarray
) -> str | None:
    known = ~np.isnan(values)
    codes, values = codes[known], values[known]
    missing = np.isnan(codes)
    if not outcome.is_event:
        if column.kind == "nominal" or (~missing).sum() < 20 or np.ptp(values[~missing]) == 0:
            return None
        rho = pd.Series(codes).rank().corr(pd.Series(values).rank())
        return f"Rank correlation with {outcome.name}: {rho:.2f}." if abs(rho) > 0.95 else None

    groups = {"where it is missing": missing, "where it is recorded": ~missing}
    groups |= {f"where it is {level}": codes == code for code, level in enumerate(column.levels)}
    for having, cases in (("with", values == 1), ("without", values == 0)):
        for where, group in groups.items():
            hits, size = int((cases & group).sum()), int(group.sum())
            if (
                hits >= max(_REVEALING_REACH * cases.sum(), 1)
                and cases[~group].sum() < (~group).sum() / 2
                and wilson_interval(hits / size, size)[0]
                >= max(_REVEALING_PURITY, (1 + cases.mean()) / 2)
            ):
                rows, count = _rows(group).lower(), count_text(hits, size)
                return f"Of {rows} {where}, {count} are {having} {outcome.definition}."
    events = values[~missing] == 1
    if column.kind != "nominal" and min(events.sum(), (~events).sum()) >= 10:
        area = auc(events, codes[~missing])
        if max(area, 1 - area) >= _REVEALING_AUC:
            return f"Alone it predicts {outcome.definition} with AUC {max(area, 1 - area):.2f}."
    return None


def _rows(marks: np.ndarray) -> str:
    return f"{count_text(int(marks.sum()), len(marks)).capitalize()} rows"
