"""One step of the search: screen edits on the rows near them, then refit the best few.

An edit changes little far from where it is made. So a tree inherits its predecessor's forecasts
of what each edit would gain, and only the promising ones are screened afresh, as in Minoux's
lazy greedy algorithm.
"""

from typing import NamedTuple

import numpy as np

from phenotree.geometry.tree.assignment import (
    Assignment,
    Nearest,
    assign,
    copy_lines,
    new_assignment,
    new_nearest,
)
from phenotree.geometry.tree.compiling import kernel, subroutine
from phenotree.geometry.tree.edits import (
    N_KINDS,
    NOT_ALLOWED,
    REGRAFT,
    SHOOT,
    Edit,
    apply_edit,
    list_partners,
    touches,
)
from phenotree.geometry.tree.elastic import NO_NODE, Elasticity, System, Tree, new_system, settle
from phenotree.geometry.tree.rows import Rows
from phenotree.geometry.tree.screening import (
    Neighbourhoods,
    list_neighbourhoods,
    new_neighbourhoods,
    reassign_near,
    worst_fitted,
)

UNKNOWN = -np.inf  # a forecast that forces its edit to be screened

# Inherited forecasts improve by this proportion of each step's change in energy, so that no edit is
# written off for ever.
_OPTIMISM = 0.05


class Patience(NamedTuple):
    """When to stop refitting: after so many passes, or once the relative gain is this small."""

    max_passes: int
    tolerance: float


_FINALIST = Patience(max_passes=2, tolerance=0.0)
WINNER = Patience(max_passes=10, tolerance=1e-4)


class Move(NamedTuple):
    """The kinds of edit that compete in one step, and how many of them are refitted."""

    first_kind: int
    end_kind: int
    added_nodes: int
    n_finalists: int


class Record(NamedTuple):
    """A fitted tree, with what is known about editing it."""

    tree: Tree
    forecast: np.ndarray  # the change in energy expected of each edit, over (node, kind)
    energy: float


class Agenda(NamedTuple):
    """The edits of one step, as tables over (node, kind)."""

    partner: np.ndarray
    priority: np.ndarray  # the forecast, or infinity for an edit that is out of the running
    screened: np.ndarray
    distances: np.ndarray  # scratch: from one node to every other


class Search(NamedTuple):
    """The problem, and all the memory that solving it needs."""

    rows: Rows
    elasticity: Elasticity
    branching: bool
    system: System
    agenda: Agenda
    # These describe the tree being edited,
    nearest: Nearest
    assignment: Assignment
    neighbourhoods: Neighbourhoods
    # and these the tree after the edit on trial.
    renumbered: np.ndarray
    trial_nearest: Nearest
    trial_assignment: Assignment


def new_search(rows: Rows, elasticity: Elasticity, branching: bool, max_nodes: int) -> Search:
    table = (max_nodes, N_KINDS)
    return Search(
        rows,
        elasticity,
        branching,
        system=new_system(max_nodes, rows.points.shape[1]),
        agenda=Agenda(
            np.zeros(table, np.int64), np.zeros(table), np.zeros(table, bool), np.zeros(max_nodes)
        ),
        nearest=new_nearest(rows, max_nodes),
        assignment=new_assignment(rows, max_nodes),
        neighbourhoods=new_neighbourhoods(rows, max_nodes),
        renumbered=np.full(max_nodes + 1, NO_NODE, np.int64),
        trial_nearest=new_nearest(rows, max_nodes),
        trial_assignment=new_assignment(rows, max_nodes),
    )


@kernel
def survey(search: Search, tree: Tree) -> None:
    """Find the rows near each node of `tree`. Any number of steps can then start from it."""
    assign(search.rows, tree.nodes, search.nearest, search.assignment, with_second=True)
    list_neighbourhoods(search.rows, search.nearest, search.neighbourhoods)


@kernel
def take_step(search: Search, start: Record, move: Move, best: Record, trial: Tree) -> float:
    """Look for an edit of `start`, the tree last surveyed, with less energy than `best.energy`.

    If there is one, fill the arrays of `best` and return its energy; otherwise return infinity.
    The forecasts of `start` are refreshed, and `trial` is scratch.
    """
    _draw_up_agenda(search, start, move)
    agenda, least, n_refitted = search.agenda, best.energy, 0
    while n_refitted < move.n_finalists:
        edit = _most_promising(agenda, len(start.forecast), move)
        if edit.node == NO_NODE:
            break
        entry = edit.node, edit.kind
        made = _start_trial(search, start.tree, edit, trial)
        if not agenda.screened[entry]:
            change = _screen(search, edit, trial, made) - start.energy
            start.forecast[entry] = agenda.priority[entry] = change
            agenda.screened[entry] = True
            continue
        agenda.priority[entry] = np.inf
        n_refitted += 1
        energy = _refit(search, edit, trial)
        if energy < least:
            least = energy
            _bequeath(start, search.renumbered, made, trial, energy, best)
    if least == best.energy:
        return np.inf
    return relax(search, best.tree, search.trial_assignment, WINNER)


