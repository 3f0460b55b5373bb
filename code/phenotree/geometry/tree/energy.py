"""The elastic energy of any graph on any data, computed plainly and in double precision."""

import numpy as np
from scipy.spatial.distance import cdist

_ROWS_AT_ONCE = 4096


def nearest_nodes(X: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """The index of the node nearest to each row."""
    pieces = np.split(X, range(_ROWS_AT_ONCE, len(X), _ROWS_AT_ONCE))
    unit = 2.0 ** np.frexp(np.abs(nodes).max())[1]  # divides exactly, and keeps squares in range
    return np.concatenate(
        [cdist(piece / unit, nodes / unit, "sqeuclidean").argmin(axis=1) for piece in pieces]
    )


def elastic_energy(
    X: np.ndarray,
    nodes: np.ndarray,
    edges: np.ndarray,
    *,
    stretch: float = 0.05,
    bend: float = 0.1,
    branch_penalty: float = 0.01,
    trimming_radius: float | None = None,
) -> float:
    """Score a graph by the penalised energy of Albergante et al. 2020 (Entropy 22:296).

    It is the sum of three terms:

    - the mean squared distance from a row to its nearest node, each at most `trimming_radius`²;
    - over edges, (`stretch` + `branch_penalty` × max(0, larger end degree − 2)) × length²;
    - over nodes of degree 2 or more, `bend` × ‖node − mean of its neighbours‖².
    """
    misfit = np.square(X - nodes[nearest_nodes(X, nodes)]).sum(axis=1)
    if trimming_radius is not None:
        misfit = np.minimum(misfit, trimming_radius * trimming_radius)

    degree = np.bincount(edges.ravel(), minlength=len(nodes))
    spans = nodes[edges[:, 1]] - nodes[edges[:, 0]]
    stiffness = stretch + branch_penalty * np.maximum(degree[edges].max(axis=1) - 2, 0)
    stretching = (stiffness * np.square(spans).sum(axis=1)).sum()

    pull = np.zeros(nodes.shape)
    np.add.at(pull, edges[:, 0], spans)
    np.add.at(pull, edges[:, 1], -spans)
    inner = degree >= 2
    bending = bend * np.square(pull[inner] / degree[inner, None]).sum()

    return float(misfit.mean() + stretching + bending)
