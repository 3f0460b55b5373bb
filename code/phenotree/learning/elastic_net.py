"""Logistic regression with lasso and ridge penalties, along a whole path of them at once.

It is coordinate descent with warm starts (Friedman, Hastie and Tibshirani 2010, Journal of
Statistical Software 33:1), over the columns that a strong rule keeps (Tibshirani et al. 2012).
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numba import njit
from scipy import sparse
from scipy.special import expit

Matrix: TypeAlias = np.ndarray | sparse.csc_array | sparse.csr_array
_MOST_STEPS, _MOST_SWEEPS = 50, 1000


class LogisticPath(NamedTuple):
    #: As (penalties, columns).
    coefficients: np.ndarray
    intercepts: np.ndarray

    def predict(self, rows: Matrix) -> np.ndarray:
        """Return probabilities, as (rows, penalties)."""
        return expit(rows @ self.coefficients.T + self.intercepts)


class _Columns(NamedTuple):
    """A matrix by column. A dense one has no `rows`."""

    values: np.ndarray
    rows: np.ndarray
    starts: np.ndarray


def largest_penalty(rows: Matrix, labels: np.ndarray, l1_ratio: float = 1.0) -> float:
    """Return the penalty above which every coefficient is zero."""
    return float(np.abs((labels - labels.mean()) @ rows).max(initial=0) / len(labels) / l1_ratio)


def logistic_path(
    rows: Matrix,
    labels: np.ndarray,
    penalties: np.ndarray,
    *,
    l1_ratio: float = 1.0,
    weights: np.ndarray | None = None,
    factors: np.ndarray | None = None,
    tolerance: float = 1e-6,
) -> LogisticPath:
    """Fit at each of the falling `penalties`. Columns need scaling first, but not centring.

    The loss is the weighted mean log loss, so scikit-learn's C is 1 / (penalty × rows).
    `factors` multiplies each column's penalty, and 0 frees it.
    """
    count, width = rows.shape
    if sparse.issparse(rows):
        matrix = sparse.csc_array(rows, dtype=float)
        parts = matrix.data, matrix.indices.astype(np.uint32), matrix.indptr.astype(np.int64)
    else:
        values = np.ravel(rows, order="F").astype(float)
        parts = values, np.empty(0, np.uint32), count * np.arange(width + 1)
    weights = np.ones(count) if weights is None else weights
    factors = np.ones(width) if factors is None else factors.astype(float)
    fitted = _path(
        _Columns(*parts), labels.astype(float), weights / weights.sum(),
        np.array(penalties, dtype=float), l1_ratio * factors, (1 - l1_ratio) * factors, tolerance,
    )  # fmt: skip
    return LogisticPath(*fitted)


@njit(cache=True, nogil=True, error_model="numpy")
def _path(
    columns: _Columns,
    labels: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
    lasso: np.ndarray,
    ridge: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    count, width = len(labels), len(lasso)
    path, intercepts = np.zeros((len(penalties), width)), np.zeros(len(penalties))
    coefficients, gradient = np.zeros(width), np.zeros(width)
    share = (weights * labels).sum()
    intercept = np.log(share / (1 - share))
    logits, kept = np.full(count, intercept), lasso == 0
    residuals, curvature = np.empty(count), np.empty(count)
    _linearise(logits, labels, weights, residuals, curvature)
    for column in range(width):
        gradient[column] = _dot(columns, column, residuals, False)
    for step, penalty in enumerate(penalties):
        # The strong rule keeps nearly everything if the steps are long, hence the floor.
        bar = max(2 * penalty - penalties[max(step - 1, 0)], 0.9 * penalty)
        kept = (coefficients != 0) | (np.abs(gradient) >= bar * lasso)
        is_settled = False
        while not is_settled:
            for _ in range(_MOST_STEPS):
                shift, change = _newton_step(
                    columns, np.flatnonzero(kept), residuals, curvature, penalty * lasso,
                    penalty * ridge, tolerance, coefficients, logits,
                )  # fmt: skip
                intercept += shift
                _linearise(logits, labels, weights, residuals, curvature)
                if change < tolerance:
                    break
            is_settled = True
            for column in range(width):
                gradient[column] = _dot(columns, column, residuals, False)
                if not kept[column] and abs(gradient[column]) > penalty * lasso[column]:
                    kept[column], is_settled = True, False
        for column in range(width):
            path[step, column] = coefficients[column]
        intercepts[step] = intercept
    return path, intercepts


@njit(cache=True, nogil=True, error_model="numpy")
def _linearise(
    logits: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
    curvature: np.ndarray,
) -> None:
    for row in range(len(logits)):
        fitted = 1 / (1 + np.exp(-logits[row]))
        residuals[row] = weights[row] * (labels[row] - fitted)
        curvature[row] = weights[row] * max(fitted * (1 - fitted), 1e-5)


@njit(cache=True, nogil=True, error_model="numpy")
def _newton_step(
    columns: _Columns,
    kept: np.ndarray,
    residuals: np.ndarray,
    curvature: np.ndarray,
    lasso: np.ndarray,
    ridge: np.ndarray,
    tolerance: float,
    coefficients: np.ndarray,
    logits: np.ndarray,
) -> tuple[float, float]:
    """Minimise the quadratic model in place. Return the intercept's shift and the largest change.

    The intercept moves with each coefficient, which centres a column without filling it in.
    """
    total, ones = curvature.sum(), np.ones(len(logits))
    means, spreads, before = np.empty(len(kept)), np.empty(len(kept)), coefficients[kept]
    for index, column in enumerate(kept):
        means[index] = _dot(columns, column, curvature, False) / total
        spreads[index] = _dot(columns, column, curvature, True) - total * means[index] ** 2
    shift, visits_all = residuals.sum() / total, True
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for index, column in enumerate(kept):
            old = coefficients[column]
            if (visits_all or old != 0) and spreads[index] > 1e-12:
                pull = _dot(columns, column, residuals, False) - shift * total * means[index]
                pull += spreads[index] * old
                shrunk = np.sign(pull) * max(abs(pull) - lasso[column], 0)
                new = shrunk / (spreads[index] + ridge[column])
                if new != old:
                    _add(columns, column, old - new, curvature, residuals)
                    coefficients[column] = new
                    shift -= (new - old) * means[index]
                    largest = max(largest, spreads[index] * (new - old) ** 2)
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
        logits[row] += shift
    return shift, change


@njit(cache=True, nogil=True, fastmath=True)
def _dot(columns: _Columns, column: int, vector: np.ndarray, squared: bool) -> float:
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
    columns: _Columns, column: int, times: float, scale: np.ndarray, vector: np.ndarray
) -> None:
    span = slice(columns.starts[column], columns.starts[column + 1])
    values, rows = columns.values[span], columns.rows[span]
    if len(rows):
        for at in range(len(values)):
            vector[rows[at]] += times * values[at] * scale[rows[at]]
    else:
        for at in range(len(values)):
            vector[at] += times * values[at] * scale[at]
