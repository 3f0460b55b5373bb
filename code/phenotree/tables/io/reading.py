"""Read a table as people save it, and give back what a clean CSV would have given."""

import csv
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from python_calamine import CalamineError
from scipy.sparse import issparse

from phenotree.core.errors import InputError, unknown_name
from phenotree.core.frames import as_pandas
from phenotree.core.limits import check_unpacked
from phenotree.storage.paths import existing
from phenotree.tables import cells
from phenotree.tables.io import packages, redcap
from phenotree.tables.io.columns import infer_types, with_whole_numbers
from phenotree.tables.io.grids import read_sheet_grid, read_text_grid
from phenotree.tables.io.headers import check_distinct, check_shape
from phenotree.tables.io.rows import keep_data

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


class _Labels(dict[str, str]):
    """Labels that pandas does not copy for every column that is taken from their table."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


def read_table(
    path: str | Path, *, sheet: str | None = None, text: Collection[Hashable] = ()
) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet, or a file of SPSS, Stata or SAS.

    Parameters
    ----------
    path
        The file. Its extension gives its format, and text may be compressed.
    sheet
        The sheet of a workbook. By default, the largest.
    text
        Columns that stay as typed, such as ids.

    Returns
    -------
    The table. ``attrs["notes"]`` lists what was passed over or reinterpreted, and
    ``attrs["labels"]`` has the labels of the variables, if the file gives any.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import phenotree as pt
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "labs.csv")
    ...     _ = path.write_text("id;crp\\n007;1,5\\n008;n/a\\n")
    ...     pt.read_table(path)
        id  crp
    0  007  1.5
    1  008  NaN
    """
    found = read_cells(path, sheet=sheet)
    table = type_columns(found, path, text=text)
    notes, labels = table.attrs.pop("notes"), found.attrs["labels"]
    if (visits := redcap.one_row_a_visit(table, notes)) is not table:
        table = with_whole_numbers(visits)
    table.attrs = {"notes": notes} | ({"labels": labels} if labels else {})
    return table


def read_cells(path: str | Path, *, sheet: str | None = None, bare: bool = False) -> pd.DataFrame:
    """Read a table's cells as text, for a caller that picks its columns before typing them.

    A `bare` file may be lined up with blanks, or lack a header. Its columns are then named
    "column 1" and so on.
    """
    path, notes, delimiter = existing(path), list[str](), ","
    labels = _Labels()
    with _naming(path):
        if path.suffix.lower() in {".parquet", ".pq"}:
            shape = pq.read_metadata(path)
            check_shape(shape.num_rows, shape.num_columns)
            check_unpacked(8 * shape.num_rows * shape.num_columns)
            table = pd.read_parquet(path)
            table = as_table(table.reset_index(drop=not any(table.index.names)))
        elif path.suffix.lower() in packages.FORMATS:
            table = packages.read_package_file(path, notes, labels)
            table = table if table.empty else with_whole_numbers(table)
        elif path.suffix.lower() in _WORKBOOKS:
            table = keep_data(read_sheet_grid(path, sheet, notes, labels, bare=bare), notes, labels)
        else:
            grid, delimiter = read_text_grid(path, notes, labels, bare=bare)
            table = keep_data(grid, notes, labels)
        if table.empty:
            raise InputError("It has column names but no rows.")
    table.attrs = {"notes": notes, "delimiter": delimiter, "labels": labels}
    return table


def type_columns(
    table: pd.DataFrame, path: str | Path, *, text: Collection[Hashable] = ()
) -> pd.DataFrame:
    """Turn the cells that `read_cells` found in `path` into numbers and levels."""
    notes, verbatim = list(table.attrs["notes"]), {cells.level_key(name) for name in text}
    with _naming(path):
        typed = infer_types(table, verbatim, table.attrs["delimiter"], notes)
    typed.attrs = {"notes": notes}
    return typed


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, csv.Error, CalamineError) as error:
        raise InputError(f"Cannot read {path}. {error}") from error


def as_table(data: Any) -> pd.DataFrame:
    """Return a pandas, polars or Arrow table, or an array, as a DataFrame with distinct names."""
    if isinstance(data, str | Path):
        raise InputError(f"Expected a table, not the name {str(data)!r}. Call read_table first.")
    if issparse(data):
        raise InputError("Expected a table, not a sparse matrix. Call its toarray() first.")
    data = as_pandas(data)
    if hasattr(data, "__array__") and not isinstance(data, Iterable):
        data = np.asarray(data)
    table = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data)
    check_distinct(table.columns)
    return table


def find_column(table: pd.DataFrame, name: Hashable) -> Hashable:
    """Return the table's own spelling of a column name, whatever the letter case."""
    if name in table.columns:
        return name
    matches = [other for other in table if cells.level_key(other) == cells.level_key(name)]
    if len(matches) != 1:
        raise unknown_name("column", name, table.columns)
    return matches[0]
