"""One step of the search: screen every edit on the rows near it, then refit the best few."""

from typing import NamedTuple

import numpy as np

from phenotree.tree.assignment import (
    NOBODY,
    Assignment,
    Nearest,
    assign,
    copy_lines,
    new_assignment,
    new_nearest,
)
from phenotree.tree.compiling import kernel, subroutine
from phenotree.tree.edits import SPROUT, Edit, apply_edit
from phenotree.tree.elastic import NO_NODE, Elasticity, System, Tree, new_system, settle
from phenotree.tree.rows import Rows
from phenotree.tree.screening import (
    Neighbourhoods,
    list_neighbourhoods,
    new_neighbourhoods,
    reassign_near,
)

T = np.array([2, 4, 2, 10, 1e-4, 1e-4, 2])


class Workspace(NamedTuple):
    """All the memory that a search needs, allocated once."""

    nearest: Nearest
    current: Assignment  # for the tree being edited
    trial: Assignment  # for an edited tree
    neighbourhoods: Neighbourhoods
    renumbered: np.ndarray
    scores: np.ndarray
    system: System
    T: np.ndarray


def new_workspace(rows: Rows, max_nodes: int) -> Workspace:
    return Workspace(
        nearest=new_nearest(rows, max_nodes),
        current=new_assignment(rows, max_nodes),
        trial=new_assignment(rows, max_nodes),
        neighbourhoods=new_neighbourhoods(rows, max_nodes),
        renumbered=np.full(max_nodes + 1, NO_NODE, np.int64),
        scores=np.zeros(2 * max_nodes),
        system=new_system(max_nodes, rows.points.shape[1]),
        T=T,
    )


@kernel
def apply_best_edit(
    rows: Rows,
    elasticity: Elasticity,
    tree: Tree,
    edits: np.ndarray,
    best: Tree,
    trial: Tree,
    work: Workspace,
) -> float:
    """Write the best edited tree to `best`, using `trial` as scratch, and return its energy."""
    assign(rows, tree.nodes, work.nearest, work.current)
    list_neighbourhoods(work.nearest, work.neighbourhoods)
    for index in range(len(edits)):
        edit = Edit(edits[index, 0], edits[index, 1])
        work.scores[index] = _screen(rows, elasticity, tree, edit, trial, work)

    least = np.inf
    for _ in range(int(work.T[1] if edits[0, 0] == SPROUT else work.T[6])):
        index = 0
        for other in range(len(edits)):
            if work.scores[other] < work.scores[index]:
                index = other
        work.scores[index] = np.inf
        _start_trial(tree, Edit(edits[index, 0], edits[index, 1]), trial, work)
        for row in range(len(rows.points)):
            work.trial.owner[row] = work.renumbered[work.current.owner[row]]
        energy = relax(rows, elasticity, trial, work, int(work.T[2]), 0.0)
        if energy < least:
            least = energy
            copy_lines(trial.nodes, best.nodes)
            for node in range(len(trial.parent)):
                best.parent[node] = trial.parent[node]
    return relax(rows, elasticity, best, work, int(work.T[3]), work.T[4])


@kernel
def relax(
    rows: Rows,
    elasticity: Elasticity,
    tree: Tree,
    work: Workspace,
    max_passes: int,
    tolerance: float,
) -> float:
    energy = np.inf
    for _ in range(max_passes):
        assign(rows, tree.nodes, work.nearest, work.trial)
        former = energy
        energy = settle(tree, work.trial.moments, rows.squared_radius, elasticity, work.system)
        if former - energy <= tolerance * energy:
            break
    return energy


@subroutine
def _start_trial(tree: Tree, edit: Edit, trial: Tree, work: Workspace) -> int:
    """Apply an edit and carry each node's moments over to its new index."""
    old, new = work.current.moments, work.trial.moments
    made = apply_edit(edit, tree, old, trial, work.renumbered)
    for node in range(len(trial.nodes)):
        for column in range(new.shape[1]):
            new[node, column] = 0
    for node in range(len(tree.nodes)):
        target = work.renumbered[node]
        for column in range(new.shape[1]):
            new[target, column] += old[node, column]
    return made


@subroutine
def _screen(
    rows: Rows, elasticity: Elasticity, tree: Tree, edit: Edit, trial: Tree, work: Workspace
) -> float:
    made = _start_trial(tree, edit, trial, work)
    size, end, members = work.neighbourhoods
    touched = (edit.node, NOBODY if edit.kind == SPROUT else tree.parent[edit.node])
    for node in touched:
        for row in members[end[node] - size[node] : end[node]]:
            work.trial.owner[row] = work.renumbered[work.current.owner[row]]
    energy = np.inf
    for _ in range(int(work.T[0])):
        copy_lines(trial.nodes, work.nearest.nodes)
        for node in touched:
            nearby = members[end[node] - size[node] : end[node]]
            reassign_near(rows, nearby, work.nearest, work.renumbered, made, work.trial)
        energy = settle(trial, work.trial.moments, rows.squared_radius, elasticity, work.system)
    return energy
