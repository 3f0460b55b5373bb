"""Columns of time as numbers: dates, durations, and the units that their names give."""

import re
from collections.abc import Hashable
from contextlib import suppress

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.tables.cells import as_numbers, as_text, distinct, is_missing

DAYS_IN = {"hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 365.25 / 12, "year": 365.25}
_SHORT_UNITS = {"hr": "hour", "wk": "week", "mo": "month", "mth": "month", "yr": "year"}
_UNIT = re.compile(rf"(?<![a-z])({'|'.join([*DAYS_IN, *_SHORT_UNITS])})(s?)(?![a-z])")
_DATE_FORMATS = [
    "ISO8601", "%d %b %Y", "%d%b%Y", "%d-%b-%Y", "%b %d, %Y", "%d.%m.%Y",
    "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d %B %Y", "%B %d, %Y",
    "%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M",
]  # fmt: skip
_DATE_NAME = re.compile(r"(?i)(?<![a-z])date(?![a-z])")
_COMPACT_DATES, _SPREADSHEET_DATES = (19_000_101, 20_991_231), (25_569, 51_136)
_SPREADSHEET_1970 = 25_569
_YEARS, _COMPACT_MONTHS = (1_950, 2_100), (195_001, 209_912)
_UNKNOWN_TIMES, _FEWEST_TIMES = (999, 9_999, 99_999), 10


def unit_of(name: Hashable) -> str | None:
    """Find the unit in a name. In "Time from day of surgery (months)", it is the month."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()
    bracketed = _UNIT.findall(" ".join(re.findall(r"[(\[](.*?)[)\]]", text)))
    named = _UNIT.findall(re.sub(r"\w+ of\b", "", text)) or _UNIT.findall(text.partition(" of ")[2])
    for found in (bracketed, [each for each in _UNIT.findall(text) if each[1]], named):
        if len(units := {_SHORT_UNITS.get(unit, unit) for unit, _ in found}) == 1:
            return units.pop()
    return None


def as_days(cells: pd.Series) -> np.ndarray | None:
    """Return a column of dates as days since 1970, or None if it holds numbers of another kind."""
    if cells.dtype.kind == "M":
        return _days(cells)
    if cells.dtype.kind == "m":
        return None
    numbers = as_numbers(cells)
    if np.isnan(numbers[~is_missing(cells)]).any():
        return _written_dates(cells)
    if all_within(numbers, *_COMPACT_DATES):
        digits = pd.Series(numbers).round().astype("Int64").astype("str")
        return _days(pd.to_datetime(digits, format="%Y%m%d", errors="coerce"))
    return numbers - _SPREADSHEET_1970 if all_within(numbers, *_SPREADSHEET_DATES) else None


def as_amounts(cells: pd.Series) -> tuple[np.ndarray, str | None]:
    """Return a column of durations or visit numbers, and its unit if that is known."""
    if cells.dtype.kind == "m":
        unit = unit_of(cells.name) or "day"
        return (cells / pd.Timedelta(days=DAYS_IN[unit])).to_numpy(float, na_value=np.nan), unit
    return as_numbers(cells), unit_of(cells.name)


def durations(cells: pd.Series) -> tuple[np.ndarray, str | None]:
    """Return follow-up times and their unit. Refuse dates, words and negative numbers."""
    if _holds_dates(cells):
        raise InputError(
            f"{cells.name!r} holds dates, and time needs a duration. Give it the dates on which "
            f"follow-up starts and ends, as in --time START --time {cells.name} or "
            f"time=['START', {cells.name!r}]."
        )
    times, unit = as_amounts(cells)
    wrong = (np.isnan(times) & ~is_missing(cells)) | (times < 0)
    if wrong.any() or np.isnan(times).all():
        row = int(wrong.argmax())
        raise InputError(
            f"Follow-up time must be a duration of 0 or more, but data row {row + 1} of "
            f"{cells.name!r} holds {str(cells.iloc[row])!r}."
        )
    seen = np.unique(times[~np.isnan(times)])
    if len(seen) > _FEWEST_TIMES and seen[-1] in _UNKNOWN_TIMES and seen[-1] > 2 * seen[-2]:
        raise InputError(
            f"{cells.name!r} holds {seen[-1]:g}, far beyond every other time, which looks like a "
            "code. Give those patients their time to the last contact, or leave it blank."
        )
    return times, unit


def all_within(numbers: np.ndarray, low: float, high: float) -> bool:
    seen = numbers[~np.isnan(numbers)]
    return bool(len(seen) and low <= seen.min() and seen.max() <= high)


def _holds_dates(cells: pd.Series) -> bool:
    if cells.dtype.kind in "iuf":
        numbers, name = as_numbers(cells), str(cells.name)
        is_named = (
            _DATE_NAME.search(name) and not unit_of(name) and all_within(numbers, 5e3, np.inf)
        )
        is_calendar = all_within(numbers, *_YEARS) or all_within(numbers, *_COMPACT_MONTHS)
        if is_named or (len(np.unique(numbers)) > 2 and is_calendar):
            return True
    with suppress(NotDatesError):
        return as_days(cells) is not None
    return False


class NotDatesError(InputError):
    """A column of time holds text that is neither a number nor a date."""


def _written_dates(cells: pd.Series) -> np.ndarray:
    positions, values = distinct(cells)
    texts = pd.Series([as_text(value) for value in values], dtype="str")
    readings = [
        _days(pd.to_datetime(texts, format=form, errors="coerce", utc=True))
        for form in _DATE_FORMATS
    ]
    unread = [np.isnan(days) & texts.notna().to_numpy() for days in readings]
    whole = [days for days, failed in zip(readings, unread, strict=True) if not failed.any()]
    if not whole:
        row = int(min(unread, key=np.sum)[positions].argmax())
        raise NotDatesError(
            f"Times must be numbers, or dates written as 2024-01-31, but data row {row + 1} of "
            f"{cells.name!r} holds {str(cells.iloc[row])!r}."
        )
    if not np.array_equal(whole[0], whole[-1], equal_nan=True):
        raise InputError(
            f"The dates in {cells.name!r} may have the day or the month first. "
            "Write them as 2024-01-31."
        )
    return whole[0][positions]


def _days(dates: pd.Series) -> np.ndarray:
    since = pd.to_datetime(dates, utc=True) - pd.Timestamp(0, tz="UTC")
    return (since / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