@kernel
def relax(search: Search, tree: Tree, assignment: Assignment, patience: Patience) -> float:
    """Alternate assigning rows and moving nodes, and return the energy reached."""
    energy = np.inf
    for _ in range(patience.max_passes):
        assign(search.rows, tree.nodes, search.trial_nearest, assignment, with_second=False)
        former, energy = energy, _settle(search, tree, assignment)
        if former - energy <= patience.tolerance * energy:
            break
    return energy


@subroutine
def _draw_up_agenda(search: Search, start: Record, move: Move) -> None:
    partner, priority, screened, distances = search.agenda
    list_partners(start.tree, search.branching, move.end_kind, partner, distances)
    for node in range(len(start.forecast)):
        for kind in range(move.first_kind, move.end_kind):
            allowed = partner[node, kind] != NOT_ALLOWED
            priority[node, kind] = start.forecast[node, kind] if allowed else np.inf
            screened[node, kind] = False


@subroutine
def _most_promising(agenda: Agenda, n_nodes: int, move: Move) -> Edit:
    edit, least = Edit(move.first_kind, NO_NODE, NO_NODE), np.inf
    for node in range(n_nodes):
        for kind in range(move.first_kind, move.end_kind):
            if agenda.priority[node, kind] < least:
                least = agenda.priority[node, kind]
                edit = Edit(kind, node, agenda.partner[node, kind])
    return edit


@subroutine
def _start_trial(search: Search, tree: Tree, edit: Edit, trial: Tree) -> int:
    """Apply an edit, carry each node's moments over to its new index, and return the node made."""
    old, new = search.assignment.moments, search.trial_assignment.moments
    aim = old[edit.node]
    if edit.kind == SHOOT:
        row = worst_fitted(search.rows, search.nearest, search.neighbourhoods, edit.node)
        aim = search.rows.moments[row]
    made = apply_edit(edit, tree, aim, trial, search.renumbered)

    for node in range(len(trial.nodes)):
        for column in range(new.shape[1]):
            new[node, column] = 0
    for node in range(len(tree.nodes)):
        heir = search.renumbered[node]
        for column in range(new.shape[1]):
            new[heir, column] += old[node, column]
    return made


@subroutine
def _screen(search: Search, edit: Edit, trial: Tree, made: int) -> float:
    """The energy of a trial if only the rows near the edit may change owner."""
    if edit.kind < REGRAFT:
        reassign_near(
            search.rows,
            search.nearest,
            search.neighbourhoods,
            edit,
            search.renumbered,
            made,
            trial.nodes[made],
            search.trial_assignment.moments,
        )
    return _settle(search, trial, search.trial_assignment)


@subroutine
def _refit(search: Search, edit: Edit, trial: Tree) -> float:
    """The energy of a trial after a few passes over all the rows."""
    assignment = search.trial_assignment
    for row in range(len(assignment.owner)):
        assignment.owner[row] = search.renumbered[search.assignment.owner[row]]
    if edit.kind >= REGRAFT:  # no node has moved yet, so a pass over the rows would be wasted
        _settle(search, trial, assignment)
    return relax(search, trial, assignment, _FINALIST)


@subroutine
def _settle(search: Search, tree: Tree, assignment: Assignment) -> float:
    squared_radius = search.rows.squared_radius
    return settle(tree, assignment.moments, squared_radius, search.elasticity, search.system)


@subroutine
def _bequeath(
    start: Record, renumbered: np.ndarray, made: int, trial: Tree, energy: float, heir: Record
) -> None:
    """Copy a trial to `heir`, with the forecasts of `start` except around the edit."""
    copy_lines(trial.nodes, heir.tree.nodes)
    for node in range(len(trial.parent)):
        heir.tree.parent[node] = trial.parent[node]
        for kind in range(N_KINDS):
            heir.forecast[node, kind] = UNKNOWN
    optimism = _OPTIMISM * abs(energy - start.energy)
    for node in range(len(start.forecast)):
        if not touches(trial, renumbered[node], made):
            for kind in range(N_KINDS):
                heir.forecast[renumbered[node], kind] = start.forecast[node, kind] - optimism
