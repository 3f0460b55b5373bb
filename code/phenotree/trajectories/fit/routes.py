"""A rooted tree: its numbered segments and its trajectories."""

from dataclasses import dataclass
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from phenotree.geometry.tree.placement import Projection, place_softly, project
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.storage.archive import storable


class Position(NamedTuple):
    """Where rows are on a rooted tree."""

    projection: Projection
    #: The likeliest subtype or, without subtypes, the segment of the nearest edge.
    segment: np.ndarray
    #: A column for each segment.
    chances: np.ndarray
    #: NaN where no patients lie on the way from the root.
    pseudotime: np.ndarray
    pseudotime_variance: np.ndarray


@storable("Routes", "skeleton edge_segments root void_edges")
@dataclass(frozen=True)
class Routes:
    """Where pseudotime starts, and the ways on from there."""

    skeleton: Skeleton
    #: For each edge, its segment's number: 1 is the segment with the most patients.
    edge_segments: np.ndarray
    root: int
    #: The edges that only hold the tree together, across a space without patients.
    void_edges: tuple[int, ...] = ()

    @property
    def segments(self) -> list[int]:
        return np.unique(self.edge_segments).tolist()

    @property
    def depths(self) -> np.ndarray:
        """The pseudotime of each node."""
        return self.skeleton.distances()[self.root]

    @property
    def is_void(self) -> np.ndarray:
        return np.isin(np.arange(len(self.edge_segments)), self.void_edges)

    @property
    def is_timed(self) -> np.ndarray:
        """Marks the edges that have a pseudotime. A cluster by itself has none."""
        pieces = self.skeleton.pieces(self.is_void)
        is_reached = (pieces[self.skeleton.edges] == pieces[self.root]).all(axis=1)
        is_alone = self.void_edges and len(set(self.edge_segments[is_reached])) < 2
        return is_reached & (not is_alone)

    def project(self, points: np.ndarray) -> Projection:
        """Find each point's nearest place on the tree, which is never in a void."""
        edges = np.flatnonzero(~self.is_void)
        projection = project(points, Skeleton(self.skeleton.nodes, self.skeleton.edges[edges]))
        return projection._replace(edge=edges[projection.edge])

    def place(
        self, points: np.ndarray, variance: float, chances: np.ndarray | None = None
    ) -> Position:
        """Place points softly: each is spread over the edges by how near it is to them.

        Where segments are subtypes, `chances` has the probability of each.
        """
        is_timed = self.is_timed
        edges = is_timed if is_timed.any() else ~self.is_void
        reached = Skeleton(self.skeleton.nodes, self.skeleton.edges[edges])
        depths = self.depths[reached.edges]
        is_in = np.equal.outer(self.edge_segments[edges], self.segments)[:, None].repeat(2, axis=1)
        quantities = np.dstack([depths, depths**2, is_in])
        projection, means = place_softly(points, reached, quantities, variance)
        if self.void_edges:
            projection = self.project(points)
        if chances is None:
            segment, chances = self.edge_segments[projection.edge], means[:, 2:]
        else:
            segment = chances.argmax(axis=1) + 1
        times = np.where(np.isin(segment, self.edge_segments[is_timed]), means[:, 0], np.nan)
        return Position(projection, segment, chances, times, np.maximum(means[:, 1] - times**2, 0))

    def in_stages(self, edge_proportions: np.ndarray) -> Routes:
        """Cut an unbranched tree into stretches that hold about a third of the rows each."""
        start, end = sorted(self.skeleton.leaves.tolist(), key=lambda leaf: self.depths[leaf])
        edges = self.skeleton.edges_along(self.skeleton.path(start, end))
        counts = edge_proportions[edges]
        thirds = np.minimum(3 * (np.cumsum(counts) - counts / 2) // counts.sum(), 2)
        stages = np.empty_like(self.edge_segments)
        stages[edges] = np.unique(thirds, return_inverse=True)[1] + 1
        return Routes(self.skeleton, stages, self.root)

    def trajectories(self) -> dict[str, list[int]]:
        """Return each path of nodes from the root to a leaf, lettered by its last segment."""
        edges = self.skeleton.edges[self.is_timed]
        ends = np.flatnonzero(np.bincount(edges.ravel()) == 1).tolist()
        paths, passed = [], set[int]()
        # An end at a void is where a subtype faces another. It counts if nothing else leads there.
        for end in sorted(ends, key=lambda end: (self.skeleton.degrees[end], end)):
            path = self.skeleton.path(self.root, end)
            segments = self.segments_along(path)
            if segments and (self.skeleton.degrees[end] == 1 or segments[-1] not in passed):
                paths.append(path)
                passed.update(segments)
        paths.sort(key=lambda path: self.segments_along(path)[-1])
        return {_letters(index): path for index, path in enumerate(paths)}

    def segments_along(self, path: list[int]) -> list[int]:
        numbers = self.edge_segments[self.skeleton.edges_along(path)]
        return list(dict.fromkeys(numbers.tolist()))

    def branches(self) -> dict[int, dict[int, list[int]]]:
        """For each fork, the edges of each way on from it, keyed by that way's first segment."""
        forks: dict[int, dict[int, set[int]]] = {}
        for path in self.trajectories().values():
            edges = self.skeleton.edges_along(path)
            for position, node in enumerate(path[:-1]):
                if self.skeleton.degrees[node] > 2:
                    first = int(self.edge_segments[edges[position]])
                    forks.setdefault(node, {}).setdefault(first, set()).update(edges[position:])
        return {
            fork: {first: sorted(edges) for first, edges in sorted(ways.items())}
            for fork, ways in forks.items()
        }

    def edge_trajectories(self) -> list[str]:
        """For each edge, the letters of the trajectories that run through it, as in "A C"."""
        through: list[list[str]] = [[] for _ in self.edge_segments]
        for name, path in self.trajectories().items():
            for edge in self.skeleton.edges_along(path):
                through[edge].append(name)
        return [" ".join(names) for names in through]


def number_segments(skeleton: Skeleton, nearest_edges: np.ndarray) -> np.ndarray:
    """Number each edge's segment by size, which no outcome or root can affect."""
    labels = skeleton.edge_segments()
    sizes = np.bincount(labels[nearest_edges], minlength=labels.max() + 1)
    return np.argsort(np.argsort(-sizes, kind="stable"))[labels] + 1


def _letters(index: int) -> str:
    return ascii_uppercase[index % 26] + (str(index // 26 + 1) if index >= 26 else "")
