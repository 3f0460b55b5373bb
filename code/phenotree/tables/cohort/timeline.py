"""Visits and follow-up on one clock, so that no patient is credited with time already survived."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.tables.cohort.clocks import DAYS_IN, as_amounts, as_days, durations


@dataclass(frozen=True)
class Timeline:
    """When each row was recorded. Every array has an entry for each row."""

    #: The time of the visit, in `unit`. If not `is_timed`, only a number that rises with it.
    visits: np.ndarray
    #: The follow-up time that the row gives, on the same clock. None if no column gives one.
    ends: np.ndarray | None = None
    #: Whether `visits` are times, and not visit numbers or places in the file.
    is_timed: bool = False
    #: Such as "day", if the columns say.
    unit: str | None = None
    #: Whether each row's follow-up starts afresh at that row, and is not the patient's.
    restarts: bool = False

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        patients: np.ndarray,
        visit: Hashable | None,
        time: Sequence[Hashable],
    ) -> Self:
        """Read the visits, and one column of durations or two of dates. Any may be absent."""
        entry, ends, unit = _follow_up(table, patients, time)
        if visit is None and entry is not None and _steps(_starts(table, time), patients).any():
            visit = time[0]  # Start/stop rows.
        if visit is None:
            order = np.arange(len(table), dtype=float)
            if ends is None:
                return cls(order)
            return cls(order, ends, unit=unit, restarts=_restarts(ends, order, patients))
        dates = as_days(table[visit])
        if dates is None:
            visits, visit_unit = as_amounts(table[visit])
            if visit in time and entry is not None:
                visits, visit_unit = (
                    _converted(visits, visit_unit, unit) - entry,
                    unit or visit_unit,
                )
        else:
            entry = by_patient(dates, patients, "min") if entry is None else entry
            visits, visit_unit = dates - entry, "day"
        if ends is None:
            is_timed = visit_unit is not None or not _are_consecutive(visits, patients)
            return cls(visits, is_timed=is_timed, unit=visit_unit)
        visits = _converted(visits, visit_unit, unit)
        if _restarts(ends, visits, patients):
            return cls(visits, ends + visits, True, unit or visit_unit, restarts=True)
        timeline = cls(visits, ends, True, unit or visit_unit)
        if visit_unit is None and timeline._counts_visits(patients):
            return replace(timeline, is_timed=False)
        timeline._check_one_clock(patients, visit, time[-1])
        return timeline

    def take(self, rows: np.ndarray) -> Self:
        ends = None if self.ends is None else self.ends[rows]
        return replace(self, visits=self.visits[rows], ends=ends)

    def first_rows(self, patients: np.ndarray) -> np.ndarray:
        """Return the position of each patient's first visit."""
        in_time = np.argsort(self.visits, kind="stable")
        return np.sort(in_time[np.unique(patients[in_time], return_index=True)[1]])

    def follow(self, status: np.ndarray, patients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what ended each row's follow-up, and how long after its visit.

        The time is NaN for a row that cannot inform a risk: one after the end of follow-up, or a
        later visit whose time is unknown.
        """
        assert self.ends is not None
        starts = self.visits if self.is_timed else np.zeros(len(status))
        if self.restarts or len(np.unique(patients)) == len(patients):
            ends = self.ends
        else:
            status, ends = _first_event(status, self.ends, patients)
            if not self.is_timed:
                starts = np.full(len(status), np.nan)
                starts[self.first_rows(patients)] = 0
            # An interval that opens as the first event happens is already after it.
            starts = np.where((self.ends > ends) & (starts >= ends), np.inf, starts)
        remaining = np.round(ends - starts, 9)
        return status, np.where(remaining >= 0, remaining, np.nan)

    def _counts_visits(self, patients: np.ndarray) -> bool:
        """Tell visits 1, 2, 3 from years 1, 2, 3: the latter keep pace with the follow-up."""
        assert self.ends is not None
        if not _are_consecutive(self.visits, patients):
            return False
        last = by_patient(self.visits, patients, "max")
        lags_far_behind = np.mean(last < 0.1 * by_patient(self.ends, patients, "max")) > 0.5
        overtakes = np.nanmin(self.visits) == 1 and np.mean(self.visits > self.ends) > 0.02
        return bool(lags_far_behind or overtakes or np.nanmax(last) == np.nanmin(self.visits))

    def _check_one_clock(self, patients: np.ndarray, visit: Hashable, time: Hashable) -> None:
        assert self.ends is not None
        is_late = self.visits > self.ends
        is_repeat = self.visits > by_patient(self.visits, patients, "min")
        if any(rows.any() and is_late[rows].mean() > 0.6 for rows in (is_repeat, ~is_repeat)):
            raise InputError(
                f"Most visits in {visit!r} fall after the end of follow-up in {time!r}, so the two "
                "are not on one clock. Count both from the same day, in one unit or with each "
                "unit in its column's name, as in 'followup_years'."
            )


def _converted(times: np.ndarray, unit: str | None, wanted: str | None) -> np.ndarray:
    return times * (DAYS_IN[unit] / DAYS_IN[wanted]) if unit and wanted else times


def _starts(table: pd.DataFrame, time: Sequence[Hashable]) -> np.ndarray:
    days = as_days(table[time[0]])
    return as_amounts(table[time[0]])[0] if days is None else days


def _follow_up(
    table: pd.DataFrame, patients: np.ndarray, time: Sequence[Hashable]
) -> tuple[np.ndarray | None, np.ndarray | None, str | None]:
    """Return each row's patient's entry, if a column gives it, the time since, and its unit."""
    if len(time) > 2:
        raise InputError("time takes one column of durations, or two of dates: start and end.")
    if len(time) < 2:
        return (None, *durations(table[time[0]])) if time else (None, None, None)
    start, end = (as_days(table[name]) for name in time)
    if (start is None) != (end is None):
        raise InputError(
            f"Of {time[0]!r} and {time[1]!r}, only one holds dates. Give time two dates, or one "
            "duration."
        )
    unit: str | None = "day"
    if start is None or end is None:
        (start, start_unit), (end, unit) = (as_amounts(table[name]) for name in time)
        start = _converted(start, start_unit, unit)
    if (wrong := end < start).any():
        raise InputError(
            f"Follow-up ends before it starts in data row {wrong.argmax() + 1}: {time[1]!r} is "
            f"before {time[0]!r}. Correct it, or give the start first."
        )
    entry = by_patient(start, patients, "min")
    return entry, end - entry, unit


def _first_event(
    status: np.ndarray, ends: np.ndarray, patients: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give every row its patient's first event and its time, or else their last time."""
    has_event = status > 0
    last = by_patient(ends, patients, "max")
    onset = by_patient(np.where(has_event, ends, np.nan), patients, "min")
    # If nobody goes from no event to one, each row repeats the final outcome, not the interval's.
    if not ((status == 0) & ~np.isnan(onset)).any():
        return by_patient(status, patients, "max"), last
    first = by_patient(np.where(has_event & (ends == onset), status, np.nan), patients, "min")
    is_free = np.isnan(onset)
    return np.where(is_free, by_patient(status, patients, "max"), first), np.where(
        is_free, last, onset
    )


def _restarts(ends: np.ndarray, visits: np.ndarray, patients: np.ndarray) -> bool:
    """Say whether follow-up often shrinks from one visit to the next, as no patient's total can."""
    order = np.argsort(visits, kind="stable")
    steps = _steps(ends[order], patients[order])
    return bool(len(steps) and np.mean(steps < 0) > 0.2)


def _are_consecutive(visits: np.ndarray, patients: np.ndarray) -> bool:
    order = np.argsort(visits, kind="stable")
    steps, first = _steps(visits[order], patients[order]), by_patient(visits, patients, "min")
    return bool(np.isin(first, [0, 1]).mean() > 0.9 and (steps == 1).sum() >= 0.8 * len(steps))


def _steps(values: np.ndarray, patients: np.ndarray) -> np.ndarray:
    return pd.Series(values).groupby(patients).diff().dropna().to_numpy()


def by_patient(values: np.ndarray, patients: np.ndarray, summary: str) -> np.ndarray:
    return pd.Series(values).groupby(patients).transform(summary).to_numpy()
