"""A fitted tree as a shape to measure along: its segments, paths and distances."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from phenotree.storage.archive import storable


@storable("Skeleton", "nodes edges")
@dataclass(frozen=True)
class Skeleton:
    """Nodes in space, joined by edges into a tree."""

    nodes: np.ndarray
    edges: np.ndarray

    @property
    def degrees(self) -> np.ndarray:
        return np.bincount(self.edges.ravel(), minlength=len(self.nodes))

    @property
    def leaves(self) -> np.ndarray:
        return np.flatnonzero(self.degrees == 1)

    @property
    def forks(self) -> np.ndarray:
        return np.flatnonzero(self.degrees > 2)

    @property
    def edge_lengths(self) -> np.ndarray:
        return np.linalg.norm(self.nodes[self.edges[:, 0]] - self.nodes[self.edges[:, 1]], axis=1)

    def neighbours(self) -> list[list[int]]:
        neighbours: list[list[int]] = [[] for _ in self.nodes]
        for start, end in self.edges.tolist():
            neighbours[start].append(end)
            neighbours[end].append(start)
        return neighbours

    def parents(self, root: int) -> dict[int, int]:
        """Map every node but `root` to its neighbour towards `root`. Parents come first."""
        neighbours, parents, queue = self.neighbours(), {}, [root]
        for node in queue:
            for other in neighbours[node]:
                if other != root and other not in parents:
                    parents[other] = node
                    queue.append(other)
        return parents

    def path(self, start: int, end: int) -> list[int]:
        """Return the nodes from `start` to `end`, both included."""
        parents, path = self.parents(end), [start]
        while path[-1] != end:
            path.append(parents[path[-1]])
        return path

    def distances(self) -> np.ndarray:
        """Return the path length between every two nodes."""
        distances = np.zeros((len(self.nodes), len(self.nodes)))
        reached = [0]
        for node, parent in self.parents(0).items():
            length = np.linalg.norm(self.nodes[node] - self.nodes[parent])
            distances[node, reached] = distances[reached, node] = (
                distances[parent, reached] + length
            )
            reached.append(node)
        return distances

    def segments(self) -> list[list[int]]:
        """Return the unbranched paths between leaves and forks, as lists of nodes."""
        degrees, parents = self.degrees, self.parents(int(self.leaves[0]))
        segments = []
        for end in parents:
            if degrees[end] != 2:
                segment = [end, parents[end]]
                while degrees[segment[-1]] == 2:
                    segment.append(parents[segment[-1]])
                segments.append(segment)
        return segments

    def pieces(self, is_cut: np.ndarray) -> np.ndarray:
        """Cut the marked edges, and return the number of the piece that each node is in."""
        cut = {frozenset(edge) for edge in self.edges[is_cut].tolist()}
        labels = np.zeros(len(self.nodes), dtype=np.int64)
        for node, parent in self.parents(0).items():
            labels[node] = labels.max() + 1 if {node, parent} in cut else labels[parent]
        return labels

    def edges_along(self, path: list[int]) -> list[int]:
        """Return the numbers of the edges that join a path's nodes."""
        number = {frozenset(edge): index for index, edge in enumerate(self.edges.tolist())}
        return [number[frozenset(pair)] for pair in pairwise(path)]

    def edge_segments(self) -> np.ndarray:
        """Return, for each edge, its segment's place in `segments()`."""
        labels = np.empty(len(self.edges), dtype=np.int64)
        for label, segment in enumerate(self.segments()):
            labels[self.edges_along(segment)] = label
        return labels

    def merge(self, group: list[int], position: np.ndarray) -> Skeleton:
        """Replace a connected group of nodes with one node at `position`."""
        target = np.arange(len(self.nodes))
        target[group] = group[0]
        nodes = self.nodes.copy()
        nodes[group[0]] = position
        kept, renumbered = np.unique(target, return_inverse=True)
        edges = renumbered[self.edges]
        return Skeleton(nodes[kept], edges[edges[:, 0] != edges[:, 1]])

    def without(self, segment: list[int]) -> Skeleton:
        """Cut a leaf's segment back to its fork, or draw an inner segment's forks together."""
        forks = [node for node in segment if self.degrees[node] > 2]
        return self.merge(segment, self.nodes[forks].mean(axis=0))
