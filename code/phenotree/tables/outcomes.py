"""What an outcome column says about each row: an event, a competing one, none, or an amount.

The rules are few, and whatever they leave in doubt is refused with the option that settles it.
"""

import json
import shlex
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_choice, listing, unknown_name
from phenotree.stats.disclosure import is_small
from phenotree.storage.archive import storable
from phenotree.tables import event_words as words
from phenotree.tables.cells import as_numbers, count_levels, distinct, is_missing, level_key
from phenotree.tables.event_words import News
from phenotree.tables.io.reading import find_column
from phenotree.tables.kinds import CONSTANT, describe_column
from phenotree.tables.roles import as_list
from phenotree.tables.schema import Column

# What surveys write for "refused" and "don't know", beside a yes and a no.
_NON_ANSWER_CODES = {str(code) for code in (-99, -9, -8, -7, 7, 8, 9, 77, 88, 97, 98, 99, 999)}


class ConstantOutcomeError(InputError):
    """Every patient has the same outcome."""


@storable("Outcome", "column events competing")
@dataclass(frozen=True)
class Outcome:
    """An outcome column, and which of its levels are events. An amount has none."""

    column: Column
    events: Sequence[Any] = ()
    #: With follow-up time, the levels that are neither the event nor censoring.
    competing: Sequence[Any] = ()

    @classmethod
    def of(cls, cells: pd.Series, events: object = None, *, has_time: bool = False) -> Self:
        """Read an outcome column.

        `events` names the level or levels that are the event, or is `{"event": …, "censored": …}`.
        A patient lost to follow-up is unknown or, if there is a follow-up time, censored at it.
        """
        stated, censored = _stated_levels(events)
        subject, legend = words.split_legend(cells.name)
        counts = count_levels(cells)
        unknown = _unknown_levels(counts, legend, has_time) - {*map(level_key, stated + censored)}
        column = _outcome_column(cells, unknown, stated, has_time)
        meanings = {level: words.meaning_of(level, legend) for level in column.levels}
        events = _spelled(column, stated) or _evident_events(
            column, subject, meanings, counts, has_time
        )
        if not (has_time and events):
            return cls(column, events)
        if censored:
            named = events + _spelled(column, censored)
            return cls(column, events, [level for level in column.levels if level not in named])
        return cls(column, events, _competing(column, meanings, events, counts))

    @property
    def name(self) -> Hashable:
        return self.column.name

    @property
    def is_event(self) -> bool:
        return bool(self.events)

    @property
    def is_death(self) -> bool:
        return self.is_event and words.is_death(self.called(self.events))

    @property
    def definition(self) -> str:
        if not self.is_event:
            return f"{self.name}, where higher is taken as worse"
        return f"{self.name} = {', '.join(map(str, self.events))}"

    def called(self, levels: Sequence[Any], label: str | None = None) -> str:
        """Name levels for a reader: "died" if that speaks for itself, or else "status = 2"."""
        subject, legend = words.split_legend(self.name)
        meanings = [words.meaning_of(level, legend) for level in levels]
        if all(meaning[:1].isalpha() and words.answer_of(meaning) is None for meaning in meanings):
            return " or ".join(legend.get(level_key(level), str(level)) for level in levels)
        if len(levels) == 1 and words.answer_of(meanings[0]) and words.news_of(subject) is News.BAD:
            return label or subject.strip(" (,;)")
        return f"{label or self.name} = {', '.join(map(str, levels))}"

    def values(self, table: pd.DataFrame) -> np.ndarray:
        """Return 1 for an event and 0 for none, or the amount. An unknown outcome is NaN."""
        status = self.status(table)
        return np.where(status == 2, 0, status) if self.is_event else status

    def status(self, table: pd.DataFrame) -> np.ndarray:
        """Return `values`, with 2 for a competing event."""
        cells = table[find_column(table, self.name)]
        codes = self.column.encode(cells)
        if not self.is_event:
            return self.column.amounts(codes)
        if self.column.span is not None:  # A code that is no level is not the level nearest to it.
            codes[~np.isin(as_numbers(cells), self.column.levels) & ~is_missing(cells)] = np.nan
        kinds = [
            (level in self.events) + 2 * (level in self.competing) for level in self.column.levels
        ]
        return np.interp(codes, np.arange(len(kinds)), kinds)


def split_event(table: pd.DataFrame, outcome: Hashable) -> tuple[Hashable, str | None]:
    """Read an outcome written `COL=LEVEL`. Either part may have an `=` of its own."""
    text, columns = str(outcome), set(map(level_key, table.columns))
    if "=" not in text or level_key(outcome) in columns:
        return outcome, None
    signs = [index for index, sign in enumerate(text) if sign == "="]
    at = max((index for index in signs if level_key(text[:index]) in columns), default=signs[0])
    return text[:at], text[at + 1 :]


