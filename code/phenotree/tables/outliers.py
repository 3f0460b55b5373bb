"""Tell missing-value codes, and lone extremes, from the rest of a column."""

from itertools import product

import numpy as np

_CODES = np.array([9, 99, 999, 9999, 99999, 999999, 888, 8888, 777, 7777, 99.9, 999.9])
# All in multiples of the range of the column's other values. An extreme may be real, so it is only
# clipped. Nothing that is measured in patients lies a hundred ranges out.
_CLIPPED_AT, _EXTREME, _IMPOSSIBLE = 0.5, 5, 100
_MOST_AT_EACH_END = 3
_FEWEST_ROWS = 20
_LARGEST_PROPORTION_OF_EXTREMES = 0.02


def is_code(values: np.ndarray, span: tuple[float, float], *, is_whole: bool) -> np.ndarray:
    """Mark the codes for a missing value, in a column that otherwise lies within `span`."""
    marks = (values < span[0]) | (values > span[1])
    if marks.any():
        outside = values[marks]
        ranges_out = _ranges_out(outside, span)
        # Among decimals, a 9 just past the rest is more likely a measurement.
        out_of_place = (ranges_out > (1 if is_whole else _EXTREME)) | (
            (outside < 0) & (span[0] >= 0)
        )
        marks[marks] = (_looks_like_code(outside) & out_of_place) | (ranges_out > _IMPOSSIBLE)
    return marks


def limits(span: tuple[float, float]) -> tuple[float, float]:
    """Return the farthest that any value is allowed to count."""
    margin = _CLIPPED_AT * (span[1] - span[0])
    return span[0] - margin, span[1] + margin


def plausible_range(distinct: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """Return the span of a column's sorted distinct values, less codes and extremes at its ends."""
    total, depth = counts.sum(), _MOST_AT_EACH_END
    # Most columns have no outlier even when judged against their core alone.
    core = distinct[depth:-depth]
    if total >= _FEWEST_ROWS and (len(core) < 2 or _are_outliers(distinct[[0, -1]], core).any()):
        # A code may be common. Any other value that many rows share is real.
        suspect = _looks_like_code(distinct) | (
            counts <= max(1, _LARGEST_PROPORTION_OF_EXTREMES * total)
        )
        most_low, most_high = (
            int(np.cumprod(end[:depth]).sum()) for end in (suspect, suspect[::-1])
        )
        for below, above in product(range(most_low, -1, -1), range(most_high, -1, -1)):
            rest = distinct[below : len(distinct) - above]
            ends = np.concatenate([distinct[:below], distinct[len(distinct) - above :]])
            if len(rest) >= 2 and _are_outliers(ends, rest).all():
                return float(rest[0]), float(rest[-1])
    return float(distinct[0]), float(distinct[-1])


def _are_outliers(values: np.ndarray, rest: np.ndarray) -> np.ndarray:
    span = rest[0], rest[-1]
    return is_code(values, span, is_whole=(rest == np.rint(rest)).all()) | (
        _ranges_out(values, span) > _EXTREME
    )


def _ranges_out(values: np.ndarray, span: tuple[float, float]) -> np.ndarray:
    return np.maximum(span[0] - values, values - span[1]) / (span[1] - span[0])


def _looks_like_code(values: np.ndarray) -> np.ndarray:
    return (np.abs(values)[:, None] == _CODES).any(axis=1)
