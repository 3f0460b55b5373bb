"""Choose the tree's components, size and elasticity by how well it predicts hidden cells.

Held-out distance would always favour the largest tree, even on noise. Here each candidate must
instead improve on the best linear prediction, which it can only do where the cohort really bends
or forks.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from phenotree.geometry.components import principal_axes
from phenotree.geometry.tree.estimator import PrincipalTree
from phenotree.geometry.tree.mixture import TreeMixture
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.impute.low_rank import LowRankModel
from phenotree.learning.splits import folds
from phenotree.storage.archive import storable
from phenotree.trajectories.fit.hidden_cells import HiddenCells

COMPONENTS = (2, 3, 5, 8)
SIZES = (5, 8, 12, 18)
#: Stretch and bend, stiffest first.
ELASTICITIES = ((0.05, 0.1), (0.01, 0.03))
_LINEAR_RANK = 12
_FOLDS, _ENOUGH_HELD_OUT = 3, 500
# A clear gain passes so many standard errors, since it is the best of many. It also passes this
# proportion of its spread between rows, since in a large cohort any trifle is significant.
_CLEAR, _MATERIAL = 3.0, 0.15
# In log-likelihood a row: more than a skewed gradient gives a curve, or a fanning one a tree.
_BENDING_LIKELIHOOD, _FORKING_LIKELIHOOD = 0.15, 0.05


@storable("Shape", "topology n_components n_nodes stretch bend")
@dataclass(frozen=True)
class Shape:
    #: "line" is the straight first component. The others are those of `PrincipalTree`.
    topology: str
    n_components: int
    n_nodes: int
    stretch: float
    bend: float

    def inputs(self, points: np.ndarray) -> np.ndarray:
        """Return what to fit the shape to. A line is a curve that sees the first component only."""
        return points * (np.arange(points.shape[1]) == 0) if self.topology == "line" else points


LINE = Shape("line", 2, 8, 0.01, 0.1)


@storable("Selection", "chosen shapes gains standard_errors branching_gain")
@dataclass(frozen=True)
class ShapeChoice:
    """The shape that was chosen, and how each candidate did."""

    chosen: Shape
    shapes: Sequence[Shape] = ()
    #: The proportion of the linear prediction's squared error that each removes.
    gains: Sequence[float] = ()
    standard_errors: Sequence[float] = ()
    #: Held-out log-likelihood, a row, of the best stiff tree over a curve like it, if it forks.
    branching_gain: float = 0.0


class Sample(NamedTuple):
    """The rows that candidates are tried on."""

    scores: np.ndarray
    imputed: np.ndarray
    #: How many of the scores belong to each variable.
    widths: Sequence[int]
    patients: np.ndarray


class _Fold:
    def __init__(
        self,
        sample: Sample,
        is_test: np.ndarray,
        make_tree: Callable[[Shape], PrincipalTree],
        rng: np.random.Generator,
    ) -> None:
        self.components = principal_axes(sample.imputed[~is_test])
        observed = (~np.isnan(sample.scores[~is_test])).mean(axis=0)
        linear = LowRankModel.of(self.components, _LINEAR_RANK, observed)
        self.cells = HiddenCells(linear, sample.scores[is_test], sample.widths, rng)
        points = self.components.project(sample.imputed, _LINEAR_RANK)
        self.train, self.test, self.patients = (
            points[~is_test],
            points[is_test],
            sample.patients[is_test],
        )
        self._make_tree, self._mixtures = make_tree, dict[Shape, TreeMixture]()
        self._paths: dict[Shape, list[tuple[np.ndarray, np.ndarray]]] = {}

    def mixture(self, shape: Shape) -> TreeMixture:
        """Fit a shape. One growth to the largest size passes through all the smaller ones."""
        points, largest = self.train[:, : shape.n_components], replace(shape, n_nodes=SIZES[-1])
        if largest not in self._paths:
            self._paths[largest] = self._make_tree(largest).fit(largest.inputs(points)).path_
        if shape not in self._mixtures:
            self._mixtures[shape] = TreeMixture.fit(
                points, Skeleton(*self._paths[largest][shape.n_nodes - 2])
            )
        return self._mixtures[shape]

    def log_densities(self, shape: Shape) -> np.ndarray:
        return self.mixture(shape).log_density(self.test[:, : shape.n_components])

    def gains(self, shape: Shape) -> np.ndarray:
        mixture = self.mixture(shape)
        deviations = np.sqrt(self.components.variances[: mixture.centres.shape[1]] + 1e-12)
        return self.cells.gains(mixture.centres / deviations, mixture.weights)


class _Contest:
    """Scores shapes on held-out patients, each shape once."""

    def __init__(
        self, sample: Sample, make_tree: Callable[[Shape], PrincipalTree], rng: np.random.Generator
    ) -> None:
        fold_of = folds(sample.patients, _FOLDS, rng)
        count = min(_FOLDS, -(-_FOLDS * _ENOUGH_HELD_OUT // len(fold_of)))
        self.folds = [_Fold(sample, fold_of == number, make_tree, rng) for number in range(count)]
        self.patients = np.unique(
            np.concatenate([fold.patients for fold in self.folds]), return_inverse=True
        )[1]
        linear_error = sum(fold.cells.linear_errors.sum() for fold in self.folds)
        self.unit = max(linear_error / len(self.patients), 1e-12)
        self.scored: dict[Shape, np.ndarray] = {}

    def gains(self, shape: Shape) -> np.ndarray:
        """Return each row's gain, as a proportion of the mean linear error."""
        if shape not in self.scored:
            by_row = np.concatenate([fold.gains(shape) for fold in self.folds])
            self.scored[shape] = by_row / self.unit
        return self.scored[shape]

    def error(self, gains: np.ndarray) -> float:
        """Return the standard error of a mean over rows, some of which share a patient."""
        return float(np.linalg.norm(np.bincount(self.patients, gains - gains.mean())) / len(gains))

    def is_clear(self, gains: np.ndarray) -> bool:
        return bool(gains.mean() > max(_CLEAR * self.error(gains), _MATERIAL * gains.std()))

    def best(self, shapes: Iterable[Shape]) -> Shape:
        return max(shapes, key=lambda shape: self.gains(shape).mean())

    def log_densities(self, shape: Shape) -> np.ndarray:
        return np.concatenate([fold.log_densities(shape) for fold in self.folds])

    def fork_gain(self, trees: Sequence[Shape], curves: Sequence[Shape]) -> float:
        """Return how much likelier held-out rows are on a tree than on a curve, if clearly so.

        A fork can leave the hidden cells' means as they were, and only split their spread in two.
        So a clear gain in likelihood counts, as well as one in prediction.
        """

        def likeliest(shapes: Sequence[Shape], width: int) -> np.ndarray:
            alike = (shape for shape in shapes if shape.n_components == width)
            return max(map(self.log_densities, alike), key=np.mean)

        widths = sorted({shape.n_components for shape in trees})
        by_row = max(
            (likeliest(trees, width) - likeliest(curves, width) for width in widths), key=np.mean
        )
        is_likelier = by_row.mean() > _FORKING_LIKELIHOOD and self.is_clear(by_row)
        predicts_better = self.is_clear(
            self.gains(self.best(trees)) - self.gains(self.best(curves))
        )
        return max(float(by_row.mean()), 0) if is_likelier or predicts_better else 0.0


