"""What a typed cell means: a gap, a number, a bound, or a level under any of its spellings."""

import re
import unicodedata
from typing import Literal

import numpy as np
import pandas as pd

from phenotree.errors import InputError

DecimalMark = Literal[".", ","]

GAPS = frozenset(
    {"", "?", ".", "na", "n/a", "n.a.", "nan", "<na>", "null", "missing"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
# Gaps only among numbers: elsewhere "None" is a category and "-" is the opposite of "+".
GAPS_AMONG_NUMBERS = frozenset(
    {"none", "unknown", "nd", "n.d.", "-", "--", "–", "—", "inf", "-inf", "infinity", "-infinity"}
)

_BOUND = r"^(?:[<>]=?|[≤≥]) ?|\+$"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x{200b}\x{feff}]"
# AA, Aa and aa are three genotypes, whereas II and ii are one stage.
_GENOTYPE = re.compile(r"([a-hj-z])\1", re.IGNORECASE)


def as_text(cells: pd.Series) -> pd.Series:
    """Return cells as trimmed text, with every spelling of a gap made missing."""
    text = cells.astype("str").str.replace(_CONTROL, "", regex=True).str.strip()
    return text.mask(text.str.lower().isin(GAPS))


def holds_numbers(cells: pd.Series) -> bool:
    """Say whether the column's dtype is already numeric."""
    return cells.dtype.kind in "iuf"


def level_key(value: object) -> str:
    """Reduce a value to what its spellings share: `Yes`, `YES ` and `yes`; `2`, `2.0` and "2"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    text = " ".join(unicodedata.normalize("NFKC", str(value)).split())
    return text if _GENOTYPE.fullmatch(text) else text.casefold()


def decimal_marks(text: pd.Series) -> set[DecimalMark]:
    """Return the decimal marks that some cell can only be read with."""
    with_point, with_comma = _read_both_ways(text)
    marks: set[DecimalMark] = set()
    if (with_point.notna() & with_comma.isna()).any():
        marks.add(".")
    if (with_comma.notna() & with_point.isna()).any():
        marks.add(",")
    return marks


def parse_numbers(text: pd.Series, decimal: DecimalMark | None = None) -> pd.Series:
    """Read text as floats, leaving words missing. A bound such as `<0.5` gives its number.

    `1,234` has two readings. The column's other cells settle it, and failing that `decimal`.
    """
    with_point, with_comma = _read_both_ways(text)
    two_readings = with_point.notna() & with_comma.notna() & (with_point != with_comma)
    if two_readings.any():
        if len(marks := decimal_marks(text)) == 1:
            decimal = marks.pop()
        doubtful = text[two_readings & text.str.contains(",", regex=False)]
        if decimal is None and len(doubtful):
            raise InputError(
                f"Column {text.name!r} holds {doubtful.iloc[0]!r}, where the comma may mark "
                "decimals or thousands. Save the numbers with a decimal point and no "
                "thousands separators."
            )
    return with_comma.fillna(with_point) if decimal == "," else with_point.fillna(with_comma)


def count_bounds(text: pd.Series) -> int:
    """Count cells of a numeric column that give a limit, such as `<0.5` or `3+`."""
    return int(text.str.contains(_BOUND).sum())


def as_numbers(cells: pd.Series) -> np.ndarray:
    """Return any column as floats, with words and infinities missing."""
    if not holds_numbers(cells) and cells.dtype.kind != "b":
        positions, distinct = pd.factorize(cells)
        text = as_text(pd.Series(distinct, name=cells.name))
        return np.append(parse_numbers(text).to_numpy(), np.nan)[positions]
    numbers = cells.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isinf(numbers), np.nan, numbers)


def is_gap(cells: pd.Series) -> np.ndarray:
    """Mark the cells that hold nothing, however that is spelled."""
    if holds_numbers(cells):
        return np.isnan(as_numbers(cells))
    positions, distinct = pd.factorize(cells)
    return np.append(as_text(pd.Series(distinct)).isna().to_numpy(), True)[positions]


def _read_both_ways(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    if not text.str.isascii().all():
        text = text.str.normalize("NFKC").str.replace("−", "-")
    bare = text.str.replace(_BOUND, "", regex=True).str.replace(r" ?%$", "", regex=True)
    return _read(bare, decimal=".", thousands=","), _read(bare, decimal=",", thousands=".")


def _read(text: pd.Series, *, decimal: str, thousands: str) -> pd.Series:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}})+)"
    number = rf"[+-]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]{{1,2}})?"
    tiny = rf"[+-]?[0-9](?:[{decimal}][0-9]+)?[eE]-[0-9]{{3}}"
    digits = text.where(text.str.fullmatch(f"(?:{number}|{tiny})"))
    plain = digits.str.replace(f"[{thousands} '’+]", "", regex=True).str.replace(decimal, ".")
    return plain.astype("float64[pyarrow]").astype(float)
