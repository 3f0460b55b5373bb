"""The elastic map: the principal tree's energy on a square grid (Gorban and Zinovyev 2005)."""

import numpy as np
from scipy.spatial.distance import cdist

from phenotree.geometry.components import principal_axes

_SIDE = 16
# The grid starts stiff and softens, which keeps it from folding.
_BENDS = np.repeat([1.0, 0.1, 0.01], 5)


def elastic_map(points: np.ndarray) -> np.ndarray:
    """Return each row's place on a grid that has been bent through the rows."""
    mean, variances, axes = principal_axes(points)
    grid = np.stack(np.meshgrid(*[np.linspace(-2, 2, _SIDE)] * 2), axis=-1).reshape(-1, 2)
    nodes = mean + (grid * np.sqrt(variances[:2])) @ axes[:, :2].T
    stretching, bending = (_grid_penalty(order) for order in (1, 2))
    for bend in _BENDS:
        member = cdist(points, nodes).argmin(axis=1) == np.arange(len(nodes))[:, None]
        system = np.diag(member.mean(axis=1)) + bend * (bending + 0.01 * stretching)
        nodes = np.linalg.solve(system, member @ points / len(points))
    squares = cdist(points, nodes, "sqeuclidean")
    nearest = squares.min(axis=1, keepdims=True)
    weights = np.exp((nearest - squares) / (0.25 * nearest.mean() + 1e-12))
    return weights @ grid / weights.sum(axis=1, keepdims=True)


def _grid_penalty(order: int) -> np.ndarray:
    """Return the quadratic form of squared differences along the grid's rows and columns."""
    differences = np.diff(np.eye(_SIDE), order, axis=0)
    line = differences.T @ differences
    return np.kron(line, np.eye(_SIDE)) + np.kron(np.eye(_SIDE), line)
