"""Logistic regression with lasso and ridge penalties, along a whole path of them at once.

It is coordinate descent with warm starts (Friedman, Hastie and Tibshirani 2010, Journal of
Statistical Software 33:1), over a working set that grows until no other column would enter.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse
from scipy.special import expit

_MOST_STEPS, _MOST_SWEEPS, _MOST_HALVINGS = 50, 1000, 30


@dataclass(frozen=True)
class LessOuter:
    """The matrix `base - outer(left, right)`, which as one array would no longer be sparse."""

    base: sparse.csc_array | sparse.csr_array
    left: np.ndarray
    right: np.ndarray
    __array_ufunc__ = None  # Makes NumPy leave `vector @ self` to the method below.

    @property
    def shape(self) -> tuple[int, int]:
        return self.base.shape

    def __matmul__(self, other: np.ndarray) -> np.ndarray:
        return self.base @ other - np.multiply.outer(self.left, self.right @ other)

    def __rmatmul__(self, vector: np.ndarray) -> np.ndarray:
        return vector @ self.base - (vector @ self.left) * self.right


type Matrix = np.ndarray | sparse.csc_array | sparse.csr_array | LessOuter


class LogisticPath(NamedTuple):
    #: As (penalties, columns).
    coefficients: np.ndarray
    intercepts: np.ndarray

    def predict(self, rows: Matrix) -> np.ndarray:
        """Return probabilities, as (rows, penalties)."""
        return expit(rows @ self.coefficients.T + self.intercepts)


class _Columns(NamedTuple):
    """A matrix by column, less `outer(left, right)`. A dense one has no `rows`."""

    values: np.ndarray
    rows: np.ndarray
    starts: np.ndarray
    left: np.ndarray
    right: np.ndarray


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
    less = (
        rows if isinstance(rows, LessOuter) else LessOuter(rows, np.zeros(count), np.zeros(width))
    )
    if sparse.issparse(less.base):
        matrix = sparse.csc_array(less.base, dtype=float)
        parts = matrix.data, matrix.indices.astype(np.uint32), matrix.indptr.astype(np.int64)
    else:
        values = np.ravel(less.base, order="F").astype(float)
        parts = values, np.empty(0, np.uint32), count * np.arange(width + 1)
    weights = np.ones(count) if weights is None else weights
    factors = np.ones(width) if factors is None else factors.astype(float)
    fitted = _path(
        _Columns(*parts, less.left.astype(float), less.right.astype(float)),
        labels.astype(float), weights / weights.sum(),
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
    logits = np.full(count, intercept)
    residuals, curvature = np.empty(count), np.empty(count)
    _linearise(logits, labels, weights, residuals, curvature)
    _differentiate(columns, residuals, gradient)
    for step, penalty in enumerate(penalties):
        kept = (coefficients != 0) | (lasso == 0)
        _admit(gradient, lasso, penalty, kept)
        is_settled = False
        while not is_settled:
            for _ in range(_MOST_STEPS):
                costs = penalty * lasso, penalty * ridge
                proposed, moved = coefficients.copy(), logits.copy()
                shift, change = _newton_step(
                    columns, np.flatnonzero(kept), residuals, curvature, costs[0], costs[1],
                    tolerance, proposed, moved,
                )  # fmt: skip
                # A full step can overshoot without limit where a rare column separates its rows.
                length, before = 1.0, _objective(logits, labels, weights, coefficients, costs)
                for _ in range(_MOST_HALVINGS):
                    if _objective(moved, labels, weights, proposed, costs) <= before + 1e-13:
                        break
                    length /= 2
                    _halve(proposed, coefficients)
                    _halve(moved, logits)
                coefficients, logits, intercept = proposed, moved, intercept + length * shift
                _linearise(logits, labels, weights, residuals, curvature)
                if change < tolerance:
                    break
            _differentiate(columns, residuals, gradient)
            is_settled = not _admit(gradient, lasso, penalty, kept)
        for column in range(width):
            path[step, column] = coefficients[column]
        intercepts[step] = intercept
    return path, intercepts


@njit(cache=True, nogil=True, error_model="numpy")
def _admit(gradient: np.ndarray, lasso: np.ndarray, penalty: float, kept: np.ndarray) -> bool:
    """Keep the columns that pull hardest against the penalty, and say whether any beats it.

    After a long step thousands do, but few of them still will once the strongest are fitted.
    """
    strongest = 0.0
    for column in range(len(kept)):
        if not kept[column]:
            strongest = max(strongest, abs(gradient[column]) / lasso[column])
    bar = max(0.9 * penalty, strongest / 2)
    for column in range(len(kept)):
        kept[column] |= abs(gradient[column]) >= bar * lasso[column]
    return strongest > penalty


@njit(cache=True, nogil=True)
def _objective(
    logits: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    coefficients: np.ndarray,
    costs: tuple[np.ndarray, np.ndarray],
) -> float:
    total = 0.0
    for row, logit in enumerate(logits):
        loss = max(logit, 0.0) + np.log1p(np.exp(-abs(logit))) - labels[row] * logit
        total += weights[row] * loss
    for column, value in enumerate(coefficients):
        total += costs[0][column] * abs(value) + costs[1][column] * value**2 / 2
    return total


@njit(cache=True, nogil=True)
def _halve(values: np.ndarray, origins: np.ndarray) -> None:
    for at in range(len(values)):
        values[at] = (values[at] + origins[at]) / 2


@njit(cache=True, nogil=True, error_model="numpy")
def _differentiate(columns: _Columns, residuals: np.ndarray, gradient: np.ndarray) -> None:
    along = (columns.left * residuals).sum()
    for column in range(len(gradient)):
        gradient[column] = _dot(columns, column, residuals, False) - along * columns.right[column]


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
                new = shrunk / (spreads[index] + ridge[column])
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
