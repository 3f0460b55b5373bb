"""Put the levels of a column of text in order, if they have an evident one."""

import re
from typing import Any

import pandas as pd

from phenotree.tables import cells, durations

MOST_ORDINAL_LEVELS = 10

_NUMBER = r"\d+(\.\d+)?"
_RANGE = re.compile(
    rf"(?P<side>[<≤>≥]?)=? ?[\[(]?(?P<start>{_NUMBER})(\+| or more| ?(-|,|to) ?{_NUMBER}[\])]?)?"
)
_STAGE_WORD = re.compile(r"^(stage|grade|class) ?|^p?t(?=[0-4]$)")
_BELOW_ALL = ("none", "-", "negative", "neg", "trace")
_SCALES = [
    ["no", "none", "absent", "normal", "minimal", "mild", "moderate", "severe", "very severe"],
    [
        "none",
        "very low",
        "low",
        "normal",
        "medium",
        "intermediate",
        "moderate",
        "high",
        "very high",
    ],
    ["never", "rarely", "sometimes", "often", "always"],
    [
        "never",
        "seldom",
        "occasionally",
        "sometimes",
        "frequently",
        "usually",
        "very often",
        "always",
    ],
    [
        "not at all",
        "a little",
        "a little bit",
        "somewhat",
        "moderately",
        "quite a bit",
        "very much",
        "extremely",
    ],
    [
        "strongly disagree",
        "disagree",
        "neutral",
        "neither agree nor disagree",
        "agree",
        "strongly agree",
    ],
    ["not at all", "several days", "more than half the days", "nearly every day"],
    ["unchecked", "checked"],
    ["very poor", "poor", "fair", "good", "very good", "excellent"],
    ["0", "i", "ia", "ib", "ii", "iia", "iib", "iii", "iiia", "iiib", "iiic", "iv", "v"],
]
# "1 - Never", "(1) Never", "1=Never" and "Never (1)". A bare number may stand between anchors.
_NUMBERED = (
    re.compile(
        r"[\[(]?(?P<number>-?\d+)(?P<mark> ?[=:)\]]|[.,](?!\d)| -|[- ]) ?"
        r"(?P<label>.*[^\W\d].*)"
    ),
    re.compile(r"(?P<label>[^\W\d].*?)(?P<mark> ?[\[(=]) ?(?P<number>-?\d+)[\])]?"),
    re.compile(r"(?P<number>-?\d+)(?P<mark>)(?P<label>)"),
)


def answers(levels: list[Any]) -> list[Any]:
    """Leave out levels such as "Unknown" and "9 - Refused", which have no place on a scale."""
    labels = [match["label"] if (match := _numbered(level)) else level for level in levels]
    # Beside "Partial response", "No response" is a finding.
    are_responses = sum("respon" in cells.level_key(label) for label in labels) > 1
    kept = [
        level
        for level, label in zip(levels, labels, strict=True)
        if not cells.is_non_answer(label) or (are_responses and "respon" in cells.level_key(label))
    ]
    return kept if len(kept) > 1 else levels


def natural_order(values: pd.Series, levels: list[Any]) -> list[Any] | None:
    """Order an ordered categorical, a common or numbered scale, durations, or ranges."""
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
        return [level for level in values.dtype.categories.tolist() if level in levels]
    keys = {level: _STAGE_WORD.sub("", cells.level_key(level)) for level in levels}
    for scale in _SCALES:
        if set(keys.values()) <= set(scale):
            return sorted(levels, key=lambda level: scale.index(keys[level]))
    if len(levels) == 2 and cells.YES & set(keys.values()) and cells.NO & set(keys.values()):
        return sorted(levels, key=lambda level: keys[level] in cells.YES)
    if all(not isinstance(level, str) for level in levels):
        return None
    if len(levels) <= MOST_ORDINAL_LEVELS and durations.are_durations(levels):
        return sorted(levels, key=durations.minutes)
    return _order_of_ranges(keys) or numbered_order(levels)


def numbered_order(levels: list[Any]) -> list[Any] | None:
    """Order levels that carry their number, as "1 - Never" does."""
    matches = {level: match for level in levels if (match := _numbered(level))}
    numbers = {level: int(match["number"]) for level, match in matches.items()}
    labelled = [match for match in matches.values() if match["label"]]
    if len(set(numbers.values())) < len(levels) or not labelled:
        return None
    # A list that ends in "Other" is no scale, and nor is a long one.
    if len(labelled) > MOST_ORDINAL_LEVELS + 1 or any(
        m["label"].startswith("other") for m in labelled
    ):
        return None
    # "2 weeks" and "5-FU" start with a number too.
    is_marked = all(m["mark"] not in (" ", "-") and m["label"][0].isalpha() for m in labelled)
    is_run = max(numbers.values()) - min(numbers.values()) == len(levels) - 1
    return sorted(levels, key=numbers.__getitem__) if is_marked or is_run else None


def _numbered(level: object) -> re.Match[str] | None:
    key = cells.level_key(level)
    return next(filter(None, (pattern.fullmatch(key) for pattern in _NUMBERED)), None)


def _order_of_ranges(keys: dict[Any, str]) -> list[Any] | None:
    """Order ranges such as `[40-50)`, and grades such as `2+`."""
    starts = {}
    for level, key in keys.items():
        if key in _BELOW_ALL:
            starts[level] = (-1.0, _BELOW_ALL.index(key))
        elif match := _RANGE.fullmatch(key):
            starts[level] = (
                float(match["start"]),
                {"<": -1, "≤": -1, ">": 1}.get(match["side"], 0),
            )
        else:
            return None
    is_code = all(key.isdigit() for key in keys.values()) and len(keys) > MOST_ORDINAL_LEVELS
    return None if is_code else sorted(keys, key=starts.__getitem__)
