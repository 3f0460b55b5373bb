"""Chained equations and missForest, on scikit-learn's IterativeImputer."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import BayesianRidge

from phenotree.errors import check_choice, check_number
from phenotree.impute.base import Imputer
from phenotree.impute.gaussian import GaussianImputer
from phenotree.learning.seeds import draw_seed, stream
from phenotree.storage.archive import storable
from phenotree.tables.kinds import KindSpec

with warnings.catch_warnings():
    # Needed before scikit-learn 1.10, which warns that it no longer is.
    warnings.filterwarnings("ignore", "Since version 1.10")
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer


class ChainedImputer(Imputer):
    """Predict each incomplete variable from the others in turn, for a few rounds.

    IterativeImputer only regresses, so nominal variables come from `GaussianImputer`. So do gaps
    in new rows where the training rows had none, which saves fitting a model that is seldom used.
    """

    rounds: int
    random_state: int | None

    def _learner(self, seed: int) -> BaseEstimator:
        raise NotImplementedError

    def _fit(self, codes: np.ndarray) -> None:
        check_number("rounds", self.rounds, 1, whole=True)
        rng = stream(self.random_state, "chained fit")
        self.gaussian_ = GaussianImputer(random_state=self.random_state).fit_codes(
            self.schema_, codes
        )
        gaps = np.isnan(codes)
        is_ordered = [column.kind != "nominal" for column in self.schema_.columns]
        self.chained_ = is_ordered & gaps.any(axis=0) & ~gaps.all(axis=0)
        learner = self._learner(draw_seed(rng))
        self.chain_ = IterativeImputer(
            learner,
            max_iter=self.rounds,
            tol=0,
            sample_posterior=isinstance(learner, BayesianRidge),
            skip_complete=True,
            random_state=draw_seed(rng),
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # The rounds are fixed on purpose.
            self.chain_.fit(self._scores(codes, rng))

    def _estimate(self, codes: np.ndarray) -> np.ndarray:
        rng = stream(self.random_state, "chained draws")
        self.chain_.random_state_ = np.random.RandomState(draw_seed(rng))
        for step in self.chain_.imputation_sequence_:
            if isinstance(step.estimator, DonorDraw):
                step.estimator.random_state = draw_seed(rng)
        return self.gaussian_.quantifier_.unscore(self.chain_.transform(self._scores(codes, rng)))

    def _scores(self, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        gaussian = self.gaussian_
        filled = (
            gaussian.draw_codes(codes, rng) if self.is_stochastic else gaussian.fill_codes(codes)
        )
        return gaussian.quantifier_.score_codes(np.where(self.chained_, codes, filled))


@storable
class MICEImputer(ChainedImputer):
    """One random draw by chained equations (van Buuren and Groothuis-Oudshoorn 2011).

    Parameters
    ----------
    method
        "pmm" copies the value of a training row with a like prediction, "bayes" draws from a
        Bayesian linear regression, and "forest" copies from a row in the same leaf of a forest.
    donors
        How many training rows "pmm" and "forest" choose among.
    """

    is_stochastic = True

    def __init__(
        self,
        *,
        method: str = "pmm",
        donors: int = 5,
        rounds: int = 3,
        kinds: Mapping[Any, KindSpec] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.donors = donors
        self.rounds = rounds
        self.kinds = kinds
        self.random_state = random_state

    def _learner(self, seed: int) -> BaseEstimator:
        check_choice("MICE method", self.method, ["pmm", "bayes", "forest"])
        check_number("donors", self.donors, 1, whole=True)
        if self.method == "bayes":
            return BayesianRidge()
        return (MeanMatch if self.method == "pmm" else LeafMatch)(self.donors, seed)


@storable
class MissForestImputer(ChainedImputer):
    """Chained random forests (Stekhoven and Bühlmann 2012), giving each gap their mean."""

    def __init__(
        self,
        *,
        n_trees: int = 20,
        rounds: int = 2,
        kinds: Mapping[Any, KindSpec] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_trees = n_trees
        self.rounds = rounds
        self.kinds = kinds
        self.random_state = random_state

    def _learner(self, seed: int) -> BaseEstimator:
        check_number("n_trees", self.n_trees, 1, whole=True)
        return RandomForestRegressor(
            self.n_trees, min_samples_leaf=5, max_features="sqrt", random_state=seed
        )


class DonorDraw(BaseEstimator):
    """A regressor that answers with the observed value of a similar training row."""

    def __init__(self, donors: int, random_state: int) -> None:
        self.donors = donors
        self.random_state = random_state


@storable
class MeanMatch(DonorDraw):
    """Predictive mean matching, with coefficients drawn from their posterior."""

    def fit(self, rows: np.ndarray, values: np.ndarray) -> Self:
        regression = BayesianRidge().fit(rows, values)
        predictions = rows @ regression.coef_
        order = np.argsort(predictions, kind="stable")
        self.predictions_, self.values_ = predictions[order], values[order]
        variances, axes = np.linalg.eigh(regression.sigma_)
        self.coefficients_, self.spread_ = (
            regression.coef_,
            axes * np.sqrt(np.maximum(variances, 0)),
        )
        self.centre_ = rows.mean(axis=0)
        return self

    def predict(self, rows: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng(self.random_state)
        doubt = self.spread_ @ rng.standard_normal(len(self.spread_))
        drawn = rows @ self.coefficients_ + (rows - self.centre_) @ doubt
        count = min(self.donors, len(self.values_))
        first = np.clip(
            np.searchsorted(self.predictions_, drawn) - count // 2, 0, len(self.values_) - count
        )
        return self.values_[first + rng.integers(count, size=len(rows))]


@storable
class LeafMatch(DonorDraw):
    """A donor from the row's leaf in a random tree (Doove, van Buuren and Dusseldorp 2014)."""

    def fit(self, rows: np.ndarray, values: np.ndarray) -> Self:
        self.forest_ = RandomForestRegressor(
            5, min_samples_leaf=self.donors, max_features=1 / 3, random_state=self.random_state
        ).fit(rows, values)
        leaves = self._leaves(rows).ravel()
        order = np.argsort(leaves, kind="stable")
        self.leaves_, self.values_ = leaves[order], np.repeat(values, len(self.forest_))[order]
        return self

    def predict(self, rows: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng(self.random_state)
        leaves = self._leaves(rows)[
            np.arange(len(rows)), rng.integers(len(self.forest_), size=len(rows))
        ]
        first, end = (np.searchsorted(self.leaves_, leaves, side) for side in ("left", "right"))
        return self.values_[rng.integers(first, end)]

    def _leaves(self, rows: np.ndarray) -> np.ndarray:
        """Number the leaves across the whole forest."""
        return self.forest_.apply(rows) * len(self.forest_) + np.arange(len(self.forest_))
