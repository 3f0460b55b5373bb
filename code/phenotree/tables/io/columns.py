"""Turn columns of text into numbers, or into levels that have one spelling each."""

import re
import unicodedata
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenotree.core.errors import InputError, listing
from phenotree.tables import cells

# Leading zeros, or more digits than a float keeps: an identifier, not a quantity.
_IDENTIFIER = re.compile(r"0[0-9]+|[0-9]{16,}")
_PLAIN_MISSING = pa.array(["", "NA", "?"], pa.large_string())
_LEDGER_NEGATIVE = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")
_MOST_SPELLINGS = 200
_SAMPLED_CELLS = 40_000
# So few values, such as "10 mg" or a strength of "4-", are better kept as levels.
_MOST_GRADES = 12


def infer_types(
    table: pd.DataFrame, verbatim: set[str], delimiter: str, notes: list[str]
) -> pd.DataFrame:
    """Type the columns of text, but for those whose `level_key` is in `verbatim`."""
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
    """Convert the usual column, of plain numbers and blanks, without looking at each cell."""
    text = pa.array(column)
    text = pc.if_else(pc.is_in(text, _PLAIN_MISSING), None, text)
    plain = rf"^-?(0|[1-9]\d{{0,14}})([{decimal}]\d+)?([eE]([+-]?\d{{1,2}}|-\d{{3}}))?$"
    if not pc.all(pc.match_substring_regex(text, plain), min_count=0).as_py():
        return None
    numbers = pc.replace_substring(text, ",", ".").cast(pa.float64())
    return cells.without_sas_zeros(numbers.to_numpy(zero_copy_only=False))


def _typed_numbers(
    column: pd.Series, decimal: cells.DecimalMark | None, notes: list[str]
) -> np.ndarray | None:
    """Convert a column of numbers as people type them, or return None if it holds anything else."""
    positions, values = cells.distinct(column)
    texts: Sequence[str | None] = [cells.as_text(value) for value in values]
    if len(values) > _MOST_GRADES:
        texts = cells.without_unit(texts)
        _refuse_ledger_negatives(texts, column.name)
    letters = cells.letter_codes(texts)
    if cells.none_is_a_grade(texts) or any(
        (cells.is_word(text) and text not in letters) or _IDENTIFIER.fullmatch(text or "")
        for text in texts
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


def with_whole_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Make integers of the complete columns of whole numbers, as reading them from text does."""
    floats = [name for name, dtype in table.dtypes.items() if dtype == "float64"]
    columns = dict(table.items()) | {name: _narrowed(table[name].to_numpy()) for name in floats}
    return pd.DataFrame(columns, index=table.index)


def _narrowed(numbers: np.ndarray) -> np.ndarray:
    is_whole = (numbers == np.rint(numbers)).all() and np.abs(numbers).max() < 2**53
    return numbers.astype(np.int64) if is_whole else numbers


def _merge_spellings(column: pd.Series) -> pd.api.extensions.ExtensionArray:
    """Spell each level of a category the way most of its rows do. Free text is only trimmed."""
    positions, values = cells.distinct(column)
    if len(values) <= _MOST_SPELLINGS:
        levels = {cells.level_key(level): level for level in cells.count_levels(column)}
        values = [value and levels.get(cells.level_key(value)) for value in values]
        values = [value and unicodedata.normalize("NFC", value) for value in values]
    return pd.array([cells.as_text(value) for value in values], dtype="str").take(positions)
