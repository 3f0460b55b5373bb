"""Search for the best tree of each size.

This is floating search (Pudil et al. 1994, Pattern Recognition Letters 15:1119) over a graph
grammar. The best tree of every size is kept. Each is edited in every way, smallest first, and an
edit that beats the record for its size is edited in its turn.
"""

import numpy as np
from scipy.spatial.distance import cdist

from phenotree.geometry.tree.edits import CONTRACT, N_KINDS, REGRAFT, SHOOT, SPROUT
from phenotree.geometry.tree.elastic import NO_NODE, Elasticity, Tree, new_tree
from phenotree.geometry.tree.rows import WEIGHT, Rows
from phenotree.geometry.tree.step import (
    UNKNOWN,
    WINNER,
    Move,
    Patience,
    Record,
    Search,
    new_search,
    relax,
    survey,
    take_step,
)

_GROW = Move(SPROUT, SHOOT, added_nodes=1, n_finalists=3)
_SHRINK = Move(CONTRACT, REGRAFT, added_nodes=-1, n_finalists=1)
# One node at a time cannot move a branch, nor start one that pays only once it is long. These two
# moves can. They rarely win, so they are tried at every few sizes only.
_REWIRE = Move(REGRAFT, N_KINDS, added_nodes=0, n_finalists=2)
_BRANCH = Move(SHOOT, CONTRACT, added_nodes=4, n_finalists=4)
_SIZES_BETWEEN_LONG_MOVES = 3

# Growing past the wanted size and shrinking back lets late nodes replace early ones.
_OVERSHOOT = 4

# A smaller relative gain usually means the same tree, a little closer to convergence.
_LEAST_GAIN = 5e-4

_TO_CONVERGENCE = Patience(max_passes=100, tolerance=1e-7)


def grow(rows: Rows, n_nodes: int, elasticity: Elasticity, *, branching: bool) -> list[Tree]:
    """The best tree found at each size from 2 to `n_nodes`."""
    search = new_search(rows, elasticity, branching, n_nodes + _OVERSHOOT)
    seedling = _first_edge(rows)
    energy = relax(search, seedling, search.assignment, WINNER)
    records = {2: Record(seedling, np.full((2, N_KINDS), UNKNOWN), energy)}
    untried, surveyed = {2: _moves_from(2, n_nodes)}, None

    while untried:
        size = min(untried)
        move = untried[size].pop(0)
        if not untried[size]:
            del untried[size]
        if surveyed is not records[size]:
            surveyed = records[size]
            survey(search, surveyed.tree)
        new_size = size + move.added_nodes
        if record := _challenge(search, records[size], move, records.get(new_size)):
            records[new_size] = record
            untried[new_size] = _moves_from(new_size, n_nodes)

    relax(search, records[n_nodes].tree, search.assignment, _TO_CONVERGENCE)
    return [records[size].tree for size in range(2, n_nodes + 1)]


def _moves_from(size: int, n_nodes: int) -> list[Move]:
    moves = [_SHRINK, _GROW]
    if (n_nodes - size) % _SIZES_BETWEEN_LONG_MOVES == 0:
        moves = [_REWIRE, *moves, _BRANCH]
    return [move for move in moves if 2 <= size + move.added_nodes <= n_nodes + _OVERSHOOT]


def _challenge(search: Search, start: Record, move: Move, holder: Record | None) -> Record | None:
    """The best edit of `start`, if it clearly beats the holder of the record for its size."""
    size, n_columns = len(start.forecast) + move.added_nodes, start.tree.nodes.shape[1]
    bar = holder.energy if holder else np.inf
    best = Record(new_tree(size, n_columns), np.empty((size, N_KINDS)), bar)
    energy = take_step(search, start, move, best, new_tree(size, n_columns))
    rounding = 1e-14 * search.rows.squared_radius
    if energy + _LEAST_GAIN * abs(energy) + rounding < bar:
        return Record(best.tree, best.forecast, energy)
    return None


def _first_edge(rows: Rows) -> Tree:
    """Two nodes on the first principal component of the most rows that one node could claim."""
    points, weights = rows.points.astype(np.float64), rows.moments[:, WEIGHT]
    probes = points[:: len(points) // 32 + 1]
    claims = weights * (cdist(probes, points, "sqeuclidean") < rows.squared_radius)
    weights = claims[claims.sum(axis=1).argmax()]
    weights /= weights.sum()
    centre = np.einsum("i,ij->j", weights, points)
    half_edge = _leading_component((points - centre) * np.sqrt(weights)[:, None])
    return Tree(
        np.array([centre - half_edge, centre + half_edge]), np.array([NO_NODE, 0], np.int64)
    )


def _leading_component(centred: np.ndarray) -> np.ndarray:
    """The first right singular vector times its singular value.

    Power iteration is precise enough for a start, and unlike BLAS it cannot vary with threads.
    """
    component = centred[np.einsum("ij,ij->i", centred, centred).argmax()]
    for _ in range(20):
        scores = np.einsum("ij,j->i", centred, component)
        length = np.sqrt(np.square(scores).sum())
        if length == 0:
            break
        component = np.einsum("i,ij->j", scores / length, centred)
    return component
