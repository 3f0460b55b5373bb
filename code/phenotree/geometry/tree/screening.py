"""Judge an edit cheaply, by offering the node that it made only to the rows near it."""

from typing import NamedTuple

import numpy as np

from phenotree.geometry.tree.assignment import NOBODY, Nearest, transfer
from phenotree.geometry.tree.compiling import subroutine
from phenotree.geometry.tree.edits import Edit
from phenotree.geometry.tree.rows import WEIGHT, Rows


class Neighbourhoods(NamedTuple):
    """For each node, the rows to which it is nearest or second nearest.

    The last neighbourhood is NOBODY's, and holds the trimmed rows.
    """

    size: np.ndarray
    end: np.ndarray  # node j has members[end[j] - size[j] : end[j]]
    members: np.ndarray


def new_neighbourhoods(rows: Rows, max_nodes: int) -> Neighbourhoods:
    size, end = np.zeros((2, max_nodes + 1), np.int64)
    return Neighbourhoods(size, end, np.zeros(2 * len(rows.points), np.int64))


@subroutine
def list_neighbourhoods(rows: Rows, nearest: Nearest, neighbourhoods: Neighbourhoods) -> None:
    """Fill `neighbourhoods` by a counting sort."""
    size, end, members = neighbourhoods
    for node in range(len(size)):
        size[node] = 0
    for row in range(len(rows.points)):
        size[nearest.first[row]] += 1
        size[nearest.second[row]] += nearest.second[row] != NOBODY
    end[0] = 0
    for node in range(1, len(size)):
        end[node] = end[node - 1] + size[node - 1]
    for row in range(len(rows.points)):
        first, second = nearest.first[row], nearest.second[row]
        members[end[first]] = row
        end[first] += 1
        if second != NOBODY:
            members[end[second]] = row
            end[second] += 1


@subroutine
def worst_fitted(rows: Rows, nearest: Nearest, neighbourhoods: Neighbourhoods, node: int) -> int:
    """The row of this node that adds most to the energy; row 0 if it has none."""
    size, end, members = neighbourhoods
    worst, largest = 0, -1.0
    for index in range(end[node] - size[node], end[node]):
        row = members[index]
        misfit = nearest.to_first[row] * rows.moments[row, WEIGHT]
        if nearest.first[row] == node and misfit > largest:
            worst, largest = row, misfit
    return worst


@subroutine
def reassign_near(
    rows: Rows,
    nearest: Nearest,
    neighbourhoods: Neighbourhoods,
    edit: Edit,
    renumbered: np.ndarray,
    made: int,
    position: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Update `moments` for a node `made` at `position`. All other nodes are where they were."""
    size, end, members = neighbourhoods
    for node, other in ((edit.node, edit.partner), (edit.partner, edit.node)):
        for index in range(end[node] - size[node], end[node]):
            row = members[index]
            if nearest.first[row] == other:
                continue  # it is in both neighbourhoods
            former = renumbered[nearest.first[row]]
            rival, to_rival = former, nearest.to_first[row]
            if rival == made:
                rival, to_rival = renumbered[nearest.second[row]], nearest.to_second[row]
            if rival == made:
                rival, to_rival = NOBODY, np.float32(rows.squared_radius)

            to_made = 0.0
            for column in range(len(position)):
                gap = rows.points[row, column] - position[column]
                to_made += gap * gap
            owner = made if to_made < to_rival else rival
            if owner != former:
                transfer(rows.moments[row], moments[former], moments[owner])
