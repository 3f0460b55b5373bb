"""The compiled step of the logistic solver, for lasso penalties and bounded coefficients.

See Friedman, Hastie and Tibshirani 2010, Journal of Statistical Software 33:1.
"""

from typing import NamedTuple, Self

import numpy as np
from numba import njit
from scipy import sparse

_MOST_SWEEPS = 1000


class Columns(NamedTuple):
    """A matrix by column, less `outer(left, right)`. A dense one has no `rows`."""

    values: np.ndarray
    rows: np.ndarray
    starts: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, base: np.ndarray | sparse.sparray, left: np.ndarray, right: np.ndarray) -> Self:
        if sparse.issparse(base):
            matrix = sparse.csc_array(base, dtype=float)
            parts = matrix.data, matrix.indices.astype(np.uint32), matrix.indptr.astype(np.int64)
        else:
            values = np.ravel(base, order="F").astype(float)
            parts = values, np.empty(0, np.uint32), len(left) * np.arange(len(right) + 1)
        return cls(*parts, left.astype(float), right.astype(float))


@njit(cache=True, nogil=True, error_model="numpy")
def descend(
    columns: Columns,
    kept: np.ndarray,
    residuals: np.ndarray,
    curvature: np.ndarray,
    lasso: np.ndarray,
    ridge: np.ndarray,
    lowest: np.ndarray,
    tolerance: float,
    coefficients: np.ndarray,
    logits: np.ndarray,
) -> tuple[float, float]:
    """Minimise the quadratic model in place. Return the intercept's shift and the largest change.

    The intercept moves with each coefficient, which centres a column without filling it in.
    So does `slide`, the coefficient of the centred `left`. Neither is written into `residuals`.
    """
    total, ones = curvature.sum(), np.ones(len(logits))
    means, spreads, before = np.empty(len(kept)), np.empty(len(kept)), coefficients[kept]
    left_mean = (curvature * columns.left).sum() / total
    left = columns.left - left_mean
    weighted_left, crossings = curvature * left, np.zeros(len(kept))
    left_spread, left_pull = (weighted_left * left).sum(), (left * residuals).sum()
    for index, column in enumerate(kept):
        squares, right = _dot(columns, column, curvature, True), columns.right[column]
        means[index] = _dot(columns, column, curvature, False) / total
        if left_spread:
            crossings[index] = _dot(columns, column, weighted_left, False)
        spread = squares - total * means[index] ** 2
        spread += right * (right * left_spread - 2 * crossings[index])
        spreads[index] = spread if spread > 1e-12 * squares else 0  # Constant, but for rounding.
    shift, slide, visits_all = residuals.sum() / total, 0.0, True
    for sweep in range(_MOST_SWEEPS):
        largest = 0.0
        for index, column in enumerate(kept):
            old, right = coefficients[column], columns.right[column]
            if (visits_all or old != 0) and spreads[index]:
                pull = _dot(columns, column, residuals, False) - shift * total * means[index]
                pull += spreads[index] * old - slide * crossings[index] - right * left_pull
                shrunk = np.sign(pull) * max(abs(pull) - lasso[column], 0)
                new = max(shrunk / (spreads[index] + ridge[column]), lowest[column])
                if new != old:
                    _add(columns, column, old - new, curvature, residuals)
                    coefficients[column] = new
                    shift -= (new - old) * means[index]
                    slide -= (new - old) * right
                    left_pull -= (new - old) * (crossings[index] - right * left_spread)
                    largest = max(largest, spreads[index] * (new - old) ** 2)
        if sweep == 0:  # Far from the optimum the model is rough, and not worth solving finely.
            tolerance = max(tolerance, largest / 100)
        if largest < tolerance and visits_all:
            break
        visits_all = largest < tolerance
    change = total * shift**2
    for index, column in enumerate(kept):
        moved = coefficients[column] - before[index]
        if moved:
            _add(columns, column, moved, ones, logits)
            change = max(change, spreads[index] * moved**2)
    for row in range(len(logits)):
        logits[row] += shift + slide * left[row]
    return shift - slide * left_mean, change


@njit(cache=True, nogil=True, fastmath=True)
def _dot(columns: Columns, column: int, vector: np.ndarray, squared: bool) -> float:
    span = slice(columns.starts[column], columns.starts[column + 1])
    values, rows = columns.values[span], columns.rows[span]
    total = 0.0
    if len(rows):
        for at in range(len(values)):
            total += values[at] * vector[rows[at]] * (values[at] if squared else 1.0)
    else:
        for at in range(len(values)):
            total += values[at] * vector[at] * (values[at] if squared else 1.0)
    return total


@njit(cache=True, nogil=True, fastmath=True)
def _add(
    columns: Columns, column: int, times: float, scale: np.ndarray, vector: np.ndarray
) -> None:
    span = slice(columns.starts[column], columns.starts[column + 1])
    values, rows = columns.values[span], columns.rows[span]
    if len(rows):
        for at in range(len(values)):
            vector[rows[at]] += times * values[at] * scale[rows[at]]
    else:
        for at in range(len(values)):
            vector[at] += times * values[at] * scale[at]
