"""Place rows on a tree: on their nearest edge, and softly on all edges."""

from typing import NamedTuple

import numpy as np
from numba import njit

from phenotree.geometry.tree.skeleton import Skeleton

# Edges whose weight would be below exp(−25) of the nearest edge's are passed over.
_NEGLIGIBLE = 25.0


class Projection(NamedTuple):
    """Each row's nearest point on the tree."""

    edge: np.ndarray
    #: From 0 at the edge's first node to 1 at its second.
    fraction: np.ndarray
    distance: np.ndarray

    def nodes(self, skeleton: Skeleton) -> np.ndarray:
        """Return the nearer end of each row's edge."""
        return skeleton.edges[self.edge, (self.fraction > 0.5).astype(np.intp)]

    def interpolate(self, skeleton: Skeleton, node_values: np.ndarray) -> np.ndarray:
        """Read a quantity that is known at the nodes at each row's nearest point."""
        start, end = node_values[skeleton.edges[self.edge].T]
        return start + (self.fraction * (end - start).T).T


def project(rows: np.ndarray, skeleton: Skeleton) -> Projection:
    """Find each row's nearest point on the tree."""
    return place_softly(rows, skeleton, np.empty((len(skeleton.edges), 2, 0)), 1.0)[0]


def place_softly(
    rows: np.ndarray, skeleton: Skeleton, end_values: np.ndarray, variance: float
) -> tuple[Projection, np.ndarray]:
    """Project rows, and average quantities over the whole tree for each.

    `end_values` has shape (edges, 2, quantities), and is interpolated along each edge. An edge
    counts with its length times exp(−distance² / 2·variance). Unlike the nearest point alone,
    the result does not jump when a row moves between two branches.
    """
    count = len(rows)
    projection = Projection(np.empty(count, dtype=np.int64), np.empty(count), np.empty(count))
    averages = np.zeros((count, end_values.shape[2]))
    _place(
        np.require(rows, float, ["C", "W"]),
        np.array(skeleton.nodes, dtype=float, order="C"),
        np.array(skeleton.edges, dtype=np.int64, order="C"),
        np.maximum(skeleton.edge_lengths, 1e-100),
        np.array(end_values, dtype=float, order="C"),
        max(float(variance), 1e-12),
        *projection,
        averages,
    )
    return projection, averages


@njit(cache=True, nogil=True, error_model="numpy")
def _place(
    rows: np.ndarray,
    nodes: np.ndarray,
    edges: np.ndarray,
    lengths: np.ndarray,
    end_values: np.ndarray,
    variance: float,
    nearest_edge: np.ndarray,
    nearest_fraction: np.ndarray,
    nearest_distance: np.ndarray,
    averages: np.ndarray,
) -> None:
    to_node = np.empty(len(nodes))
    to_edge, fractions = np.empty(len(edges)), np.empty(len(edges))
    for row in range(len(rows)):
        for node in range(len(nodes)):
            total = 0.0
            for axis in range(nodes.shape[1]):
                total += (rows[row, axis] - nodes[node, axis]) ** 2
            to_node[node] = total

        # Going by node distances makes edges that meet at the nearest node tie exactly, so that
        # rounding cannot move a row from one segment to another.
        best = 0
        for edge in range(len(edges)):
            start, end = to_node[edges[edge, 0]], to_node[edges[edge, 1]]
            square = lengths[edge] ** 2
            fraction = min(max(0.5 + (start - end) / (2 * square), 0.0), 1.0)
            to_edge[edge] = end if fraction == 1 else start - fraction**2 * square
            fractions[edge] = fraction
            if to_edge[edge] < to_edge[best]:
                best = edge
        nearest_edge[row], nearest_fraction[row] = best, fractions[best]
        nearest_distance[row] = np.sqrt(max(to_edge[best], 0.0))

        if averages.shape[1] == 0:
            continue
        total = 0.0
        for edge in range(len(edges)):
            excess = (to_edge[edge] - to_edge[best]) / (2 * variance)
            if excess < _NEGLIGIBLE:
                weight = lengths[edge] * np.exp(-excess)
                total += weight
                for quantity in range(averages.shape[1]):
                    start, end = end_values[edge, 0, quantity], end_values[edge, 1, quantity]
                    averages[row, quantity] += weight * (start + fractions[edge] * (end - start))
        for quantity in range(averages.shape[1]):
            averages[row, quantity] /= total
