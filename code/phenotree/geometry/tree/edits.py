"""The graph grammar: edits that add nodes, remove a node, or move an edge."""

from typing import NamedTuple

import numpy as np

from phenotree.geometry.tree.compiling import subroutine
from phenotree.geometry.tree.elastic import NO_NODE, Tree
from phenotree.geometry.tree.rows import NEGLIGIBLE_WEIGHT, WEIGHT

SPROUT = 0  # give the node a new leaf
BISECT = 1  # put a new node on the edge from the node to its parent
SHOOT = 2  # give the node a new branch of several nodes, towards the row that it fits worst
CONTRACT = 3  # merge the node with its parent; at the tip of a branch this removes the leaf
REGRAFT = 4  # kind REGRAFT + i joins the node to its i-th nearest non-neighbour
N_KINDS = REGRAFT + 6

NOT_ALLOWED = -2


class Edit(NamedTuple):
    kind: int
    node: int
    partner: int  # the other node involved, or NO_NODE


@subroutine
def list_partners(
    tree: Tree, branching: bool, end_kind: int, partners: np.ndarray, scratch: np.ndarray
) -> None:
    """Fill a table over (node, kind < end_kind) with each edit's partner, or NOT_ALLOWED."""
    for node in range(len(tree.nodes)):
        nobody = NO_NODE if _can_host(tree, node, branching) else NOT_ALLOWED
        above = tree.parent[node] if node > 0 else NOT_ALLOWED
        partners[node, SPROUT] = partners[node, SHOOT] = nobody
        partners[node, BISECT] = partners[node, CONTRACT] = above
        if end_kind > REGRAFT:
            _list_graft_sites(tree, node, branching, partners[node], scratch)


@subroutine
def apply_edit(
    edit: Edit, tree: Tree, aim: np.ndarray, edited: Tree, renumbered: np.ndarray
) -> int:
    """Write the edited tree, and return the node that the edit made or moved.

    `aim` holds the moments of the rows that a new branch heads for. `renumbered` receives the
    new index of each old node; its last entry must be NO_NODE.
    """
    if edit.kind == BISECT:
        return _bisect(edit, tree, edited, renumbered)
    if edit.kind == CONTRACT:
        return _contract(edit, tree, edited, renumbered)
    if edit.kind >= REGRAFT:
        return _regraft(edit, tree, edited, renumbered)
    return _add_branch(edit, tree, aim, edited, renumbered)


@subroutine
def _add_branch(
    edit: Edit, tree: Tree, aim: np.ndarray, edited: Tree, renumbered: np.ndarray
) -> int:
    """Lay the extra nodes of `edited` in a straight line from the edit's node."""
    for node in range(len(tree.nodes)):
        renumbered[node] = node
    _copy_renumbered(tree, renumbered, edited)

    host, tip = tree.nodes[edit.node], edited.nodes[-1]
    neighbour = _only_neighbour(tree, edit.node)
    if edit.kind == SHOOT:  # stop halfway, so as to win the rows on the way as well
        _blend(host, 0.5, aim, 0.5 / aim[WEIGHT], tip)
    elif neighbour != NO_NODE:  # carry straight on from a leaf
        _blend(host, 2.0, tree.nodes[neighbour], -1.0, tip)
    elif aim[WEIGHT] > NEGLIGIBLE_WEIGHT:
        _blend(host, 0.0, aim, 1 / aim[WEIGHT], tip)
    else:
        _blend(host, 1.0, aim, 0.0, tip)

    last = edit.node
    for node in range(len(tree.nodes), len(edited.nodes)):
        fraction = 1 / (len(edited.nodes) - node)
        _blend(edited.nodes[last], 1 - fraction, tip, fraction, edited.nodes[node])
        edited.parent[node], last = last, node
    return last


@subroutine
def _bisect(edit: Edit, tree: Tree, edited: Tree, renumbered: np.ndarray) -> int:
    for node in range(len(tree.nodes)):
        renumbered[node] = node + (node >= edit.node)
    _copy_renumbered(tree, renumbered, edited)
    made = edit.node
    edited.parent[made], edited.parent[made + 1] = edit.partner, made
    _blend(tree.nodes[edit.node], 0.5, tree.nodes[edit.partner], 0.5, edited.nodes[made])
    return made


