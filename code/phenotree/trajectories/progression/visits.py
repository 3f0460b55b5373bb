"""How patients with several rows move over the tree."""

import numpy as np
import pandas as pd

from phenotree.stats.disclosure import Grouping
from phenotree.stats.estimates import weighted_means
from phenotree.trajectories.cohort import PlacedCohort


def movements(cohort: PlacedCohort) -> pd.DataFrame:
    """Return a row for each patient who has several visits, on the index of their last.

    Parameters
    ----------
    cohort
        A placed cohort.

    Examples
    --------
    >>> import phenotree as pt
    >>> table = pt.datasets.simulate_cohort(40, visits=3).table
    >>> model = pt.TrajectoryModel(id="pid", visit="visit", n_nodes=5).fit(table)
    >>> movements(PlacedCohort(model, table))["visits"].unique().tolist()
    [3]
    """
    order = cohort.data.timeline.visits
    rows = pd.DataFrame(
        {
            "patient": cohort.data.patients,
            "order": order,
            "pseudotime": cohort.pseudotime,
            "segment": cohort.segment,
        }
    )
    rows = rows.dropna().sort_values(["patient", "order"], kind="stable").reset_index(names="row")
    steps = rows.groupby("patient")["pseudotime"].diff()
    rows = rows.assign(forward=steps > 1e-9, backward=steps < -1e-9)
    moves = rows.groupby("patient").agg(
        visits=("row", "size"),
        first_row=("row", "first"),
        last_row=("row", "last"),
        first_segment=("segment", "first"),
        last_segment=("segment", "last"),
        first_pseudotime=("pseudotime", "first"),
        last_pseudotime=("pseudotime", "last"),
        steps_forward=("forward", "sum"),
        steps_backward=("backward", "sum"),
    )
    moves = moves[moves["visits"] > 1]
    return moves.set_axis(cohort.table.index[moves["last_row"]])


def forward_proportions(cohort: PlacedCohort, moves: pd.DataFrame) -> pd.DataFrame:
    """Return how often the last visit lies beyond the first, among patients who moved at all."""
    moves = moves[~pd.Series(cohort.patients[moves["last_row"]]).duplicated().to_numpy()]
    change = (moves["last_pseudotime"] - moves["first_pseudotime"]).to_numpy()
    moved, forward = np.abs(change) > 1e-9, (change > 0)[:, None] * 1.0
    groupings = [{"All patients who moved": moved}]
    for endpoint in cohort.data.endpoints[:1]:
        if endpoint.outcome.is_event:
            events = endpoint.values[moves["last_row"]]
            groupings.append(
                {
                    "With the outcome at last": moved & (events == 1),
                    "Without": moved & (events == 0),
                }
            )
    tables, patients = [], np.arange(moved.sum())
    for groups in groupings:
        member = np.array(list(groups.values()))[:, moved]
        estimate = weighted_means(
            member, forward[moved], is_proportion=np.array([True]), patients=patients
        ).without(Grouping(member, patients).hidden(forward[moved], [True], ["forward"]))
        table = pd.DataFrame(np.hstack(estimate), list(groups), ["proportion", "low", "high"])
        tables.append(table.assign(patients=member.sum(axis=1)))
    return pd.concat(tables)
