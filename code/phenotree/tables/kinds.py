"""Infer what kind of variable each column is, or why it is none."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, cast, get_args

import numpy as np
import pandas as pd

from phenotree.errors import InputError, listing, unknown_name
from phenotree.tables import cells
from phenotree.tables.reading import as_table, find_column
from phenotree.tables.schema import Column, Kind, Schema
from phenotree.tables.strays import plausible_range

#: A kind by name, or the levels of an ordinal column from lowest to highest.
KindSpec = str | Sequence[Any]

MOST_ORDINAL_LEVELS = 10
MOST_NOMINAL_LEVELS = 20
CONSTANT = "has one value only"
EMPTY = "is empty"
# With fewer rows, a run of distinct values may well be chance.
_FEWEST_ROWS_TO_JUDGE = 20

_DATE = (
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
_RANGE = re.compile(
    r"(?P<side>[<≤>≥]?)=? ?[\[(]?(?P<start>\d+(\.\d+)?)(\+| ?(-|–|,|to) ?\d+(\.\d+)?[\])]?)?"
)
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
    mask_strays: bool = True,
) -> Schema:
    """Describe every column of `table`. Entries of `kinds` override the inference."""
    table = as_table(table)
    if table.empty:
        raise InputError("The table has no rows or no columns.")
    stated = {find_column(table, name): spec for name, spec in (kinds or {}).items()}
    columns, left_out = [], {}
    for name, values in table.items():
        described = describe_column(values, stated.get(name), mask_strays=mask_strays)
        if isinstance(described, Column):
            columns.append(described)
        else:
            left_out[name] = described
    if not columns:
        reasons = "; ".join(f"{name!r} {why}" for name, why in list(left_out.items())[:12])
        raise InputError(f"No column holds a usable variable: {reasons}.")
    return Schema(columns, left_out)


def describe_column(
    values: pd.Series, spec: KindSpec | None = None, *, mask_strays: bool = True
) -> Column | str:
    """Return the column that `values` form, or the reason they form none."""
    if isinstance(spec, str) and spec not in get_args(Kind):
        raise unknown_name(f"kind, for column {values.name!r}, called", spec, get_args(Kind))
    if cells.is_gap(values).all():
        return EMPTY
    if values.dtype.kind in "mM":
        return "holds dates"
    if spec is not None and not isinstance(spec, str):
        return _with_stated_levels(values, spec)
    kind = cast(Kind | None, spec)
    if kind is None and (reason := _identifies_rows(values)):
        return reason
    if kind == "continuous" or (kind != "nominal" and _is_quantity(values)):
        column = _describe_quantity(values, kind, mask_strays)
    else:
        column = _describe_category(values, kind)
    if kind == "binary" and isinstance(column, Column) and len(column.levels) > 2:
        raise InputError(f"Column {values.name!r} has {len(column.levels)} values: not binary.")
    return column


def _identifies_rows(values: pd.Series) -> str | None:
    name = str(values.name)
    if _DATE_NAME.search(name) and values.nunique() > MOST_ORDINAL_LEVELS:
        return "holds dates"
    if len(values) < _FEWEST_ROWS_TO_JUDGE:
        return None
    if cells.holds_numbers(values) and _are_date_numbers(values):
        return "looks like dates saved as numbers (set its kind if it is a measurement)"
    if _ID_NAME.search(name) and values.nunique() > MOST_ORDINAL_LEVELS:
        return "is an identifier"
    if values.dtype.kind in "iu" and not values.hasnans and values.is_unique:
        # Real measurements this densely packed would repeat.
        packed = int(values.max()) - int(values.min()) < 1.2 * len(values)
        if packed or values.is_monotonic_increasing:
            return "counts the rows"
    return None


def _are_date_numbers(values: pd.Series) -> bool:
    low, high = values.min(), values.max()
    fits = any(first <= low < high <= last for first, last in _DATE_NUMBERS)
    return fits and bool((values.dropna() % 1 == 0).all())


def _is_quantity(values: pd.Series) -> bool:
    """Say whether a column holds numbers, give or take a word typed in place of one."""
    if cells.holds_numbers(values):
        return True
    if isinstance(values.dtype, pd.CategoricalDtype) or values.dtype.kind == "b":
        return False
    counts = values.value_counts()
    text = cells.as_text(counts.index.to_series())
    is_number = cells.parse_numbers(text, ".").notna()
    is_word = text.notna() & ~is_number & ~text.str.lower().isin(cells.GAPS_AMONG_NUMBERS)
    is_code = text.str.fullmatch(r"0\d+|[A-Za-z]\d+(\.\d+)?")  # 007, or ICD's V57
    if not is_number.any() or is_code.sum() > 2:
        return False
    is_label = is_word & (text.str.len() <= 2)  # Chromosomes X and Y, unlike "not done".
    if is_number.sum() > MOST_ORDINAL_LEVELS and counts[is_label].sum() <= 0.01 * counts.sum():
        return bool(is_number.sum() >= 3 * is_word.sum())
    slips = counts[is_word].sum() <= max(1, 0.01 * counts.sum()) < counts[is_number].sum()
    return bool(slips and not cells.count_bounds(text[is_number]))


def _describe_quantity(values: pd.Series, kind: Kind | None, mask_strays: bool) -> Column | str:
    numbers = cells.as_numbers(values)
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if not len(distinct):
        raise InputError(f"Column {values.name!r} holds no numbers, so it cannot be continuous.")
    if len(distinct) == 1:
        return CONSTANT
    span = plausible_range(distinct, counts) if mask_strays else (distinct[0], distinct[-1])
    distinct = distinct[(distinct >= span[0]) & (distinct <= span[1])]
    is_whole = bool((distinct % 1 == 0).all() and np.abs(distinct).max() < 2**53)
    if kind is None:
        repeats = is_whole or 2 * len(distinct) <= counts.sum()
        is_graded = len(distinct) <= MOST_ORDINAL_LEVELS and repeats
        kind = "binary" if len(distinct) == 2 else "ordinal" if is_graded else "continuous"
    levels = [] if kind == "continuous" else distinct.astype(int if is_whole else float).tolist()
    return Column(values.name, kind, levels, span=span, masks_strays=mask_strays, is_whole=is_whole)


def _describe_category(values: pd.Series, kind: Kind | None) -> Column | str:
    counts = count_levels(values)
    levels = sorted(counts.index.tolist(), key=cells.level_key)
    if len(levels) == 1:
        return CONSTANT
    if kind is None:
        if pd.Series(levels[:200]).astype("str").str.fullmatch(_DATE).mean() > 0.8:
            return "holds dates"
        if len(levels) > max(MOST_ORDINAL_LEVELS, counts.sum() / 2):
            return "holds free text or identifiers"
    order = None if kind == "nominal" else _natural_order(values, levels)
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
    by_count = counts.index.tolist()
    named = MOST_NOMINAL_LEVELS - 1
    return Column(values.name, "nominal", by_count[: named + 1], pooled=by_count[named:])


def count_levels(values: pd.Series) -> pd.Series:
    """Count the rows at each level, commonest first, under each level's commonest spelling."""
    counts = values[~cells.is_gap(values)].astype(object).value_counts()
    spelling: dict[str, Hashable] = {}
    for level, _ in sorted(counts.items(), key=lambda item: (-item[1], str(item[0]))):
        spelling.setdefault(cells.level_key(level), level)
    totals = counts.groupby([cells.level_key(level) for level in counts.index]).sum()
    totals = totals.sort_values(ascending=False, kind="stable")
    return totals.set_axis(pd.Index([spelling[key] for key in totals.index], dtype=object))