def is_unknown(level: object) -> bool:
    """Say whether an outcome's level says only that the outcome is not known."""
    return words.is_non_answer(meaning := words.meaning_of(level, {})) or words.is_lost(meaning)


def _stated_levels(events: object) -> tuple[list[Any], list[Any]]:
    if not isinstance(events, Mapping):
        return as_list(events), []
    for key in events:
        check_choice("entry of events called", key, ["event", "censored"])
    return as_list(events.get("event")), as_list(events.get("censored"))


def _spelled(column: Column, levels: list[Any]) -> list[Any]:
    spelling = {level_key(level): level for level in column.levels}
    for level in levels:
        if level_key(level) not in spelling:
            raise unknown_name(f"level of {column.name!r} called", level, column.levels)
    return [spelling[level_key(level)] for level in levels]


def _unknown_levels(counts: dict[Any, int], legend: dict[str, str], has_time: bool) -> set[str]:
    meanings = {level_key(level): words.meaning_of(level, legend) for level in counts}
    unknown = {
        key
        for key, meaning in meanings.items()
        if words.is_non_answer(meaning) or (words.is_lost(meaning) and not has_time)
    }
    is_yes_no = set(meanings.values()) - _NON_ANSWER_CODES in ({"0", "1"}, {"1", "2"})
    return unknown | (set(meanings.values()) & _NON_ANSWER_CODES if is_yes_no else set())


def _outcome_column(
    cells: pd.Series, unknown: set[str], stated: list[Any], has_time: bool
) -> Column:
    if unknown:
        positions, values = distinct(cells)
        cells = cells[np.array([level_key(value) not in unknown for value in values])[positions]]
    column = describe_column(cells, ticks=False)
    if column == CONSTANT:
        return _one_level_column(cells, stated, has_time)
    if stated and isinstance(column, Column) and column.kind == "continuous":
        column = describe_column(cells, "ordinal")
    if not isinstance(column, Column):
        raise InputError(f"The outcome {cells.name!r} {column}.")
    if column.pooled:  # Pooling rare levels would make all of them events along with any one.
        return Column(column.name, "nominal", [*column.levels, *column.pooled[1:]])
    return column


def _one_level_column(cells: pd.Series, stated: list[Any], has_time: bool) -> Column:
    """Read a tick or a blank, as for a variable; or an event that all had, each in their time."""
    level = next(iter(count_levels(cells)))
    level = level.item() if isinstance(level, np.generic) else level
    level = int(level) if isinstance(level, float) and level.is_integer() else level
    subject, meaning = words.split_legend(cells.name)[0], words.meaning_of(level, {})
    is_plain = words.news_of(subject) in (News.BAD, News.NEUTRAL)
    is_event = (
        stated or (is_plain and words.answer_of(meaning)) or words.news_of(meaning) is News.BAD
    )
    if blanks := int(is_missing(cells).sum()):
        if stated or (is_plain and isinstance(describe_column(cells), Column)):
            return Column(cells.name, "binary", ["no", level], is_tick=True)
    elif has_time and is_event:
        return Column(cells.name, "nominal", [level])
    remedy = (
        f"If a blank means that there was no event, say so: {_option(cells.name, level)}. "
        "Otherwise fill in the blanks."
        if blanks and (is_event or meaning in ("x", "✓"))
        else "No risk can be learned from it. Check the column, or name another outcome or none."
    )
    raise ConstantOutcomeError(
        f"The outcome {cells.name!r} has one value only, {level!r}. {remedy}"
    )


def _evident_events(
    column: Column, subject: str, meanings: dict[Any, str], counts: dict[Any, int], has_time: bool
) -> list[Any]:
    """Return the levels that are events, or none for an amount."""
    if column.is_tick or len(column.levels) == 1:
        return [column.levels[-1]]
    meanings = {level: text for level, text in meanings.items() if not words.is_lost(text)}
    is_coded = column.span is not None and not any(text[0].isalpha() for text in meanings.values())
    if {*map(words.answer_of, meanings.values())} == {True, False}:
        events = _from_answers(meanings, words.news_of(subject))
    elif is_coded:
        events = _from_codes(column, subject, counts)
    else:
        events = _from_words(column, meanings, words.news_of(subject))
    if events is None:
        likeliest = [level for level, text in meanings.items() if words.news_of(text) is News.BAD]
        raise InputError(
            f"Which level of the outcome {column.name!r} is the event: {listing(meanings)}? "
            f"Name it, as in {_option(column.name, (likeliest or list(meanings))[-1])}."
        )
    if has_time and len(events) > 1 and not all(words.is_death(meanings[each]) for each in events):
        raise _several_kinds(column.name, events)
    if has_time and not events and column.levels[:1] == [0] and len(column.levels) <= 4:
        raise _several_kinds(column.name, list(column.levels[1:]))
    return events


