"""Read a table as people save it, and give back what a clean CSV would have given."""

import csv
import re
import unicodedata
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError

from phenotree.core.errors import InputError, listing, unknown_name
from phenotree.core.limits import check_unpacked
from phenotree.storage.paths import existing
from phenotree.tables import cells
from phenotree.tables.io.headers import check_shape, read_sheet_grid, read_text_grid

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_SUMMARY = r"(?i)(grand )?(totals?|sum|summe|gesamt|mean|average|median):?"
# Leading zeros, or more digits than a float keeps: an identifier, not a quantity.
_IDENTIFIER = re.compile(r"0[0-9]+|[0-9]{16,}")
_BLANKS = pa.array(["", "-", "–"], pa.large_string())
_DIGITS = re.compile(r"\d+")
_PLAIN_GAPS = pa.array(["", "NA", "?"], pa.large_string())
_LEDGER_NEGATIVE = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")
_MOST_SPELLINGS = 200
_SAMPLED_CELLS = 40_000
# So few values, such as "10 mg" or a strength of "4-", are better kept as levels.
_MOST_GRADES = 12


def read_table(
    path: str | Path, *, sheet: str | None = None, text: Collection[Hashable] = ()
) -> pd.DataFrame:
    """Read a delimited text file (gzipped or not), a workbook or a Parquet file.

    Columns named in `text`, such as ids, stay as typed. What was passed over or reinterpreted
    is listed in ``table.attrs["notes"]``, which the audit shows.
    """
    return type_columns(read_cells(path, sheet=sheet), path, text=text)


def read_cells(path: str | Path, *, sheet: str | None = None, bare: bool = False) -> pd.DataFrame:
    """Read a table's cells as text, for a caller that picks its columns before typing them.

    A `bare` file may be lined up with blanks, or lack a header. Its columns are then named
    "column 1" and so on.
    """
    path, notes, delimiter = existing(path), list[str](), ","
    with _naming(path):
        if path.suffix.lower() in {".parquet", ".pq"}:
            shape = pq.read_metadata(path)
            check_shape(shape.num_rows, shape.num_columns)
            check_unpacked(8 * shape.num_rows * shape.num_columns)
            table = pd.read_parquet(path)
            table = as_table(table.reset_index(drop=not any(table.index.names)))
        elif path.suffix.lower() in _WORKBOOKS:
            table = _keep_data(read_sheet_grid(path, sheet, notes, bare=bare), notes)
        else:
            grid, delimiter = read_text_grid(path, notes, bare=bare)
            table = _keep_data(grid, notes)
        if table.empty:
            raise InputError("It has column names but no rows.")
    table.attrs = {"notes": notes, "delimiter": delimiter}
    return table


def type_columns(
    table: pd.DataFrame, path: str | Path, *, text: Collection[Hashable] = ()
) -> pd.DataFrame:
    """Turn the cells that `read_cells` found in `path` into numbers and levels."""
    notes, verbatim = list(table.attrs["notes"]), {cells.level_key(name) for name in text}
    with _naming(path):
        typed = _type_columns(table, verbatim, table.attrs["delimiter"], notes)
    typed.attrs = {"notes": notes}
    return typed


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, csv.Error, CalamineError) as error:
        raise InputError(f"Cannot read {path}. {error}") from error


def as_table(data: pd.DataFrame | np.ndarray) -> pd.DataFrame:
    """Return `data` as a DataFrame whose columns can be told apart by name."""
    if isinstance(data, str | Path):
        raise InputError(f"Expected a table, not the name {str(data)!r}. Call read_table first.")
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
    raw = (pa.array(column.array, pa.large_string()) for _, column in grid.items())
    columns = [pc.utf8_trim_whitespace(column) for column in raw]
    kept = [
        i for i, name in enumerate(names) if name or pc.any(pc.not_equal(columns[i], "")).as_py()
    ]
    names, columns = [names[i] or f"column {i + 1}" for i in kept], [columns[i] for i in kept]

    # Most rows are cleared by their first cell, so later columns are looked at in few rows.
    empty = repeats = np.arange(len(grid))
    for name, column in zip(names, columns, strict=True):
        empty = empty[np.asarray(pc.is_in(column.take(empty), _BLANKS))]
        if len(repeats):
            repeats = repeats[np.asarray(pc.equal(column.take(repeats), name))]
    rows = np.delete(np.arange(len(grid)), np.union1d(empty, repeats))
    table = pa.table(columns, [str(index) for index in kept]).take(rows).to_pandas()
    table = as_table(table.set_axis(names, axis="columns"))
    if len(repeats):
        notes.append(f"Repeats of the header were passed over: {len(repeats)}.")
    if len(table) > 2 and _starts_with_units(table):
        notes.append("The row below the header holds units or descriptions, and was passed over.")
        table = table.iloc[1:]
    while len(table) > 2 and _ends_with_summary(table):
        notes.append("A row of totals or remarks below the data was passed over.")
        table = table.iloc[:-1]
    return table.reset_index(drop=True)


