"""Find the column names among the first rows of a file, past titles and remarks."""

import re

import pandas as pd

from phenotree.core import limits
from phenotree.core.errors import InputError, listing
from phenotree.tables.cells import as_text
from phenotree.tables.io.redcap import is_export_of_labels

_NUMBER = re.compile(r"[<>+-]?[\d.,]*\d(e[+-]?\d+)?", re.IGNORECASE)


def check_shape(rows: int, columns: int) -> None:
    limits.check_count(rows, limits.MOST_ROWS, "rows", "Take a sample of them.")
    limits.check_count(columns, limits.MOST_COLUMNS, "columns", "Is the table on its side?")


def check_distinct(names: pd.Index) -> None:
    if not names.is_unique:
        repeated = names[names.duplicated()].unique()
        raise InputError(f"Column names are repeated: {listing(repeated)}. Rename or remove them.")


def find_names(
    rows: list[list[str]], notes: list[str], labels: dict[str, str], *, bare: bool
) -> tuple[list[str], int]:
    """Return the column names and the first row of data, past titles and group names.

    Labels that are given in remarks above the names are added to `labels`.
    """
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    if not any(filled):
        raise InputError("It is empty.")
    numbers = [[cell for cell in row if _NUMBER.fullmatch(cell)] for row in filled]
    width = max(map(len, filled))
    header = next(index for index, row in enumerate(filled) if len(row) > width / 2)
    if (below := _past_remarks(filled, header, width)) > header:
        if len(rows[header]) == len(rows[below]):
            described = zip(rows[below], rows[header], strict=True)
            labels |= {
                name.strip(): text.lstrip("# ") for name, text in described if text.strip("# ")
            }
        header = below
    # PLINK's lists start with two ids, often the same, and go on with numbers or missing values.
    top = filled[header]
    if bare and (numbers[header] or top[:1] == top[1:2] or not all(map(as_text, top))):
        return [""] * len(rows[header]), header
    # A header may leave its first column unnamed. One that lacks more may be a row of group names.
    names_all_but_first = len(rows[header]) < width or not rows[header][0].strip()
    lacks_names = len(set(filled[header])) < width - names_all_but_first
    if not is_export_of_labels(top) and (lacks_names or (width <= 3 and len(rows[header]) < width)):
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


def _past_remarks(rows: list[list[str]], first: int, width: int) -> int:
    """Return the row of names below rows that start with "#", as cBioPortal's descriptions do.

    A lone such row is itself the header, as `#CHROM` is, unless names clearly follow it.
    """
    later = (i for i in range(first, len(rows)) if rows[i] and not rows[i][0].startswith("#"))
    below = next(later, first)
    row = rows[below]
    if len(set(row)) < max(len(row), width - 1) or any(map(_NUMBER.fullmatch, row)):
        return first
    return below if below > first + 1 or _could_be_names(row, rows[below + 1 :]) else first


def _could_be_names(row: list[str], below: list[list[str]]) -> bool:
    """Tell a header from a patient whose row happens to hold no number."""
    values = {cell for other in below if other != row for cell in other}
    return any(map(_NUMBER.fullmatch, values)) and all(
        as_text(cell) and cell not in values for cell in row
    )
