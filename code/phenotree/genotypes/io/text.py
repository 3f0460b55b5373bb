"""Text as programs write it, read and written by Arrow. Lists of SNPs run to millions of rows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from phenotree.core.compression import check_bgzip_end
from phenotree.core.errors import InputError
from phenotree.core.imports import require
from phenotree.core.limits import check_unpacked
from phenotree.storage.atomic import to_csv
from phenotree.storage.paths import existing

type Column = pa.ChunkedArray
TEXT = pa.large_string()
MISSING = ["", ".", "NA", "#NA"]
_CHUNK_BYTES = 1 << 22
_STRINGS = pd.StringDtype("pyarrow", np.nan)
_NEEDS_CARE = r'^[^\w.]|[",;\r\n]'


def read_bytes(path: Path) -> bytes:
    """Return a file's content, decompressed if its name says so."""
    check_unpacked(existing(path).stat().st_size)
    chunks, is_gzip = [], path.suffix.lower() in (".gz", ".bgz")
    require("isal")
    from isal import igzip, isal_zlib  # Twice as fast as Arrow's zlib.

    try:
        check_bgzip_end(path)
        with igzip.open(path) if is_gzip else pa.input_stream(path) as stream:
            if isinstance(stream, pa.OSFile):
                return path.read_bytes()
            while chunk := stream.read(_CHUNK_BYTES):
                chunks.append(chunk)
                check_unpacked(sum(map(len, chunks)))
    except (OSError, EOFError, isal_zlib.error) as error:  # type: ignore[misc]
        raise InputError(f"Cannot read {path}. It is damaged or cut short: {error}") from error
    return b"".join(chunks)


def delimiter_of(line: bytes, choices: str) -> str:
    """Return the first of `choices` that is in the line, or else the last."""
    return next((each for each in choices if each.encode() in line), choices[-1])


def read_columns(
    body: memoryview,
    names: Sequence[str],
    types: Mapping[str, pa.DataType],
    delimiter: str,
    *,
    quoted: bool = False,
) -> dict[str, Column]:
    """Parse the columns in `types`. Anything irregular raises ArrowInvalid."""
    table = pa.csv.read_csv(
        pa.BufferReader(body),
        pa.csv.ReadOptions(column_names=list(names), use_threads=False),
        pa.csv.ParseOptions(delimiter=delimiter, quote_char=quoted and '"'),
        pa.csv.ConvertOptions(column_types=types, include_columns=list(types), null_values=MISSING),
    )
    return dict(zip(types, table.columns, strict=True))


def as_column(values: Any) -> Column:
    """Return text from pandas or Python as an Arrow column, with "" for a missing value."""
    if isinstance(values, pd.Series):
        values = values.array
    if not isinstance(values, pa.ChunkedArray):
        values = pa.array(values, TEXT, from_pandas=True)
    column = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array([values])
    return column.fill_null("") if column.null_count else column


def equals(column: Column, text: str) -> np.ndarray:
    is_equal = pc.equal(column, pa.scalar(text, TEXT))
    return is_equal.to_numpy() if pc.any(is_equal).as_py() else np.zeros(len(column), dtype=bool)


def as_frame(columns: Mapping[str, Column | np.ndarray]) -> pd.DataFrame:
    arrays = {
        name: pd.arrays.ArrowStringArray(column, dtype=_STRINGS)
        if isinstance(column, pa.ChunkedArray)
        else column
        for name, column in columns.items()
    }
    return pd.DataFrame(arrays, copy=False)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Render a large table as CSV. Arrow is much the faster, but has no guard against formulas."""
    columns = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
    text = [as_column(table.columns), *(each for each in columns.columns if each.type == TEXT)]
    if any(pc.any(pc.match_substring_regex(each, _NEEDS_CARE)).as_py() for each in text):
        return to_csv(table).encode()
    out = pa.BufferOutputStream()
    pa.csv.write_csv(columns, out, pa.csv.WriteOptions(quoting_style="none", quoting_header="none"))
    return out.getvalue().to_pybytes()
