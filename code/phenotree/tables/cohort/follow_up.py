"""What became of the patients: their outcomes, and for how long the first was watched for."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_number
from phenotree.stats.censoring import COMPETING, EVENT, at_horizon
from phenotree.storage.archive import storable
from phenotree.tables.cells import level_key
from phenotree.tables.cohort.clocks import unit_of
from phenotree.tables.cohort.timeline import Timeline, by_patient
from phenotree.tables.outcomes import Outcome


@storable("FollowUp", "outcomes time horizon")
@dataclass(frozen=True)
class FollowUp:
    """How a cohort's outcomes were read. A model keeps this, to read other tables alike."""

    outcomes: Sequence[Outcome]
    #: For the first outcome: a column of durations, or a list of two columns of dates.
    time: Any = None
    horizon: float | None = None


@dataclass(frozen=True)
class Endpoint:
    """One outcome, as it stands for every row."""

    outcome: Outcome
    #: 1 for the event, 2 for a competing one and 0 for none, or else the amount. NaN is unknown.
    status: np.ndarray
    #: Shares one vote among a patient's rows, where they all repeat the patient's outcome.
    weights: np.ndarray
    #: From the row's visit to the end of follow-up. NaN where the row cannot inform a risk.
    times: np.ndarray | None = None
    horizon: float | None = None
    time_column: Hashable | None = None
    unit: str | None = None

    @classmethod
    def untimed(cls, outcome: Outcome, status: np.ndarray, patients: np.ndarray) -> Self:
        """Take an outcome as the patient's if it never differs between their rows, or is death."""
        if patients.max() + 1 < len(patients):
            worst = by_patient(status, patients, "max")
            if outcome.is_death or not (status < worst).any():
                return cls(outcome, worst, 1 / np.bincount(patients)[patients])
        return cls(outcome, status, np.ones(len(status)))

    @classmethod
    def timed(
        cls,
        outcome: Outcome,
        status: np.ndarray,
        patients: np.ndarray,
        timeline: Timeline,
        time_column: Hashable,
        horizon: float | None,
    ) -> Self:
        """Follow each row from its own visit. The default horizon is the median of that time."""
        if not outcome.is_event:
            raise InputError(
                f"With follow-up time, the first outcome must be an event, and {outcome.name!r} "
                "holds amounts. Name the levels that are events, or leave the time out."
            )
        status, times = timeline.follow(status, patients)
        first = timeline.first_rows(patients)
        _check_everyone_is_timed(status[first], times[first], time_column)
        if horizon is None:
            horizon = min(float(f"{np.median(times[times > 0]):.2g}"), float(np.nanmax(times)))
        # Weighing a patient's visits as one would count those who die early for too much.
        return cls(
            outcome, status, np.ones(len(status)), times, horizon, time_column, timeline.unit
        )

    def check_horizon(self) -> None:
        if self.times is not None:
            check_number("horizon", self.horizon, 0, float(np.nanmax(self.times)))
            if not self.horizon:
                raise InputError("horizon must be more than 0.")

    def take(self, rows: np.ndarray) -> Self:
        times = None if self.times is None else self.times[rows]
        return replace(self, status=self.status[rows], weights=self.weights[rows], times=times)

    @property
    def values(self) -> np.ndarray:
        """1 if the event ever happened and 0 if not, or the amount."""
        is_other = (self.status == COMPETING) & self.outcome.is_event
        return np.where(is_other, 0, self.status)

    @property
    def has_competing(self) -> bool:
        return self.times is not None and bool((self.status == COMPETING).any())

    def observe(self, strata: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's outcome by the horizon, and its weight in a mean.

        The weights allow for censoring within `strata`, so a stratum's weighted mean is its
        cumulative incidence.
        """
        values, weights = self.values, self.weights.copy()
        if self.times is not None and self.horizon is not None:
            strata = np.zeros(len(values)) if strata is None else strata
            for stratum in np.unique(strata):
                rows = strata == stratum
                values[rows], weights[rows] = at_horizon(
                    self.status[rows], self.times[rows], self.horizon
                )
        return values, weights

    def title(self, labels: Mapping[str, str]) -> str:
        """Name what `observe` gives, as in "Death within 180 days"."""
        outcome = self.outcome
        is_plain = not outcome.is_event or level_key(outcome.events[0]) in ("1", "yes", "true")
        is_plain &= len(outcome.events) < 2 and not outcome.competing
        title = labels.get(str(outcome.name), str(outcome.name) if is_plain else outcome.definition)
        return title if self.horizon is None else f"{title} {self.by_horizon(labels)}"

    def time_label(self, labels: Mapping[str, str]) -> str:
        label = labels.get(str(self.time_column), str(self.time_column))
        return label if unit_of(label) or not self.unit else f"Follow-up ({self.unit}s)"

    def by_horizon(self, labels: Mapping[str, str]) -> str:
        if unit := self.unit or unit_of(self.time_label(labels)):
            return f"within {self.horizon:g} {unit}{'s' * (self.horizon != 1)}"
        return f"by {self.time_label(labels)} {self.horizon:g}"


def _check_everyone_is_timed(status: np.ndarray, times: np.ndarray, name: Hashable) -> None:
    """Refuse a time that goes with the outcome: leaving its blanks out would bias every risk."""
    if not (times > 0).any():
        raise InputError(f"{name!r} leaves no patient any follow-up. time needs a duration.")
    sides = {"patients without the event": status == 0, "patients with the event": status == EVENT}
    if all(rows.sum() >= 5 for rows in sides.values()):
        blank = pd.Series({who: np.isnan(times[rows]).mean() for who, rows in sides.items()})
        who, problem = str(blank.idxmax()), "blank"
        if np.ptp(blank) <= 0.25:
            if (times[status == 0] > 0).any():
                return
            who, problem = "patients without the event", "0"
        extent = "all" if problem == "0" or blank.max() == 1 else f"{blank.max():.0%} of"
        raise InputError(
            f"{name!r} is {problem} for {extent} {who}, and "
            "time needs a column for everyone: the time to the event or, for survivors, to the "
            "last contact. Combine the two into one column."
        )
