"""What an outcome column says about each row: an event, no event, an amount, or unknown."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing, unknown_name
from phenotree.storage.archive import storable
from phenotree.tables.cells import NO, YES, as_numbers, count_levels, is_missing, level_key
from phenotree.tables.io.reading import find_column
from phenotree.tables.kinds import describe_column
from phenotree.tables.schema import Column

_WELL = {"alive", "living", "survived", "censored", "control", "healthy", "benign", "good"}
_EVENT = YES | {
    "dead",
    "died",
    "death",
    "deceased",
    "event",
    "case",
    "poor",
    "pathogenic",
    "malignant",
}
_UNKNOWN = re.compile(
    r"unk(nown)?|uncertain|pending|refused|not (known|recorded|assessed|available)"
)
_LOST = re.compile(r"ltfu|withdr(ew|awn)|lost( to follow[ -]?up)?")
# Words in a yes/no column's name that make "yes" the good news, and words that leave it in doubt.
_GOOD_NEWS = {"alive", "survived", "survivor", "censored", "recovered", "cured"}
_EITHER_WAY = {"survival", "surv", "censor", "cens"}


@storable("Outcome", "column events")
@dataclass(frozen=True)
class Outcome:
    """An outcome column, and which of its levels are events. An amount has none."""

    column: Column
    events: Sequence[Any] = ()

    @classmethod
    def of(cls, cells: pd.Series, events: object = None, *, has_time: bool = False) -> Self:
        """Read an outcome column. `events` names the level, or levels, that count as the event.

        A patient lost to follow-up is unknown or, if there is a follow-up time, censored at it.
        """
        stated = events if isinstance(events, list | tuple) else [] if events is None else [events]
        stated_keys, counts = set(map(level_key, stated)), count_levels(cells)
        lost = [level for level in counts if _LOST.fullmatch(level_key(level))]
        unsure = {level_key(level) for level in counts if is_unknown(level)} - stated_keys
        known = cells[~cells.astype(object).map(level_key).isin(unsure)] if unsure else cells
        column = _outcome_column(known, is_stated=bool(stated))
        spelling = {level_key(level): level for level in column.levels}
        for level in stated:
            if level_key(level) not in spelling:
                raise unknown_name(f"level of {cells.name!r} called", level, column.levels)
        events = [spelling[level_key(level)] for level in stated] or _evident_events(column, counts)
        if has_time and events and column.span is None:
            censored = [level for level in lost if level_key(level) in unsure]
            column = Column(column.name, "nominal", [*column.levels, *censored])
        return cls(column, events)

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


def split_event(table: pd.DataFrame, outcome: Hashable) -> tuple[Hashable, str | None]:
    """Read an outcome written `COL=LEVEL`, unless a column has that very name."""
    name, has_level, level = str(outcome).partition("=")
    is_column = level_key(outcome) in map(level_key, table.columns)
    return (name, level) if has_level and not is_column else (outcome, None)


def is_unknown(level: object) -> bool:
    """Say whether an outcome's level says only that the outcome is not known."""
    return bool(_UNKNOWN.fullmatch(key := level_key(level)) or _LOST.fullmatch(key))


def follow_up_times(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind == "m":
        cells = cells / pd.Timedelta(days=1)
    times = as_numbers(cells)
    wrong = (np.isnan(times) & ~is_missing(cells)) | (times < 0)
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


def _outcome_column(cells: pd.Series, *, is_stated: bool) -> Column:
    column = describe_column(cells, ticks=False)
    if is_stated and isinstance(column, Column) and column.kind == "continuous":
        column = describe_column(cells, "ordinal")
    if not isinstance(column, Column):
        raise InputError(f"The outcome {cells.name!r} {column}.")
    # Pooling rare levels would make all of them events along with any one.
    return (
        Column(column.name, "nominal", [*column.levels, *column.pooled[1:]])
        if column.pooled
        else column
    )


def _evident_events(column: Column, counts: dict[Any, int]) -> list[Any]:
    """Return the levels that are events, or none for an amount. Refuse what is in doubt."""
    keys = {level: level_key(level) for level in column.levels}
    levels = list(keys)
    name_words = set(re.findall("[a-z]+", str(column.name).lower()))
    noes = [level for level in levels if keys[level] in NO]
    rest = [level for level in levels if keys[level] not in NO | _WELL]
    evident = [level for level in rest if _EVENT & set(re.findall(r"\w+", keys[level]))]
    is_yes_no = column.kind == "binary" and bool(noes)

    if is_yes_no and name_words & _GOOD_NEWS:
        return noes
    if is_yes_no and name_words & _EITHER_WAY:
        pass
    elif column.span is not None:
        zeros = sum(count for level, count in counts.items() if level_key(level) == "0")
        # Mostly zeros, as in "0 alive, 1 to 7 causes of death". A scale or count is an amount.
        if column.kind == "binary" or (
            levels and levels[0] == 0 and 2 * zeros >= sum(counts.values())
        ):
            return levels[1:]
        if levels != [-1, 0, 1]:
            return []
    elif rest and len(rest) < len(levels) and (noes or column.kind == "binary" or evident == rest):
        return rest
    elif column.kind == "binary" and len(evident) == 1:
        return evident
    elif column.kind == "ordinal" and not {"poor", "good"} & set(keys.values()):
        return []
    raise InputError(
        f"Which level of the outcome {column.name!r} is the event: {listing(levels)}? Name it, as "
        f"in --outcome '{column.name}={levels[-1]}' or events={{{column.name!r}: {levels[-1]!r}}}."
    )
