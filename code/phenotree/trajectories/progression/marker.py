"""Forecast one marker: its own course, corrected by what the patient's other variables foretell."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from phenotree.stats.estimates import Estimate
from phenotree.storage.archive import storable
from phenotree.trajectories.progression import kalman
from phenotree.trajectories.progression.history import FEWEST_FOLLOWED, History

# The next visit teaches the most. Later ones keep forecasts far ahead honest.
_LAGS, _LATER_WEIGHT = (1, 3, 8), 0.3
_FOLDS, _MOST_PAIRS = 5, 12_000
_PENALTIES = np.geomspace(3, 1e5, 14)
# The marker's own past is likelier to matter than any one other variable, and is penalised less.
_OWN_SCALE = 3.0
_LEVELS = np.array([0.025, 0.975])
# Few errors say little of the tails, so those of a Student's t count as this many more.
_USUAL_ERRORS, _USUAL_ERRORS_WEIGHT = stdtrit(8, _LEVELS), 20


class Course(NamedTuple):
    """One marker's scores at every visit, and what else was known there."""

    history: History
    #: Since the patient's first visit, in typical spans of follow-up.
    times: np.ndarray
    values: np.ndarray
    latest: np.ndarray
    means: np.ndarray
    #: A row for each visit, that sums up all the variables.
    context: np.ndarray


class Outlook(NamedTuple):
    """What a marker's own course foretells, and the terms that may correct it."""

    mean: np.ndarray
    spread: np.ndarray
    terms: np.ndarray


@storable("Marker", "dynamics coefficients errors")
@dataclass(frozen=True)
class Marker:
    """A state-space model, a ridge regression of its errors, and the quantiles of what is left."""

    dynamics: np.ndarray
    #: Empty where there was too little to learn them from.
    coefficients: np.ndarray
    #: In units of the filter's own spread, the bounds of the middle 95%.
    errors: np.ndarray

    @classmethod
    def uncorrected(cls, dynamics: np.ndarray) -> Self:
        return cls(dynamics, np.empty(0), _USUAL_ERRORS)

    def corrected(self, course: Course, groups: np.ndarray) -> Self:
        """Learn from forecasts of the training patients' later visits. No fold splits a group."""
        earlier, later = course.history.pairs(*_LAGS)
        known = np.flatnonzero(~np.isnan(course.values[later]))
        if len(np.unique(groups[later[known]])) < FEWEST_FOLLOWED:
            return self
        known = known[:: -(-len(known) // _MOST_PAIRS)]
        earlier, later = earlier[known], later[known]
        outlook = self._outlook(course, earlier, course.times[later] - course.times[earlier])
        errors = (course.values[later] - outlook.mean) / outlook.spread
        weights = np.where(later == earlier + 1, 1, _LATER_WEIGHT)
        coefficients, left = _ridge(outlook.terms, errors, weights, groups[later] % _FOLDS)
        quantiles = np.quantile(left, _LEVELS, weights=weights, method="inverted_cdf")
        trust = weights.sum() / (weights.sum() + _USUAL_ERRORS_WEIGHT)
        usual = _USUAL_ERRORS * np.sqrt(np.average(left**2, weights=weights))
        return replace(self, coefficients=coefficients, errors=usual + trust * (quantiles - usual))

    def forecast(self, course: Course, visits: np.ndarray, ahead: np.ndarray) -> Estimate:
        """Return the scores that would be measured `ahead` of `visits`."""
        mean, spread, terms = self._outlook(course, visits, ahead)
        if len(self.coefficients):
            mean = mean + spread * (terms @ self.coefficients)
        return Estimate(mean, *(mean + spread * bound for bound in self.errors))

    def _outlook(self, course: Course, visits: np.ndarray, ahead: np.ndarray) -> Outlook:
        states = kalman.filtered(
            self.dynamics, course.values, course.times, course.history.patients
        )[visits]
        mean, variance, noise = kalman.predict(self.dynamics, states, ahead)
        now = states[:, 0] + states[:, 2]
        is_unseen = np.isnan(course.latest[visits])
        bent = np.tanh(now)
        own = np.column_stack([
            np.ones(len(visits)), is_unseen, mean, mean - now, states[:, 2], bent, bent**2,
            np.nan_to_num(course.latest[visits] - now), np.nan_to_num(course.means[visits] - now),
            np.tanh(ahead), np.tanh(ahead) * bent, np.exp(-3 * course.times[visits]),
        ])  # fmt: skip
        spread = np.sqrt(variance + noise)
        # Other evidence counts for as much as the marker's own past leaves unknown.
        room = np.sqrt(variance / (1 + variance / 2)) / spread
        terms = np.hstack([_OWN_SCALE * own, course.context[visits]]) * room[:, None]
        return Outlook(mean, spread, terms)


def _ridge(
    terms: np.ndarray, targets: np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Choose the penalty by cross-validation. Return the coefficients and the held-out errors."""
    weighted = terms * weights[:, None]
    parts = [folds == fold for fold in range(_FOLDS)]
    grams = np.array([weighted[part].T @ terms[part] for part in parts])
    moments = np.array([targets[part] @ weighted[part] for part in parts])
    errors = np.empty((len(targets), len(_PENALTIES)))
    for part, gram, moment in zip(parts, grams, moments, strict=True):
        squares, axes = np.linalg.eigh(grams.sum(axis=0) - gram)
        paths = ((moments.sum(axis=0) - moment) @ axes)[:, None] / (squares[:, None] + _PENALTIES)
        errors[part] = targets[part, None] - terms[part] @ (axes @ paths)
    best = int(np.argmin(weights @ errors**2))
    penalised = grams.sum(axis=0) + _PENALTIES[best] * np.eye(terms.shape[1])
    return np.linalg.solve(penalised, moments.sum(axis=0)), errors[:, best]
