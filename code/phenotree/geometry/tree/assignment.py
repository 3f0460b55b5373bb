"""Give each row to its nearest node, and keep the moments of each node's rows."""

from typing import NamedTuple

import numpy as np

from phenotree.geometry.tree.compiling import kernel, subroutine
from phenotree.geometry.tree.rows import BLOCK_COLUMNS, BLOCK_ROWS, Rows, aligned_zeros

# The owner of a trimmed row. As an index it is the spare last line of a table of moments, so
# trimmed rows need no special case.
NOBODY = -1


class Assignment(NamedTuple):
    owner: np.ndarray  # for each row, the node whose moments include it
    moments: np.ndarray  # for each node, then for NOBODY


class Nearest(NamedTuple):
    """The two nodes nearest to each row, with their squared distances."""

    first: np.ndarray
    second: np.ndarray
    to_first: np.ndarray
    to_second: np.ndarray
    to_node: np.ndarray  # scratch: from one block of rows to one node,
    to_partner: np.ndarray  # and to the next
    nodes: np.ndarray  # scratch: the nodes as float32, padded like the blocks


def new_assignment(rows: Rows, max_nodes: int) -> Assignment:
    n, width = rows.moments.shape
    return Assignment(np.full(n, NOBODY, np.int32), np.zeros((max_nodes + 1, width)))


def new_nearest(rows: Rows, max_nodes: int) -> Nearest:
    n_blocks, n_columns, _ = rows.blocks.shape
    n = n_blocks * BLOCK_ROWS
    return Nearest(
        first=aligned_zeros(n, np.int32),
        second=aligned_zeros(n, np.int32),
        to_first=aligned_zeros(n, np.float32),
        to_second=aligned_zeros(n, np.float32),
        to_node=aligned_zeros(BLOCK_ROWS, np.float32),
        to_partner=aligned_zeros(BLOCK_ROWS, np.float32),
        nodes=np.zeros((max_nodes, n_columns), np.float32),
    )


@kernel
def assign(
    rows: Rows, nodes: np.ndarray, nearest: Nearest, assignment: Assignment, with_second: bool
) -> None:
    """Update `assignment` for these nodes. Only rows that change owner touch the moments.

    Most callers need no second-nearest node, and are much faster without.
    """
    copy_lines(nodes, nearest.nodes)
    for block in range(len(rows.blocks)):
        _find_nearest(rows, block, len(nodes), nearest, with_second)
    for row in range(len(rows.moments)):
        former, owner = assignment.owner[row], nearest.first[row]
        if owner != former:
            transfer(rows.moments[row], assignment.moments[former], assignment.moments[owner])
            assignment.owner[row] = owner


@subroutine
def copy_lines(source: np.ndarray, target: np.ndarray) -> None:
    for line in range(len(source)):
        for column in range(source.shape[1]):
            target[line, column] = source[line, column]


@subroutine
def transfer(moments: np.ndarray, giver: np.ndarray, taker: np.ndarray) -> None:
    for column in range(len(moments)):
        giver[column] -= moments[column]
        taker[column] += moments[column]


@subroutine
def _find_nearest(
    rows: Rows, block: int, n_nodes: int, nearest: Nearest, with_second: bool
) -> None:
    """Every inner loop runs over the rows of a block without branching, and so vectorises.

    Nodes go in pairs, which halves the reading of rows. A node that must go alone, as the odd last
    one or to be ranked second, is its own partner.
    """
    start = block * BLOCK_ROWS
    first, to_first = nearest.first[start:], nearest.to_first[start:]
    second, to_second = nearest.second[start:], nearest.to_second[start:]
    to_node, to_partner, columns = nearest.to_node, nearest.to_partner, rows.blocks[block]
    for row in range(BLOCK_ROWS):
        first[row] = second[row] = NOBODY
        to_first[row] = to_second[row] = rows.squared_radius

    for index in range(0, n_nodes, 1 if with_second else 2):
        is_alone = with_second or index + 1 == n_nodes
        node, partner = np.int32(index), np.int32(index if is_alone else index + 1)
        y, z = nearest.nodes[node], nearest.nodes[partner]
        for group in range(len(y) // BLOCK_COLUMNS):
            c = group * BLOCK_COLUMNS
            y0, y1, y2, y3 = y[c], y[c + 1], y[c + 2], y[c + 3]
            z0, z1, z2, z3 = z[c], z[c + 1], z[c + 2], z[c + 3]
            for row in range(BLOCK_ROWS):
                x0, x1 = columns[c, row], columns[c + 1, row]
                x2, x3 = columns[c + 2, row], columns[c + 3, row]
                to_node[row] = _plus_squares(to_node[row], x0 - y0, x1 - y1, x2 - y2, x3 - y3)
                to_partner[row] = _plus_squares(to_partner[row], x0 - z0, x1 - z1, x2 - z2, x3 - z3)

        if with_second:
            for row in range(BLOCK_ROWS):
                distance, best, runner_up = to_node[row], to_first[row], to_second[row]
                loser = best if distance < best else distance
                loser_node = first[row] if distance < best else node
                second[row] = loser_node if loser < runner_up else second[row]
                to_second[row] = loser if loser < runner_up else runner_up
        for row in range(BLOCK_ROWS):
            one, other, best = to_node[row], to_partner[row], to_first[row]
            nearer = partner if other < one else node
            distance = other if other < one else one
            first[row] = nearer if distance < best else first[row]
            to_first[row] = distance if distance < best else best
            to_node[row] = to_partner[row] = 0


@subroutine
def _plus_squares(total: float, d0: float, d1: float, d2: float, d3: float) -> float:
    return total + d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3