@subroutine
def _contract(edit: Edit, tree: Tree, edited: Tree, renumbered: np.ndarray) -> int:
    made = edit.partner
    for node in range(len(tree.nodes)):
        renumbered[node] = node - (node > edit.node)
    renumbered[edit.node] = made
    _copy_renumbered(tree, renumbered, edited)
    edited.parent[made] = tree.parent[made]

    fraction = 0.5
    if _only_neighbour(tree, edit.node) != NO_NODE:
        fraction = 0.0
    elif _only_neighbour(tree, made) != NO_NODE:
        fraction = 1.0
    _blend(tree.nodes[edit.node], fraction, tree.nodes[made], 1 - fraction, edited.nodes[made])
    return made


@subroutine
def _regraft(edit: Edit, tree: Tree, edited: Tree, renumbered: np.ndarray) -> int:
    """Join node and partner, and break the cycle at the node's other edge on it."""
    # Make the node the root. The partner's side is then everything below one of its children:
    # hang that side from the node by the partner instead.
    parent = edited.parent
    for node in range(len(parent)):
        parent[node] = tree.parent[node]
    _hang(parent, edit.node, NO_NODE)
    _hang(parent, edit.partner, edit.node)
    _number_parents_first(parent, renumbered)

    _copy_renumbered(tree, renumbered, edited)
    _hang(parent, renumbered[edit.node], NO_NODE)
    _hang(parent, renumbered[edit.partner], renumbered[edit.node])
    return renumbered[edit.node]


@subroutine
def _hang(parent: np.ndarray, node: int, hook: int) -> None:
    """Make `node` the top of the branch below `hook` that holds it, by reversing the way up."""
    above = hook
    while node != hook:
        following = parent[node]
        parent[node] = above
        above, node = node, following


@subroutine
def _number_parents_first(parent: np.ndarray, renumbered: np.ndarray) -> None:
    for node in range(len(parent)):
        renumbered[node] = NO_NODE
    n_numbered = 0
    for node in range(len(parent)):
        ancestor = node
        while ancestor != NO_NODE and renumbered[ancestor] == NO_NODE:
            ancestor, n_numbered = parent[ancestor], n_numbered + 1
        number, waiting = n_numbered, node
        while waiting != ancestor:
            number -= 1
            renumbered[waiting] = number
            waiting = parent[waiting]


@subroutine
def _copy_renumbered(tree: Tree, renumbered: np.ndarray, edited: Tree) -> None:
    for node in range(len(tree.nodes)):
        new = renumbered[node]
        edited.parent[new] = renumbered[tree.parent[node]]
        for column in range(tree.nodes.shape[1]):
            edited.nodes[new, column] = tree.nodes[node, column]


@subroutine
def _list_graft_sites(
    tree: Tree, node: int, branching: bool, partners: np.ndarray, distances: np.ndarray
) -> None:
    for other in range(len(tree.nodes)):
        distance = 0.0
        for column in range(tree.nodes.shape[1]):
            gap = tree.nodes[node, column] - tree.nodes[other, column]
            distance += gap * gap
        eligible = _can_host(tree, other, branching) and not touches(tree, node, other)
        distances[other] = distance if eligible else np.inf

    for kind in range(REGRAFT, N_KINDS):
        site, least = NOT_ALLOWED, np.inf
        for other in range(len(tree.nodes)):
            if distances[other] < least:
                site, least = other, distances[other]
        partners[kind] = site
        if site != NOT_ALLOWED:
            distances[site] = np.inf


@subroutine
def touches(tree: Tree, node: int, other: int) -> bool:
    """Whether two nodes are the same or neighbours."""
    return node == other or tree.parent[node] == other or tree.parent[other] == node


@subroutine
def _can_host(tree: Tree, node: int, branching: bool) -> bool:
    return branching or _only_neighbour(tree, node) != NO_NODE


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
def _blend(
    a: np.ndarray, a_fraction: float, b: np.ndarray, b_fraction: float, out: np.ndarray
) -> None:
    for column in range(len(out)):
        out[column] = a_fraction * a[column] + b_fraction * b[column]
