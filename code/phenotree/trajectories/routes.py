"""A rooted tree: its numbered segments and its trajectories."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np

from phenotree.storage.archive import storable
from phenotree.tree.skeleton import Skeleton


@storable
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