def select(
    sample: Sample,
    *,
    topology: str | None,
    components: Sequence[int],
    elasticities: Sequence[tuple[float, float]],
    make_tree: Callable[[Shape], PrincipalTree],
    rng: np.random.Generator,
) -> ShapeChoice:
    """Return the simplest shape within one standard error of the best.

    Bending must first clearly beat the line, and forking must clearly beat bending.
    """
    contest = _Contest(sample, make_tree, rng)
    widths = sorted(
        {min(width, *(fold.train.shape[1] for fold in contest.folds)) for width in components}
    )

    def shapes(
        topology: str, sizes: Sequence[int], elasticities: Sequence[tuple[float, float]]
    ) -> list[Shape]:
        """List candidates, simplest first."""
        return [
            Shape(topology, width, size, *each)
            for width, size, each in product(widths, sizes, elasticities)
        ]

    chosen, branching_gain = LINE, 0.0
    # Most cohorts never leave the line, which the most supple candidates alone can show.
    supple = contest.best(shapes(topology or "tree", SIZES, elasticities[-1:]))
    if contest.is_clear(contest.gains(supple)):
        if topology is None:
            # A long, supple curve can snake through any tree's branches, so both are kept stiff.
            trees, curves = (
                shapes(each, SIZES[1:3], elasticities[:1]) for each in ("tree", "curve")
            )
            branching_gain = contest.fork_gain(trees, curves)
            topology = "tree" if branching_gain else "curve"
        candidates = shapes(topology, SIZES, elasticities)
        best = contest.gains(contest.best(candidates))
        chosen = next(
            s for s in candidates if contest.gains(s).mean() >= best.mean() - contest.error(best)
        )
        # A hairpin through a round cloud also predicts a little better, but orders nobody rightly.
        straight = replace(chosen, topology="line")
        if (
            np.mean(contest.log_densities(chosen) - contest.log_densities(straight))
            < _BENDING_LIKELIHOOD
        ):
            chosen, branching_gain = LINE, 0.0
    scores = contest.scored.values()
    return ShapeChoice(
        chosen,
        list(contest.scored),
        [float(each.mean()) for each in scores],
        list(map(contest.error, scores)),
        branching_gain,
    )