def _natural_order(values: pd.Series, levels: list[Any]) -> list[Any] | None:
    """Order the levels of an ordered categorical, a common scale, or ranges such as `[40-50)`."""
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
        return [level for level in values.dtype.categories.tolist() if level in levels]
    keys = {level: re.sub(r"^(stage|grade|class) ", "", cells.level_key(level)) for level in levels}
    for scale in _SCALES:
        if set(keys.values()) <= set(scale):
            return sorted(levels, key=lambda level: scale.index(keys[level]))
    if all(not isinstance(level, str) for level in levels):
        return None
    starts = {}
    for level, key in keys.items():
        if not (match := _RANGE.fullmatch(key)):
            return None
        side = {"<": -1, "≤": -1, ">": 1}.get(match["side"], 0)
        starts[level] = (float(match["start"]), side)
    is_code = all(key.isdigit() for key in keys.values()) and len(levels) > MOST_ORDINAL_LEVELS
    return None if is_code else sorted(levels, key=starts.__getitem__)


def _with_stated_levels(values: pd.Series, levels: Sequence[Any]) -> Column | str:
    counts = count_levels(values)
    stated = {cells.level_key(level) for level in levels}
    if unlisted := [level for level in counts.index if cells.level_key(level) not in stated]:
        raise InputError(
            f"Column {values.name!r} has levels not in its order: {listing(unlisted)}."
        )
    spelling = {cells.level_key(level): level for level in counts.index}
    present = [spelling[key] for key in map(cells.level_key, levels) if key in spelling]
    if len(present) == 1:
        return CONSTANT
    return Column(values.name, "binary" if len(present) == 2 else "ordinal", present)
