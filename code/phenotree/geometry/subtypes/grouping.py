"""Join a mixture's components into a tree, and read the subtypes off it.

A mixture covers a long arm with several components. Those that run smoothly into each other are
one subtype. A subtype ends where the density dips, or the tree forks or turns a corner.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from phenotree.geometry.subtypes.links import Link, Links
from phenotree.geometry.subtypes.mixture import Mixture, Node
from phenotree.geometry.tree.skeleton import Skeleton

type Topology = Literal["line", "curve", "arms", "tree", "clusters"]

# In degrees. A half circle that is covered by three components turns at 120, so a bend counts as
# a corner only where patients crowd.
_ACUTE, _CORNER, _BEND = 70, 102, 135
# In units of the noise: a structure this long is seen sharply enough to show a true fork's hollow.
_RESOLVED = 5.0
# How many times larger than any other subtype a core is, and than a neighbour that must be an arm.
_CORE, _LOPSIDED = 2, 10
# The distance between a curve's ends, as a proportion of its length.
_BENT = 0.87
# The proportion of two components' squared difference that makes it a matter of one variable.
_ONE_VARIABLE = 0.8


@dataclass(frozen=True)
class Grouping:
    topology: Topology
    nodes: list[Node]
    #: The proportion of the rows in each node.
    sizes: np.ndarray
    #: Through the nodes' whitened centres.
    tree: Skeleton
    #: The `Link` of each edge.
    links: np.ndarray
    #: Each node's subtype, from 0 for the core or the largest. A fork that is none has -1.
    labels: np.ndarray

    @property
    def n_subtypes(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def members(self) -> np.ndarray:
        """Has a row for each subtype, that marks its components."""
        members = np.zeros((self.n_subtypes, sum(map(len, self.nodes))))
        for node, label in zip(self.nodes, self.labels, strict=True):
            members[label, list(node)] = label >= 0
        return members

    @property
    def has_core(self) -> bool:
        """Whether the first subtype is one from which the others lead away."""
        return self.topology == "arms"

    @property
    def is_void(self) -> np.ndarray:
        """Marks the edges that cross a space without patients."""
        # Where most subtypes stand apart, a mere shoulder is no sign of a way between two.
        are_apart = self.topology == "clusters" and (self.links >= Link.DIP).any()
        return self.links >= (Link.SHOULDER if are_apart else Link.EMPTY)

    def _in_branches(self) -> Grouping:
        """Share out the forks of a tree that are no subtype, but only where its branches meet."""
        if self.topology != "tree":
            return self
        edges, labels = self.tree.edges, self.labels.copy()
        for fork in self.tree.forks:
            own = (edges == fork).any(axis=1)
            # Of two forks side by side, each must also stand for the stretch between them.
            is_alone = (self.tree.degrees[edges[own]] > 2).sum() == own.sum()
            if is_alone and np.mean(self.links[own] >= Link.DIP) <= 0.5:
                labels[fork] = -1
        labels[labels >= 0] = np.unique(labels[labels >= 0], return_inverse=True)[1]
        return replace(self, labels=labels)


def group(mixture: Mixture, links: Links, nodes: list[Node]) -> Grouping:
    sizes = mixture.sizes_of(nodes)
    spanning = minimum_spanning_tree(np.triu(_separations(mixture, nodes), 1))
    tree = Skeleton(mixture.centres_of(nodes), np.transpose(spanning.nonzero()))
    if (flare := _flare(tree, nodes, links, sizes)) is not None:
        return group(mixture, links, absorbed(mixture, nodes, [flare]))

    kinds = np.array([links.between(nodes[i], nodes[j]) for i, j in tree.edges], dtype=int)
    is_junction = tree.degrees > 2
    for node, *ends, angle in _turns(tree):
        is_crowded = sizes[node] >= max(0.4, 1.7 * sizes[ends].max())
        is_junction[node] |= angle < (_BEND if is_crowded else 115 if _has_bulk(sizes) else _CORNER)
    smaller, larger = np.sort(sizes[tree.edges], axis=1).T
    leaves_core = (larger == sizes.max()) & (
        larger > _LOPSIDED * smaller / tree.degrees[sizes.argmax()]
    )
    joins = (kinds == Link.CONTINUUM) & ~is_junction[tree.edges].any(axis=1) & ~leaves_core
    labels = tree.pieces(~joins)
    totals = np.bincount(labels, sizes)
    topology = _topology(tree, totals, kinds[~joins]) if labels.any() else _gradient(tree, sizes)
    if topology == "arms" and is_junction.any() and not _has_bulk(totals):
        totals[labels[np.argmax(sizes * is_junction)]] = np.inf  # The tip of a V is its core.
    ranks = np.argsort(np.argsort(-totals, kind="stable"))
    return Grouping(topology, nodes, sizes, tree, kinds, ranks[labels])._in_branches()


def first_nodes(mixture: Mixture, links: Links, axes: np.ndarray) -> list[Node]:
    """Unite the components that merely cut one variable's distribution in two, as age's may be."""
    nodes: list[Node] = [(component,) for component in range(len(mixture.means))]
    while True:
        profiles = mixture.means_of(nodes) @ axes.T
        for first, second in combinations(range(len(nodes)), 2):
            squares = (profiles[first] - profiles[second]) ** 2
            if (
                squares.max() > _ONE_VARIABLE * squares.sum()
                and links.between(nodes[first], nodes[second]) == Link.CONTINUUM
            ):
                nodes[first] += nodes.pop(second)
                break
        else:
            return nodes


def absorbed(mixture: Mixture, nodes: list[Node], rejected: Collection[int]) -> list[Node]:
    """Give each rejected node to the remaining one that it overlaps most."""
    kept = [index for index in range(len(nodes)) if index not in rejected]
    merged, separations = [nodes[index] for index in kept], _separations(mixture, nodes)
    for index in rejected:
        merged[separations[index, kept].argmin()] += nodes[index]
    return merged


def _separations(mixture: Mixture, nodes: list[Node]) -> np.ndarray:
    """Bhattacharyya distances between weighted components, so that an arm joins the core."""
    centres, logs = mixture.centres_of(nodes), np.log(mixture.sizes_of(nodes))
    return cdist(centres, centres, "sqeuclidean") / 8 - np.add.outer(logs, logs) / 2


def _topology(tree: Skeleton, sizes: np.ndarray, borders: np.ndarray) -> Topology:
    if np.mean(borders >= Link.DIP) >= 0.5:
        return "clusters"
    if _has_bulk(sizes):
        return "arms"
    if len(tree.forks):
        return "tree"
    return "arms" if (borders == Link.CONTINUUM).any() else "clusters"


def _gradient(tree: Skeleton, sizes: np.ndarray) -> Topology:
    """A curve that is faint, or that few patients are on, would order them worse than a line."""
    span = cdist(tree.nodes, tree.nodes).max()
    is_bent = _RESOLVED <= span < _BENT * tree.edge_lengths.sum()
    return "curve" if is_bent and not _has_bulk(sizes) else "line"


def _has_bulk(sizes: np.ndarray) -> bool:
    second, largest = np.sort(sizes)[-2:]
    return bool(largest >= _CORE * second)


def _turns(tree: Skeleton) -> list[tuple[int, int, int, float]]:
    """List each node with every two of its neighbours, and the angle between them."""
    turns = []
    for node, neighbours in enumerate(tree.neighbours()):
        for pair in combinations(neighbours, 2):
            first, second = tree.nodes[list(pair)] - tree.nodes[node]
            cosine = first @ second / np.sqrt(first @ first * (second @ second) + 1e-24)
            turns.append((node, *pair, float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))))
    return turns


def _flare(tree: Skeleton, nodes: list[Node], links: Links, sizes: np.ndarray) -> int | None:
    """Find a leaf that only makes a gradient or a cluster wider, with no hollow beside it."""
    is_resolved = cdist(tree.nodes, tree.nodes).max() >= _RESOLVED
    for node, first, second, angle in _turns(tree):
        leaves = [each for each in (first, second) if tree.degrees[each] == 1]
        is_core = sizes[node] >= 0.5
        is_outweighed = sizes[node] < 0.7 * sizes[[first, second]].max()
        widest = _CORNER if is_resolved else (_ACUTE + _CORNER) / 2 if is_outweighed else _ACUTE
        if not leaves or is_core or angle >= widest:
            continue
        leaf = min(leaves, key=sizes.__getitem__)
        is_attached = links.between(nodes[node], nodes[leaf]) == Link.CONTINUUM
        if is_attached and links.between(nodes[first], nodes[second]) < Link.DIP:
            return leaf
    return None
