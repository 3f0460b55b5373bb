"""Find the table inside a text file or a sheet, as cells of text under their column names."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from phenotree.core import limits
from phenotree.core.errors import InputError
from phenotree.tables.cells import as_text

_HEAD_ROWS = 60
_NUMBER = re.compile(r"[<>+-]?[\d.,]*\d(e[+-]?\d+)?", re.IGNORECASE)
# A footnote, or the fence around a table copied from Markdown.
_REMARK = re.compile(r"\s*(```|#|\S+ +\S)")


def read_text_grid(path: Path, notes: list[str], *, bare: bool) -> tuple[pd.DataFrame, str]:
    """Read a delimited text file, compressed or not, and give its delimiter.

    A `bare` file may be as PLINK writes them: lined up with blanks, or without a header.
    """
    text = _decode(path)
    if bare and _is_lined_up(text):
        text, delimiter = _with_tabs(text), "\t"
    else:
        sample = "".join(islice(_lines(text), _HEAD_ROWS))[:20_000]
        dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
        delimiter = (dialect and dialect.delimiter) or ","

    reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in islice(reader, _HEAD_ROWS)]
    head, line_ends = [row for row, _ in numbered], [0, *(end for _, end in numbered)]
    check_shape(text.count("\n"), max(map(len, head), default=0))
    names, first = _find_names(head, notes, bare=bare)
    names, above = _align_names(names, head[first:]), line_ends[first]
    text = text[sum(map(len, islice(_lines(text), above))) :]
    body = _parse_body(text, delimiter, len(names), above, notes)
    return body.set_axis(names, axis="columns"), delimiter


def read_sheet_grid(path: Path, sheet: str | None, notes: list[str], *, bare: bool) -> pd.DataFrame:
    """Read one sheet of a workbook: the named one, or else the one with the most cells."""
    limits.check_zip(path)
    sheets = pd.read_excel(
        path, sheet_name=sheet and [sheet], engine="calamine", header=None, dtype=str,
        na_filter=False,
    )  # fmt: skip
    name, cells = max(sheets.items(), key=lambda item: item[1].size)
    if sum(not other.empty for other in sheets.values()) > 1:
        notes.append(f"The workbook has several sheets. The largest, {name!r}, was read.")
    names, first = _find_names(cells.head(_HEAD_ROWS).to_numpy().tolist(), notes, bare=bare)
    return cells.iloc[first:].set_axis(names, axis="columns")


def check_shape(rows: int, columns: int) -> None:
    limits.check_count(rows, limits.MOST_ROWS, "rows", "Take a sample of them.")
    limits.check_count(columns, limits.MOST_COLUMNS, "columns", "Is the table on its side?")


def _decode(path: Path) -> str:
    limits.check_text_file(path)
    with pa.input_stream(path) as stream:
        text = UnicodeDammit(stream.read(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0\0" in text:
        raise InputError("It is not text. Save the table as CSV (UTF-8), Excel or Parquet.")
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def _lines(text: str) -> Iterator[str]:
    """Give lines one at a time, without a copy of what may be gigabytes."""
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _is_lined_up(text: str) -> bool:
    """Say whether blanks, and not a separator, divide the first lines into equal rows."""
    lines = [line for line in islice(_lines(text), _HEAD_ROWS) if not re.match(r"#[# ]|\s*$", line)]
    widths = {len(line.split()) for line in lines}
    has_blanks = any(" " in line.strip() for line in lines)
    return has_blanks and len(widths) == 1 and not re.search("[,;|]", lines[0])


def _with_tabs(text: str) -> str:
    text = re.sub(r"\A(#[# ].*\n)+", lambda remarks: "\n" * remarks[0].count("\n"), text)
    text = text.replace(" ", "\t")
    while "\t\t" in text:
        text = text.replace("\t\t", "\t")
    return text.replace("\n\t", "\n").replace("\t\n", "\n").strip("\t")


def _find_names(rows: list[list[str]], notes: list[str], *, bare: bool) -> tuple[list[str], int]:
    """Return the column names and the first row of data, past titles and group names."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    if not any(filled):
        raise InputError("It is empty.")
    numbers = [[cell for cell in row if _NUMBER.fullmatch(cell)] for row in filled]
    width = max(map(len, filled))
    header = next(index for index, row in enumerate(filled) if len(row) > width / 2)
    # PLINK's lists start with two ids, often the same, and go on with numbers or gaps.
    top = filled[header]
    if bare and (numbers[header] or top[:1] == top[1:2] or not all(map(as_text, top))):
        return [""] * len(rows[header]), header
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
    return rows[header], header + 1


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
