"""From codes to a tree. A model runs this once, and its tests and resamples run it again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_choice, check_number
from phenotree.core.sampling import sample_rows
from phenotree.core.seeds import stream
from phenotree.geometry.components import elbow
from phenotree.geometry.tree.estimator import PrincipalTree
from phenotree.geometry.tree.placement import project
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.geometry.tree.tidying import tidy
from phenotree.impute.base import Imputer
from phenotree.impute.catalogue import make_imputer
from phenotree.learning.splits import sample_groups
from phenotree.storage.archive import storable
from phenotree.tables.quantifier import Quantifier
from phenotree.tables.schema import Schema
from phenotree.trajectories.fit.embedding import Embedding
from phenotree.trajectories.fit.routes import number_segments
from phenotree.trajectories.fit.shape_search import (
    COMPONENTS,
    ELASTICITIES,
    LINE,
    Sample,
    Shape,
    ShapeChoice,
    select,
)

# Scores and components have settled long before this many rows, and the choice of shape sooner.
_SCALING_ROWS, _SELECTION_ROWS = 200_000, 3_000
_FEWEST_PATIENTS_TO_SELECT = 30


@storable("Geometry", "embedding selection tree skeleton edge_segments variance")
@dataclass(frozen=True)
class Geometry:
    """A tree in the space of a cohort, not yet rooted."""

    embedding: Embedding
    selection: ShapeChoice
    #: Before pruning and extension.
    tree: PrincipalTree
    skeleton: Skeleton
    edge_segments: np.ndarray
    #: The mean squared distance of rows from the tree, which sets how softly they are placed.
    variance: float

    @classmethod
    def around(
        cls,
        points: np.ndarray,
        embedding: Embedding,
        selection: ShapeChoice,
        tree: PrincipalTree,
        skeleton: Skeleton,
    ) -> Self:
        projection = project(points, skeleton)
        variance = float(np.mean(projection.distance**2))
        return cls(
            embedding,
            selection,
            tree,
            skeleton,
            number_segments(skeleton, projection.edge),
            variance,
        )

    def without(self, segment: int, points: np.ndarray) -> Geometry:
        """Remove a segment by its number."""
        label = self.skeleton.edge_segments()[np.argmax(self.edge_segments == segment)]
        skeleton = self.skeleton.without(self.skeleton.segments()[label])
        return self.around(points, self.embedding, self.selection, self.tree, skeleton)


@dataclass(frozen=True)
class Chain:
    """The options of `TrajectoryModel` that act on codes."""

    optimal_scaling: bool
    standardise: bool
    imputer: str
    imputer_options: Mapping[str, Any] | None
    n_components: int | None
    n_nodes: int | None
    stretch: float | None
    bend: float | None
    branch_penalty: float
    topology: str | None
    trimming_radius: float | None
    engine: str
    min_segment_size: int | None
    random_state: int | None

    def check(self) -> None:
        for name in ("optimal_scaling", "standardise"):
            check_choice(f"setting of {name} called", getattr(self, name), [True, False])
        for name in ("n_components", "min_segment_size"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 1, whole=True)
        if not isinstance(self.imputer_options, Mapping | None):
            raise InputError("imputer_options must pair options with values, as in {rank = 5}.")
        make_imputer(self.imputer, **(self.imputer_options or {}))
        self.make_tree(self._stated_shape(2)).check_options()

    def run(
        self, schema: Schema, codes: np.ndarray, patients: np.ndarray, *, draw: bool = False
    ) -> Geometry:
        return self.grow(
            self.quantify(schema, codes), self.impute(schema, codes), codes, patients, draw=draw
        )

    def suited_to(self, codes: np.ndarray) -> Self:
        """Return a chain that gives these rows the same tree, and spares an unused imputer."""
        is_incomplete = np.isnan(codes).any()
        return self if is_incomplete else replace(self, imputer="mean", imputer_options=None)

    def quantify(self, schema: Schema, codes: np.ndarray) -> Quantifier:
        quantifier = Quantifier(optimal_scaling=self.optimal_scaling, standardise=self.standardise)
        return quantifier.fit_codes(schema, self._sample(codes))

    def impute(self, schema: Schema, codes: np.ndarray) -> Imputer:
        imputer = make_imputer(
            self.imputer, random_state=self.random_state, **(self.imputer_options or {})
        )
        return imputer.fit_codes(schema, self._sample(codes))

    def grow(
        self,
        quantifier: Quantifier,
        imputer: Imputer,
        codes: np.ndarray,
        patients: np.ndarray,
        *,
        draw: bool = False,
    ) -> Geometry:
        """Choose a shape and grow it. With `draw`, missing values are drawn at random."""
        embedding = Embedding.fit(
            imputer, quantifier, quantifier.score_codes(imputer.impute_codes(self._sample(codes)))
        )
        if self.n_nodes is None:
            selection = self.select(embedding, codes, patients)
        else:
            selection = ShapeChoice(self._stated_shape(max(2, elbow(embedding.variances))))
        shape = selection.chosen
        embedding = embedding.keeping(shape.n_components)
        points = (
            embedding.draw(codes, stream(self.random_state, "gap draws"))
            if draw
            else embedding.embed(codes).points
        )
        tree = self.make_tree(shape).fit(shape.inputs(points))
        smallest = self.min_segment_size or max(10, round(0.02 * len(points)))
        skeleton = tidy(
            Skeleton(tree.nodes_, tree.edges_),
            points,
            smallest,
            prune_twigs=self.n_nodes is not None,
        )
        return Geometry.around(points, embedding, selection, tree, skeleton)

    def select(self, embedding: Embedding, codes: np.ndarray, patients: np.ndarray) -> ShapeChoice:
        rng = stream(self.random_state, "selection")
        rows = sample_groups(patients, _SELECTION_ROWS, rng)
        patients = np.unique(patients[rows], return_inverse=True)[1]
        if patients.max() + 1 < _FEWEST_PATIENTS_TO_SELECT:
            # Too few to hold any out whole. Rows that are the same must still stay together.
            patients = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(codes[rows]), False))[0]
        quantifier, codes = embedding.quantifier, codes[rows]
        widths = [scale.width for scale in quantifier.scales_]
        selection = select(
            Sample(quantifier.score_codes(codes), embedding.scores(codes), widths, patients),
            topology=self.topology,
            components=[self.n_components] if self.n_components else COMPONENTS,
            elasticities=list(dict.fromkeys(map(self._elasticity, ELASTICITIES))),
            # Only our own engine gives every size from one fit.
            make_tree=replace(self, engine="native").make_tree,
            rng=rng,
        )
        if self.n_components:
            return replace(
                selection, chosen=replace(selection.chosen, n_components=self.n_components)
            )
        return selection

    def make_tree(self, shape: Shape) -> PrincipalTree:
        return PrincipalTree(
            n_nodes=shape.n_nodes,
            stretch=shape.stretch,
            bend=shape.bend,
            branch_penalty=self.branch_penalty,
            topology="curve" if shape.topology == LINE.topology else shape.topology,
            trimming_radius=self.trimming_radius,
            engine=self.engine,
            random_state=self.random_state,
        )

    def _stated_shape(self, default_components: int) -> Shape:
        n_nodes = 2 if self.n_nodes is None else self.n_nodes
        elasticity = self._elasticity(ELASTICITIES[0])
        return Shape(
            self.topology or "tree", self.n_components or default_components, n_nodes, *elasticity
        )

    def _elasticity(self, default: tuple[float, float]) -> tuple[float, float]:
        stretch = default[0] if self.stretch is None else self.stretch
        bend = default[1] if self.bend is None else self.bend
        return stretch, bend

    def _sample(self, codes: np.ndarray) -> np.ndarray:
        return sample_rows(codes, _SCALING_ROWS, stream(self.random_state, "scaling rows"))
