"""Draws of a regression from its posterior, and of cells from such a regression."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtrs

from phenotree.stats.logistic import Logistic, fit_logistic

Generator = np.random.Generator
# Both are precisions of a prior on standardised columns. The first only lets collinear columns be
# solved. The second, a standard deviation of 2.5, keeps a perfectly predicted level finite.
_LINEAR_RIDGE, LOG_RATIO_RIDGE = 1e-4, 0.16


class LinearDraw(NamedTuple):
    """Slopes have an entry for each column of the design, which is 0 unless it is a predictor."""

    fitted_slopes: np.ndarray
    slopes: np.ndarray
    noise: float


def draw_linear(
    products: np.ndarray, own: int, predictors: np.ndarray, rng: Generator
) -> LinearDraw:
    """Regress the column `own`, given the cross-products of a design whose first column is 1."""
    with_own, among = products[own, predictors], products[predictors][:, predictors]
    df = (count := products[0, 0]) - len(predictors)
    # Where the rows are too few to determine a regression, the prior has to.
    among.flat[:: len(among) + 1] += _LINEAR_RIDGE if df > 2 else len(predictors)
    root = dpotrf(among)[0]
    slopes = dpotrs(root, with_own)[0]
    squares = max(products[own, own] - slopes @ with_own, 1e-9)
    noise = np.sqrt(squares / rng.chisquare(df if df > 2 else count))
    both = np.zeros((2, len(products)))
    both[:, predictors] = slopes, slopes + noise * dtrtrs(root, rng.standard_normal(len(root)))[0]
    return LinearDraw(both[0], both[1], noise)


def draw_around(mode: np.ndarray, information: np.ndarray, rng: Generator) -> np.ndarray:
    """Draw log ratios from the normal approximation to their posterior."""
    root = dpotrf(information + LOG_RATIO_RIDGE * np.eye(len(mode)))[0]
    return mode + dtrtrs(root, rng.standard_normal(len(mode)))[0]


class LogisticDraws:
    """Posterior draws of one regression as its data change, each fit starting from the last."""

    def __init__(self) -> None:
        self._mode: Logistic | None = None

    def draw(self, rows: np.ndarray, labels: np.ndarray, rng: Generator) -> Logistic:
        # Newton's method may stop once a step is small beside the posterior's spread.
        tolerance = (1 + rows.shape[1]) / len(rows)
        self._mode = mode = fit_logistic(
            rows, labels, ridge=LOG_RATIO_RIDGE, start=self._mode, tolerance=tolerance
        )
        fitted = mode.predict(rows)
        scaled = np.vstack([np.ones(len(rows)), rows.T]) * np.sqrt(fitted * (1 - fitted))
        drawn = draw_around(mode.parameters, scaled @ scaled.T, rng)
        return Logistic(drawn[0], drawn[1:])


class LevelDraws:
    """A category as a series of logistic regressions: each level against the rarer ones."""

    def __init__(self, seen: np.ndarray) -> None:
        counts = np.bincount(seen.astype(int))
        #: Those that were seen, commonest first.
        self.levels = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        self._models = [LogisticDraws() for _ in self.levels[1:]]

    def chances(
        self, rows: np.ndarray, values: np.ndarray, wanted: np.ndarray, rng: Generator
    ) -> np.ndarray:
        """Learn from `rows` and their `values`. Return (levels, wanted rows) probabilities."""
        chances = np.ones((len(self.levels), len(wanted)))
        for place, model in enumerate(self._models):
            is_level = values == self.levels[place]
            chance = model.draw(rows, is_level, rng).predict(wanted)
            chances[place] *= chance
            chances[place + 1 :] *= 1 - chance
            if model is not self._models[-1]:
                rows, values = rows[~is_level], values[~is_level]
        return chances


def choose(weights: np.ndarray, rng: Generator) -> np.ndarray:
    """For each column of `weights`, pick a row in proportion to them."""
    totals = np.cumsum(weights, axis=0)
    return (totals[:-1] < rng.random(weights.shape[1]) * totals[-1]).sum(axis=0)


def match_means(fitted: np.ndarray, wanted: np.ndarray, donors: int, rng: Generator) -> np.ndarray:
    """For each of `wanted`, pick one of the donors whose `fitted` values lie around it."""
    order = fitted.argsort()
    ranked, half = fitted[order], min(donors, len(fitted)) / 2
    middle = ranked.searchsorted(wanted).astype(float).clip(half, len(ranked) - half)
    places = (middle + rng.uniform(-half, half, len(wanted))).astype(int)
    if not (is_new := ranked[1:] - ranked[:-1] > 1e-12).all():
        # Discrete predictors tie many donors, and a draw of the slopes then changes nothing. All
        # that are tied take part, and a Bayesian bootstrap of them supplies the uncertainty.
        is_new = np.concatenate([[True], is_new, [True]])
        weights = np.append(0, np.cumsum(rng.exponential(size=len(ranked))))
        edges, run = weights[is_new], np.cumsum(is_new)[places]
        places = weights.searchsorted(rng.uniform(edges[run - 1], edges[run]), "right") - 1
    return order[places]
