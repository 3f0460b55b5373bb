"""The native engine. A large table is summarised for the search, then used whole to polish."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from phenotree.geometry.tree.elastic import Elasticity, Tree, edges_of, new_system, settle
from phenotree.geometry.tree.growth import grow
from phenotree.geometry.tree.rows import (
    NEGLIGIBLE_WEIGHT,
    WEIGHT,
    Rows,
    rows_from_moments,
    rows_from_points,
)
from phenotree.geometry.tree.shards import ShardedRows

_LEAST_CLUSTERS = 3000
_CLUSTERS_PER_NODE = 30
_PILOT_SEEDS = 64

_POLISH_PASSES = 40
_POLISH_TOLERANCE = 1e-5


def fit_native(
    X: np.ndarray,
    n_nodes: int,
    elasticity: Elasticity,
    *,
    branching: bool,
    radius: float,
    rng: np.random.Generator,
    n_threads: int,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The (nodes, edges) of the best tree found at each size from 2 to `n_nodes`."""
    points, centre, scale = _standardise(X)
    # Kernels need a radius that is finite and, in single precision, not zero. No row is ever as
    # far from the tree as the upper limit.
    squared_radius = min(max(radius / scale, 1e-18), 10 * X.shape[1] ** 0.5) ** 2

    n_clusters = max(_LEAST_CLUSTERS, _CLUSTERS_PER_NODE * n_nodes)
    if len(X) <= 2 * n_clusters:
        rows = rows_from_points(points, 1 / len(X), squared_radius)
        path = grow(rows, n_nodes, elasticity, branching=branching)
    else:
        with ThreadPoolExecutor(n_threads) as pool:
            table = ShardedRows(points, squared_radius, n_clusters, pool)
            path = grow(
                _summarise(table, n_clusters, rng), n_nodes, elasticity, branching=branching
            )
            _polish(table, path[-1], elasticity)
    return [(tree.nodes * scale + centre, edges_of(tree)) for tree in path]


def _standardise(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Bring X into [−1, 1], where single precision is enough for distances.

    The centre is a median, because an outlier could drag a mean far from all the other rows.
    """
    centre = np.median(X[:: len(X) // 1000 + 1], axis=0)
    points = X - centre
    scale = float(max(points.max(), -points.min())) or 1.0
    points /= scale
    return points, centre, scale


def _summarise(table: ShardedRows, n_clusters: int, rng: np.random.Generator) -> Rows:
    """Gather the rows into small weighted clusters.

    Half the chance of seeding a cluster is even and half follows the squared distance from a few
    pilot seeds, so that rare, remote groups keep clusters of their own. Compare the lightweight
    coresets of Bachem et al. 2018 (KDD).
    """
    points = table.points
    misfit = table.misfit(points[rng.choice(len(points), _PILOT_SEEDS)])
    odds = misfit + (misfit.mean() or 1.0)
    seeds = rng.choice(len(points), n_clusters, replace=False, p=odds / odds.sum())
    moments = table.moments(points[seeds])
    return rows_from_moments(moments[moments[:, WEIGHT] > NEGLIGIBLE_WEIGHT], table.squared_radius)


def _polish(table: ShardedRows, tree: Tree, elasticity: Elasticity) -> None:
    """Move the nodes of `tree` to fit the rows themselves."""
    system, energy = new_system(*tree.nodes.shape), np.inf
    for _ in range(_POLISH_PASSES):
        moments = table.moments(tree.nodes)
        former, energy = energy, settle(tree, moments, table.squared_radius, elasticity, system)
        if former - energy <= _POLISH_TOLERANCE * energy:
            break
