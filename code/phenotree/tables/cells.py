"""What a typed cell means: a missing value, a number, a bound, or a level in any spelling."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from string import ascii_lowercase
from typing import Any, Literal

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError

DecimalMark = Literal[".", ","]

YES = frozenset({"1", "yes", "y", "true", "present", "positive", "checked"})
NO = frozenset({"0", "no", "n", "false", "none", "absent", "negative", "unchecked"})
_MISSING = frozenset(
    {"", "?", ".", "na", "n/a", "n.a.", "nan", "<na>", "null", "missing"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
    | {f".{letter}" for letter in f"{ascii_lowercase}_"}  # Stata's and SAS's special missing values
    | {
        "[not available]",
        "[not applicable]",
        "[not evaluated]",
        "[unknown]",
        "[discrepancy]",
        "'--",
    }
)
# Missing only among numbers: elsewhere "None" is a category and "-" is the opposite of "+".
_MISSING_AMONG_NUMBERS = frozenset(
    {"none", "nd", "n.d.", "-", "--", "–", "—", "inf", "-inf", "infinity", "-infinity"}
)
_NON_ANSWER = re.compile(
    r"unk(nown)?|missing.*|refus(ed|al).*|declined( to .*)?|prefer(s|red)? not.*|skipped|dk|nk"
    r"|(do|does|did) ?n[o']?t (know|remember|recall|answer).*"
    r"|no (answer|response|data|information)"
    r"|not (known|sure|recorded|reported|stated|specified|documented|collected|asked|answered"
    r"|ascertained|assessed|evaluated|measured|weighed|tested|done|available|applicable)"
    r"|inapplicable|ni|nask|asku|navu|msk"  # REDCap's missing data codes
)
# pandas reads the zeros of a SAS transport file as 16⁻⁶⁵, and spreadsheets round that.
_SAS_ZERO = (5.39e-79, 5.41e-79)
_BOUND = re.compile(r"^(?:[<>]=?|[≤≥]) ?|\+$| or more$")
_MEASURE = re.compile(r"(?P<number>.*?\d)(?: |(?=[°€]|[a-zµ]{2}))(?P<unit>(?:[^\W\d]|[°€])\S*)")
_PRICE = re.compile(r"(?P<unit>[$€£¥]) ?(?P<number>.+)")
_LAST_STOP = re.compile(r"(?<=[^\W\d])\.$")
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\u200b\ufeff]")
_TYPEWRITER = str.maketrans("–—’", "--'")
# AA, Aa and aa are three genotypes, whereas II and ii are one stage.
_GENOTYPE = re.compile(r"([a-hj-z])\1", re.IGNORECASE)


def _grammar(decimal: str, thousands: str) -> tuple[re.Pattern[str], dict[int, str | None]]:
    separators = f"{thousands} '’"
    whole = rf"(\d+|[1-9]\d{{0,2}}([{separators}]\d{{3}})+)"
    pattern = rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d{{1,2}}|e-\d{{3}})?"
    plain = str.maketrans({decimal: ".", **dict.fromkeys(separators)})
    return re.compile(pattern, re.ASCII | re.IGNORECASE), plain


_GRAMMARS = (_grammar(".", ","), _grammar(",", "."))


def as_text(value: object) -> str | None:
    """Return a cell as trimmed text, or None for any spelling of a missing value."""
    text = _INVISIBLE.sub("", str(value)).strip()
    return None if value is None or text.lower() in _MISSING else text


def is_word(text: str | None) -> bool:
    """Say whether a cell holds something that a column of numbers could not."""
    return not (text is None or is_number(text) or _is_missing_among_numbers(text))


def is_non_answer(level: object) -> bool:
    """Say whether a level, such as "Refused" or "Don't know", only says that there is no value."""
    return bool(_NON_ANSWER.fullmatch(level_key(level)))


def is_number(text: str | None) -> bool:
    return not all(map(math.isnan, _readings(text)))


def is_bound(text: str | None) -> bool:
    """Say whether a number gives a limit, as `<0.5` and `3+` do."""
    return text is not None and bool(_BOUND.search(text))


def none_is_a_grade(texts: Iterable[str | None]) -> bool:
    """Say whether "None" stands below a few grades, as on a dipstick, and is not missing."""
    spelled = {text.lower() for text in texts if text}
    grades = [text for text in spelled if is_number(text)]
    has_none = "none" in spelled or ("-" in spelled and "1+" in spelled)
    return has_none and len(grades) <= 5 and all(re.fullmatch(r"[1-5]\+?", text) for text in grades)


def letter_codes(texts: Iterable[str | None]) -> set[str]:
    """Return the lone letters among measurements, as which SAS exports `.A` and its like.

    Beside a few whole numbers, a letter may be a level, as chromosome X is.
    """
    distinct = set(filter(None, texts))
    letters = {text for text in distinct if re.fullmatch("[A-Za-z_]", text)}
    if not letters or any(map(is_word, rest := distinct - letters)):
        return set()
    has_decimals = any(not text.isdecimal() for text in filter(is_number, rest))
    return letters if len(rest) > (10 if has_decimals else 30) else set()


def level_key(value: object) -> str:
    """Reduce a value to what its spellings share: `Yes`, `YES ` and `yes`; `2`, `2.0` and "2"."""
    if isinstance(value, float | np.floating) and (
        float(value).is_integer() or _SAS_ZERO[0] < float(value) < _SAS_ZERO[1]
    ):
        value = int(value)
    text = " ".join(unicodedata.normalize("NFKC", str(value)).translate(_TYPEWRITER).split())
    return text if _GENOTYPE.fullmatch(text) else _LAST_STOP.sub("", text.casefold())


def without_unit(texts: Sequence[str | None]) -> Sequence[str | None]:
    """Take the unit off numbers such as `72 kg`, if all of them have the same one."""
    numbers, units = split_units(texts)
    return [text and numbers.get(text, text) for text in texts] if len(units) == 1 else texts


def split_units(texts: Iterable[str | None]) -> tuple[dict[str, str], set[str]]:
    """Return each cell's number and the units, or nothing unless every cell has a unit."""
    numbers, units = {}, set()
    for text in filter(None, texts):
        match = _PRICE.fullmatch(text) or _MEASURE.fullmatch(text)
        if match and is_number(match["number"]):
            numbers[text] = match["number"]
            units.add(match["unit"].casefold())
        elif not _is_missing_among_numbers(text):
            return {}, set()
    return numbers, units


