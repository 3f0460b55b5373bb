"""Weighted rows, laid out for the kernels.

The energy depends on a group of rows only through its *moments*: the weighted sum of the rows,
then their weight, then the weighted sum of their squared norms. Moments add, so one layout of
d + 2 numbers describes a row, a cluster of rows, or all the rows of a node.
"""

from typing import NamedTuple

import numpy as np

WEIGHT, SQUARES = -2, -1

# Adding and removing rows leaves rounding errors far below this in an empty group.
NEGLIGIBLE_WEIGHT = 1e-12

# The distance loop takes this many rows and columns at a time.
BLOCK_ROWS = 128
BLOCK_COLUMNS = 4

_CACHE_LINE_BYTES = 64


class Rows(NamedTuple):
    points: np.ndarray  # (n, d) float32
    blocks: np.ndarray  # the same, zero-padded and transposed: (block, column, row in block)
    moments: np.ndarray  # (n, d + 2); the weights of a whole data set add up to 1
    squared_radius: float  # the cost of a row that no node is near enough to claim


def rows_from_points(points: np.ndarray, weight: float, squared_radius: float) -> Rows:
    moments = np.empty((len(points), points.shape[1] + 2))
    np.multiply(points, weight, out=moments[:, :WEIGHT])
    moments[:, WEIGHT] = weight
    moments[:, SQUARES] = weight * np.einsum("ij,ij->i", points, points)
    return _lay_out(points, moments, squared_radius)


def rows_from_moments(moments: np.ndarray, squared_radius: float) -> Rows:
    """Stand for each group of rows by one heavier row at its centroid."""
    return _lay_out(moments[:, :WEIGHT] / moments[:, [WEIGHT]], moments, squared_radius)


def aligned_zeros(size: int, dtype: type) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    n_bytes = size * np.dtype(dtype).itemsize
    memory = np.zeros(n_bytes + _CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE_BYTES
    return memory[start : start + n_bytes].view(dtype)


def _lay_out(points: np.ndarray, moments: np.ndarray, squared_radius: float) -> Rows:
    n, d = points.shape
    padded = np.zeros((n + -n % BLOCK_ROWS, d + -d % BLOCK_COLUMNS), np.float32)
    padded[:n, :d] = points
    blocks = aligned_zeros(padded.size, np.float32).reshape(-1, padded.shape[1], BLOCK_ROWS)
    blocks[:] = padded.reshape(len(blocks), BLOCK_ROWS, -1).transpose(0, 2, 1)
    return Rows(np.ascontiguousarray(padded[:n, :d]), blocks, moments, squared_radius)
