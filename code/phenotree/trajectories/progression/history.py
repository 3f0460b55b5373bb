"""Rows put in order of patient and time, and what was known of each patient at each of them."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.storage.archive import storable
from phenotree.tables.cohort import Cohort
from phenotree.tables.cohort.clocks import DAYS_IN
from phenotree.tables.cohort.timeline import Timeline, by_patient
from phenotree.tables.io.reading import find_column
from phenotree.tables.roles import group_numbers

FEWEST_FOLLOWED = 20


class Pairs(NamedTuple):
    """Visits, each with a later one of the same patient."""

    earlier: np.ndarray
    later: np.ndarray


@dataclass(frozen=True)
class History:
    """Visits in order of patient, then of time. A patient's rows at one time are one visit."""

    patients: np.ndarray
    times: np.ndarray
    #: For each row of the table its visit, or -1 if the row has no time.
    visit_of_row: np.ndarray

    @classmethod
    def of(cls, patients: np.ndarray, times: np.ndarray) -> Self:
        rows = np.lexsort((times, patients))
        rows = rows[np.isfinite(times[rows])]
        is_new = np.ones(len(rows), dtype=bool)
        is_new[1:] = (np.diff(patients[rows]) != 0) | (np.diff(times[rows]) != 0)
        visit_of_row = np.full(len(times), -1)
        visit_of_row[rows] = np.cumsum(is_new) - 1
        return cls(patients[rows[is_new]], times[rows[is_new]], visit_of_row)

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def elapsed(self) -> np.ndarray:
        """The time since the patient's first visit."""
        return self.times - by_patient(self.times, self.patients, "min")

    @cached_property
    def last(self) -> np.ndarray:
        """Each patient's last visit."""
        return np.flatnonzero(np.diff(self.patients, append=-1))

    @property
    def spans(self) -> np.ndarray:
        """From first visit to last, for the patients who came back."""
        spans = self.elapsed[self.last]
        return spans[spans > 0]

    @cached_property
    def rows(self) -> np.ndarray:
        """A row of the table for each visit."""
        visits, rows = np.unique(self.visit_of_row, return_index=True)
        return rows[visits >= 0]

    def pairs(self, *lags: int) -> Pairs:
        """Pair each visit with those that came this many visits later."""
        earlier = [np.flatnonzero(self.patients[:-lag] == self.patients[lag:]) for lag in lags]
        later = [visits + lag for visits, lag in zip(earlier, lags, strict=True)]
        return Pairs(np.concatenate(earlier), np.concatenate(later))

    def gather(self, values: np.ndarray) -> np.ndarray:
        """Turn a value for each row into one for each visit."""
        if len(self) == (self.visit_of_row >= 0).sum():
            return values[self.rows]
        means = pd.DataFrame(values).groupby(self.visit_of_row).mean().loc[0:]
        return means.to_numpy().reshape(len(self), *values.shape[1:])

    def last_known(self, codes: np.ndarray) -> np.ndarray:
        """Turn each row's codes, which may be levels and have no mean, into each visit's."""
        return pd.DataFrame(codes).groupby(self.visit_of_row).last().loc[0:].to_numpy()

    def latest(self, values: np.ndarray) -> np.ndarray:
        """Return the latest value known at each visit, for each column."""
        return pd.DataFrame(values).groupby(self.patients).ffill().to_numpy().reshape(values.shape)

    def running_means(self, values: np.ndarray) -> np.ndarray:
        """Return the mean of the values known at each visit, for each column."""
        sums, counts = (
            pd.DataFrame(each).groupby(self.patients).cumsum()
            for each in (np.nan_to_num(values), ~np.isnan(values) * 1.0)
        )
        return (sums / counts).to_numpy().reshape(values.shape)


@storable("Clock", "id visit unit unit_name is_numbered typical_span longest_span")
@dataclass(frozen=True)
class Clock:
    """How a cohort's visits are timed: in the unit of their own column, or in days for dates."""

    id: Hashable
    visit: Hashable
    #: Such as "day", if the column says.
    unit: str | None
    #: What to call one unit, for readers.
    unit_name: str
    #: Whether the column only counts the visits.
    is_numbered: bool
    #: From a patient's first visit to their last: the median, and about the most.
    typical_span: float
    longest_span: float

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        """Raise an InputError that says why, if the visits cannot show how patients change."""
        ids, visits = cohort.named("id"), cohort.named("visit")
        if not ids:
            raise InputError("no column was named as id, so no rows are known to be one patient's")
        if cohort.n_patients == len(cohort):
            raise InputError(f"each patient in {ids[0]!r} has only one row")
        if not visits and not (cohort.timeline.is_timed and len(cohort.named("time")) == 2):
            raise InputError("no column was named as visit, so the rows have no times")
        visit = (visits or cohort.named("time"))[0]
        timeline = Timeline.of(cohort.table, cohort.patients, visit, [])
        spans = History.of(cohort.patients, timeline.visits).spans
        if len(spans) < FEWEST_FOLLOWED:
            raise InputError(
                f"fewer than {FEWEST_FOLLOWED} patients have rows at two times in {visit!r}"
            )
        # Rounded, and not the very longest, so that neither is one patient's own.
        typical, longest = np.median(spans), np.sort(spans)[-FEWEST_PATIENTS]
        rounded = (float(f"{span:.2g}") for span in (typical, longest))
        is_numbered = not cohort.timeline.is_timed
        name = "visit" if is_numbered else timeline.unit or cohort.timeline.unit or "time unit"
        return cls(ids[0], visit, timeline.unit, name, is_numbered, *rounded)

    def read(self, table: pd.DataFrame) -> History:
        patients = group_numbers(table, self.id)
        timeline = Timeline.of(table, patients, find_column(table, self.visit), [])
        if timeline.unit != self.unit and not (timeline.unit and self.unit):
            raise InputError(
                f"{self.visit!r} held {'numbers' if timeline.unit else 'dates'} when the model "
                "was fitted, and must do so here."
            )
        per_unit = DAYS_IN[timeline.unit] / DAYS_IN[self.unit] if timeline.unit and self.unit else 1
        return History.of(patients, timeline.visits * per_unit)
