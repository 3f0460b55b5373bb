"""The node positions of least energy for a fixed assignment of rows.

With the assignment fixed the energy is a quadratic, yᵀAy − 2bᵀy + c. Edges couple a node to its
parent, and bending also couples it to its grandparent and its siblings. Those are all coupled to
each other, so eliminating children before parents creates no fill-in, and solving Ay = b takes
O(k·d) for k nodes of bounded degree in d dimensions.
"""

from typing import NamedTuple

import numpy as np

from phenotree.geometry.tree.compiling import kernel, subroutine
from phenotree.geometry.tree.rows import SQUARES, WEIGHT

NO_NODE = -1

# A faint tie to its last position keeps a node in place when nothing else holds it.
_INERTIA = 1e-10


class Elasticity(NamedTuple):
    stretch: float
    bend: float
    branch_penalty: float


class Tree(NamedTuple):
    """Node 0 is the root, and every other node comes after its parent."""

    nodes: np.ndarray
    parent: np.ndarray


class System(NamedTuple):
    """The system Ay = b. Each array has a spare last entry, which absorbs writes to NO_NODE."""

    degree: np.ndarray
    last_child: np.ndarray
    elder_sibling: np.ndarray
    diagonal: np.ndarray
    to_parent: np.ndarray
    to_grandparent: np.ndarray
    to_siblings: np.ndarray  # the same for all of a node's elder siblings
    b: np.ndarray


def new_tree(n_nodes: int, n_columns: int) -> Tree:
    return Tree(np.empty((n_nodes, n_columns)), np.empty(n_nodes, np.int64))


def new_system(max_nodes: int, n_columns: int) -> System:
    size = max_nodes + 1
    links, entries = np.zeros((3, size), np.int64), np.zeros((4, size))
    return System._make([*links, *entries, np.zeros((size, n_columns))])


def edges_of(tree: Tree) -> np.ndarray:
    return np.column_stack([tree.parent[1:], np.arange(1, len(tree.parent))])


@kernel
def settle(
    tree: Tree, moments: np.ndarray, squared_radius: float, elasticity: Elasticity, system: System
) -> float:
    """Move the nodes to where the energy is least, given their moments, and return that energy."""
    _link(tree.parent, system)
    constant = _load_rows(tree, moments, squared_radius, system)
    _add_springs(tree.parent, elasticity, system)
    _eliminate(tree.parent, system)
    return constant - _substitute(tree, system)


@subroutine
def _link(parent: np.ndarray, system: System) -> None:
    system.degree[0] = 0
    system.last_child[0] = system.elder_sibling[0] = NO_NODE
    for node in range(1, len(parent)):
        system.degree[node] = 1
        system.degree[parent[node]] += 1
        system.last_child[node] = NO_NODE
        system.elder_sibling[node] = system.last_child[parent[node]]
        system.last_child[parent[node]] = node


@subroutine
def _load_rows(tree: Tree, moments: np.ndarray, squared_radius: float, system: System) -> float:
    """Start A and b from the data term, and return c."""
    squares, trimmed_weight = 0.0, 1.0
    for node in range(len(tree.nodes)):
        trimmed_weight -= moments[node, WEIGHT]
        system.diagonal[node] = moments[node, WEIGHT] + _INERTIA
        squared_norm = 0.0
        for column in range(tree.nodes.shape[1]):
            position = tree.nodes[node, column]
            system.b[node, column] = moments[node, column] + _INERTIA * position
            squared_norm += position * position
        squares += moments[node, SQUARES] + _INERTIA * squared_norm
    return squares + trimmed_weight * squared_radius


@subroutine
def _add_springs(parent: np.ndarray, elasticity: Elasticity, system: System) -> None:
    for node in range(1, len(parent)):
        above = parent[node]
        degree, degree_above = system.degree[node], system.degree[above]
        larger_degree = degree if degree > degree_above else degree_above
        edge = elasticity.stretch
        if larger_degree > 2:
            edge += elasticity.branch_penalty * (larger_degree - 2)
        # A star's term, bend·‖centre − Σ tips / degree‖², couples the centre to each tip by
        # −bend / degree and any two tips by bend / degree².
        star = elasticity.bend / degree if degree > 1 else 0.0
        star_above = elasticity.bend / degree_above if degree_above > 1 else 0.0
        between_tips = star_above / degree_above

        system.diagonal[node] += edge + star + between_tips
        system.diagonal[above] += edge + star_above + star / degree
        system.to_parent[node] = -edge - star - star_above
        system.to_grandparent[node] = between_tips if above > 0 else 0.0
        system.to_siblings[node] = between_tips


@subroutine
def _eliminate(parent: np.ndarray, system: System) -> None:
    """Gaussian elimination, from the last node to the root."""
    b = system.b
    for node in range(len(parent) - 1, 0, -1):
        above, two_above = parent[node], parent[parent[node]]
        inverse = 1 / system.diagonal[node]
        to_parent, to_grandparent = system.to_parent[node], system.to_grandparent[node]

        parent_multiplier, grandparent_multiplier = to_parent * inverse, to_grandparent * inverse
        system.diagonal[above] -= parent_multiplier * to_parent
        system.to_parent[above] -= parent_multiplier * to_grandparent
        system.diagonal[two_above] -= grandparent_multiplier * to_grandparent
        for column in range(b.shape[1]):
            b[above, column] -= parent_multiplier * b[node, column]
            b[two_above, column] -= grandparent_multiplier * b[node, column]

        multiplier = system.to_siblings[node] * inverse
        sibling = system.elder_sibling[node]
        while sibling != NO_NODE:
            system.diagonal[sibling] -= multiplier * system.to_siblings[node]
            system.to_siblings[sibling] -= multiplier * system.to_siblings[node]
            system.to_parent[sibling] -= multiplier * to_parent
            system.to_grandparent[sibling] -= multiplier * to_grandparent
            for column in range(b.shape[1]):
                b[sibling, column] -= multiplier * b[node, column]
            sibling = system.elder_sibling[sibling]


@subroutine
def _substitute(tree: Tree, system: System) -> float:
    """Read off the positions, from the root outwards, and return bᵀA⁻¹b."""
    nodes, parent, b = tree.nodes, tree.parent, system.b
    explained = 0.0
    for node in range(len(nodes)):
        above, two_above = parent[node], parent[parent[node]]
        inverse = 1 / system.diagonal[node]
        to_parent = system.to_parent[node] if node > 0 else 0.0
        to_grandparent = system.to_grandparent[node] if node > 0 else 0.0
        squares = 0.0
        for column in range(nodes.shape[1]):
            squares += b[node, column] * b[node, column]
            pull = to_parent * nodes[above, column] + to_grandparent * nodes[two_above, column]
            nodes[node, column] = (b[node, column] - pull) * inverse
        explained += squares * inverse

        multiplier = system.to_siblings[node] * inverse
        sibling = system.elder_sibling[node]
        while sibling != NO_NODE:
            for column in range(nodes.shape[1]):
                nodes[node, column] -= multiplier * nodes[sibling, column]
            sibling = system.elder_sibling[sibling]
    return explained
