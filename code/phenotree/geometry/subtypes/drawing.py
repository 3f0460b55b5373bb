"""The principal tree through subtypes."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from phenotree.geometry.subtypes.grouping import Grouping
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.geometry.tree.tidying import extend

# In units of the noise.
_EDGE_LENGTH, _CLUSTER_RADIUS = 0.8, 1.2


class Drawing(NamedTuple):
    skeleton: Skeleton
    #: Each edge's subtype.
    labels: np.ndarray
    #: Marks the edges that only hold the tree together, across a space without patients.
    is_void: np.ndarray
    #: The node at the middle of the largest subtype.
    centre: int


def draw(
    grouping: Grouping, centres: np.ndarray, points: np.ndarray, labels: np.ndarray
) -> Drawing:
    """Run a tree through the `centres` of a grouping's nodes, and on to the farthest points."""
    nodes, edges = list(centres), list[tuple[int, int]]()
    owners, is_void = list[int](), list[bool]()
    for ends, crosses_void in zip(grouping.tree.edges.tolist(), grouping.is_void, strict=True):
        start, end = centres[ends]
        length = float(np.linalg.norm(end - start))
        if crosses_void:
            stub = min(_CLUSTER_RADIUS / length, 1 / 3)
            cuts = np.array([0, stub, 1 - stub, 1])
        else:
            cuts = np.linspace(0, 1, max(2, round(length / _EDGE_LENGTH)) + 1)
        edges += pairwise([ends[0], *range(len(nodes), len(nodes) + len(cuts) - 2), ends[1]])
        nodes += list(start + np.outer(cuts[1:-1], end - start))
        is_void += [False, True, False] if crosses_void else [False] * (len(cuts) - 1)
        first, second = grouping.labels[ends]
        positions = (points - start) @ (end - start) / length**2
        n_first = _border(positions[labels == first], positions[labels == second], cuts)
        owners += [first if first >= 0 else second] * n_first
        owners += [second if second >= 0 else first] * (len(cuts) - 1 - n_first)

    skeleton, void = Skeleton(np.array(nodes), np.array(edges)), np.array(is_void)
    extended = extend(skeleton, points)
    # An extension takes the subtype of the leaf that it starts from.
    before = [
        int((skeleton.edges == leaf).any(axis=1).argmax())
        for leaf in extended.edges[len(edges) :, 0]
    ]
    return Drawing(
        extended,
        np.array(owners)[[*range(len(edges)), *before]],
        np.append(void, np.zeros(len(before), dtype=bool)),
        int(np.argmax(np.where(grouping.labels == 0, grouping.sizes, 0))),
    )


def _border(first: np.ndarray, second: np.ndarray, cuts: np.ndarray) -> int:
    """Return the inner cut that best parts two subtypes' positions along an edge."""
    misplaced = [(first > cut).sum() + (second < cut).sum() for cut in cuts[1:-1]]
    return 1 + int(np.argmin(misplaced))
