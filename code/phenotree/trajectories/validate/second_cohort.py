"""Check a saved tree against a cohort that it was not fitted to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.datasets.sources import open_source
from phenotree.stats.estimates import FEWEST_PATIENTS, auc
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.model import load_tree

_RISK_GROUPS = 5


def place_cohort(
    model: str | None, table: str, labels: dict[str, str] | None = None
) -> PlacedCohort:
    """Put a table on a saved tree. It may lack the id, the outcomes and the described columns.

    Parameters
    ----------
    model
        The path of a saved `TrajectoryModel`.
    table
        A catalogued data set, or the path of a file.
    labels
        The names of columns, for readers.

    Examples
    --------
    >>> import tempfile
    >>> import phenotree as pt
    >>> model = pt.TrajectoryModel(id="pid", n_nodes=5).fit(pt.datasets.load("simulated")[:90])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/model.phenotree")
    ...     len(place_cohort(f"{folder}/model.phenotree", "simulated"))
    1800
    """
    if model is None or not Path(model).is_file():
        raise InputError(
            f"There is no saved tree at {model}. Run a study first, and name its model, as in "
            "--set model=data/derived/STUDY/model.phenotree."
        )
    fitted = load_tree(model)
    source = open_source(table, {}, labels=labels, preset=False, text=fitted.text_columns)
    return PlacedCohort(fitted, source.table, source.labels)


def check(parameters: Mapping[str, Any]) -> str:
    """Raise the InputError that the notebook would, or say how the table was read."""
    cohort = place_cohort(parameters["model"], parameters["table"], parameters.get("labels"))
    return cohort.data.reading(cohort.labels)


def occupancy(cohort: PlacedCohort) -> pd.DataFrame:
    """Return each segment's proportion of the training rows and of these."""
    by_edge = cohort.model.edge_proportions_
    proportions = {
        "training": np.bincount(cohort.routes.edge_segments, by_edge)[1:],
        "here": np.bincount(cohort.segment, minlength=len(cohort.routes.segments) + 1)[1:]
        / len(cohort),
    }
    table = pd.DataFrame(proportions, pd.Index(cohort.routes.segments, name=cohort.part))
    return table.assign(withheld=cohort.grouping(cohort.by_segment).hidden_sizes)


def calibration(cohort: PlacedCohort) -> pd.DataFrame:
    """Set the tree's risk beside the observed one, in fifths of the former."""
    if not has_first_outcome(cohort):
        return pd.DataFrame(columns=["predicted", "observed", "low", "high"])
    risk = cohort.placed["risk"]
    fifth = (risk.rank(method="first").to_numpy() - 1) * _RISK_GROUPS // len(risk)
    member = np.equal.outer(np.arange(_RISK_GROUPS), fifth)
    observed = cohort.means(member, cohort.outcomes[:1])
    table = pd.DataFrame(np.hstack(observed), columns=["observed", "low", "high"])
    return table.assign(predicted=risk.groupby(fifth.astype(int)).mean()).dropna()


def discrimination(cohort: PlacedCohort) -> float:
    """Return the AUC of the tree's risk, or NaN without enough of both classes."""
    if not has_first_outcome(cohort) or not (outcome := cohort.outcomes[0]).is_proportion:
        return np.nan
    known = ~np.isnan(outcome.values)
    events = outcome.values[known] == 1
    fewest = min(len(np.unique(cohort.patients[known][side])) for side in (events, ~events))
    if fewest < FEWEST_PATIENTS or outcome.weights is None:
        return np.nan
    return auc(events, cohort.placed["risk"].to_numpy()[known], outcome.weights[known])


def has_first_outcome(cohort: PlacedCohort) -> bool:
    return (
        bool(cohort.outcomes)
        and cohort.outcomes[0].column == cohort.model.follow_up_.outcomes[0].name
    )
