"""Is there a tree? Two tests, against tables that are known to have none."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.stats import rankdata

from phenotree.core.errors import check_number
from phenotree.core.parallel import parallel_map
from phenotree.core.seeds import draw_seed, stream
from phenotree.geometry.components import principal_axes
from phenotree.geometry.tree.placement import project
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.geometry.tree.tidying import extend
from phenotree.tables.quantifier import Quantifier
from phenotree.tables.schema import Schema
from phenotree.trajectories.fit.chain import Chain, Geometry
from phenotree.trajectories.fit.shape_search import Shape

MOST_PATIENTS = 5_000
BRANCHING, GRADIENT, NO_STRUCTURE = "branching", "single gradient", "no structure"
ALPHA = 0.05
# Nodes, stretch and bend.
_STIFF_CURVE = (8, 0.05, 0.3)


@dataclass(frozen=True)
class StructureTest:
    """The answers of `TrajectoryModel.structure_test`."""

    #: "branching", "single gradient" or "no structure".
    verdict: str
    #: For branching. It is 1 if no tree predicts held-out rows better than an unbranched shape.
    p_value: float
    #: For any dependence between the variables.
    gradient_p_value: float
    #: The tree's held-out log-likelihood, a patient, over a principal curve of the same size.
    gain: float
    #: The first component's proportion of the variance.
    gradient: float
    #: The same two in each null table. With no gain to test, no unbranched null is drawn.
    null_gains: np.ndarray = field(repr=False)
    null_gradients: np.ndarray = field(repr=False)
    n_patients: int


def structure_test(
    chain: Chain, schema: Schema, codes: np.ndarray, n_null: int, n_jobs: int | None
) -> StructureTest:
    """Test rows that are independent patients. Null tables match their size and missingness."""
    check_number("n_null", n_null, 19, whole=True)
    # The question is about the cohort, so any size or topology that the user fixed is set free.
    chain = replace(chain.suited_to(codes), n_nodes=None, topology=None, engine="native")
    geometry = chain.run(schema, codes, np.arange(len(codes)))
    gain, nulls = _branching_gain(geometry), np.empty(0)
    if gain > 0:
        nulls = null_gains(chain, schema, codes, geometry, n_null, n_jobs)

    plain = Quantifier(standardise=chain.standardise).fit_codes(schema, codes)
    rng = stream(chain.random_state, "permuted columns")
    gradient = _first_component_proportion(plain.score_codes(codes))
    gradients = np.array(
        [
            _first_component_proportion(plain.score_codes(_permuted(codes, rng)))
            for _ in range(n_null)
        ]
    )
    p_value, gradient_p_value = _p_value(gain, nulls), _p_value(gradient, gradients)
    is_bent = geometry.selection.chosen.topology != "line"  # A ring, for one, has no correlation.
    verdict = (
        BRANCHING
        if p_value <= ALPHA
        else GRADIENT
        if gradient_p_value <= ALPHA or is_bent
        else NO_STRUCTURE
    )
    return StructureTest(
        verdict, p_value, gradient_p_value, gain, gradient, nulls, gradients, len(codes)
    )


def null_gains(
    chain: Chain,
    schema: Schema,
    codes: np.ndarray,
    geometry: Geometry,
    count: int,
    n_jobs: int | None,
) -> np.ndarray:
    """Put unbranched twins of the table through the whole chain."""
    twins = UnbranchedTwins(chain, geometry, codes)
    return np.array(parallel_map(partial(_null_gain, chain, schema, twins), range(count), n_jobs))


class UnbranchedTwins:
    """Tables like the real one in everything but branching.

    Each row keeps its place on a stiff principal curve, which cannot snake through branches. Its
    offset from the curve is redrawn from a normal whose spread changes smoothly along the curve.
    So a gradient that fans out still does, but nothing sticks out at one place.
    Each column is then given the real column's values, rank for rank, and the real missing values.
    """

    def __init__(self, chain: Chain, geometry: Geometry, codes: np.ndarray) -> None:
        self.embedding, self.codes = geometry.embedding, codes
        points = self.embedding.embed(codes).points
        curve = chain.make_tree(Shape("curve", points.shape[1], *_STIFF_CURVE)).fit(points)
        skeleton = extend(Skeleton(curve.nodes_, curve.edges_), points)
        projection = project(points, skeleton)
        self.centres = projection.interpolate(skeleton, skeleton.nodes)
        offsets = points - self.centres
        along = projection.interpolate(skeleton, skeleton.distances()[skeleton.leaves[0]])
        self.centres += offsets.mean(axis=0)
        self.offsets = principal_axes(offsets)
        squares = self.offsets.project(offsets, points.shape[1]) ** 2
        basis = np.vander(rankdata(along) / len(along), 3)
        variances = basis @ np.linalg.lstsq(basis, squares)[0]
        self.spreads = np.sqrt(np.maximum(variances, 0.1 * self.offsets.variances))
        scores = self.embedding.scores(codes) - self.embedding.mean
        self.outside = scores - points @ self.embedding.axes.T

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        points = (
            self.centres
            + (rng.standard_normal(self.spreads.shape) * self.spreads) @ self.offsets.axes.T
        )
        scores = (
            self.embedding.mean + points @ self.embedding.axes.T + rng.permutation(self.outside)
        )
        quantifier, twin = self.embedding.quantifier, self.codes.copy()
        for index, (scale, block) in enumerate(
            zip(quantifier.scales_, quantifier.blocks, strict=True)
        ):
            seen = np.flatnonzero(~np.isnan(twin[:, index]))
            if scale.width > 1:
                twin[seen, index] = scale.unscore(scores[seen, block])
            else:
                twin[seen[np.argsort(scores[seen, block.start])], index] = np.sort(
                    twin[seen, index]
                )
        return twin


def _null_gain(chain: Chain, schema: Schema, twins: UnbranchedTwins, number: int) -> float:
    rng = stream(chain.random_state, "unbranched null", number)
    codes = twins.draw(rng)
    return _branching_gain(
        replace(chain, random_state=draw_seed(rng)).run(schema, codes, np.arange(len(codes)))
    )


def _branching_gain(geometry: Geometry) -> float:
    return geometry.selection.branching_gain if len(geometry.skeleton.forks) else 0.0


def _permuted(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffle each column's values by themselves, leaving the missing values where they are."""
    shuffled = codes.copy(order="F")
    for values in shuffled.T:
        seen = ~np.isnan(values)
        values[seen] = rng.permutation(values[seen])
    return shuffled


def _first_component_proportion(scores: np.ndarray) -> float:
    """Missing values count as the mean. An imputer would lend every table structure."""
    seen = np.maximum((~np.isnan(scores)).sum(axis=0), 1)
    variances = principal_axes(np.nan_to_num(scores - np.nansum(scores, axis=0) / seen)).variances
    return float(variances[0] / variances.sum())


def _p_value(observed: float, nulls: np.ndarray) -> float:
    return float((1 + (nulls >= observed).sum()) / (1 + len(nulls)))
