"""Infer what kind of variable each column is, or why it is none."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, cast, get_args

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_choice, listing
from phenotree.core.limits import MOST_LEVELS, MOST_VARIABLES, check_count
from phenotree.tables import cells
from phenotree.tables.io.reading import as_table, find_column
from phenotree.tables.outliers import plausible_range
from phenotree.tables.schema import Column, Kind, Schema

#: A kind by name, or the levels of an ordinal column from lowest to highest.
KindSpec = str | Sequence[Any]

MOST_ORDINAL_LEVELS = 10
MOST_NOMINAL_LEVELS = 20
CONSTANT = "has one value only"
EMPTY = "is empty"
# With fewer rows, a run of distinct values may well be chance.
_FEWEST_ROWS_TO_JUDGE = 20

_CODE = re.compile(r"0\d+|[A-Za-z]\d+(\.\d+)?")  # 007, or ICD's V57
_DATE = re.compile(
    r"(?i)(\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}"
    r"|\d{1,2}[ -]?[a-z]{3,9}\.?[ -]?\d{2,4}|[a-z]{3,9}\.? \d{1,2},? \d{4})([ T]\d.*)?"
)
# Spreadsheets' day numbers from 1990 to 2035, and dates written as 20240131.
_DATE_NUMBERS = [(32_874, 49_674), (19_000_101, 20_991_231)]
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(p?id|eid|mrn|nbr|u?subjid)$|^(patient|subject|participant)[\W_]?(id|no|number)?$)"
    r"|[a-z](Id|ID)$"
)
_DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|dob)([\W_]|$)")
_NUMBER = r"\d+(\.\d+)?"
_RANGE = re.compile(
    rf"(?P<side>[<≤>≥]?)=? ?[\[(]?(?P<start>{_NUMBER})(\+| or more| ?(-|–|,|to) ?{_NUMBER}[\])]?)?"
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
    ["very poor", "poor", "fair", "good", "very good", "excellent"],
    ["0", "i", "ia", "ib", "ii", "iia", "iib", "iii", "iiia", "iiib", "iiic", "iv", "v"],
]


def infer_schema(
    table: pd.DataFrame,
    kinds: Mapping[Any, KindSpec] | None = None,
    *,
    mask_outliers: bool = True,
) -> Schema:
    """Describe every column of `table`. Entries of `kinds` override the inference."""
    table = as_table(table)
    if table.empty:
        raise InputError("The table has no rows or no columns.")
    check_count(table.shape[1], MOST_VARIABLES, "variables", "Choose among them first.")
    stated = {find_column(table, name): spec for name, spec in (kinds or {}).items()}
    columns, left_out = [], {}
    for name, values in table.items():
        described = describe_column(values, stated.get(name), mask_outliers=mask_outliers)
        if isinstance(described, Column):
            columns.append(described)
        else:
            left_out[name] = described
    if not columns:
        reasons = "; ".join(f"{name!r} {why}" for name, why in list(left_out.items())[:12])
        raise InputError(f"No column holds a usable variable: {reasons}.")
    return Schema(columns, left_out)


def describe_column(
    values: pd.Series,
    spec: KindSpec | None = None,
    *,
    mask_outliers: bool = True,
    ticks: bool = True,
) -> Column | str:
    """Return the column that `values` form, or the reason they form none."""
    if isinstance(spec, str):
        check_choice(f"kind, for column {values.name!r}, called", spec, get_args(Kind))
    elif not isinstance(spec, Sequence | None):
        raise InputError(f"The kind of {values.name!r} must be a name or a list, not {spec!r}.")
    if values.dtype.kind in "mM":
        return "holds dates"
    if values.dtype == object and not all(isinstance(cell, Hashable) for cell in values):
        return "holds lists or other nested values"
    is_listed = spec is not None and not isinstance(spec, str)
    as_levels = is_listed or spec == "nominal"
    counts = cells.count_levels(values) if as_levels or not cells.holds_numbers(values) else None
    kind = None if is_listed else cast(Kind | None, spec)
    if counts == {}:
        return EMPTY
    if counts and is_listed:
        return _with_stated_levels(values.name, counts, cast(Sequence[Any], spec))
    if counts is None or kind == "continuous" or (not as_levels and _is_quantity(values, counts)):
        column = _describe_quantity(values, kind, mask_outliers)
    else:
        column = _describe_category(values, counts, kind)
    if column == CONSTANT and ticks and spec is None:
        return _as_tick(values) or CONSTANT
    if isinstance(column, Column):
        what = f"levels of {values.name!r}"
        check_count(len(column.levels), MOST_LEVELS, what, "Make it continuous, or group them.")
    if kind == "binary" and isinstance(column, Column) and len(column.levels) > 2:
        raise InputError(f"Column {values.name!r} has {len(column.levels)} values: not binary.")
    return column


def _as_tick(values: pd.Series) -> Column | None:
    """Read a column of "yes" or blank as yes or no, unless its blanks are few enough to be gaps."""
    (tick,) = list(cells.count_levels(values))[:1]
    if cells.level_key(tick) not in cells.YES | {"x", "✓"} or cells.is_missing(values).mean() < 0.3:
        return None
    return Column(
        values.name,
        "binary",
        ["no" if isinstance(tick, str) else type(tick)(0), tick],
        is_tick=True,
    )


def _is_quantity(values: pd.Series, counts: dict[Any, int]) -> bool:
    """Say whether a column of text holds numbers, give or take a word typed in place of one."""
    rows = {str(level).strip(): count for level, count in counts.items()}
    is_factor = isinstance(values.dtype, pd.CategoricalDtype) and len(rows) <= MOST_NOMINAL_LEVELS
    if is_factor or cells.none_is_a_grade(rows):
        return False
    numbers, words = [list(filter(test, rows)) for test in (cells.is_number, cells.is_word)]
    if not numbers or sum(bool(_CODE.fullmatch(text)) for text in rows) > 2:
        return False
    few = max(1, 0.01 * sum(rows.values()))
    # Chromosomes X and Y are labels like the numbers beside them. "Not done" is not.
    if len(numbers) > MOST_ORDINAL_LEVELS and sum(rows[w] for w in words if len(w) <= 2) <= few:
        return len(numbers) >= 3 * len(words)
    slips = sum(rows[word] for word in words) <= few < sum(rows[number] for number in numbers)
    return slips and not any(map(cells.is_bound, numbers))


def _describe_quantity(values: pd.Series, kind: Kind | None, mask_outliers: bool) -> Column | str:
    numbers = cells.as_numbers(values)
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if not len(distinct) and not cells.holds_numbers(values):
        raise InputError(f"Column {values.name!r} holds no numbers, so it cannot be continuous.")
    if len(distinct) < 2:
        return CONSTANT if len(distinct) else EMPTY
    span = plausible_range(distinct, counts) if mask_outliers else (distinct[0], distinct[-1])
    distinct = distinct[(distinct >= span[0]) & (distinct <= span[1])]
    is_whole = bool((distinct == np.rint(distinct)).all() and np.abs(span).max() < 2**53)
    if kind is None:
        if reason := _named_as_no_variable(values, len(distinct)) or (
            is_whole and _numbering(values, distinct)
        ):
            return reason
        repeats = is_whole or 2 * len(distinct) <= counts.sum()
        is_graded = len(distinct) <= MOST_ORDINAL_LEVELS and repeats
        kind = "binary" if len(distinct) == 2 else "ordinal" if is_graded else "continuous"
    levels = [] if kind == "continuous" else distinct.astype(int if is_whole else float).tolist()
    return Column(
        values.name, kind, levels, span=span, masks_strays=mask_outliers, is_whole=is_whole
    )


def _describe_category(
    values: pd.Series, counts: dict[Any, int], kind: Kind | None
) -> Column | str:
    levels = sorted(counts, key=cells.level_key)
    if len(levels) == 1:
        return CONSTANT
    if kind is None:
        if np.mean([bool(_DATE.fullmatch(str(level))) for level in levels[:200]]) > 0.8:
            return "holds dates"
        if reason := _named_as_no_variable(values, len(levels)):
            return reason
        if len(levels) > max(MOST_ORDINAL_LEVELS, sum(counts.values()) / 2):
            return "holds free text or identifiers"
    # "Unknown" has no place on a scale, so there it is a gap.
    graded = [level for level in levels if cells.level_key(level) != "unknown" or len(levels) < 4]
    order = None if kind == "nominal" else _natural_order(values, graded)
    if kind == "binary" or (kind is None and len(levels) == 2):
        return Column(values.name, "binary", order or levels)
    if order:
        return Column(values.name, "ordinal", order)
    if kind == "ordinal":
        raise InputError(
            f"The order of the levels of {values.name!r} is not evident. "
            "Give them, lowest first, in place of the kind."
        )
    if len(levels) <= MOST_NOMINAL_LEVELS:
        return Column(values.name, "nominal", levels)
    by_count, named = list(counts), MOST_NOMINAL_LEVELS - 1
    return Column(values.name, "nominal", by_count[: named + 1], pooled=by_count[named:])


def _named_as_no_variable(values: pd.Series, distinct: int) -> str | None:
    if distinct > MOST_ORDINAL_LEVELS:
        if _DATE_NAME.search(str(values.name)):
            return "holds dates"
        if _ID_NAME.search(str(values.name)):
            return "is an identifier"
    return None


def _numbering(values: pd.Series, distinct: np.ndarray) -> str | None:
    """Recognise whole numbers that count days or rows."""
    if len(values) < _FEWEST_ROWS_TO_JUDGE:
        return None
    if any(first <= distinct[0] and distinct[-1] <= last for first, last in _DATE_NUMBERS):
        return "looks like dates saved as numbers (set its kind if it is a measurement)"
    # Real measurements this densely packed would repeat.
    is_packed = distinct[-1] - distinct[0] < 1.2 * len(values)
    is_unique = values.dtype.kind in "iu" and len(distinct) == len(values)
    return (
        "counts the rows" if is_unique and (is_packed or values.is_monotonic_increasing) else None
    )


def _natural_order(values: pd.Series, levels: list[Any]) -> list[Any] | None:
    """Order the levels of an ordered categorical, a common scale, or ranges such as `[40-50)`."""
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
        return [level for level in values.dtype.categories.tolist() if level in levels]
    keys = {level: _STAGE_WORD.sub("", cells.level_key(level)) for level in levels}
    for scale in _SCALES:
        if set(keys.values()) <= set(scale):
            return sorted(levels, key=lambda level: scale.index(keys[level]))
    if all(not isinstance(level, str) for level in levels):
        return None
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
    is_code = all(key.isdigit() for key in keys.values()) and len(levels) > MOST_ORDINAL_LEVELS
    return None if is_code else sorted(levels, key=starts.__getitem__)


def _with_stated_levels(
    name: Hashable, counts: dict[Any, int], levels: Sequence[Any]
) -> Column | str:
    spelling = {cells.level_key(level): level for level in counts}
    present = [spelling.pop(key) for key in map(cells.level_key, levels) if key in spelling]
    if spelling:
        raise InputError(
            f"Column {name!r} has levels not in its order: {listing(spelling.values())}."
        )
    if len(present) == 1:
        return CONSTANT
    return Column(name, "binary" if len(present) == 2 else "ordinal", present)
