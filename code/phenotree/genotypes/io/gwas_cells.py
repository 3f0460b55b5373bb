"""The cells of summary statistics, by role: text as Arrow columns, and numbers as arrays.

A file as a program wrote it goes straight through Arrow. Any other takes the reader of users'
tables, which is imported only then: it is many times slower, and takes a while to load.
"""

import re
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenotree.core import limits
from phenotree.core.errors import InputError
from phenotree.genotypes.io.gwas_columns import NUMBERS
from phenotree.genotypes.io.text import (
    MISSING,
    TEXT,
    Column,
    as_column,
    delimiter_of,
    read_bytes,
    read_columns,
)

type Finder = Callable[[Iterable[Hashable]], dict[str, Hashable]]
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(?:#(?:[# ]|\w+=).*\n)*(.*)\n")
_SETTING = re.compile(r'(?m)^\W?"?#(\w+)=(.*?)["\s,;]*$')
_SETTINGS_BYTES = 1 << 14


@dataclass
class Cells:
    headers: dict[str, Hashable]
    text: dict[str, Column] = field(default_factory=dict)
    numbers: dict[str, np.ndarray] = field(default_factory=dict)
    #: The p-values as they were written, since a float ends near 1e-308.
    written_p: Column | None = None
    #: The `#name=value` lines of a PGS Catalog file.
    settings: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.text["a1"])

    def column(self, role: str) -> np.ndarray:
        """Return a role's numbers, or NaN throughout if no column has it."""
        return self.numbers[role] if role in self.numbers else np.full(len(self), np.nan)


def cells_of_file(path: Path, find: Finder) -> Cells:
    content, cells = read_bytes(path), None
    with suppress(pa.ArrowInvalid, UnicodeError, InputError):
        cells = _plain_cells(content, find)
    if not cells:
        from phenotree.tables.io.reading import read_cells

        cells = cells_of_table(read_cells(path, bare=True), find)
    limits.check_count(len(cells), limits.MOST_ROWS, "rows", "Keep the SNPs that are needed.")
    head = content[:_SETTINGS_BYTES].decode(errors="replace")
    cells.settings = {name.lower(): value for name, value in _SETTING.findall(head)}
    return cells


def cells_of_table(table: Any, find: Finder) -> Cells:
    from phenotree.tables.io.reading import as_table

    table = as_table(table)
    cells = Cells(find(table.columns), settings=table.attrs.get("settings", {}))
    written = {}
    for role, name in cells.headers.items():
        if role not in NUMBERS:
            cells.text[role] = pc.utf8_trim_whitespace(as_column(table[name].astype("str")))
        elif table[name].dtype.kind in "iuf":
            cells.numbers[role] = table[name].to_numpy(float, na_value=np.nan)
        else:
            written[role] = as_column(table[name].astype("str"))
    cells.written_p = written.get("p")
    cells.numbers |= _typed(written, table.attrs.get("delimiter", ","))
    return cells


def _plain_cells(content: bytes, find: Finder) -> Cells | None:
    if not (header := _HEADER.match(content)):
        return None
    delimiter = delimiter_of(header[1], "\t, ")
    names = header[1].decode().removesuffix("\r").replace('"', "").split(delimiter)
    if len(set(names)) < len(names):
        return None
    cells = Cells(find(names))
    types = {
        str(name): pa.int64() if role == "pos" else pa.float64() if role in NUMBERS else TEXT
        for role, name in cells.headers.items()
    }
    if "p" in cells.headers:
        types[str(cells.headers["p"])] = TEXT
    start, is_quoted = header.end(), content.find(b'"', header.end()) >= 0
    columns = read_columns(memoryview(content)[start:], names, types, delimiter, quoted=is_quoted)
    is_padded = delimiter != " " and content.find(b" ", start) >= 0
    for role, name in cells.headers.items():
        column = columns[str(name)]
        if role not in NUMBERS:
            cells.text[role] = pc.utf8_trim_whitespace(column) if is_padded else column
        elif role == "p":
            cells.written_p, cells.numbers[role] = column, _plain_numbers(column)
        else:
            cells.numbers[role] = column.to_numpy()
    return cells


def _plain_numbers(column: Column) -> np.ndarray:
    with suppress(pa.ArrowInvalid):
        return column.cast(pa.float64()).to_numpy()
    return _without_missing(column).cast(pa.float64()).to_numpy()


def _without_missing(column: Column) -> Column:
    return pc.if_else(pc.is_in(column, pa.array(MISSING, TEXT)), None, column)


def _typed(columns: dict[str, Column], delimiter: str) -> dict[str, np.ndarray]:
    """Read numbers as people type them. Refuse words: dropping them could drop every negative."""
    from phenotree.tables import cells
    from phenotree.tables.io.reading import type_columns

    if not columns:
        return {}
    if "pos" in columns:  # A haplotype or an interaction lists several.
        is_list = pc.match_substring_regex(columns["pos"], r"\d *(;|_x_) *\d")
        columns = columns | {"pos": pc.if_else(is_list, "", columns["pos"])}
    in_range = {  # The exponent is taken from `written_p`.
        role: pc.replace_substring_regex(_without_missing(column), r"[eE]-\d{4,}\s*$", "e-999")
        for role, column in columns.items()
    }
    table = pa.table(in_range).to_pandas().fillna("")
    table.attrs = {"notes": [], "delimiter": delimiter}
    typed: pd.DataFrame = type_columns(table, "it")
    for role, column in typed.items():
        if not cells.holds_numbers(column):
            for text in filter(cells.is_word, map(cells.as_text, column.dropna().unique())):
                raise InputError(f"Its column for {role} holds {text!r}, which is not a number.")
    return {str(role): cells.as_numbers(column) for role, column in typed.items()}
