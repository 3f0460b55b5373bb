"""Draw a tree in the plane so that distances on the page follow distances along the tree."""

import numpy as np

from phenotree.geometry.components import principal_axes
from phenotree.geometry.tree.skeleton import Skeleton

_ROUNDS = 200


def metro_layout(skeleton: Skeleton) -> np.ndarray:
    """Return (nodes, 2) positions, with the tree's longest extent running left to right.

    Minimises the stress of Kamada and Kawai (1989) by majorisation, from a radial drawing that
    has no crossings.
    """
    distances = skeleton.distances()
    weights = 1 / np.maximum(distances, 1e-3 * distances.max() + 1e-12) ** 2
    np.fill_diagonal(weights, 0)
    solver = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    positions = _radial(skeleton, distances)
    for _ in range(_ROUNDS):
        apart = np.linalg.norm(positions[:, None] - positions, axis=2)
        pull = weights * distances / np.maximum(apart, 1e-12)
        positions = solver @ (np.diag(pull.sum(axis=1)) - pull) @ positions
    mean, _, axes = principal_axes(positions)
    return (positions - mean) @ axes


def _radial(skeleton: Skeleton, distances: np.ndarray) -> np.ndarray:
    """Give each subtree a wedge as wide as its proportion of the leaves."""
    centre = int(distances.max(axis=1).argmin())
    parents = skeleton.parents(centre)
    leaves_below = (skeleton.degrees == 1).astype(float)
    leaves_below[centre] = 0
    for node, parent in reversed(parents.items()):
        leaves_below[parent] += leaves_below[node]
    widths = 2 * np.pi * leaves_below / leaves_below[centre]
    next_angle = np.zeros(len(widths))
    positions = np.zeros((len(widths), 2))
    for node, parent in parents.items():
        next_angle[node] = next_angle[parent]
        next_angle[parent] += widths[node]
        angle = next_angle[node] + widths[node] / 2
        step = distances[node, parent] * np.array([np.cos(angle), np.sin(angle)])
        positions[node] = positions[parent] + step
    return positions
