"""Make a fitted tree fit to read: prune twigs and thin segments, and extend the leaves."""

from itertools import pairwise

import numpy as np

from phenotree.geometry.tree.placement import project
from phenotree.geometry.tree.skeleton import Skeleton

_FINE_ENOUGH = 20


def tidy(
    skeleton: Skeleton, rows: np.ndarray, min_segment_size: int, *, prune_twigs: bool = True
) -> Skeleton:
    """Prune and extend, until every segment is nearest to at least `min_segment_size` rows."""
    skeleton = subdivide(prune(skeleton, rows) if prune_twigs else skeleton)
    while True:
        # Sizes are counted after extension, which can move rows between segments.
        extended = extend(skeleton, rows)
        sizes = segment_sizes(extended, rows)
        if len(sizes) == 1 or sizes.min() >= min_segment_size:
            return extended
        smallest = extended.segments()[sizes.argmin()]
        skeleton = skeleton.without([node for node in smallest if node < len(skeleton.nodes)])


def prune(skeleton: Skeleton, rows: np.ndarray) -> Skeleton:
    """Remove leaves attached directly to a fork, the one with the fewest rows first."""
    while len(skeleton.forks):
        twigs = [
            (size, segment)
            for size, segment in zip(
                segment_sizes(skeleton, rows), skeleton.segments(), strict=True
            )
            if len(segment) == 2 and skeleton.degrees[segment].min() == 1
        ]
        if not twigs:
            break
        skeleton = skeleton.without(min(twigs)[1])
    return skeleton


def subdivide(skeleton: Skeleton) -> Skeleton:
    """Cut the edges of a small tree, so that its nodes can show how things change along it."""
    lengths = skeleton.edge_lengths
    if len(lengths) >= _FINE_ENOUGH or not lengths.any():
        return skeleton
    nodes, edges = list(skeleton.nodes), list[tuple[int, int]]()
    for (start, end), fraction in zip(
        skeleton.edges.tolist(), lengths / lengths.sum(), strict=True
    ):
        between = np.linspace(nodes[start], nodes[end], max(1, round(_FINE_ENOUGH * fraction)) + 1)[
            1:-1
        ]
        edges += pairwise([start, *range(len(nodes), len(nodes) + len(between)), end])
        nodes += list(between)
    return Skeleton(np.array(nodes), np.array(edges))


def extend(skeleton: Skeleton, rows: np.ndarray) -> Skeleton:
    """Add a node beyond each leaf, so that the rows which overhang it keep distinct positions."""
    nearest = project(rows, skeleton).nodes(skeleton)
    neighbours = skeleton.neighbours()
    nodes, edges = list(skeleton.nodes), skeleton.edges.tolist()
    for leaf in skeleton.leaves:
        step = skeleton.nodes[leaf] - skeleton.nodes[neighbours[leaf][0]]
        direction = step / max(np.linalg.norm(step), 1e-100)
        overhang = ((rows[nearest == leaf] - skeleton.nodes[leaf]) @ direction).max(initial=0)
        if overhang > 0:
            edges.append([leaf, len(nodes)])
            nodes.append(skeleton.nodes[leaf] + overhang * direction)
    return Skeleton(np.array(nodes), np.array(edges))


def segment_sizes(skeleton: Skeleton, rows: np.ndarray) -> np.ndarray:
    """Count the rows nearest to each of the skeleton's segments."""
    labels = skeleton.edge_segments()
    return np.bincount(labels[project(rows, skeleton).edge], minlength=labels.max() + 1)
