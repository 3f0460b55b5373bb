"""The models by which a chained imputer answers for one variable. Each holds plain arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.linear_model import BayesianRidge

from phenotree.learning.forest import BinnedRows, Nodes, grow_tree, leaf_numbers
from phenotree.storage.archive import storable

Generator = np.random.Generator
_DONOR_TREES, _SMALLEST_LEAF = 5, 5
#: Trees are grown on whole numbers, so values are rounded to so many steps for choosing splits.
_STEPS = 1000


@storable("BayesianDraw", "centre mean coefficients spread noise")
@dataclass(frozen=True)
class BayesianDraw:
    """A draw from the posterior predictive distribution of a linear regression."""

    centre: np.ndarray
    mean: float
    coefficients: np.ndarray
    #: A square root of the coefficients' covariance.
    spread: np.ndarray
    noise: float

    @classmethod
    def fit(cls, rows: np.ndarray, values: np.ndarray) -> Self:
        regression = BayesianRidge().fit(rows, values)
        variances, axes = np.linalg.eigh(regression.sigma_)
        spread = axes * np.sqrt(np.maximum(variances, 0))
        return cls(rows.mean(0), values.mean(), regression.coef_, spread, regression.alpha_**-0.5)

    def means(self, rows: np.ndarray, rng: Generator | None = None) -> np.ndarray:
        """Given a generator, the coefficients are drawn from their posterior."""
        doubt = self.spread @ rng.standard_normal(len(self.spread)) if rng else 0
        return self.mean + (rows - self.centre) @ (self.coefficients + doubt)

    def predict(self, rows: np.ndarray, rng: Generator) -> np.ndarray:
        return rng.normal(self.means(rows, rng), self.noise)


@storable("MeanMatch", "regression predictions values donors")
@dataclass(frozen=True)
class MeanMatch:
    """The value of one of the training rows whose predictions are nearest."""

    regression: BayesianDraw
    #: In rising order, with the rows' own values.
    predictions: np.ndarray
    values: np.ndarray
    donors: int

    @classmethod
    def fit(cls, rows: np.ndarray, values: np.ndarray, donors: int) -> Self:
        regression = BayesianDraw.fit(rows, values)
        order = np.argsort(predictions := regression.means(rows), kind="stable")
        return cls(regression, predictions[order], values[order], min(donors, len(values)))

    def predict(self, rows: np.ndarray, rng: Generator) -> np.ndarray:
        nearest = np.searchsorted(self.predictions, self.regression.means(rows, rng))
        first = np.clip(nearest - self.donors // 2, 0, len(self.values) - self.donors)
        return self.values[first + rng.integers(self.donors, size=len(rows))]


@storable("RegressionTrees", "nodes starts")
@dataclass(frozen=True)
class RegressionTrees:
    #: The fields of all trees' nodes, side by side, and where each tree starts.
    nodes: np.ndarray
    starts: np.ndarray

    @classmethod
    def grow(
        cls,
        rows: BinnedRows,
        values: np.ndarray,
        weights: np.ndarray,
        max_features: float,
        smallest_leaf: int,
        rng: Generator,
    ) -> Self:
        """Grow a tree for each row of `weights`."""
        steps = min(_STEPS, 2**30 // len(values))
        rounded = np.rint(steps * (values - values.min()) / (np.ptp(values) or 1))
        tried = max(1, int(max_features))
        trees = [
            grow_tree(rows, rounded, each, tried, 2 * smallest_leaf, rng, smallest_leaf)
            for each in weights
        ]
        return cls(np.hstack(trees), np.cumsum([0, *(len(tree.left) for tree in trees[:-1])]))

    def leaves(self, rows: BinnedRows) -> np.ndarray:
        """Number each row's leaf in each tree, across all the trees, as (trees, rows)."""
        return leaf_numbers(rows.bins, Nodes(*self.nodes), self.starts)


@storable("ForestMean", "trees leaf_means")
@dataclass(frozen=True)
class ForestMean:
    trees: RegressionTrees
    leaf_means: np.ndarray

    @classmethod
    def fit(cls, rows: BinnedRows, values: np.ndarray, n_trees: int, rng: Generator) -> Self:
        weights = _bootstraps(len(values), n_trees, rng)
        width = np.sqrt(len(rows.bins))
        trees = RegressionTrees.grow(rows, values, weights, width, _SMALLEST_LEAF, rng)
        sums = np.bincount(trees.leaves(rows).ravel(), (weights * values).ravel())
        return cls(trees, sums / Nodes(*trees.nodes).size[: len(sums)])

    def predict(self, rows: BinnedRows, rng: Generator) -> np.ndarray:
        return self.leaf_means[self.trees.leaves(rows)].mean(axis=0)


@storable("LeafMatch", "trees leaves values")
@dataclass(frozen=True)
class LeafMatch:
    """A donor from the row's leaf in a random tree (Doove, van Buuren and Dusseldorp 2014)."""

    trees: RegressionTrees
    #: Every training row's leaf in every tree, in rising order, with the rows' values.
    leaves: np.ndarray
    values: np.ndarray

    @classmethod
    def fit(cls, rows: BinnedRows, values: np.ndarray, donors: int, rng: Generator) -> Self:
        weights = _bootstraps(len(values), _DONOR_TREES, rng)
        trees = RegressionTrees.grow(rows, values, weights, len(rows.bins) / 3, donors, rng)
        order = np.argsort(leaves := trees.leaves(rows).ravel(), kind="stable")
        return cls(trees, leaves[order], values[order % len(values)])

    def predict(self, rows: BinnedRows, rng: Generator) -> np.ndarray:
        leaves = self.trees.leaves(rows)
        count = leaves.shape[1]
        chosen = leaves[rng.integers(len(leaves), size=count), np.arange(count)]
        first, end = (np.searchsorted(self.leaves, chosen, side) for side in ("left", "right"))
        return self.values[rng.integers(first, end)]


def _bootstraps(rows: int, count: int, rng: Generator) -> np.ndarray:
    return np.array(
        [np.bincount(rng.integers(rows, size=rows), minlength=rows) for _ in range(count)]
    )
