"""Learners whose log-odds are a weighted sum of the columns."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from phenotree.learning.experts.expert import whole
from phenotree.stats.logistic import Logistic, fit_logistic, largest_penalty, logistic_path
from phenotree.storage.archive import storable

Generator = np.random.Generator


@storable("LinearFit", "weights")
@dataclass(frozen=True)
class LinearFit:
    #: A row for each value of the knob: the intercept, then the columns' weights.
    weights: np.ndarray

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        return self.weights[:, 0] + rows @ self.weights[:, 1:].T


def logistic(
    rows: np.ndarray, labels: np.ndarray, _: None, precisions: np.ndarray, rng: Generator
) -> LinearFit:
    return LinearFit(
        np.array([fit_logistic(rows, labels, ridge=each).parameters for each in precisions])
    )


def bayesian_logistic(
    rows: np.ndarray, labels: np.ndarray, _: None, scales: np.ndarray, rng: Generator
) -> LinearFit:
    """Give each weight a Cauchy prior (Gelman et al. 2008, Annals of Applied Statistics 2:1360).

    That is a normal prior of unknown variance, which EM estimates from the weight and its spread.
    """
    information, fits = len(rows) * labels.var() * rows.var(axis=0), []
    model = Logistic(logit(labels.mean()), np.zeros(rows.shape[1]))
    for scale in scales:
        precision = np.full(rows.shape[1], scale**-2)
        for _step in range(4):
            model = fit_logistic(rows, labels, ridge=precision, start=model, tolerance=1e-6)
            precision = 2 / (model.coefficients**2 + 1 / (information + precision) + scale**2)
        fits.append(model.parameters)
    return LinearFit(np.array(fits))


def discriminant(
    rows: np.ndarray, labels: np.ndarray, _: None, shrinkages: np.ndarray, rng: Generator
) -> LinearFit:
    """Fit linear discriminants, with the shared covariance shrunk towards a sphere."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis  # Slow to import.

    fits = [LinearDiscriminantAnalysis("lsqr", each).fit(rows, labels) for each in shrinkages]
    return LinearFit(np.array([[*fit.intercept_, *fit.coef_[0]] for fit in fits]))


def elastic_net(
    rows: np.ndarray, labels: np.ndarray, l1_ratio: float, fractions: np.ndarray, rng: Generator
) -> LinearFit:
    """Fit at fractions of the penalty that leaves no column, so that folds' grids correspond."""
    penalties = fractions * max(largest_penalty(rows, labels, l1_ratio), 1e-9)
    path = logistic_path(rows, labels, penalties, l1_ratio=l1_ratio, tolerance=1e-5)
    return LinearFit(path.parameters)


def linear_boosting(
    rows: np.ndarray, labels: np.ndarray, _: None, rounds: np.ndarray, rng: Generator
) -> LinearFit:
    """Take a small step, each round, along the column that fits the residuals best."""
    columns = np.vstack([np.ones(len(rows)), rows.T]).astype(np.float32)
    lengths = np.maximum(np.einsum("ij,ij->i", columns, columns), 1e-9)
    path = np.zeros((whole(rounds).max() + 1, len(columns)))
    path[0, 0] = logit(labels.mean())
    log_odds = np.full(len(rows), path[0, 0])
    for step in path[1:]:
        pulls = columns @ (labels - expit(log_odds)).astype(np.float32)
        best = np.argmax(pulls**2 / lengths)
        step[best] = pulls[best] / lengths[best]  # A quarter of the safe Newton step.
        log_odds += step[best] * columns[best]
    return LinearFit(path.cumsum(axis=0)[whole(rounds)])


def single_column(
    rows: np.ndarray, labels: np.ndarray, _: None, candidates: np.ndarray, rng: Generator
) -> LinearFit:
    """Calibrate each candidate column alone. One that points the wrong way is not reversed."""
    columns = whole(candidates)
    weights = np.zeros((len(columns), rows.shape[1] + 1))
    for fit, column in zip(weights, columns, strict=True):
        intercept, slope = fit_logistic(rows[:, [column]], labels, ridge=1.0).parameters
        fit[[0, column + 1]] = (intercept, slope) if slope > 0 else (logit(labels.mean()), 1e-3)
    return LinearFit(weights)
