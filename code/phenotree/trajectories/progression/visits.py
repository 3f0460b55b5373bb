"""How patients with several rows move over the tree."""

import numpy as np
import pandas as pd

from phenotree.stats.estimates import weighted_means
from phenotree.trajectories.cohort import PlacedCohort


def movements(cohort: PlacedCohort) -> pd.DataFrame:
    """Return a row for each patient who has several visits, on the index of their last."""
    order = cohort.visits
    rows = pd.DataFrame(
        {
            "patient": cohort.patients,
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


def forward_shares(cohort: PlacedCohort, moves: pd.DataFrame) -> pd.DataFrame:
    """Return how often the last visit lies beyond the first, among patients who moved at all."""
    change = (moves["last_pseudotime"] - moves["first_pseudotime"]).to_numpy()
    moved = np.abs(change) > 1e-9
    groups = {"All patients who moved": moved}
    for outcome in cohort.model.follow_up_.outcomes[:1]:
        if outcome.is_event:
            events = outcome.values(cohort.table)[moves["last_row"]]
            groups |= {
                "With the outcome at last": moved & (events == 1),
                "Without": moved & (events == 0),
            }
    member = np.array(list(groups.values()))
    shares = weighted_means(
        member,
        (change > 0)[:, None] * 1.0,
        is_share=np.array([True]),
        patients=np.arange(len(moves)),
    )
    return pd.DataFrame(np.hstack(shares), list(groups), ["share", "low", "high"]).assign(
        patients=member.sum(axis=1)
    )
