"""From codes to a tree. A model runs this once, and its tests and resamples run it again."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from phenotree.core.errors import InputError, check_choice, check_number
from phenotree.core.sampling import sample_rows
from phenotree.core.seeds import stream
from phenotree.geometry.components import elbow
from phenotree.geometry.tree.estimator import PrincipalTree
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.geometry.tree.tidying import tidy
from phenotree.impute.base import Imputer
from phenotree.impute.catalogue import make_imputer
from phenotree.tables.quantifier import Quantifier
from phenotree.tables.schema import Schema
from phenotree.trajectories.fit import subtypes
from phenotree.trajectories.fit.embedding import Embedding
from phenotree.trajectories.fit.geometry import Geometry, Shape
from phenotree.trajectories.fit.normalising import Normaliser
from phenotree.trajectories.fit.screening import Rows, Screening

# Scores and components have settled long before this many rows.
_SCALING_ROWS = 200_000
# In many components a curve would snake through the noise.
_LINE, _CURVE = Shape("line", 2, 8, 0.01, 0.1), Shape("curve", 3, 12, 0.01, 0.03)
# A tree of a given size has the published elasticity, and components by the elbow rule.
_PUBLISHED = Shape("tree", 2, 2, 0.05, 0.1)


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
        self.make_tree(self._as_stated(_PUBLISHED)).check_options()

    def run(self, screening: Screening, rows: Rows, *, draw: bool = False) -> Geometry:
        return self.grow(
            screening,
            self.quantify(screening.schema, rows.codes),
            self.impute(screening.schema, rows.codes),
            rows,
            draw=draw,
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
        screening: Screening,
        quantifier: Quantifier,
        imputer: Imputer,
        rows: Rows,
        *,
        draw: bool = False,
    ) -> Geometry:
        """Seek subtypes, or else grow a tree. With `draw`, missing values are drawn at random."""
        is_free = self.n_nodes is None and self.topology != "curve"
        if is_free and (found := self._seek(screening, imputer, rows)):
            return found
        shape = _LINE if is_free else _PUBLISHED if self.n_nodes else _CURVE
        sample = rows.take(self._sample(np.arange(len(rows.codes))))
        embedding = Embedding.fit(imputer, quantifier, Normaliser(), screening.covariates, sample)
        if shape is _PUBLISHED:
            shape = replace(shape, n_components=max(shape.n_components, elbow(embedding.variances)))
        elif embedding.guide and shape is _LINE:
            embedding = embedding.along_risk()
        shape = self._as_stated(shape)
        embedding = embedding.keeping(shape.n_components)
        points = (
            embedding.draw(rows.codes, stream(self.random_state, "gap draws"))
            if draw
            else embedding.embed(rows.codes).points
        )
        tree = self.make_tree(shape).fit(shape.inputs(points))
        smallest = self.min_segment_size or max(10, round(0.02 * len(points)))
        skeleton = tidy(
            Skeleton(tree.nodes_, tree.edges_),
            points,
            smallest,
            prune_twigs=self.n_nodes is not None,
        )
        return Geometry.around(points, embedding, shape, tree, skeleton)

    def _seek(self, screening: Screening, imputer: Imputer, rows: Rows) -> Geometry | None:
        """Return the subtypes or the curve that a mixture finds, if either is real."""
        sample = rows.thinned(subtypes.MOST_ROWS)
        # Respaced or z-scored levels would lie far enough apart to pass for subtypes.
        plain = Quantifier().fit_codes(screening.schema, sample.codes)
        normaliser = Normaliser.fit(plain, sample.codes)
        space = Embedding.fit(imputer, plain, normaliser, screening.covariates, sample)
        fewest = (self.min_segment_size or 0) * len(sample.codes) / len(rows.codes)
        found = subtypes.search(space, sample, self.n_components, fewest, self.random_state)
        if found is None or found.grouping.topology == "line":
            return None
        return Geometry.through(found, space, sample.codes)

    def make_tree(self, shape: Shape) -> PrincipalTree:
        return PrincipalTree(
            n_nodes=shape.n_nodes,
            stretch=shape.stretch,
            bend=shape.bend,
            branch_penalty=self.branch_penalty,
            topology="curve" if shape.topology == _LINE.topology else shape.topology,
            trimming_radius=self.trimming_radius,
            engine=self.engine,
            random_state=self.random_state,
        )

    def _as_stated(self, shape: Shape) -> Shape:
        """Give a shape the options that the user set."""
        names = [
            "n_components",
            "n_nodes",
            "stretch",
            "bend",
            *["topology"] * (shape.topology == "tree"),
        ]
        stated = {name: getattr(self, name) for name in names}
        return replace(
            shape, **{name: value for name, value in stated.items() if value is not None}
        )

    def _sample(self, codes: np.ndarray) -> np.ndarray:
        return sample_rows(codes, _SCALING_ROWS, stream(self.random_state, "scaling rows"))
