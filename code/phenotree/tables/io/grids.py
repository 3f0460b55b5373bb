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
from phenotree.core.compression import open_unpacked
from phenotree.core.errors import InputError
from phenotree.tables.io.headers import check_shape, find_names

_HEAD_ROWS = 60
# A footnote, or the fence around a table copied from Markdown.
_REMARK = re.compile(r"\s*(```|#|\S+ +\S)")
# R's write.table puts a backslash before a quote inside a value. After a path, the quote closes.
_ESCAPED_QUOTE = re.compile(r'\\"[^\s,;|]')
_QUOTED = re.compile(r'"[^"]*"')


def read_text_grid(
    path: Path, notes: list[str], labels: dict[str, str], *, bare: bool
) -> tuple[pd.DataFrame, str]:
    """Read a delimited text file, compressed or not, and give its delimiter.

    A `bare` file may be as PLINK writes them: lined up with blanks, or without a header.
    """
    text = _decode(path)
    if text.startswith('"') and _ESCAPED_QUOTE.search(text):
        text = text.replace('\\"', '""')
    if bare and _is_lined_up(text):
        text, delimiter = _with_tabs(text), "\t"
    elif tabbed := _spaces_to_tabs(text):
        text, delimiter = tabbed, "\t"
    else:
        sample = "".join(islice(_lines(text), _HEAD_ROWS))[:20_000]
        dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
        delimiter = (dialect and dialect.delimiter) or ","

    reader = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True)
    numbered = [(row, reader.line_num) for row in islice(reader, _HEAD_ROWS)]
    head, line_ends = [row for row, _ in numbered], [0, *(end for _, end in numbered)]
    check_shape(text.count("\n"), max(map(len, head), default=0))
    names, first = find_names(head, notes, labels, bare=bare)
    width, above = _body_width(names, head[first:]), line_ends[first]
    text = text[sum(map(len, islice(_lines(text), above))) :]
    body = _parse_body(text, delimiter, width, above, notes)
    if width > len(names):
        names = ["", *names] if _has_row_names(names, body, text) else [*names, ""]
    return body.set_axis(names[:width], axis="columns"), delimiter


def read_sheet_grid(
    path: Path, sheet: str | None, notes: list[str], labels: dict[str, str], *, bare: bool
) -> pd.DataFrame:
    """Read one sheet of a workbook: the named one, or else the one with the most cells."""
    limits.check_zip(path)
    sheets = pd.read_excel(
        path, sheet_name=sheet and [sheet], engine="calamine", header=None, dtype=str,
        na_filter=False,
    )  # fmt: skip
    name, cells = max(sheets.items(), key=lambda item: item[1].size)
    if sum(not other.empty for other in sheets.values()) > 1:
        notes.append(f"The workbook has several sheets. The largest, {name!r}, was read.")
    names, first = find_names(cells.head(_HEAD_ROWS).to_numpy().tolist(), notes, labels, bare=bare)
    return cells.iloc[first:].set_axis(names, axis="columns")


def _decode(path: Path) -> str:
    limits.check_text_file(path)
    with open_unpacked(path) as stream:
        text = UnicodeDammit(stream.read(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0\0" in text:
        raise InputError(
            "It is not text. Save the table as CSV (UTF-8), Excel or Parquet. A file of SPSS, "
            "Stata or SAS must keep its extension, such as .sav, .dta or .xpt."
        )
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


def _spaces_to_tabs(text: str) -> str | None:
    """Rewrite a table that spaces divide, as R's write.table does, or return None."""
    lines = [line.rstrip("\n") for line in islice(_lines(text), _HEAD_ROWS) if line.strip()]
    lines = [_QUOTED.sub('"', line) for line in lines if not line.startswith("#")]
    if len(lines) < 2 or re.search("[,;|\t]", lines[0]) or any("\t" in line for line in lines):
        return None
    # Two spaces may enclose a missing value, or only line the columns up.
    for separator in (" ", None):
        names, *rows = (line.split(separator) for line in lines)
        widths = {len(row) for row in rows}
        # "Body weight" over "72 kg" is one column.
        is_wide = len(names) > 2 or names == ['"', '"']
        if is_wide and all(names[1:]) and widths in ({len(names)}, {len(names) + 1}):
            parts = text.split('"')
            outside = '"'.join(parts[::2])
            outside = outside.replace(" ", "\t") if separator else _with_tabs(f'"{outside}"')[1:-1]
            parts[::2] = outside.split('"')
            return '"'.join(parts).strip(" \t" if separator is None else "")
    return None


def _body_width(names: list[str], rows: list[list[str]]) -> int:
    """Allow for one field more than the header has, and for separators that end only the header."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width = widths.most_common(1)[0][0] if widths else len(names)
    return width if width <= len(names) + 1 and not "".join(names[width:]).strip() else len(names)


def _has_row_names(names: list[str], body: pd.DataFrame, text: str) -> bool:
    """Say whether the field without a name is R's row name, or follows a closing separator."""
    # A separator that closes every line closes the header too.
    first, last = body.iloc[:, 0], body.iloc[:, -1 if names[-1].strip() else -2].str.strip()
    if (last == "").all():  # R quotes a row's number, and no other number.
        return bool(re.match(r'"\d+".*[,;\t]-?[\d.]+[,;\t]', text))
    return first[first != ""].is_unique or bool((last[first != ""] != "").all())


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
