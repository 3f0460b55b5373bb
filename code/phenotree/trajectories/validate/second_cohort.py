"""Check a saved tree against a cohort that it was not fitted to."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.datasets.sources import open_source
from phenotree.geometry.subtypes.search import REPLICATED
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.fit.screening import FEWEST_ROWS
from phenotree.trajectories.model import load_tree
from phenotree.trajectories.risk.cross_fitting import age_and_sex, cross_fitted_risks
from phenotree.trajectories.risk.model import risk_variables
from phenotree.trajectories.validate.accuracy import (
    FEWEST_IN_CLASS,
    auc_by_horizon,
    calibration_slope,
    expected_over_observed,
    regression_name,
    smaller_class,
)
from phenotree.trajectories.validate.prognosis import basics_name

SAVED = "The saved model"
# A regression that is fitted to the cohort itself may lead by this much.
_MATERIAL_AUC = 0.05
# The factors by which expected over observed events, and the calibration slope, may differ from 1.
_TOLERATED = {"ratio": 1.15, "slope": 1.25}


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
        The names of columns, for readers, over those of the study that saved the model.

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
    return PlacedCohort(fitted, source.table, getattr(fitted, "labels_", {}) | source.labels)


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


@dataclass(frozen=True)
class Validation:
    """What a second cohort says of a saved model."""

    cohort: PlacedCohort
    #: A row for each predictor, the saved model first: AUC, its gain over the saved model's,
    #: expected over observed events, and calibration slope. Empty with too few events.
    accuracy: pd.DataFrame
    #: The saved model's `expected_over_observed`. Empty without the outcome.
    calibration: pd.DataFrame
    #: A row for each subtype: its Jaccard index with what a fresh search finds here.
    recurrence: pd.DataFrame

    @property
    def is_training_cohort(self) -> bool:
        trained = self.cohort.model.edge_proportions_
        edges = self.cohort.projection.edge[~self.cohort.placed["too_incomplete"]]
        return np.allclose(np.bincount(edges, minlength=len(trained)) / max(len(edges), 1), trained)

    @property
    def better_predictor(self) -> str | None:
        """The first comparator that clearly and materially outranks the saved model."""
        others = self.accuracy[1:]
        margins = np.where(others.index == regression_name(self.cohort.data), _MATERIAL_AUC, 0)
        return next(iter(others.index[(others["gain_low"] > 0) & (others["gain"] > margins)]), None)

    def is_off(self, measure: str) -> bool:
        """Whether the "ratio" or the "slope" clearly lies outside what is tolerated."""
        low, high = self.accuracy.iloc[0][[f"{measure}_low", f"{measure}_high"]]
        value, tolerated = self.accuracy.iloc[0][measure], _TOLERATED[measure]
        return (low > 1 and value > tolerated) or (high < 1 and value < 1 / tolerated)


def validate_cohort(cohort: PlacedCohort) -> Validation:
    """Judge a saved model's risks and subtypes on other patients.

    Parameters
    ----------
    cohort
        The second cohort, placed on the saved model.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort, validate_cohort
    >>> table = pt.datasets.simulate_cohort(400).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5)
    >>> second = PlacedCohort(model.fit(table[:200]), table[200:])
    >>> validate_cohort(second).accuracy.index[0]
    'The saved model'
    """
    data, accuracy, calibration = cohort.data, pd.DataFrame(), pd.DataFrame()
    first = [outcome.name for outcome in cohort.model.follow_up_.outcomes[:1]]
    if data.endpoints and [data.endpoints[0].outcome.name] == first:
        if not np.isnan(data.endpoints[0].observe()[0]).all():
            risks = cohort.placed["risk"].to_numpy()
            calibration = expected_over_observed(data.endpoints[0], risks, data.groups)
        accuracy = _accuracy(cohort) if smaller_class(data) >= FEWEST_PATIENTS else accuracy
    return Validation(cohort, accuracy, calibration, _recurrence(cohort))


def _accuracy(cohort: PlacedCohort) -> pd.DataFrame:
    """The comparators are cross-validated here, so they show what this cohort could do alone."""
    data, seed, screening = cohort.data, cohort.model.random_state, cohort.model.screening_
    risks = {SAVED: cohort.placed["risk"].to_numpy()}
    if smaller_class(data) >= FEWEST_IN_CLASS:
        if basics := age_and_sex(data.schema.names, cohort.labels):
            risks[basics_name(basics)] = cross_fitted_risks(data, list(basics.values()), seed)
        names = risk_variables(screening)
        risks[regression_name(data)] = cross_fitted_risks(data, names, seed, is_plain=True)
    risks = {name: each for name, each in risks.items() if not np.isnan(each).any()}
    table = auc_by_horizon(data, np.column_stack(list(risks.values())), None, list(risks), SAVED)
    ratios, slopes = ([name, f"{name}_low", f"{name}_high"] for name in ("ratio", "slope"))
    table[ratios] = [
        expected_over_observed(data.endpoints[0], each, data.groups).loc["all", ratios]
        for each in risks.values()
    ]
    table[slopes] = [calibration_slope(data, each) for each in risks.values()]
    return table.astype(float)


def _recurrence(cohort: PlacedCohort) -> pd.DataFrame:
    """Search this cohort afresh, and give each subtype to the saved one that it most overlaps."""
    model, data = cohort.model, cohort.data
    if len(model.subtypes_) == 1:
        return pd.DataFrame(columns=["subtype", "jaccard", "recurs"])
    codes, fits = model.fitting_rows(data)
    jaccard = np.full(len(model.subtypes_), np.nan)
    can_search = data.endpoints or not model.guide
    if can_search and len(np.unique(data.groups[fits])) >= FEWEST_ROWS:
        geometry = copy(model).set_params(reference=None).fit_tree(data).geometry_
        jaccard[:] = 0
        if geometry.subtypes:
            fresh = geometry.subtypes.probabilities(geometry.embedding.embed(codes).points).argmax(
                axis=1
            )
            saved = cohort.by_segment[:, fits]
            nearest = (saved @ np.eye(fresh.max() + 1)[fresh]).argmax(axis=0)
            found = nearest[fresh] == np.arange(len(saved))[:, None]
            jaccard = (saved & found).sum(axis=1) / np.maximum((saved | found).sum(axis=1), 1)
    # A subtype that so few would have cannot be missed, or found, with any confidence.
    is_rare = model.subtypes_["share"].to_numpy() * data.n_patients < FEWEST_ROWS
    jaccard[is_rare & (jaccard < REPLICATED)] = np.nan
    columns = {
        "subtype": model.subtypes_.index,
        "jaccard": jaccard,
        "recurs": jaccard >= REPLICATED,
    }
    return pd.DataFrame(columns, pd.Index(model.subtypes_["segment"]))
