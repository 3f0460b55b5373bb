"""What became of the patients: their outcomes, and for how long the first was watched for."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_choice, check_number
from phenotree.stats.censoring import at_horizon
from phenotree.storage.archive import storable
from phenotree.tables.cells import level_key
from phenotree.tables.io.reading import find_column
from phenotree.tables.kinds import CONSTANT, describe_column
from phenotree.tables.outcomes import Outcome, by_horizon, follow_up_times
from phenotree.tables.roles import Names, as_list


@storable("FollowUp", "outcomes time horizon")
@dataclass(frozen=True)
class FollowUp:
    """The outcomes that vary. With a `time`, the first is a risk by `horizon`."""

    outcomes: Sequence[Outcome]
    time: Hashable | None = None
    horizon: float | None = None

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        outcomes: Names,
        events: Mapping[Any, Any] | None,
        time: Hashable | None,
        horizon: float | None,
    ) -> Self:
        names = list(dict.fromkeys(find_column(table, name) for name in as_list(outcomes)))
        stated = {find_column(table, name): level for name, level in (events or {}).items()}
        for name in stated:
            check_choice("outcome", name, names)
        varying = [
            Outcome.of(
                table[name], stated.get(name), has_time=time is not None and name == names[0]
            )
            for name in names
            if describe_column(table[name]) != CONSTANT
        ]
        if horizon is not None and time is None:
            raise InputError("A horizon needs a column of follow-up times. Name one as time.")
        if time is None or not varying or varying[0].name != names[0]:
            return cls(varying)
        if not varying[0].is_event:
            raise InputError(
                f"With follow-up time, the first outcome must be an event, and {names[0]!r} holds "
                "amounts. Name the levels that are events, or leave the time out."
            )
        time = find_column(table, time)
        times = follow_up_times(table[time])
        if horizon is None:
            horizon = float(f"{np.nanmedian(times):.2g}")
            horizon = min(horizon, float(np.nanmax(times)))
        check_number("horizon", horizon, 0, float(np.nanmax(times)))
        return cls(varying, time, horizon)

    def times(self, table: pd.DataFrame) -> np.ndarray:
        return follow_up_times(table[find_column(table, self.time)])

    def observe(
        self, table: pd.DataFrame, which: int = 0, strata: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return an outcome's values, and row weights that allow for censoring within `strata`."""
        values, weights = self.outcomes[which].values(table), np.ones(len(table))
        if which == 0 and self.horizon is not None:
            times = self.times(table)
            strata = np.zeros(len(table)) if strata is None else strata
            for stratum in np.unique(strata):
                rows = strata == stratum
                values[rows], weights[rows] = at_horizon(values[rows], times[rows], self.horizon)
        return values, weights

    def title(self, which: int, labels: Mapping[str, str]) -> str:
        """Name what `observe` gives, as in "Death within 180 days"."""
        outcome = self.outcomes[which]
        is_plain = not outcome.is_event or level_key(outcome.events[0]) in ("1", "yes", "true")
        title = labels.get(str(outcome.name), str(outcome.name) if is_plain else outcome.definition)
        if which > 0 or self.horizon is None:
            return title
        return f"{title} {by_horizon(labels.get(str(self.time), str(self.time)), self.horizon)}"
