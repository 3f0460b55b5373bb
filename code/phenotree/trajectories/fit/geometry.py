"""What a fit finds: a space, the subtypes in it if there are any, and a tree through it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from phenotree.geometry.subtypes.drawing import draw
from phenotree.geometry.subtypes.search import Finding
from phenotree.geometry.tree.estimator import PrincipalTree
from phenotree.geometry.tree.placement import project
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.storage.archive import storable
from phenotree.trajectories.fit.embedding import Embedding
from phenotree.trajectories.fit.routes import Position, Routes, number_segments
from phenotree.trajectories.fit.subtypes import Subtypes


@storable("Shape", "topology n_components n_nodes stretch bend")
@dataclass(frozen=True)
class Shape:
    #: "line" is the straight first component. The others are `PrincipalTree`'s or `Subtypes`'.
    topology: str
    n_components: int
    n_nodes: int
    stretch: float
    bend: float

    def inputs(self, points: np.ndarray) -> np.ndarray:
        """Return what to fit the shape to. A line is a curve that sees the first component only."""
        return points * (np.arange(points.shape[1]) == 0) if self.topology == "line" else points


@storable(
    "Geometry", "embedding shape tree skeleton edge_segments variance subtypes void_edges core"
)
@dataclass(frozen=True)
class Geometry:
    """A tree in the space of a cohort, not yet rooted. With subtypes, each is one segment."""

    embedding: Embedding
    shape: Shape
    #: Before pruning and extension. A tree through a mixture is not grown, and has none.
    tree: PrincipalTree | None
    skeleton: Skeleton
    edge_segments: np.ndarray
    #: The mean squared distance of rows from the tree, which sets how softly they are placed.
    variance: float
    subtypes: Subtypes | None = None
    #: The edges that only hold the tree together, across a space without patients.
    void_edges: tuple[int, ...] = ()
    #: The node in the middle of the core, if there is one.
    core: int | None = None

    @classmethod
    def around(
        cls,
        points: np.ndarray,
        embedding: Embedding,
        shape: Shape,
        tree: PrincipalTree | None,
        skeleton: Skeleton,
    ) -> Self:
        projection = project(points, skeleton)
        segments = number_segments(skeleton, projection.edge)
        return cls(embedding, shape, tree, skeleton, segments, np.mean(projection.distance**2))

    @classmethod
    def through(cls, finding: Finding, embedding: Embedding, codes: np.ndarray) -> Self:
        """Lay a tree through a mixture, in the space where its noise is round."""
        mixture, grouping, _ = finding
        rotation = mixture.directions().T
        # The subtypes differ along the leading axes, and the rest is noise.
        n_telling = min(len(mixture.means) - 1, len(rotation))
        embedding = embedding.rotated(mixture.whitening.T @ rotation, n_telling)
        subtypes, points = Subtypes.of(finding, rotation), embedding.embed(codes).points
        centres = grouping.tree.nodes @ rotation
        labels = subtypes.probabilities(points).argmax(axis=1)
        points[:, n_telling:] = centres[0, n_telling:]
        skeleton, edge_labels, is_void, middle = draw(grouping, centres, points, labels)
        shape = Shape(grouping.topology, len(rotation), len(skeleton.nodes), 0, 0)
        void_edges = tuple(np.flatnonzero(is_void).tolist())
        found = subtypes if grouping.n_subtypes > 1 else None
        core = middle if grouping.has_core else None
        return cls(embedding, shape, None, skeleton, edge_labels + 1, 1.0, found, void_edges, core)

    def without(self, segment: int, points: np.ndarray) -> Geometry:
        """Remove a segment of a grown tree by its number."""
        label = self.skeleton.edge_segments()[np.argmax(self.edge_segments == segment)]
        skeleton = self.skeleton.without(self.skeleton.segments()[label])
        return self.around(points, self.embedding, self.shape, self.tree, skeleton)

    def rooted(self, root: int) -> Routes:
        return Routes(self.skeleton, self.edge_segments, root, self.void_edges)

    def place(self, routes: Routes, points: np.ndarray, missing: np.ndarray) -> Position:
        """Place points on the rooted tree. `missing` marks the values that were imputed."""
        if self.subtypes is None:
            return routes.place(points, self.variance)
        weights = self.embedding.missing_variances
        known = 1 - np.einsum("ij,j->i", missing, weights / weights.sum())
        position = routes.place(points, self.variance, self.subtypes.probabilities(points, known))
        doubt = self.variance * (1 / np.maximum(known, 1e-3) - 1)
        return position._replace(pseudotime_variance=position.pseudotime_variance + doubt)
