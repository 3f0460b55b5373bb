"""Read a table as people save it, and give back what a clean CSV would have given."""

import csv
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError

from phenotree.errors import InputError, listing, unknown_name
from phenotree.tables import cells
from phenotree.tables.grid import read_sheet_grid, read_text_grid

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_SUMMARY = r"(?i)(grand )?(totals?|sum|summe|gesamt|mean|average|median):?"
# Leading zeros, or more digits than a float keeps: an identifier, not a quantity.
_IDENTIFIER = r"0[0-9]+|[0-9]{16,}"
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?$"
_PLAIN_GAPS = pa.array(["", "NA", "?"], pa.large_string())
_MOST_SPELLINGS = 200


def read_table(
    path: str | Path, *, sheet: str | None = None, text: Collection[Hashable] = ()
) -> pd.DataFrame:
    """Read a delimited text file (gzipped or not), a workbook or a Parquet file.

    Columns named in `text`, such as ids, stay as typed. What was passed over or reinterpreted
    is listed in ``table.attrs["notes"]``, which the audit shows.
    """
    path = Path(path)
    if not path.is_file():
        problem = "is a folder, not a table" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}.")
    notes: list[str] = []
    try:
        if path.suffix.lower() in {".parquet", ".pq"}:
            table = pd.read_parquet(path)
            table = table.reset_index(drop=not any(table.index.names))
        elif path.suffix.lower() in _WORKBOOKS:
            table = _keep_data(read_sheet_grid(path, sheet, notes), notes)
        else:
            table = _keep_data(read_text_grid(path, notes), notes)
        if table.empty:
            raise InputError("It has column names but no rows.")
        table = _type_columns(table, {cells.level_key(name) for name in text}, notes)
    except (OSError, ValueError, csv.Error, CalamineError) as error:
        raise InputError(f"Cannot read {path}. {error}") from error
    table.attrs = {"notes": notes}
    return table


def as_table(data: pd.DataFrame | np.ndarray) -> pd.DataFrame:
    """Return `data` as a DataFrame whose columns can be told apart by name."""
    table = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data)
    if not table.columns.is_unique:
        repeated = table.columns[table.columns.duplicated()].unique()
        raise InputError(f"Column names are repeated: {listing(repeated)}. Rename or remove them.")
    return table


def find_column(table: pd.DataFrame, name: Hashable) -> Hashable:
    """Return the table's own spelling of a column name, whatever the letter case."""
    if name in table.columns:
        return name
    matches = [other for other in table if cells.level_key(other) == cells.level_key(name)]
    if len(matches) != 1:
        raise unknown_name("column", name, table.columns)
    return matches[0]


