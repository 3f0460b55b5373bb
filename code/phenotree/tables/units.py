"""Notice a column whose values were recorded in two units."""

import re
from collections.abc import Callable
from functools import partial
from operator import mul

import numpy as np

_FACTORS = {
    7.5: "kPa and mmHg",
    10: "g/dL and g/L",
    17.1: "mg/dL and µmol/L of bilirubin",
    18: "mmol/L and mg/dL of glucose",
    30.48: "feet and centimetres",
    38.67: "mmol/L and mg/dL of cholesterol",
    59.48: "mg/dL and µmol/L of urate",
    88.4: "mg/dL and µmol/L of creatinine",
    100: "metres and centimetres, or proportions and percentages",
    365.25: "years and days",
    1000: "kilograms and grams",
}
_CONVERSIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "°C and °F": lambda celsius: 1.8 * celsius + 32,
    **{units: partial(mul, factor) for factor, units in _FACTORS.items()},
}
# Two kinds of patient may well differ by so small a factor, so the name must suggest a length.
_OF_LENGTHS = {"inches and centimetres": partial(mul, 2.54)}
_LENGTH = re.compile(r"(?i)height|length|stature|circ|waist|girth|(?<![a-z])(hg?t|hip|cm)(?![a-z])")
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
    conversions = _CONVERSIONS | (_OF_LENGTHS if _LENGTH.search(str(name)) else {})
    for units, convert in conversions.items():
        own_centre, own_spread = _centre_and_spread(convert(lower))
        widest, narrowest = max(spread, own_spread), min(spread, own_spread)
        distance = abs(centre - own_centre)
        is_alike = widest < (1.6 + 2 * error) * narrowest and distance < (0.25 + 3 * error) * widest
        if is_alike and jumps.max() > 2 * widest:
            fits[units] = distance
    return min(fits, key=fits.__getitem__, default=None)


def _centre_and_spread(values: np.ndarray) -> tuple[float, float]:
    """The median and a robust standard deviation, of the logarithms."""
    low, middle, high = np.log(np.quantile(values, [0.1, 0.5, 0.9]))
    return middle, (high - low) / 2.56
