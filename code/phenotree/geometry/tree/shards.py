"""Passes over every row of a large table, shared among threads."""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from phenotree.geometry.tree.assignment import (
    Assignment,
    Nearest,
    assign,
    new_assignment,
    new_nearest,
)
from phenotree.geometry.tree.rows import Rows, rows_from_points

_SHARD_ROWS = 32_768


class Shard(NamedTuple):
    rows: Rows
    nearest: Nearest
    assignment: Assignment


class ShardedRows:
    """Rows cut into fixed shards and summed in order, so that threads cannot change a result."""

    def __init__(
        self, points: np.ndarray, squared_radius: float, max_nodes: int, pool: Executor
    ) -> None:
        def new_shard(piece: np.ndarray) -> Shard:
            rows = rows_from_points(piece, 1 / len(points), squared_radius)
            return Shard(rows, new_nearest(rows, max_nodes), new_assignment(rows, max_nodes))

        self.points = points
        self.squared_radius = squared_radius
        self._pool = pool
        pieces = np.array_split(points, len(points) // _SHARD_ROWS + 1)
        self._shards = list(pool.map(new_shard, pieces))

    def moments(self, nodes: np.ndarray) -> np.ndarray:
        """The moments of the rows nearest to each node."""
        self._assign(nodes)
        return np.sum([shard.assignment.moments[: len(nodes)] for shard in self._shards], axis=0)

    def misfit(self, nodes: np.ndarray) -> np.ndarray:
        """The squared distance from each row to its nearest node, at most the squared radius."""
        self._assign(nodes)
        pieces = [shard.nearest.to_first[: len(shard.rows.points)] for shard in self._shards]
        return np.concatenate(pieces, dtype=np.float64)

    def _assign(self, nodes: np.ndarray) -> None:
        jobs = [
            self._pool.submit(assign, rows, nodes, nearest, assignment, with_second=False)
            for rows, nearest, assignment in self._shards
        ]
        for job in jobs:
            job.result()
