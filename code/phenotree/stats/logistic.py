"""The one logistic solver: Newton's method, with ridge and lasso penalties and sign constraints.

A step is one linear solve where the objective is smooth, and coordinate descent where it is not.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

if TYPE_CHECKING:
    from phenotree.stats.coordinate_descent import Columns

_MOST_STEPS, _MOST_HALVINGS = 50, 30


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


class Logistic(NamedTuple):
    """One fitted model, or with a leading axis on both fields, one for each penalty."""

    intercept: np.ndarray
    coefficients: np.ndarray

    def log_odds(self, rows: Matrix) -> np.ndarray:
        """Return a value for each row, or an array of (rows, penalties)."""
        return rows @ self.coefficients.T + self.intercept

    def predict(self, rows: Matrix) -> np.ndarray:
        return expit(self.log_odds(rows))

    @property
    def parameters(self) -> np.ndarray:
        """The intercept, then the coefficients."""
        return np.concatenate([self.intercept[..., None], self.coefficients], axis=-1)


def log_loss(labels: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """Return each prediction's negative log likelihood."""
    return np.logaddexp(0, np.where(labels, -log_odds, log_odds))


def fit_logistic(
    rows: np.ndarray,
    labels: np.ndarray,
    *,
    ridge: float | np.ndarray = 0.0,
    lasso: float | np.ndarray = 0.0,
    nonnegative: bool | np.ndarray = False,
    weights: np.ndarray | None = None,
    start: Logistic | None = None,
    tolerance: float = 1e-8,
) -> Logistic:
    """Minimise the summed, weighted log loss plus Σ ridge × b² / 2 + lasso × |b|.

    `ridge`, `lasso` and `nonnegative` are each one value, or one for each column. So `ridge` is
    the precision of a normal prior, and scikit-learn's alpha. The intercept is free.
    """
    solver, ones = _Solver(rows, labels, weights, tolerance, start), np.ones(rows.shape[1])
    scale = ones / (len(labels) if weights is None else weights.sum())
    penalty = _Penalty(lasso * scale, ridge * scale, np.where(nonnegative, 0, -np.inf) * ones)
    is_smooth = not np.any(lasso) and not np.any(nonnegative)
    solver.minimise(penalty, None if is_smooth else np.arange(len(ones)))
    return solver.model


def logistic_path(
    rows: Matrix,
    labels: np.ndarray,
    penalties: np.ndarray,
    *,
    l1_ratio: float = 1.0,
    weights: np.ndarray | None = None,
    factors: np.ndarray | None = None,
    tolerance: float = 1e-6,
) -> Logistic:
    """Fit an elastic net at each of the falling `penalties`, each from the fit before it.

    Columns need scaling first, but not centring. The loss is the weighted mean log loss, so
    scikit-learn's alpha is penalty × rows. `factors` multiplies each column's penalty.
    """
    solver, models = _Solver(rows, labels, weights, tolerance), []
    factors = np.ones(rows.shape[1]) if factors is None else factors.astype(float)
    lasso, unbounded = l1_ratio * factors, np.full(len(factors), -np.inf)
    gradient = solver.residuals @ rows
    for strength in penalties:
        penalty = _Penalty(strength * lasso, strength * (factors - lasso), unbounded)
        working = (solver.model.coefficients != 0) | (lasso == 0)
        _admit(gradient, penalty.lasso, working)
        while True:
            solver.minimise(penalty, np.flatnonzero(working))
            gradient = solver.residuals @ rows
            if not _admit(gradient, penalty.lasso, working):
                break
        models.append(solver.model)
    return Logistic(*map(np.array, zip(*models, strict=True)))


def largest_penalty(rows: Matrix, labels: np.ndarray, l1_ratio: float = 1.0) -> float:
    """Return the penalty of `logistic_path` above which every coefficient is zero."""
    return float(np.abs((labels - labels.mean()) @ rows).max(initial=0) / len(labels) / l1_ratio)