def _keep_data(grid: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop empty rows, nameless empty columns, and rows that describe no patient."""
    names = [unicodedata.normalize("NFC", " ".join(name.split())) for name in grid.columns]
    columns = [column.astype("str").str.strip() for _, column in grid.items()]
    kept = [index for index, name in enumerate(names) if name or (columns[index] != "").any()]
    table = pd.concat([columns[index] for index in kept], axis="columns")
    table.columns = [names[index] or f"column {index + 1}" for index in kept]
    has_data = np.any([~column.isin(["", "-", "–"]) for column in columns], axis=0)
    table = as_table(table)[has_data]

    maybe_header = table[table.iloc[:, -1] == table.columns[-1]]
    repeats = maybe_header.index[(maybe_header == table.columns).all(axis="columns")]
    if len(repeats):
        notes.append(f"Repeats of the header were passed over: {len(repeats)}.")
        table = table.drop(repeats)
    if len(table) > 2 and _starts_with_units(table):
        notes.append("The row below the header holds units or descriptions, and was passed over.")
        table = table.iloc[1:]
    while len(table) > 2 and _ends_with_summary(table):
        notes.append("A row of totals or remarks below the data was passed over.")
        table = table.iloc[:-1]
    return table.reset_index(drop=True)


def _starts_with_units(table: pd.DataFrame) -> bool:
    head = table.iloc[:_MOST_SPELLINGS, :_MOST_SPELLINGS]
    text = cells.as_text(pd.Series(head.to_numpy().ravel()))
    text = text.mask(text.str.lower().isin(cells.GAPS_AMONG_NUMBERS))
    is_number = cells.parse_numbers(text, ".").notna().to_numpy().reshape(head.shape)
    is_word = text.notna().to_numpy().reshape(head.shape) & ~is_number
    numeric = is_number[1:].any(axis=0) & ~is_word[1:].any(axis=0)
    return bool(is_word[0, numeric].any() and is_number[0, numeric].sum() <= numeric.sum() // 4
                and is_word[0, numeric].sum() > is_number[0, numeric].sum())  # fmt: skip


def _ends_with_summary(table: pd.DataFrame) -> bool:
    last = table.iloc[-1]
    last = last[last != ""].astype("str")
    if len(last) == 1 and table.shape[1] > 2 and " " in last.iloc[0]:
        return not table[last.index[0]].iloc[:-1].str.contains(" ").any()
    # "Total" can be a real level, as of a gastrectomy, but then other rows have it too.
    labels = last[last.str.fullmatch(_SUMMARY)]
    return any((table[name] == label).sum() == 1 for name, label in labels.items())


def _type_columns(table: pd.DataFrame, verbatim: set[str], notes: list[str]) -> pd.DataFrame:
    textual = {name: column for name, column in as_table(table).items() if column.dtype == "str"}

    if not textual:
        return table
    sample = pd.concat(column.head(500) for column in textual.values()).unique()
    marks = cells.decimal_marks(cells.as_text(pd.Series(sample)))
    decimal = marks.pop() if len(marks) == 1 else None

    typed = dict(table.items())
    for name, column in textual.items():
        if cells.level_key(name) in verbatim:
            typed[name] = column.mask(column == "")
            continue
        if decimal != "," and (numbers := _as_plain_numbers(column)) is not None:
            typed[name] = _narrowed(numbers)
            continue
        positions, distinct = pd.factorize(column, use_na_sentinel=False)
        text = cells.as_text(pd.Series(distinct, name=name))
        values = _as_quantity(text, decimal)
        if values is None:
            values = _merge_spellings(text, np.bincount(positions))
        elif cells.count_bounds(text):
            count = cells.count_bounds(text.iloc[positions])
            notes.append(f"Values in {name!r} that give a limit were read as that limit: {count}.")
        typed[name] = values.iloc[positions].set_axis(table.index)
    return pd.DataFrame(typed)


def _as_plain_numbers(column: pd.Series) -> pd.Series | None:
    """Convert the usual column, of plain numbers and gaps, without looking at each spelling."""
    text = pa.array(column)
    text = pc.if_else(pc.is_in(text, _PLAIN_GAPS), None, text)
    if not pc.all(pc.match_substring_regex(text, _PLAIN_NUMBER), min_count=0).as_py():
        return None
    return pd.Series(text.cast(pa.float64()).to_numpy(zero_copy_only=False), index=column.index)


def _narrowed(numbers: pd.Series) -> pd.Series:
    values = numbers.to_numpy()
    is_whole = (values % 1 == 0).all() and np.abs(values).max() < 2**53
    return numbers.astype(np.int64) if is_whole else numbers


def _as_quantity(text: pd.Series, decimal: cells.DecimalMark | None) -> pd.Series | None:
    """Return the distinct cells of a column as numbers, or None if they are not all numbers."""
    present = text.notna() & ~text.str.lower().isin(cells.GAPS_AMONG_NUMBERS)
    if text.isna().all():
        return pd.Series(np.nan, index=text.index)
    if not present.any() or text.str.fullmatch(_IDENTIFIER).any():
        return None
    if cells.parse_numbers(text[present], ".").isna().any():
        return None
    numbers = cells.parse_numbers(text, decimal)
    # "<30" and ">30" are two categories, and their shared bound would merge them.
    above, below = (set(numbers[text.str.match(sign)]) for sign in ("[>≥]", "[<≤]"))
    if above & below or (above | below and numbers.nunique() < present.sum() <= 4):
        return None
    return _narrowed(numbers)


def _merge_spellings(text: pd.Series, counts: np.ndarray) -> pd.Series:
    """Spell each level of a category the way most of its rows do."""
    if len(text) > _MOST_SPELLINGS:
        return text
    usage: Counter[str] = Counter()
    for spelling, count in zip(text.dropna(), counts[text.notna()], strict=True):
        usage[spelling] += count
    commonest_last = sorted(usage, key=lambda spelling: (usage[spelling], spelling))
    preferred = {
        cells.level_key(name): unicodedata.normalize("NFC", name) for name in commonest_last
    }
    return text.map(lambda name: preferred[cells.level_key(name)], na_action="ignore").astype("str")
