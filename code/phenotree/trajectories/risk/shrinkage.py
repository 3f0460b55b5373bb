"""Ridge regression that learns its own penalties, by empirical Bayes.

Each coefficient has a normal prior. The variances follow MacKay's (1992) updates of the marginal
likelihood, so no grid of penalties is searched. A term's variance is drawn towards its family's,
which lets a few strong effects through and still pools many weak ones.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dtrtri
from scipy.special import expit, logit

from phenotree.stats.delong import indicators
from phenotree.trajectories.risk.response import Response

_MOST_STEPS, _MOST_HALVINGS, _UPDATES_PER_STEP = 12, 20, 2
# The root mean square change in the scores at which a fit has settled.
_SETTLED = 0.005
# In well-determined coefficients: how firmly a term is held to its family, and that to its guess.
_FAMILY_HOLD, _GUESS_HOLD = 5.0, 1.0
# Keeps an intercept finite in a period without events.
_INTERCEPT_PRECISION = 0.01
_FOLDS = 10


class Prior(NamedTuple):
    #: Each column's term, numbered from 0. A term's columns share one variance.
    terms: np.ndarray
    #: Each term's family, numbered from 0.
    families: np.ndarray
    #: A guess at each family's variance.
    guesses: np.ndarray


class Regression:
    """Logistic hazards with an intercept for each period, or least squares for an amount.

    An amount should have variance 1, and `design` centred columns.
    """

    def __init__(
        self,
        design: np.ndarray,
        response: Response,
        patients: np.ndarray,
        offset: np.ndarray | float = 0.0,
    ) -> None:
        self._design, self._response, self._patients = design, response, patients
        self._offset = np.broadcast_to(offset, len(design))
        values, weights = response.values, response.weights
        means = ((weights * values).sum(axis=0) + 0.05) / (weights.sum(axis=0) + 0.1)
        intercepts = (logit(means) if response.is_event else means) - self._offset.mean()
        self._n_periods = len(intercepts)
        self._start = np.append(intercepts, np.zeros(design.shape[1]))
        self._parameters, self._precisions = self._start, np.zeros(len(self._start))
        self._dispersion = self._design_effect = self._measure_design_effect()

    @property
    def intercepts(self) -> np.ndarray:
        return self._parameters[: self._n_periods]

    @property
    def coefficients(self) -> np.ndarray:
        return self._parameters[self._n_periods :]

    @property
    def information(self) -> float:
        """The precision that the data give the slope of a column of variance 1."""
        return float(self._residuals(self._design, slice(None))[1].sum() / self._dispersion)

    def fit(self, prior: Prior, *, learn: bool = True) -> Regression:
        """Take Newton's steps and, with `learn`, update the variances between them."""
        pooled = prior.guesses
        variances = pooled[prior.families]
        for step in range(_MOST_STEPS):
            gradient, information = self._derivatives(self._design, slice(None))
            pull = gradient + information @ (self._parameters - self._start)
            for _ in range(_UPDATES_PER_STEP if learn and step else 0):
                shift, determined = self._posterior(pull, information, variances[prior.terms])
                variances, pooled = _updated(prior, variances, pooled, shift, determined)
                if not self._response.is_event:
                    self._update_dispersion(determined.sum())
            self._set_variances(variances[prior.terms])
            before = self.coefficients
            self._move_towards(self._start + self._solve(information, pull))
            if step and (self._design @ (self.coefficients - before)).std() < _SETTLED:
                break
        return self

    def held_out_scores(self) -> np.ndarray:
        """Score each row as a fit without its patient would, by one Newton step from this fit."""
        folds = [np.flatnonzero(self._patients % _FOLDS == fold) for fold in range(_FOLDS)]
        information = self._derivatives(self._design, slice(None))[1]
        scores = np.empty(len(self._design))
        for rows in folds:
            gradient, own = self._derivatives(design := self._design[rows], rows)
            parameters = self._parameters - self._solve(information - own, gradient)
            scores[rows] = design @ parameters[self._n_periods :]
        return scores

    def _predictors(
        self, parameters: np.ndarray, design: np.ndarray, rows: np.ndarray | slice
    ) -> np.ndarray:
        scores = design @ parameters[self._n_periods :] + self._offset[rows]
        return scores[:, None] + parameters[: self._n_periods]

    def _residuals(
        self, design: np.ndarray, rows: np.ndarray | slice
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the weighted residuals and curvatures, by row and period."""
        fitted = self._predictors(self._parameters, design, rows)
        curvatures = weights = self._response.weights[rows]
        if self._response.is_event:
            fitted = expit(fitted)
            curvatures = weights * fitted * (1 - fitted)
        return weights * (self._response.values[rows] - fitted), curvatures

    def _derivatives(
        self, design: np.ndarray, rows: np.ndarray | slice
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient and the information of some rows' log likelihood."""
        residuals, curvatures = self._residuals(design, rows)
        scaled, mixed = design * np.sqrt(curvatures.sum(axis=1))[:, None], curvatures.T @ design
        return (
            np.append(residuals.sum(axis=0), residuals.sum(axis=1) @ design),
            np.block([[np.diag(curvatures.sum(axis=0)), mixed], [mixed.T, scaled.T @ scaled]]),
        )

    def _measure_design_effect(self) -> float:
        """Return how many rows carry one row's worth of evidence, as a patient's visits may."""
        weights = self._response.weights.max(axis=1)
        residuals = self._residuals(self._design, slice(None))[0].sum(axis=1)
        gradients = self._design[:, :: self._design.shape[1] // 50 + 1] * residuals[:, None]
        together = ((indicators(self._patients) @ gradients) ** 2).sum()
        # A weight below 1 is a row that was followed in part, and loses nothing more.
        apart = (gradients**2).sum(axis=1) @ (1 / np.maximum(weights, 1))
        return float(max((together + 1e-12) / (apart + 1e-12), 1))

    def _update_dispersion(self, freedom: float) -> None:
        values, weights = self._response.values, self._response.weights
        errors = values - self._predictors(self._parameters, self._design, slice(None))
        left = max(weights.sum() - freedom * self._design_effect, 1)
        self._dispersion = self._design_effect * ((weights * errors**2).sum() + 1) / (left + 1)

    def _set_variances(self, variances: np.ndarray) -> None:
        intercepts = np.full(self._n_periods, _INTERCEPT_PRECISION)
        self._precisions = self._dispersion * np.append(intercepts, 1 / variances)

    def _solve(self, information: np.ndarray, vector: np.ndarray) -> np.ndarray:
        return cho_solve(cho_factor(information + np.diag(self._precisions)), vector)

    def _posterior(
        self, pull: np.ndarray, information: np.ndarray, variances: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients, and from 0 to 1 how far the data determine each."""
        self._set_variances(variances)
        root = dtrtri(np.linalg.cholesky(information + np.diag(self._precisions)), lower=1)[0]
        determined = 1 - self._precisions * (root**2).sum(axis=0)
        return (root.T @ (root @ pull))[self._n_periods :], determined[self._n_periods :]

    def _move_towards(self, parameters: np.ndarray) -> None:
        before = self._loss(self._parameters)
        for _ in range(_MOST_HALVINGS):
            if self._loss(parameters) <= before:
                self._parameters = parameters
                return
            parameters = (parameters + self._parameters) / 2

    def _loss(self, parameters: np.ndarray) -> float:
        values, weights, is_event, _ = self._response
        linear = self._predictors(parameters, self._design, slice(None))
        losses = (np.logaddexp(0, linear) if is_event else linear**2 / 2) - values * linear
        return (weights * losses).sum() + self._precisions @ (parameters - self._start) ** 2 / 2


def _updated(
    prior: Prior,
    variances: np.ndarray,
    pooled: np.ndarray,
    coefficients: np.ndarray,
    determined: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return new variances for the terms and for the families."""
    squares, freedom = (np.bincount(prior.terms, each) for each in (coefficients**2, determined))
    # A term with a variance of its own says less of its family's.
    totals, counts = (
        np.bincount(prior.families, each, len(pooled))
        for each in (squares * pooled[prior.families] / variances, freedom)
    )
    pooled = (totals + _GUESS_HOLD * prior.guesses) / (counts + _GUESS_HOLD)
    return (squares + _FAMILY_HOLD * pooled[prior.families]) / (freedom + _FAMILY_HOLD), pooled
