"""A rooted tree: its numbered segments and its trajectories."""

from dataclasses import dataclass
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from phenotree.geometry.tree.placement import Projection, place_softly
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.storage.archive import storable


class Position(NamedTuple):
    """Where rows are on a rooted tree."""

    projection: Projection
    #: That of the nearest edge.
    segment: np.ndarray
    #: A column for each segment.
    chances: np.ndarray
    pseudotime: np.ndarray
    pseudotime_variance: np.ndarray


@storable("Routes", "skeleton edge_segments root")
@dataclass(frozen=True)
class Routes:
    """Where pseudotime starts, and the ways on from there."""

    skeleton: Skeleton
    #: For each edge, its segment's number: 1 is the segment with the most patients.
    edge_segments: np.ndarray
    root: int

    @property
    def segments(self) -> list[int]:
        return np.unique(self.edge_segments).tolist()

    @property
    def depths(self) -> np.ndarray:
        """The pseudotime of each node."""
        return self.skeleton.distances()[self.root]

    def place(self, points: np.ndarray, variance: float) -> Position:
        """Place points softly: each is spread over the edges by how near it is to them."""
        depths = self.depths[self.skeleton.edges]
        is_in = np.equal.outer(self.edge_segments, self.segments)[:, None].repeat(2, axis=1)
        quantities = np.dstack([depths, depths**2, is_in])
        projection, means = place_softly(points, self.skeleton, quantities, variance)
        spread = np.maximum(means[:, 1] - means[:, 0] ** 2, 0)
        return Position(
            projection, self.edge_segments[projection.edge], means[:, 2:], means[:, 0], spread
        )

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
        paths = [
            self.skeleton.path(self.root, leaf)
            for leaf in self.skeleton.leaves.tolist()
            if leaf != self.root
        ]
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