def _from_answers(meanings: dict[Any, str], name: News) -> list[Any] | None:
    """Yes is the event, unless the name makes it good news."""
    if name is News.DOUBTFUL:
        return None
    return [
        level for level, text in meanings.items() if words.answer_of(text) != (name is News.GOOD)
    ]


def _from_codes(column: Column, subject: str, counts: dict[Any, int]) -> list[Any] | None:
    levels, name = list(column.levels), words.news_of(subject)
    if column.kind == "binary":
        # Under a name that asks a question, 1 and 2 are as often yes and no as no and yes.
        is_sure = name is News.NEUTRAL or (name is News.BAD and levels[0] <= 0)
        return levels[1:] if is_sure else None
    zeros = sum(count for level, count in counts.items() if level_key(level) == "0")
    # Mostly zeros, as in "0 alive, 1 to 7 causes of death". A scale or count is an amount.
    if levels[:1] == [0] and 2 * zeros >= sum(counts.values()):
        return levels[1:] if name in (News.BAD, News.NEUTRAL) else None
    may_be_answers = levels == [-1, 0, 1] or (levels == [1, 2, 3] and words.is_death(subject))
    return None if may_be_answers or (levels and name is News.GOOD) else []


def _from_words(column: Column, meanings: dict[Any, str], name: News) -> list[Any] | None:
    news = {level: words.news_of(text) for level, text in meanings.items()}
    answers = {level: words.answer_of(text) for level, text in meanings.items()}
    is_plain = name in (News.BAD, News.NEUTRAL)
    noes = [level for level in meanings if answers[level] is False and is_plain]
    bad = [level for level in meanings if news[level] is News.BAD]
    rest = [level for level in meanings if news[level] is not News.GOOD and level not in noes]
    if len(meanings) == 2 and len(bad) == 1:
        return bad
    if {True, False} <= {*answers.values()}:  # A third answer, such as "possible", is neither.
        return None
    is_split = 0 < len(rest) < len(meanings) and News.DOUBTFUL not in map(news.get, rest)
    if is_split and (noes or len(meanings) == 2 or bad == rest):
        return rest
    is_scale = column.kind == "ordinal" and column.span is None and is_plain
    return [] if is_scale and set(news.values()) == {News.NEUTRAL} else None


def _competing(
    column: Column, meanings: dict[Any, str], events: list[Any], counts: dict[Any, int]
) -> list[Any]:
    others = [level for level in column.levels if level not in events]
    # CDISC's CNSR gives each kind of censoring its own number.
    if len(others) == 1 or level_key(column.name) == "cnsr":
        return [level for level in others if words.ends_follow_up(meanings[level])]
    competing = [level for level in others if not words.is_censoring(meanings[level])]
    if any(map(words.is_still_followed, meanings.values())):  # So those who recovered were not.
        competing += [level for level in others if words.is_recovery(meanings[level])]
    censored = [level for level in others if level not in competing]
    unsure = [level for level in competing if not words.ends_follow_up(meanings[level])]
    if unsure and all(words.is_lost(meanings[level]) for level in censored):
        raise InputError(
            f"Which level of the outcome {column.name!r} means censored: {listing(unsure)}? Any "
            f"other competes with the event. Name it, as in "
            f"{_full_option(column.name, events, [unsure[0], *censored])}."
        )
    if slips := [
        level
        for level in competing
        if isinstance(level, str)
        and is_small(counts[level])
        and not words.is_one_term(meanings[level])
    ]:
        raise InputError(
            f"The outcome {column.name!r} has {listing(slips)} in a few rows only. Correct any "
            f"slip. To have the rest compete with the event, name what is censored, as in "
            f"{_full_option(column.name, events, censored or slips)}."
        )
    return competing


def _several_kinds(name: Hashable, levels: list[Any]) -> InputError:
    count = "two" if len(levels) == 2 else len(levels)
    return InputError(
        f"The outcome {name!r} holds {count} kinds of event: {listing(levels)}. Name the one to "
        f"study, as in {_option(name, levels[-1])}, and the rest compete with it. To count several "
        "as one, name each."
    )


def _full_option(name: Hashable, events: list[Any], censored: list[Any]) -> str:
    levels = {"event": events, "censored": censored}
    written = partial(json.dumps, ensure_ascii=False)
    entries = ", ".join(f"{key}={written(value)}" for key, value in levels.items())
    setting = shlex.quote(f"events={{{written(str(name))}={{{entries}}}}}")
    return f"--set {setting} or events={ {name: levels}!r}"


def _option(name: Hashable, level: Any) -> str:
    return f"--outcome {shlex.quote(f'{name}={level}')} or events={ {name: level}!r}"
