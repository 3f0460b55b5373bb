"""What an outcome column says about each row: an event, no event, an amount, or unknown."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from phenotree.errors import InputError, listing, unknown_name
from phenotree.storage.archive import storable
from phenotree.tables.cells import as_numbers, is_gap, level_key
from phenotree.tables.kinds import describe_column
from phenotree.tables.reading import find_column
from phenotree.tables.schema import Column

_NO = {"0", "no", "n", "false", "f", "none", "absent", "negative"}
_NO_EVENT = _NO | {
    "alive",
    "living",
    "survived",
    "censored",
    "control",
    "healthy",
    "benign",
    "good",
}
_EVENT = {"1", "yes", "y", "true", "dead", "died", "death", "deceased", "event", "case", "poor"}
_EVENT |= {"present", "positive", "pathogenic", "malignant"}
# In a yes/no column with such a name, "yes" is the good news.
_GOOD_NEWS = {"alive", "is_alive", "survived", "survivor", "censored", "recovered", "cured"}


@storable
@dataclass(frozen=True)
class Outcome:
    """An outcome column, and which of its levels are events. An amount has none."""

    column: Column
    events: Sequence[Any] = ()

    @classmethod
    def of(cls, cells: pd.Series, events: object = None) -> Self:
        """Read an outcome column. `events` names the level, or levels, that count as the event."""
        column = describe_column(cells, None if events is None else "nominal")
        if not isinstance(column, Column):
            raise InputError(f"The outcome {cells.name!r} {column}.")
        if events is None:
            return cls(column, _evident_events(column))
        spelling = {level_key(level): level for level in column.levels}
        stated = events if isinstance(events, list | tuple) else [events]
        for level in stated:
            if level_key(level) not in spelling:
                raise unknown_name(f"level of {cells.name!r} called", level, column.levels)
        return cls(column, [spelling[level_key(level)] for level in stated])

    @property
    def name(self) -> Hashable:
        return self.column.name

    @property
    def is_event(self) -> bool:
        return bool(self.events)

    @property
    def definition(self) -> str:
        if not self.is_event:
            return f"{self.name}, where higher is taken as worse"
        return f"{self.name} = {', '.join(map(str, self.events))}"

    def values(self, table: pd.DataFrame) -> np.ndarray:
        """Return 1 for an event and 0 for none, or the amount. An unknown outcome is NaN."""
        codes = self.column.encode(table[find_column(table, self.name)])
        if not self.is_event:
            return self.column.amounts(codes)
        is_event = [float(level in self.events) for level in self.column.levels]
        return np.interp(np.rint(codes), np.arange(len(is_event)), is_event)


def follow_up_times(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind == "m":
        cells = cells / pd.Timedelta(days=1)
    times = as_numbers(cells)
    wrong = (np.isnan(times) & ~is_gap(cells)) | (times < 0)
    if wrong.any() or np.isnan(times).all():
        row = int(wrong.argmax())
        raise InputError(
            f"Follow-up time must be a duration of 0 or more, but data row {row + 1} of "
            f"{cells.name!r} holds {str(cells.iloc[row])!r}."
        )
    return times


def by_horizon(time_label: str, horizon: float) -> str:
    """Word a horizon, as in "within 180 days" if the label of the time names its unit."""
    if unit := re.search(r"(?i)(?<![a-z])(hour|day|week|month|year)s?(?![a-z])", time_label):
        return f"within {horizon:g} {unit[1].lower()}{'s' * (horizon != 1)}"
    return f"by {time_label} {horizon:g}"


def _evident_events(column: Column) -> list[Any]:
    levels = list(column.levels)
    keys = [level_key(level) for level in levels]
    if column.kind == "binary" and level_key(column.name) in _GOOD_NEWS and _NO & set(keys):
        return [level for level, key in zip(levels, keys, strict=True) if key in _NO]
    if _NO_EVENT & set(keys) and (column.span is None or levels[0] == 0):
        # Covers both yes/no and codes such as "0 alive, 1 to 7 causes of death".
        if events := [level for level in levels if level_key(level) not in _NO_EVENT]:
            return events
    elif column.span is not None or column.kind == "ordinal":
        return levels[1:] if column.kind == "binary" else []
    elif events := [level for level in levels if level_key(level) in _EVENT]:
        return events
    raise InputError(
        f"Which level of the outcome {column.name!r} is the event: {listing(levels)}? Name it, as "
        f"in --outcome '{column.name}={levels[-1]}' or events={{{column.name!r}: {levels[-1]!r}}}."
    )
