"""The native engine: standardise, summarise a large table, search, then polish on every row."""

from concurrent.futures import Executor, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from phenotree.tree.assignment import Assignment, Nearest, assign, new_assignment, new_nearest
from phenotree.tree.elastic import Elasticity, edges_of, new_system, settle
from phenotree.tree.growth import grow
from phenotree.tree.rows import WEIGHT, Rows, rows_from_moments, rows_from_points

V = [6000, 3000, 40, 1e-5]
_SHARD_ROWS = 16_384


class Shard(NamedTuple):
    """A run of rows that one thread assigns."""

    rows: Rows
    nearest: Nearest
    assignment: Assignment


class ShardedRows:
    def __init__(
        self, points: np.ndarray, squared_radius: float, max_nodes: int, pool: Executor
    ) -> None:
        def shard(piece: np.ndarray) -> Shard:
            rows = rows_from_points(piece, 1 / len(points), squared_radius)
            return Shard(rows, new_nearest(rows, max_nodes), new_assignment(rows, max_nodes))

        self.pool = pool
        self.shards = list(pool.map(shard, np.array_split(points, len(points) // _SHARD_ROWS + 1)))

    def moments(self, nodes: np.ndarray) -> np.ndarray:
        def tally(shard: Shard) -> np.ndarray:
            assign(shard.rows, nodes, shard.nearest, shard.assignment)
            return shard.assignment.moments[: len(nodes)]

        return np.sum(list(self.pool.map(tally, self.shards)), axis=0)

    def squared_distances(self) -> np.ndarray:
        return np.concatenate([s.nearest.to_first[: len(s.rows.points)] for s in self.shards])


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
    centre = np.median(X[:: len(X) // 1000 + 1], axis=0)
    points = np.subtract(X, centre, order="C")
    scale = float(max(points.max(), -points.min())) or 1.0
    points /= scale
    squared_radius = min(radius / scale, 10 * X.shape[1] ** 0.5) ** 2

    if len(X) <= V[0]:
        rows = rows_from_points(points, 1 / len(X), squared_radius)
        path = grow(rows, n_nodes, elasticity, branching=branching)
    else:
        m = V[1]
        with ThreadPoolExecutor(n_threads) as pool:
            table = ShardedRows(points, squared_radius, m, pool)
            table.moments(points[rng.choice(len(points), 64)])
            chance = table.squared_distances().astype(float)
            chance += chance.mean() or 1
            seeds = points[rng.choice(len(points), m, replace=False, p=chance / chance.sum())]
            moments = table.moments(seeds)
            rows = rows_from_moments(moments[moments[:, WEIGHT] > 0.5 / len(X)], squared_radius)
            path = grow(rows, n_nodes, elasticity, branching=branching)
            system, energy = new_system(n_nodes, X.shape[1]), np.inf
            for _ in range(V[2]):
                former = energy
                energy = settle(
                    path[-1], table.moments(path[-1].nodes), squared_radius, elasticity, system
                )
                if former - energy <= V[3] * energy:
                    break
    return [(tree.nodes * scale + centre, edges_of(tree)) for tree in path]
