"""Lasso logistic regression, with its penalty chosen by cross-validation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from phenotree.causal.airr.kmers import squared
from phenotree.core.errors import InputError
from phenotree.learning.cross_validation import Fold, cross_validate, folds_from
from phenotree.learning.splits import stratified_folds
from phenotree.stats.estimates import auc
from phenotree.stats.logistic import LessOuter, Logistic, Matrix, log_loss, logistic_path

#: Given the positions of training and held-out rows, makes both from what the first ones teach.
type Split = Callable[[np.ndarray, np.ndarray], tuple[Matrix, Matrix]]


def balanced_error(labels: np.ndarray, logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the mean of the two classes' error rates, for each column of `logits`."""
    proportions = weights / np.where(labels, weights @ labels, weights @ ~labels)
    return proportions @ ((logits > 0) != labels[:, None]) / 2


def mean_log_loss(labels: np.ndarray, logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights @ log_loss(labels[:, None], logits) / weights.sum()


class Tuning(NamedTuple):
    """Which penalties to try, and how to choose among them."""

    n_folds: int = 5
    loss: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] = mean_log_loss
    #: Rising values of scikit-learn's C. Without them, the path falls from the largest penalty.
    grid: tuple[float, ...] = ()
    steps: int = 12
    #: The last penalty of that path, as a proportion of the first.
    depth: float = 0.05
    #: Otherwise all folds share the scale of the training rows, which no label affects.
    scales_in_folds: bool = True


class Lasso(NamedTuple):
    coefficients: np.ndarray
    intercept: float
    #: The standard deviation of each column in training.
    spreads: np.ndarray
    #: That of the training rows' logits.
    logit_spread: float

    def logits(self, rows: Matrix) -> np.ndarray:
        return rows @ self.coefficients + self.intercept

    def predict(self, rows: Matrix) -> np.ndarray:
        return expit(self.logits(rows))

    def scores(self, rows: Matrix, labels: np.ndarray) -> dict[str, float]:
        logits = self.logits(rows)
        sensitivity, specificity = (logits[labels] > 0).mean(), (logits[~labels] <= 0).mean()
        return {
            "error": float(1 - (sensitivity + specificity) / 2),
            "sensitivity": float(sensitivity),
            "specificity": float(specificity),
            "auc": auc(labels, logits),
            "log_loss": float(log_loss(labels, logits).mean()),
        }


def fit_lasso(
    rows: Matrix | Split,
    labels: np.ndarray,
    rng: np.random.Generator,
    *,
    tuning: Tuning = Tuning(),  # noqa: B008
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    n_free: int = 0,
) -> Lasso:
    """Tune and fit, with each column penalised as if it had a standard deviation of 1.

    If the rows depend on what is learned from them, as after a batch correction, pass a `Split`.
    The first `n_free` columns are never shrunk. A group stays within one fold.
    """
    labels, everyone = np.asarray(labels, dtype=bool), np.arange(len(labels))
    split = rows if callable(rows) else lambda first, second: (rows[first], rows[second])  # type: ignore[index]
    weights = np.ones(len(labels)) if weights is None else weights
    groups = everyone if groups is None else groups
    if (fewest := min(len(np.unique(groups[side])) for side in (labels, ~labels))) < 2:
        raise InputError(f"A model needs at least 2 of each class to learn from, not {fewest}.")

    whole = split(everyone, everyone[:0])[0]
    spreads = _spreads(whole)
    scale = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
    residuals = weights * (labels - np.average(labels, weights=weights)) / weights.sum()
    largest = np.abs((residuals @ whole) * scale)[n_free:].max(initial=1e-12)
    falling = 1.001 * largest * np.geomspace(1, tuning.depth, tuning.steps)

    def fit(matrix: Matrix, among: np.ndarray, last: int | None = None) -> Logistic:
        penalties = 1 / (np.array(tuning.grid) * len(among)) if tuning.grid else falling
        # To weigh a column's penalty by its spread is to scale it, without touching the matrix.
        own = _spreads(matrix) if tuning.scales_in_folds else spreads
        factors = np.where(own > 0, own, 1)
        factors[:n_free] = 0
        return logistic_path(
            matrix, labels[among], penalties[:last], weights=weights[among], factors=factors
        )

    def predict(fold: Fold) -> np.ndarray:
        training, held_out = everyone[~fold.is_test], everyone[fold.is_test]
        if labels[training].all() or not labels[training].any():
            return np.zeros((len(held_out), len(tuning.grid) or tuning.steps))
        seen, unseen = split(training, held_out)
        return fit(seen, training).log_odds(unseen)

    folds = folds_from(stratified_folds(labels, groups, min(tuning.n_folds, fewest), rng))
    logits = cross_validate(predict, folds).out_of_fold()
    # Of equal losses, the first has the most penalty.
    best = int(tuning.loss(labels, logits, weights).round(12).argmin())
    path = fit(whole, everyone, best + 1)
    coefficients, intercept = path.coefficients[-1], float(path.intercept[-1])
    return Lasso(coefficients, intercept, spreads, float((whole @ coefficients).std()))


def _spreads(rows: Matrix) -> np.ndarray:
    mean = np.full(rows.shape[0], 1 / rows.shape[0])
    if isinstance(rows, LessOuter):
        crossing = (mean * rows.left) @ rows.base
        squares = mean @ squared(rows.base) + rows.right * (
            rows.right * (mean @ rows.left**2) - 2 * crossing
        )
    else:
        squares = mean @ squared(rows)
    variances = squares - (mean @ rows) ** 2
    return np.sqrt(np.where(variances > 1e-12 * squares, variances, 0))
