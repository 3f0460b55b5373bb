"""Estimate the energy after an edit while reassigning only the rows near it."""

from typing import NamedTuple

import numpy as np

from phenotree.tree.assignment import NOBODY, Assignment, Nearest, transfer
from phenotree.tree.compiling import subroutine
from phenotree.tree.rows import Rows


class Neighbourhoods(NamedTuple):
    """For each node, then for NOBODY, the rows to which it is nearest or second nearest."""

    size: np.ndarray
    end: np.ndarray  # node j has members[end[j] - size[j] : end[j]]
    members: np.ndarray


def new_neighbourhoods(rows: Rows, max_nodes: int) -> Neighbourhoods:
    size, end = np.zeros((2, max_nodes + 1), np.int64)
    return Neighbourhoods(size, end, np.zeros(2 * len(rows.points), np.int64))


@subroutine
def list_neighbourhoods(nearest: Nearest, neighbourhoods: Neighbourhoods) -> None:
    """A counting sort. NOBODY's neighbourhood holds only the trimmed rows."""
    size, end, members = neighbourhoods
    n_rows = len(members) // 2
    for node in range(len(size)):
        size[node] = 0
    for row in range(n_rows):
        size[nearest.first[row]] += 1
        size[nearest.second[row]] += nearest.second[row] != NOBODY
    for node in range(1, len(size)):
        end[node] = size[node - 1] + (end[node - 1] if node > 1 else 0)
    end[0] = 0
    for row in range(n_rows):
        members[end[nearest.first[row]]] = row
        end[nearest.first[row]] += 1
        if nearest.second[row] != NOBODY:
            members[end[nearest.second[row]]] = row
            end[nearest.second[row]] += 1


@subroutine
def reassign_near(
    rows: Rows,
    members: np.ndarray,
    nearest: Nearest,
    renumbered: np.ndarray,
    made: int,
    trial: Assignment,
) -> None:
    """Let each row choose between its two nearest nodes before the edit and the node it made."""
    nodes = nearest.nodes
    for row in members:
        first, second = renumbered[nearest.first[row]], renumbered[nearest.second[row]]
        first = made if first == NOBODY else first
        second = made if second == NOBODY else second
        to_first = to_second = to_made = np.float32(0)
        for column in range(rows.points.shape[1]):
            x = rows.points[row, column]
            a, b, c = x - nodes[first, column], x - nodes[second, column], x - nodes[made, column]
            to_first += a * a
            to_second += b * b
            to_made += c * c
        owner, distance = (first, to_first) if to_first <= to_second else (second, to_second)
        owner, distance = (owner, distance) if distance <= to_made else (made, to_made)
        owner = owner if distance < rows.squared_radius else NOBODY
        if owner != trial.owner[row]:
            transfer(rows, row, owner, trial)
