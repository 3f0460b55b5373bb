"""Routes to the outcome: a map that the outcome guided, judged on patients it has not seen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from phenotree.core.errors import InputError
from phenotree.core.seeds import stream
from phenotree.learning.splits import stratified_folds
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.tables.cohort import Cohort
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.model import Table, TrajectoryModel
from phenotree.trajectories.validate.accuracy import FEWEST_IN_CLASS, auc_by_horizon, smaller_class
from phenotree.trajectories.validate.prognosis import POSITION, RISK, risk_by_position

# The options that would draw a tree, where routes must be found.
_DRAWING = ("n_components", "n_nodes", "stretch", "bend", "topology", "min_segment_size", "root")


@dataclass(frozen=True)
class OutcomeRoutes:
    #: The patients whom the guided map has not seen, placed on it.
    unseen: PlacedCohort
    #: A row for each subtype, or each stage if there are none. `is_route` marks a raised outcome.
    groups: pd.DataFrame
    #: The groups' mean contributions to risk, with a column for each variable.
    contributions: pd.DataFrame
    #: The AUC of position and of risk. Empty if the outcome is an amount.
    areas: pd.DataFrame

    @property
    def has_subtypes(self) -> bool:
        return len(self.unseen.model.subtypes_) > 1

    @property
    def predicts(self) -> bool:
        guide = self.unseen.model.geometry_.embedding.guide
        return guide is not None and guide.predicts


def find_routes(
    model: TrajectoryModel, table: Table, labels: Mapping[str, str] | None = None
) -> OutcomeRoutes | None:
    """Fit a guided map to two thirds of the patients, and judge it on the rest.

    The result is None without an outcome, or with too few patients or events for both.

    Parameters
    ----------
    model
        A fitted model, which lends its column roles and options.
    table
        The patients, with their outcomes.
    labels
        The names of columns, for readers.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import find_routes
    >>> table = pt.datasets.simulate_cohort(300).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> len(find_routes(model, table).unseen)
    100
    """
    data = model.read(table)
    if not data.endpoints:
        return None
    is_event = data.endpoints[0].outcome.is_event
    if is_event and smaller_class(data) < FEWEST_IN_CLASS:
        return None
    is_unseen = held_back(data, model.random_state)
    options = dict.fromkeys(_DRAWING) | {"guide": "outcome", "outcomes_in_tree": False}
    try:
        guided = clone(model).set_params(**options).fit(data.take(~is_unseen))
    except InputError:  # Two thirds can fall below the limits that the whole table just meets.
        return None
    unseen = PlacedCohort(guided, data.take(is_unseen), labels)
    areas = pd.DataFrame()
    if smaller_class(unseen.data) >= FEWEST_PATIENTS:
        scores = np.column_stack([risk_by_position(guided, unseen.data), unseen.placed["risk"]])
        areas = auc_by_horizon(unseen.data, scores, None, [POSITION, RISK])
    groups = _groups(unseen)
    contributions = guided.explain_risk(unseen.data).groupby(unseen.segment).mean()
    return OutcomeRoutes(
        unseen, groups, contributions.drop(groups.index[groups["withheld"]], errors="ignore"), areas
    )


def held_back(cohort: Cohort, random_state: int | None) -> np.ndarray:
    """Mark the third of the patients that a guided map may not see."""
    outcomes = np.nan_to_num(cohort.endpoints[0].observe()[0], nan=-1)
    return stratified_folds(outcomes, cohort.groups, 3, stream(random_state, "held back")) == 0


def with_outcomes_of(cohort: Cohort, rows: np.ndarray) -> Cohort:
    """Return the cohort as if only the marked rows' outcomes were known."""
    unknown = np.where(rows, 0, np.nan)
    endpoints = [
        replace(
            each,
            status=each.status + unknown,
            times=None if each.times is None else each.times + unknown,
        )
        for each in cohort.endpoints
    ]
    return replace(cohort, endpoints=endpoints)


def _groups(unseen: PlacedCohort) -> pd.DataFrame:
    """A route's outcome is clearly above that of the group from which the least was expected."""
    members, outcome = unseen.by_segment, unseen.outcomes[:1]
    grouping, expected = unseen.grouping(members), unseen.placed["risk"].groupby(unseen.segment)
    groups = pd.DataFrame(
        {"patients": grouping.sizes, "withheld": grouping.hidden_sizes}
        | unseen.means(members, outcome).column(0)._asdict(),
        pd.Index(unseen.routes.segments),
    ).assign(name=pd.Series(unseen.segment_names), expected=expected.mean())
    # A figure is withheld if nearly all of a group died, which makes it no less a route.
    _, low, high = unseen.private_means(members, outcome).column(0)
    groups["is_lowest"] = groups["expected"] == groups["expected"][~np.isnan(high)].min()
    groups["is_route"] = low > high[groups["is_lowest"]].min(initial=np.inf)
    if len(subtypes := unseen.model.subtypes_) == 1:
        return groups.assign(is_route=False)
    return groups.join(subtypes.set_index("segment")[["replication", "p_value"]])
