"""The likelihood of an outcome, under parameters that are drawn from their posterior."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from phenotree.impute.multiple.draws import (
    LOG_RATIO_RIDGE,
    Generator,
    LogisticDraws,
    draw_around,
    draw_linear,
)
from phenotree.stats.cox import RiskSets


class Likelihood(NamedTuple):
    slopes: np.ndarray
    #: Each row's linear predictor.
    linear: np.ndarray
    #: The log likelihood of some rows, given (candidates, rows) linear predictors.
    log_of: Callable[[np.ndarray, np.ndarray], np.ndarray]


class OutcomeModel(Protocol):
    def draw(self, columns: np.ndarray, outcome: np.ndarray, rng: Generator) -> Likelihood: ...


class LinearOutcome:
    def draw(self, columns: np.ndarray, outcome: np.ndarray, rng: Generator) -> Likelihood:
        scaled = (outcome - outcome.mean()) / outcome.std()
        design = np.vstack([np.ones(len(outcome)), columns.T, scaled])
        model = draw_linear(design @ design.T, len(design) - 1, np.arange(len(design) - 1), rng)
        return Likelihood(
            model.slopes[1:-1],
            model.slopes @ design,
            lambda rows, linear: (scaled[rows] - linear) ** 2 / (-2 * model.noise**2),
        )


class LogisticOutcome:
    def __init__(self) -> None:
        self._draws = LogisticDraws()

    def draw(self, columns: np.ndarray, outcome: np.ndarray, rng: Generator) -> Likelihood:
        model, signs = self._draws.draw(columns, outcome == 1, rng), 1 - 2 * outcome
        return Likelihood(
            model.coefficients,
            model.log_odds(columns),
            lambda rows, linear: -np.log1p(np.exp(np.minimum(signs[rows] * linear, 50))),
        )


class CoxOutcome:
    """The hazard of one cause."""

    def __init__(self, risk_sets: RiskSets) -> None:
        self._risk_sets = risk_sets
        self._mode: np.ndarray | None = None

    def draw(self, columns: np.ndarray, outcome: np.ndarray, rng: Generator) -> Likelihood:
        self._mode, fit = self._risk_sets.maximise(
            columns, self._mode, ridge=LOG_RATIO_RIDGE, tolerance=columns.shape[1]
        )
        slopes = draw_around(self._mode, fit.information, rng)
        exposure = self._risk_sets.exposure(np.exp(linear := columns @ slopes))
        is_event = np.bincount(self._risk_sets.events, minlength=len(outcome))

        def log_of(rows: np.ndarray, linear: np.ndarray) -> np.ndarray:
            return is_event[rows] * linear - exposure[rows] * np.exp(np.minimum(linear, 50))

        return Likelihood(slopes, linear, log_of)
