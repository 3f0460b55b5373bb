"""Tell the rows of patients from those around them: labels, units, totals and blank lines."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenotree.tables import cells
from phenotree.tables.io.headers import check_distinct
from phenotree.tables.io.redcap import distinct_names

_SUMMARY = r"(?i)(grand )?(totals?|sum|summe|gesamt|mean|average|median):?"
_BLANKS = pa.array(["", "-", "–"], pa.large_string())
_DIGITS = re.compile(r"\d+")
_JUDGED_COLUMNS = 200
_VARIABLE_NAME = re.compile(r"[^\W\d][\w.]*")
_UNIT = re.compile(
    r"(?i)[kmµu]?g|[cm]?m|[md]?l|lbs?|in|mmhg|kpa|bpm|[cf]|pct|percent|points|score|count|n|y(ea)?rs?"
    r"|months|weeks|days|hours|min(utes)?|s(ec)?|numeric|number|integer|float|text|string|code"
)
_QUALTRICS_IDS = '{"ImportId"'


def keep_data(grid: pd.DataFrame, notes: list[str], labels: dict[str, str]) -> pd.DataFrame:
    """Drop empty rows, nameless empty columns, and rows that describe no patient.

    If the header has two rows, one gives the names and the other is added to `labels`.
    """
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
    table = table.set_axis(distinct_names(names), axis="columns")
    if len(repeats):
        notes.append(f"Repeats of the header were passed over: {len(repeats)}.")
    if len(table) > 3 and table.iloc[1].str.startswith(_QUALTRICS_IDS).all():
        table = _without_second_header(table.drop(index=1), notes, labels)
    elif len(table) > 2 and _has_second_header(table):
        table = _without_second_header(table, notes, labels)
    check_distinct(table.columns)
    while len(table) > 2 and _ends_with_summary(table):
        notes.append("A row of totals or remarks below the data was passed over.")
        table = table.iloc[:-1]
    return table.reset_index(drop=True)


def _without_second_header(
    table: pd.DataFrame, notes: list[str], labels: dict[str, str]
) -> pd.DataFrame:
    upper, lower = table.columns.tolist(), table.iloc[0].tolist()
    are_units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in lower) >= len(lower)
    could_be_names = all(lower) and len(set(lower)) == len(lower) and not are_units
    if could_be_names and _likeness_to_names(lower) > max(_likeness_to_names(upper), len(lower)):
        notes.append("The header has two rows. The upper gives labels, and the lower names.")
        labels |= zip(lower, upper, strict=True)
        return table.iloc[1:].set_axis(lower, axis="columns")
    notes.append("The row below the header holds units or descriptions, and was passed over.")
    if all(lower) and 2 * sum(" " in cell for cell in lower) > len(lower):
        labels |= zip(upper, lower, strict=True)
    return table.iloc[1:]


def _likeness_to_names(row: list[str]) -> int:
    """Count 1 for each cell that could name a variable in a program, or 2 unless it is a Word."""
    names = filter(_VARIABLE_NAME.fullmatch, row)
    return sum(1 + (name.islower() or not name.istitle() or "_" in name) for name in names)


def _has_second_header(table: pd.DataFrame) -> bool:
    """Say whether the first row has words in the columns where the next rows have numbers."""
    tops = []
    for column in table.iloc[:50, :_JUDGED_COLUMNS].to_numpy().T:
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
