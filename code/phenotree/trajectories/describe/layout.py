"""Where a tree or a set of clusters lies on the page."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from phenotree.geometry.tree.layout import metro_layout
from phenotree.geometry.tree.placement import Projection
from phenotree.geometry.tree.skeleton import Skeleton


class Stations(NamedTuple):
    """The places that a map summarises: the nodes of a tree, or whole clusters."""

    positions: np.ndarray
    of_row: np.ndarray
    #: The segments that meet at each.
    segments: list[list[int]]


def drawn_reach(skeleton: Skeleton, projection: Projection) -> np.ndarray:
    """Return the proportion of each edge to draw. An extension stops short of its outliers."""
    reach = np.ones(len(skeleton.edges))
    for edge in np.flatnonzero(skeleton.degrees[skeleton.edges[:, 1]] == 1):
        fractions = projection.fraction[projection.edge == edge]
        reach[edge] = max(np.quantile(fractions, 0.9), 0.1) if len(fractions) else 1
    return reach


def shortened(skeleton: Skeleton, reach: np.ndarray) -> Skeleton:
    nodes = skeleton.nodes.copy()
    for (start, end), proportion in zip(skeleton.edges, reach, strict=True):
        nodes[end] = nodes[start] + proportion * (nodes[end] - nodes[start])
    return Skeleton(nodes, skeleton.edges)


def flat_tree(skeleton: Skeleton, root: int) -> np.ndarray:
    """Lay a tree out as a metro map, with its root to the left."""
    positions = metro_layout(skeleton)
    return positions * [-1 if positions[root, 0] > 0 else 1, 1]


def separating_plane(centres: np.ndarray) -> np.ndarray:
    """Return the two axes along which clusters are best told apart.

    The plain leading pair would serve the farthest clusters and pile up the others, so pairs of
    centres are weighted by how close they come on the page.
    """
    differences = np.array([first - second for first, second in combinations(centres, 2)])
    scatter, on_page = np.zeros((centres.shape[1],) * 2), differences
    for _ in range(50):
        step = (differences.T / (1 + (on_page**2).sum(axis=1)) ** 1.5) @ differences
        scatter += step / np.trace(step)
        plane = np.linalg.eigh(scatter).eigenvectors[:, :-3:-1]
        on_page = differences @ plane
    plane = plane @ np.linalg.svd(on_page).Vh.T  # Widest from left to right.
    plane = np.pad(plane, [(0, 0), (0, 2 - plane.shape[1])])  # The space may be one line.
    return plane * np.where((centres[0] - centres.mean(axis=0)) @ plane > 0, -1, 1)
