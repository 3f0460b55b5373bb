"""Infer what kind of variable each column is, or why it is none."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast, get_args

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_choice, listing
from phenotree.core.limits import MOST_LEVELS, MOST_VARIABLES, check_count
from phenotree.tables import cells, durations
from phenotree.tables.io.reading import as_table, find_column
from phenotree.tables.io.redcap import is_bookkeeping
from phenotree.tables.ordering import MOST_ORDINAL_LEVELS, answers, natural_order, numbered_order
from phenotree.tables.outliers import plausible_range
from phenotree.tables.schema import Column, Kind, Schema
from phenotree.tables.survey_codes import find_survey_codes
from phenotree.tables.units import mixed_units

#: A kind by name, or the levels of an ordinal column from lowest to highest.
KindSpec = str | Sequence[Any]

MOST_NOMINAL_LEVELS = 20
CONSTANT = "has one value only"
EMPTY = "is empty"
# With fewer rows, a run of distinct values may well be chance.
_FEWEST_ROWS_TO_JUDGE = 20
_JUDGED_ROWS = 5_000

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
_ROW_NAMES = re.compile(r"column 1|Unnamed: 0|\.\.\.1|row\.?names?")
_MARKS = {"x", "✓", "✔"}


def infer_schema(
    table: pd.DataFrame,
    kinds: Mapping[Any, KindSpec] | None = None,
    *,
    mask_outliers: bool = True,
    check_units: bool = True,
) -> Schema:
    """Describe every column of `table`. Entries of `kinds` override the inference."""
    table = as_table(table)
    if table.empty:
        raise InputError("The table has no rows or no columns.")
    check_count(table.shape[1], MOST_VARIABLES, "variables", "Choose among them first.")
    stated = {find_column(table, name): spec for name, spec in (kinds or {}).items()}
    columns, left_out = [], {}
    for name, values in table.items():
        described = (name not in stated and _bookkeeping(values)) or describe_column(
            values, stated.get(name), mask_outliers=mask_outliers
        )
        if isinstance(described, Column):
            columns.append(described)
        else:
            left_out[name] = described
    if not columns:
        reasons = "; ".join(f"{name!r} {why}" for name, why in list(left_out.items())[:12])
        raise InputError(f"No column holds a usable variable: {reasons}.")
    if check_units:
        _check_units(table, [column for column in columns if column.name not in stated])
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
    if values.dtype.kind == "M":
        return "holds dates"
    if values.dtype == object and not all(isinstance(cell, Hashable) for cell in values):
        return "holds lists or other nested values"
    if values.dtype.kind == "m":
        return _describe_durations(values, spec, mask_outliers)
    is_listed = spec is not None and not isinstance(spec, str)
    as_levels = is_listed or spec == "nominal"
    counts = cells.count_levels(values) if as_levels or not cells.holds_numbers(values) else None
    kind = None if is_listed else cast(Kind | None, spec)
    if counts == {}:
        return EMPTY
    if counts and is_listed:
        return _with_stated_levels(values.name, counts, cast(Sequence[Any], spec))
    is_amount = kind == "continuous" or (not as_levels and len(counts or ()) > MOST_ORDINAL_LEVELS)
    if counts and is_amount and durations.are_durations(counts):
        return _describe_durations(values, spec, mask_outliers)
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


def _bookkeeping(values: pd.Series) -> str | None:
    """Recognise the columns that an export adds of its own."""
    if _ROW_NAMES.fullmatch(str(values.name)) and values.dtype.kind == "i" and values.is_unique:
        return "counts the rows"
    return "describes REDCap's forms" if is_bookkeeping(values) else None


def _check_units(table: pd.DataFrame, columns: list[Column]) -> None:
    mixed = {}
    for column in columns:
        if column.kind == "continuous" and not column.is_duration:
            numbers = cells.as_numbers(table[column.name].iloc[:: len(table) // _JUDGED_ROWS + 1])
            numbers = numbers[~np.isnan(numbers) & ~np.isin(numbers, column.missing_codes)]
            if units := mixed_units(column.name, *np.unique(numbers, return_counts=True)):
                mixed[column.name] = units
    if mixed:
        (name, units), *others = mixed.items()
        also = f" So may {listing(name for name, _ in others)}." if others else ""
        raise InputError(
            f"Column {name!r} seems to mix two units, such as {units}.{also} Convert its values "
            f"to one unit, or keep it as it is with kinds={{{name!r}: 'continuous'}}."
        )


def _describe_durations(
    values: pd.Series, spec: KindSpec | None, mask_outliers: bool
) -> Column | str:
    if not isinstance(spec, str | None) or spec == "nominal":
        raise InputError(
            f"Column {values.name!r} holds durations: its kind is continuous or ordinal."
        )
    minutes = durations.as_minutes(values)
    if np.isnan(minutes).all():
        return EMPTY
    if (
        spec is None
        and values.dtype.kind != "m"
        and durations.are_times_of_day(values.name, minutes)
    ):
        return "holds times of day (set its kind if they are durations)"
    # Stating the kind keeps 34 days, which are 48,960 minutes, from being taken for a date.
    kind = cast(Kind, spec or "continuous")
    column = _describe_quantity(pd.Series(minutes, name=values.name), kind, mask_outliers)
    return replace(column, is_duration=True) if isinstance(column, Column) else column


def _as_tick(values: pd.Series) -> Column | None:
    """Read a column of "yes" or blank as yes or no, unless the blanks are few."""
    (tick,) = list(cells.count_levels(values))[:1]
    key, blank = cells.level_key(tick), cells.is_missing(values).mean()
    is_mark = key in _MARKS or f"(choice={key})" in cells.level_key(values.name)
    if not ((is_mark and blank > 0) or (key in cells.YES and blank >= 0.3)):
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
    if words and numbered_order(answers(list(rows))):
        return False
    if cells.letter_codes(rows):
        return True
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
    codes = find_survey_codes(distinct, counts) if mask_outliers else []
    if codes:
        is_answer = ~np.isin(distinct, codes)
        distinct, counts = distinct[is_answer], counts[is_answer]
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
        values.name,
        kind,
        levels,
        span=span,
        masks_outliers=mask_outliers,
        is_whole=is_whole,
        missing_codes=codes,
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
        if (
            len(levels) > MOST_NOMINAL_LEVELS
            and (units := cells.split_units(map(str, levels))[1])
            and 1 < len(units) <= 3
        ):
            return f"mixes the units {listing(sorted(units))}"
        if len(levels) > max(MOST_ORDINAL_LEVELS, sum(counts.values()) / 2):
            return "holds free text or identifiers"
    order = None if kind == "nominal" else natural_order(values, answers(levels))
    if kind == "binary" or (kind is None and len(order or levels) == 2):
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