def logistic_slopes(x: np.ndarray, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the slope on `x` and its standard error for each 0/1 column. Separation gives NaN."""
    slopes, errors = np.full((2, events.shape[1]), np.nan)
    for index, column in enumerate(events.T):
        seen, labels = x[~np.isnan(column)], column[~np.isnan(column)] == 1
        if all(
            seen[s].min(initial=np.inf) < seen[~s].max(initial=-np.inf) for s in (labels, ~labels)
        ):
            rows = (seen - seen.mean())[:, None]
            model = fit_logistic(rows, labels, tolerance=1e-14)
            variances = (fitted := model.predict(rows)) * (1 - fitted)
            information = variances @ (seen - np.average(seen, weights=variances)) ** 2
            slopes[index], errors[index] = model.coefficients[0], information**-0.5
    return slopes, errors


class _Penalty(NamedTuple):
    """By column, on the scale of the mean loss."""

    lasso: np.ndarray
    ridge: np.ndarray
    lowest: np.ndarray

    def of(self, coefficients: np.ndarray) -> float:
        return self.lasso @ np.abs(coefficients) + self.ridge @ coefficients**2 / 2


class _Solver:
    """One data set, and the model reached so far."""

    def __init__(
        self,
        rows: Matrix,
        labels: np.ndarray,
        weights: np.ndarray | None,
        tolerance: float,
        start: Logistic | None = None,
    ) -> None:
        self.rows, self.labels, self.tolerance = rows, labels.astype(float), tolerance
        weights = np.ones(len(labels)) if weights is None else weights
        self.weights = weights / weights.sum()
        model = start or Logistic(logit(self.weights @ self.labels), np.zeros(rows.shape[1]))
        log_odds = start.log_odds(rows) if start else np.full(len(labels), model.intercept)
        self._move_to(model, log_odds, self._loss(log_odds))

    def minimise(self, penalty: _Penalty, working: np.ndarray | None) -> None:
        """Fit the `working` columns by coordinate descent, or if None, all by linear solves."""
        for _ in range(_MOST_STEPS):
            model, log_odds, change = (
                self._solve(penalty.ridge) if working is None else self._descend(penalty, working)
            )
            # A full step can overshoot without limit where a rare column separates its rows.
            before = self.loss + penalty.of(self.model.coefficients)
            for _ in range(_MOST_HALVINGS):
                if (loss := self._loss(log_odds)) + penalty.of(
                    model.coefficients
                ) <= before + 1e-13:
                    break
                model = Logistic(*((a + b) / 2 for a, b in zip(model, self.model, strict=True)))
                log_odds = (log_odds + self.log_odds) / 2
            self._move_to(model, log_odds, loss)
            if change < self.tolerance:
                return

    def _loss(self, log_odds: np.ndarray) -> float:
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        return self.weights @ (softplus - self.labels * log_odds)

    def _move_to(self, model: Logistic, log_odds: np.ndarray, loss: float) -> None:
        self.model, self.log_odds, self.loss, fitted = model, log_odds, loss, expit(log_odds)
        self.residuals = self.weights * (self.labels - fitted)
        self.variances = fitted * (1 - fitted)

    def _solve(self, ridge: np.ndarray) -> tuple[Logistic, np.ndarray, float]:
        design, prior, now = self._design, np.append(0, ridge), self.model.parameters
        gradient = self.residuals @ design - prior * now
        scaled = design * np.sqrt(self.weights * self.variances)[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(prior + 1e-12), gradient)
        new = now + step
        return Logistic(new[0], new[1:]), design @ new, gradient @ step

    def _descend(
        self, penalty: _Penalty, working: np.ndarray
    ) -> tuple[Logistic, np.ndarray, float]:
        from phenotree.stats.coordinate_descent import descend  # numba is slow to import.

        coefficients, log_odds = self.model.coefficients.copy(), self.log_odds.copy()
        curvature = self.weights * np.maximum(self.variances, 1e-5)
        shift, change = descend(
            self._columns, working, self.residuals, curvature, *penalty, self.tolerance,
            coefficients, log_odds,
        )  # fmt: skip
        return Logistic(self.model.intercept + shift, coefficients), log_odds, change

    @cached_property
    def _design(self) -> np.ndarray:
        return np.column_stack([np.ones(len(self.labels)), np.asarray(self.rows)])

    @cached_property
    def _columns(self) -> Columns:
        from phenotree.stats.coordinate_descent import Columns

        if isinstance(rows := self.rows, LessOuter):
            return Columns.of(rows.base, rows.left, rows.right)
        return Columns.of(rows, *map(np.zeros, rows.shape))


def _admit(gradient: np.ndarray, lasso: np.ndarray, working: np.ndarray) -> bool:
    """Add the columns that pull hardest against their penalty, and say whether any beats it.

    After a long step thousands do, but few of them still will once the strongest are fitted.
    """
    pulls = np.divide(np.abs(gradient), lasso, out=np.zeros(len(lasso)), where=~working)
    strongest = pulls.max(initial=0)
    working |= pulls >= max(0.9, strongest / 2)
    return strongest > 1
