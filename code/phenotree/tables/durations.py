"""Read durations, such as `1:30` and `1 h 30 min`, as minutes."""

import math
import re
from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd

from phenotree.tables import cells

_AMOUNT = r"\d+(?:\.\d+)?"
_MINUTES_IN = {"days": 1440, "hours": 60, "minutes": 1, "seconds": 1 / 60}
_DAYS = rf"(?:(?P<days>{_AMOUNT}) ?d(?:ays?)?,? ?)?"
_FORMS = (
    re.compile(rf"{_DAYS}(?P<hours>\d+):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?"),
    # ISO 8601's PT1H30M too. A lone "1.8 m" is a length.
    re.compile(
        rf"(?!{_AMOUNT} ?m$)(?=\D*\d)p?{_DAYS}t?"
        rf"(?:(?P<hours>{_AMOUNT}) ?h(?:(?:ou)?rs?)?,? ?)?"
        rf"(?:(?P<minutes>{_AMOUNT})(?: ?m(?:in(?:ute)?s?)?|(?<=h\d\d)$),? ?)?"
        rf"(?:(?P<seconds>{_AMOUNT}) ?s(?:ec(?:ond)?s?)?)?"
    ),
)
_TEXTS_TO_A_SLIP = 20
_MOMENT = re.compile(
    r"(?i)start|(?<![a-z])end|arriv|admi[st]|discharge|onset|collect|drawn?|sampl|visit|clock"
    r"|stamp|of.day|bed.?time|wake|[\W_]at$"
)
_SPAN = re.compile(r"(?i)(?<![a-z])(to|from|since|until)(?![a-z])|duration|length|delay")


def minutes(value: object) -> float:
    """Return the minutes that one cell spells out, or NaN."""
    text = str(value).strip().lower()
    for form in _FORMS:
        if match := form.fullmatch(text):
            return sum(float(n) * _MINUTES_IN[unit] for unit, n in match.groupdict("0").items())
    return math.nan


def are_durations(levels: Iterable[object]) -> bool:
    """Say whether text holds durations. With one unit throughout, it is a plain amount."""
    texts = list(map(str, levels))
    unread = (text for text in texts if math.isnan(minutes(text)) and not cells.is_non_answer(text))
    slips = len(texts) // _TEXTS_TO_A_SLIP
    # Text of any other kind is turned down after a few cells.
    return len(list(islice(unread, slips + 1))) <= slips and len(cells.split_units(texts)[1]) != 1


def are_times_of_day(name: object, numbers: np.ndarray) -> bool:
    """Only its name tells a column of moments, as in `arrival_time`, from one of durations."""
    is_moment = _MOMENT.search(str(name)) and not _SPAN.search(str(name))
    return bool(is_moment and np.nanmax(numbers) < _MINUTES_IN["days"])


def as_minutes(column: pd.Series) -> np.ndarray:
    """Return a column of durations as minutes. Plain numbers are minutes already."""
    if column.dtype.kind == "m":
        return (column / pd.Timedelta(minutes=1)).to_numpy(dtype=float, na_value=np.nan, copy=True)
    if cells.holds_numbers(column):
        return cells.as_numbers(column)
    positions, values = cells.distinct(column)
    spelled = np.array([minutes(value) for value in values])[positions]
    return np.where(np.isnan(spelled), cells.as_numbers(column), spelled)
