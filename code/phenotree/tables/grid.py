"""Find the table inside a text file or a sheet, as cells of text under their column names."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import charset_normalizer
import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from phenotree.errors import InputError
from phenotree.tables.cells import as_text

_HEAD_ROWS = 60
_NUMBER = re.compile(r"[<>+-]?[\d.,]*\d(e[+-]?\d+)?", re.IGNORECASE)
# A footnote, or the fence around a table copied from Markdown.
_REMARK = re.compile(r"\s*(```|#|\S+ +\S)")


def read_text_grid(path: Path, notes: list[str]) -> tuple[pd.DataFrame, str]:
    """Read a delimited text file, compressed or not, and give its delimiter."""
    with pa.input_stream(path) as stream:
        decoded = charset_normalizer.from_bytes(
            stream.read(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
        ).best()
    if decoded is None or "\0\0" in (text := str(decoded)):
        raise InputError("It is not text. Save the table as CSV (UTF-8), Excel or Parquet.")
    lines = io.StringIO(text.replace("\0", ""), newline=None)
    sample = "".join(islice(lines, _HEAD_ROWS))[:20_000]
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    delimiter = (dialect and dialect.delimiter) or ","

    lines.seek(0)
    head = list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), _HEAD_ROWS))
    header_row = _find_header(head, notes)
    names = _align_names(head[header_row], head[header_row + 1 :])
    lines.seek(0)
    skipped = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    list(islice(skipped, header_row + 1))
    body = _parse_body(lines.read(), delimiter, len(names), skipped.line_num, notes)
    return body.set_axis(names, axis="columns"), delimiter


def read_sheet_grid(path: Path, sheet: str | None, notes: list[str]) -> pd.DataFrame:
    """Read one sheet of a workbook: the named one, or else the one with the most cells."""
    sheets = pd.read_excel(
        path, sheet_name=sheet and [sheet], engine="calamine", header=None, dtype=str,
        na_filter=False,
    )  # fmt: skip
    name, cells = max(sheets.items(), key=lambda item: item[1].size)
    if sum(not other.empty for other in sheets.values()) > 1:
        notes.append(f"The workbook has several sheets. The largest, {name!r}, was read.")
    header_row = _find_header(cells.head(_HEAD_ROWS).to_numpy().tolist(), notes)
    return cells.iloc[header_row + 1 :].set_axis(cells.iloc[header_row].tolist(), axis="columns")


def _find_header(rows: list[list[str]], notes: list[str]) -> int:
    """Pass over titles, export details and group names to the row that names the columns."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    if not any(filled):
        raise InputError("It is empty.")
    numbers = [[cell for cell in row if _NUMBER.fullmatch(cell)] for row in filled]
    width = max(map(len, filled))
    header = next(index for index, row in enumerate(filled) if len(row) > width / 2)
    # A header may leave its first column unnamed. One that lacks more may be a row of group names.
    names_all_but_first = len(rows[header]) < width or not rows[header][0].strip()
    if len(set(filled[header])) < width - names_all_but_first or (
        width <= 3 and len(rows[header]) < width
    ):
        later = range(header + 1, min(header + 8, len(rows)))
        wordy = [i for i in later if not numbers[i] and _could_be_names(filled[i], filled[i + 1 :])]
        header = max([header, *wordy], key=lambda index: len(set(filled[index])))

    # Years or visit numbers can be names, but they come in order.
    counts_up = all(map(str.isdecimal, numbers[header])) and numbers[header] == sorted(
        set(numbers[header]), key=int
    )
    if len(numbers[header]) > len(filled[header]) / 2 and not counts_up:
        raise InputError(f"Row {header + 1} holds numbers, not column names. Add a header row.")
    if above := sum(map(bool, filled[:header])):
        notes.append(f"Lines above the header were passed over: {above}.")
    return header


def _could_be_names(row: list[str], below: list[list[str]]) -> bool:
    """Tell a header from a patient whose row happens to hold no number."""
    values = {cell for other in below if other != row for cell in other}
    return any(map(_NUMBER.fullmatch, values)) and all(
        as_text(cell) and cell not in values for cell in row
    )


def _align_names(names: list[str], rows: list[list[str]]) -> list[str]:
    """Allow for R's unnamed row names, and for a separator that ends only some lines."""
    rows = [row for row in rows if len(row) > 1]
    if not rows:
        return names
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width == len(names) + 1:
        return ["", *names] if all(row[-1].strip() for row in rows) else [*names, ""]
    return names[:width] if not "".join(names[width:]).strip() else names


def _parse_body(
    text: str, delimiter: str, width: int, lines_above: int, notes: list[str]
) -> pd.DataFrame:
    ragged: list[pa.csv.InvalidRow] = []

    def set_aside(row: pa.csv.InvalidRow) -> str:
        if row.text.strip(f" \t{delimiter}"):
            ragged.append(row)
        return "skip"

    if f'{delimiter} "' in text:  # Arrow honours a quote only right after the separator.
        text = re.sub(rf'{re.escape(delimiter)} +"(?!")', f'{delimiter}"', text)
    positions = [str(position) for position in range(width)]
    body = pa.csv.read_csv(
        io.BytesIO(text.encode() + b"\n"),
        pa.csv.ReadOptions(column_names=positions, use_threads=False, block_size=1 << 26),
        pa.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
    )
    for row in ragged:
        if row.actual_columns > 1 or not _REMARK.match(row.text):
            raise InputError(
                f"Line {lines_above + row.number} has {row.actual_columns} fields, but the header "
                f"has {width}. Look there for a cut-off line, an unclosed quote, or a "
                f"{delimiter!r} inside a value that is not in quotes."
            )
    if ragged:
        notes.append(f"Lines of remarks below the header were passed over: {len(ragged)}.")
    if body.num_rows and body[-1][-1].as_py().endswith("\n"):
        raise InputError(f"A quote opens near line {lines_above + body.num_rows} and never closes.")
    return body.to_pandas()
