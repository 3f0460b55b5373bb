"""The graph grammar: the edits that make a tree one node larger or smaller."""

from typing import NamedTuple

import numpy as np

from phenotree.tree.compiling import subroutine
from phenotree.tree.elastic import NO_NODE, Tree
from phenotree.tree.rows import WEIGHT

SPROUT = 0  # give the node a new leaf
BISECT = 1  # put a new node on the edge from the node to its parent
CONTRACT = 2  # merge the node with its parent; at the tip of a branch this removes the leaf


class Edit(NamedTuple):
    kind: int
    node: int


def list_growths(tree: Tree, *, branching: bool) -> np.ndarray:
    """Every edit that adds a node, as lines of (kind, node)."""
    nodes = np.arange(len(tree.parent))
    n_children = np.bincount(tree.parent[1:], minlength=len(nodes))
    hosts = nodes if branching else nodes[n_children + (nodes > 0) == 1]
    return np.concatenate([_listing(SPROUT, hosts), _listing(BISECT, nodes[1:])])


def list_shrinkages(tree: Tree) -> np.ndarray:
    """Every edit that removes a node, as lines of (kind, node)."""
    return _listing(CONTRACT, np.arange(1, len(tree.parent)))


def _listing(kind: int, nodes: np.ndarray) -> np.ndarray:
    edits = np.full((len(nodes), 2), kind, np.int64)
    edits[:, 1] = nodes
    return edits


@subroutine
def apply_edit(
    edit: Edit, tree: Tree, moments: np.ndarray, edited: Tree, renumbered: np.ndarray
) -> int:
    """Write the edited tree, and return the node that the edit made.

    `renumbered` receives the new index of each old node. Its last entry must be NO_NODE.
    """
    kind, site = edit
    above = tree.parent[site]
    made = len(tree.nodes) if kind == SPROUT else site if kind == BISECT else above

    for node in range(len(tree.nodes)):
        if kind == CONTRACT and node == site:
            renumbered[node] = made
            continue
        new = node if kind == SPROUT or node < site else node + 1 if kind == BISECT else node - 1
        renumbered[node] = new
        edited.parent[new] = renumbered[tree.parent[node]]
        for column in range(tree.nodes.shape[1]):
            edited.nodes[new, column] = tree.nodes[node, column]

    if kind == SPROUT:
        edited.parent[made] = site
        _place_leaf(tree, site, moments[site], edited.nodes[made])
        return made

    share = 0.5
    if kind == BISECT:
        edited.parent[made] = above
        edited.parent[renumbered[site]] = made
    elif _only_neighbour(tree, site) != NO_NODE:
        share = 1.0
    elif _only_neighbour(tree, above) != NO_NODE:
        share = 0.0
    _interpolate(tree.nodes[site], tree.nodes[above], share, edited.nodes[made])
    return made


@subroutine
def _place_leaf(tree: Tree, host: int, moments: np.ndarray, leaf: np.ndarray) -> None:
    """Continue a branch in a straight line, or start one at the centroid of the host's rows."""
    neighbour = _only_neighbour(tree, host)
    if neighbour != NO_NODE:
        _interpolate(tree.nodes[host], tree.nodes[neighbour], -1.0, leaf)
        return
    weight = moments[WEIGHT]
    for column in range(len(leaf)):
        leaf[column] = moments[column] / weight if weight > 1e-12 else tree.nodes[host, column]


@subroutine
def _only_neighbour(tree: Tree, node: int) -> int:
    """The neighbour of a leaf; NO_NODE for any other node."""
    neighbour = tree.parent[node]
    for other in range(node + 1, len(tree.parent)):
        if tree.parent[other] == node:
            if neighbour != NO_NODE:
                return NO_NODE
            neighbour = other
    return neighbour


@subroutine
def _interpolate(start: np.ndarray, end: np.ndarray, share: float, point: np.ndarray) -> None:
    for column in range(len(point)):
        point[column] = start[column] + share * (end[column] - start[column])