def _starts_with_units(table: pd.DataFrame) -> bool:
    """Say whether the first row has words in the columns where the next rows have numbers."""
    tops = []
    for column in table.iloc[:50, :_MOST_SPELLINGS].to_numpy().T:
        top, *below = map(cells.as_text, column)
        if any(map(cells.is_number, below)) and not any(map(cells.is_word, below)):
            tops.append(top)
        elif top and _DIGITS.sub("0", top) in {_DIGITS.sub("0", text) for text in below if text}:
            return False  # An id or a level like the others', so a patient's row.
    numbers = sum(map(cells.is_number, tops))
    return sum(map(cells.is_word, tops)) > numbers and numbers <= len(tops) // 4


def _ends_with_summary(table: pd.DataFrame) -> bool:
    last = table.iloc[-1]
    last = last[last != ""].astype("str")
    if len(last) == 1 and table.shape[1] > 2 and " " in last.iloc[0]:
        return not table[last.index[0]].iloc[:-1].str.contains(" ").any()
    # "Total" can be a real level, as of a gastrectomy, but then other rows have it too.
    name, label = last.index[0], last.iloc[0]
    return bool(re.fullmatch(_SUMMARY, label) and (table[name] == label).sum() == 1)


def _type_columns(
    table: pd.DataFrame, verbatim: set[str], delimiter: str, notes: list[str]
) -> pd.DataFrame:
    typed = dict(table.items())
    textual = {name: column for name, column in typed.items() if column.dtype == "str"}
    depth = int(np.clip(_SAMPLED_CELLS // table.shape[1], 5, 200))
    sample = {value for column in textual.values() for value in column.array[:depth].tolist()}
    decimal = cells.decimal_mark(map(cells.as_text, sample))
    if decimal == delimiter:  # There "1,2" may be a list, and is no reason to read 1.010 as 1010.
        decimal = None
    for name, column in textual.items():
        if cells.level_key(name) in verbatim:
            typed[name] = column.mask(column == "")
        elif (numbers := _plain_numbers(column, decimal or ".")) is not None or (
            numbers := _typed_numbers(column, decimal, notes)
        ) is not None:
            typed[name] = _narrowed(numbers)
        else:
            typed[name] = _merge_spellings(column)
    return pd.DataFrame(typed, index=table.index)


def _plain_numbers(column: pd.Series, decimal: cells.DecimalMark) -> np.ndarray | None:
    """Convert the usual column, of plain numbers and gaps, without looking at each cell."""
    text = pa.array(column)
    text = pc.if_else(pc.is_in(text, _PLAIN_GAPS), None, text)
    plain = rf"^-?(0|[1-9]\d{{0,14}})([{decimal}]\d+)?([eE]([+-]?\d{{1,2}}|-\d{{3}}))?$"
    if not pc.all(pc.match_substring_regex(text, plain), min_count=0).as_py():
        return None
    return pc.replace_substring(text, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)


def _typed_numbers(
    column: pd.Series, decimal: cells.DecimalMark | None, notes: list[str]
) -> np.ndarray | None:
    """Convert a column of numbers as people type them, or return None if it holds anything else."""
    positions, values = cells.distinct(column)
    texts: Sequence[str | None] = [cells.as_text(value) for value in values]
    if len(values) > _MOST_GRADES:
        texts = cells.without_unit(texts)
        _refuse_ledger_negatives(texts, column.name)
    if cells.none_is_a_grade(texts) or any(
        cells.is_word(text) or _IDENTIFIER.fullmatch(text or "") for text in texts
    ):
        return None
    numbers = cells.parse_numbers(texts, column.name, decimal)
    spelled = {
        text: number
        for text, number in zip(texts, numbers, strict=True)
        if text and not np.isnan(number)
    }
    if any(texts) and not spelled:
        return None
    if bounds := int(np.array([cells.is_bound(text) for text in texts])[positions].sum()):
        # "<30" and ">30" are two categories, and their shared bound would merge them.
        above, below = (
            {n for text, n in spelled.items() if text[0] in signs} for signs in (">≥", "<≤")
        )
        if above & below or len(set(spelled.values())) < len(spelled) <= 4:
            return None
        name = column.name
        notes.append(f"Values in {name!r} that give a limit were read as that limit: {bounds}.")
    if words := [text for text in texts if text and text not in spelled]:
        notes.append(f"In {column.name!r}, {listing(words)} among the numbers counted as missing.")
    return numbers[positions]


def _refuse_ledger_negatives(texts: Sequence[str | None], column: Hashable) -> None:
    """Brackets may also mark a doubtful value, and as words they would lose every negative."""
    example = None
    for text in filter(cells.is_word, texts):
        if not _LEDGER_NEGATIVE.fullmatch(example := str(text)):
            return
    if example:
        raise InputError(
            f"Column {column!r} holds {example!r}, which may be a negative number. Write those "
            "with a leading minus sign, and others without the mark."
        )


def _narrowed(numbers: np.ndarray) -> np.ndarray:
    is_whole = (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64) if is_whole else numbers


def _merge_spellings(column: pd.Series) -> pd.api.extensions.ExtensionArray:
    """Spell each level of a category the way most of its rows do. Free text is only trimmed."""
    positions, values = cells.distinct(column)
    if len(values) <= _MOST_SPELLINGS:
        levels = {cells.level_key(level): level for level in cells.count_levels(column)}
        values = [value and levels.get(cells.level_key(value)) for value in values]
        values = [value and unicodedata.normalize("NFC", value) for value in values]
    return pd.array([cells.as_text(value) for value in values], dtype="str").take(positions)
