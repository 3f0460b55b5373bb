"""Search for the best tree of each size.

This is floating search (Pudil et al. 1994, Pattern Recognition Letters 15:1119) over the graph
grammar: add the best node, then remove nodes for as long as that beats the best smaller tree.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from phenotree.tree.edits import list_growths, list_shrinkages
from phenotree.tree.elastic import NO_NODE, Elasticity, Tree, new_tree
from phenotree.tree.rows import WEIGHT, Rows
from phenotree.tree.step import T, apply_best_edit, new_workspace, relax

U = [3]
STEPS = [0]


class Record(NamedTuple):
    energy: float
    tree: Tree


def grow(rows: Rows, n_nodes: int, elasticity: Elasticity, *, branching: bool) -> list[Tree]:
    """The best tree found at each size from 2 to `n_nodes`."""
    max_nodes = n_nodes + U[0]
    work = new_workspace(rows, max_nodes)
    rounding = 1e-14 * rows.squared_radius

    def edited(tree: Tree, edits: np.ndarray, size: int) -> Record:
        STEPS[0] += 1
        best, trial = (new_tree(size, tree.nodes.shape[1]) for _ in range(2))
        return Record(apply_best_edit(rows, elasticity, tree, edits, best, trial, work), best)

    def improves(record: Record) -> bool:
        size = len(record.tree.nodes)
        if (
            size in records
            and record.energy >= records[size].energy - T[5] * abs(record.energy) - rounding
        ):
            return False
        records[size] = record
        return True

    first = _first_edge(rows)
    records = {2: Record(relax(rows, elasticity, first, work, 10, 1e-4), first)}
    size = 2
    while size < max_nodes:
        tree = records[size].tree
        size += 1
        if not improves(edited(tree, list_growths(tree, branching=branching), size)):
            size = max(records)
            continue
        while size > 3:
            tree = records[size].tree
            if not improves(edited(tree, list_shrinkages(tree), size - 1)):
                break
            size -= 1
    work = work._replace(trial=work.current)
    relax(rows, elasticity, records[n_nodes].tree, work, 100, 1e-7)
    return [records[size].tree for size in range(2, n_nodes + 1)]


def _first_edge(rows: Rows) -> Tree:
    """Two nodes on the first principal component of the rows that one node could claim."""
    points, weights = rows.points.astype(np.float64), rows.moments[:, WEIGHT]
    within_reach = (
        cdist(points[:: len(points) // 32 + 1], points, "sqeuclidean") < rows.squared_radius
    )
    weights = weights * within_reach[np.einsum("ij,j->i", within_reach, weights).argmax()]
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
