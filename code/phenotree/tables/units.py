"""Notice a column whose values were recorded in two units."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from operator import mul

import numpy as np

_LENGTH = r"height|length(?! of)|stature|circ|waist|girth|\b(hg?t|hip|cm)\b"
_FRACTION = r"fraction|proportion|percent|ha?ematocrit|saturation|\b(hct|pct|(lv)?ef|(fi|s[ap])o)\b"
# Two kinds of patient may differ by any factor, so the name must suggest the quantity.
_FACTORS = [
    (2.54, "inches and centimetres", _LENGTH),
    (30.48, "feet and centimetres", _LENGTH),
    (100, "metres and centimetres", _LENGTH),
    (100, "proportions and percentages", _FRACTION),
    (7.5, "kPa and mmHg", r"pressure|kpa|mm ?hg|\b(p[av]?|et) ?c?o\b"),
    (10, "g/dL and g/L", r"globin|albumin|protein(?<!reactive protein)|\b(hg?b|alb|mchc)\b"),
    (17.1, "mg/dL and µmol/L", r"bili"),
    (18, "mmol/L and mg/dL", r"gluc|sugar|\b(glu|f[bp]g|bg)\b"),
    (38.67, "mmol/L and mg/dL", r"chol|[hl]dl"),
    (59.48, "mg/dL and µmol/L", r"urate|uric"),
    (88.4, "mg/dL and µmol/L", r"crea(?!tine)|\bs?cr\b"),
    (365.25, "years and days", r"\bage\b"),
    (1000, "kilograms and grams", r"weight|\b(b?wt|bw|kg)\b"),
]
_BODY_CELSIUS = (34, 42)
_FEWEST_ROWS, _SMALLEST_PROPORTION = 4, 0.02
_FEWEST_DISTINCT = 4
_SMALLEST_JUMP = np.log(1.3)


def mixed_units(name: object, distinct: np.ndarray, counts: np.ndarray) -> str | None:
    """Name a pair of units that would explain a column, given its sorted distinct values.

    The values must fall into two groups with nothing between them, and converting the lower must
    give it the centre and the spread of the upper. Two kinds of patient seldom do that.
    """
    if counts[distinct < 0].sum() > _SMALLEST_PROPORTION * counts.sum():  # Logarithms, or changes.
        return None
    distinct, counts = distinct[distinct > 0], counts[distinct > 0]
    if len(distinct) < 2 * _FEWEST_DISTINCT:
        return None
    below, total = np.cumsum(counts)[:-1], counts.sum()
    jumps = np.diff(np.log(distinct))
    jumps[np.minimum(below, total - below) < max(_FEWEST_ROWS, _SMALLEST_PROPORTION * total)] = 0
    split = int(jumps.argmax()) + 1
    if jumps.max() < _SMALLEST_JUMP or min(split, len(distinct) - split) < _FEWEST_DISTINCT:
        return None
    # A long tail has jumps too, but then they lie side by side.
    beside = np.diff(np.log(distinct[split - _FEWEST_DISTINCT : split + _FEWEST_DISTINCT]))
    if jumps.max() < 1.5 * (beside.sum() - jumps.max()):
        return None
    lower, upper = np.split(distinct.repeat(counts), [below[split - 1]])
    centre, spread = _centre_and_spread(upper)
    # The standard error of a difference of medians, in units of the spread.
    error = 1.25 * np.sqrt(1 / len(lower) + 1 / len(upper))
    fits = {}
    for units, convert in _conversions(name, float(np.median(lower))):
        own_centre, own_spread = _centre_and_spread(convert(lower))
        widest, narrowest = max(spread, own_spread), min(spread, own_spread)
        distance = abs(centre - own_centre)
        is_alike = widest < (1.6 + 2 * error) * narrowest and distance < (0.25 + 3 * error) * widest
        if is_alike and jumps.max() > 2 * widest:
            fits[units] = distance
    return min(fits, key=fits.__getitem__, default=None)


def _conversions(
    name: object, lower: float
) -> Iterator[tuple[str, Callable[[np.ndarray], np.ndarray]]]:
    """Yield the conversions that suit a column's name, or the median of its lower values."""
    words = " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+", str(name))).lower()
    spellings = f"{words} {re.sub(r'[\W\d_]', ' ', str(name)).lower()}"
    if "temp" in words or _BODY_CELSIUS[0] < lower < _BODY_CELSIUS[1]:
        yield "°C and °F", lambda celsius: 1.8 * celsius + 32
    for factor, units, quantity in _FACTORS:
        if re.search(quantity, spellings):
            yield units, partial(mul, factor)


def _centre_and_spread(values: np.ndarray) -> tuple[float, float]:
    """The median and a robust standard deviation, of the logarithms."""
    low, middle, high = np.log(np.quantile(values, [0.1, 0.5, 0.9]))
    return middle, (high - low) / 2.56