def without_sas_zeros(numbers: np.ndarray) -> np.ndarray:
    """Make 5.397605e-79 the zero that it stands for, unless other numbers are as minute."""
    is_minute = (numbers > 0) & (numbers < 1e-30)
    minute = numbers[is_minute]
    if len(minute) and _SAS_ZERO[0] < minute.min() and minute.max() < _SAS_ZERO[1]:
        return np.where(is_minute, 0, numbers)
    return numbers


def decimal_mark(texts: Iterable[str | None]) -> DecimalMark | None:
    """Return the decimal mark that some cells need, unless none does or they disagree."""
    unreadable = {tuple(map(math.isnan, _readings(text))) for text in texts}
    needs_point, needs_comma = (False, True) in unreadable, (True, False) in unreadable
    return None if needs_point == needs_comma else "." if needs_point else ","


def parse_numbers(
    texts: Sequence[str | None], column: Hashable, decimal: DecimalMark | None = None
) -> np.ndarray:
    """Read text as floats, leaving words missing. A bound such as `<0.5` gives its number.

    `1,234` has two readings. The column's other cells settle it, and failing that `decimal`.
    """
    with_point, with_comma = np.array([_readings(text) for text in texts]).reshape(-1, 2).T
    doubtful = [str(texts[i]) for i in np.flatnonzero(np.abs(with_point - with_comma) > 0).tolist()]
    decimal = decimal_mark(texts) or decimal if doubtful else None
    for text in doubtful:
        if decimal is None and "," in text:
            raise InputError(
                f"Column {column!r} holds {text!r}, where the comma may mark decimals or "
                "thousands. Save the numbers with a decimal point and no thousands separators."
            )
    takes_comma = ~np.isnan(with_comma) if decimal == "," else np.isnan(with_point)
    return without_sas_zeros(np.where(takes_comma, with_comma, with_point))


def holds_numbers(cells: pd.Series) -> bool:
    """Say whether the column's dtype is already numeric."""
    return cells.dtype.kind in "iuf"


def distinct(cells: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Return each cell's position among the distinct values, and those. The last one is None."""
    positions, values = pd.factorize(cells.array)
    return np.where(positions < 0, len(values), positions), [*values.tolist(), None]


def count_levels(cells: pd.Series) -> dict[Any, int]:
    """Count the rows at each level, commonest first, under each level's commonest spelling."""
    positions, values = distinct(cells)
    counts = np.bincount(positions, minlength=len(values)).tolist()
    spellings: dict[str, Any] = {}
    totals: Counter[str] = Counter()
    for count, value in sorted(zip(counts, values, strict=True), key=_preferred_first):
        if as_text(value) is not None:
            spellings.setdefault(key := level_key(value), value)
            totals[key] += count
    return {spellings[key]: total for key, total in totals.most_common()}


def as_numbers(cells: pd.Series) -> np.ndarray:
    """Return any column as floats, with words and infinities missing."""
    if not holds_numbers(cells) and cells.dtype.kind != "b":
        positions, values = distinct(cells)
        return parse_numbers(without_unit([*map(as_text, values)]), cells.name)[positions]
    is_plain = isinstance(cells.dtype, np.dtype)
    numbers = np.asarray(cells.to_numpy() if is_plain else cells.array.astype(float), dtype=float)
    # This also quiets R's signalling NA.
    return without_sas_zeros(np.where(np.isfinite(numbers), numbers, np.nan))


def is_missing(cells: pd.Series) -> np.ndarray:
    """Mark the cells that hold nothing, however that is spelled."""
    if holds_numbers(cells):
        return np.isnan(as_numbers(cells))
    positions, values = distinct(cells)
    return np.array([as_text(value) is None for value in values])[positions]


def _is_missing_among_numbers(text: str) -> bool:
    return text.lower() in _MISSING_AMONG_NUMBERS or is_non_answer(text)


def _preferred_first(usage: tuple[int, object]) -> tuple[int, bool, str]:
    return -usage[0], str(usage[1]).isupper(), str(usage[1])


def _readings(text: str | None) -> list[float]:
    """Read a number with a decimal point, and with a decimal comma. An impossible one is NaN."""
    typed = unicodedata.normalize("NFKC", text or "").replace("−", "-")
    bare = _BOUND.sub("", typed).removesuffix("%").rstrip()
    return [
        float(bare.translate(plain)) if pattern.fullmatch(bare) else math.nan
        for pattern, plain in _GRAMMARS
    ]
