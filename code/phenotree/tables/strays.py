"""Tell missing-value codes and typing slips from real extremes."""

from itertools import product

import numpy as np

_CODES = np.array([9, 99, 999, 9999, 99999, 999999, 888, 8888, 777, 7777, 99.9, 999.9])
# In multiples of the range of the column's other values.
_FAR = 5
_MOST_AT_EACH_END = 3
_FEWEST_ROWS = 20
_LARGEST_SLIP_SHARE = 0.02


def is_stray(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Mark the values that cannot belong to a column which otherwise spans `low` to `high`."""
    beyond = np.maximum(low - values, values - high)
    stray = beyond > 0
    if stray.any():
        outside, beyond = values[stray], beyond[stray]
        out_of_place = (beyond > high - low) | ((outside < 0) & (low >= 0))
        stray[stray] = (_is_code(outside) & out_of_place) | (beyond > _FAR * (high - low))
    return stray


def plausible_range(distinct: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """Return the span of a column's sorted distinct values, less the strays at its ends."""
    total, depth = counts.sum(), _MOST_AT_EACH_END
    # Most columns have no stray even when judged against their core alone.
    core = distinct[depth:-depth]
    if total >= _FEWEST_ROWS and (
        len(core) < 2 or is_stray(distinct[[0, -1]], core[0], core[-1]).any()
    ):
        # A code may be common. Any other value that many rows share is real.
        suspect = _is_code(distinct) | (counts <= max(1, _LARGEST_SLIP_SHARE * total))
        most_low, most_high = (
            int(np.cumprod(end[:depth]).sum()) for end in (suspect, suspect[::-1])
        )
        for below, above in product(range(most_low, -1, -1), range(most_high, -1, -1)):
            rest = distinct[below : len(distinct) - above]
            ends = np.concatenate([distinct[:below], distinct[len(distinct) - above :]])
            if len(rest) >= 2 and is_stray(ends, rest[0], rest[-1]).all():
                return float(rest[0]), float(rest[-1])
    return float(distinct[0]), float(distinct[-1])


def _is_code(values: np.ndarray) -> np.ndarray:
    return (np.abs(values)[:, None] == _CODES).any(axis=1)
