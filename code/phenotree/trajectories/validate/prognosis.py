"""What predicts the outcome of patients whom the model has never seen?"""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import clone

from phenotree.core.errors import InputError
from phenotree.core.seeds import stream
from phenotree.learning.cross_validation import Fold, cross_validate, folds_from
from phenotree.learning.splits import sample_groups
from phenotree.stats.logistic import fit_logistic
from phenotree.tables.cohort import Cohort
from phenotree.trajectories.model import Table, TrajectoryModel
from phenotree.trajectories.risk.cross_fitting import age_and_sex, outcome_folds
from phenotree.trajectories.risk.model import RiskModel, risk_variables
from phenotree.trajectories.validate.accuracy import (
    FEWEST_IN_CLASS,
    auc_by_horizon,
    regression_name,
    smaller_class,
)

POSITION, SUBTYPE, RISK = "Position on the tree", "Subtype", "Risk, from all variables"
WITH_PLACE = ", with position and subtype"
_COLUMNS = ["predictor", "auc", "low", "high", "gain", "gain_low", "gain_high"]
_MOST_ROWS = 20_000


def held_out_auc(
    model: TrajectoryModel,
    table: Table,
    *,
    labels: Mapping[str, str] | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Return each predictor's AUC and its gain over age and sex, with 95% intervals over patients.

    Screening, imputation, tree and root are all refitted in each fold, and a patient's rows stay
    together. The result is empty if there is no event outcome, or too few events to tell.
    """
    cohort = model.read(table)
    rng = stream(model.random_state, "cross-validation")
    cohort = cohort.take(sample_groups(cohort.groups, _MOST_ROWS, rng))
    if smaller_class(cohort) < FEWEST_IN_CLASS:
        return pd.DataFrame(columns=_COLUMNS)
    basics = age_and_sex(model.screening_.usable.names, labels or {})
    # A node's number means nothing on another tree, and the root does not affect the risk.
    template = clone(model).set_params(root=None, outcomes_in_tree=False)
    predict = partial(_predict, template, cohort, basics)
    fold_of = outcome_folds(cohort, model.random_state)
    try:
        validation = cross_validate(predict, folds_from(fold_of), n_jobs=n_jobs)
    except InputError:  # A fold can fall below the limits that the whole table just meets.
        return pd.DataFrame(columns=_COLUMNS)
    names = list(validation.results[0])
    # Within folds, since their models' scores are not on one scale.
    areas = auc_by_horizon(
        cohort, validation.out_of_fold(), fold_of, names, against=basics_name(basics)
    )
    areas = areas if len(model.subtypes_) > 1 else areas.drop(SUBTYPE)
    return areas.reset_index()


def basics_name(basics: Mapping[str, Hashable]) -> str:
    return " and ".join(basics).capitalize()


def _predict(
    template: TrajectoryModel, cohort: Cohort, basics: Mapping[str, Hashable], fold: Fold
) -> pd.DataFrame:
    train = cohort.take(~fold.is_test)
    model = clone(template).fit(train)
    events, weights = train.endpoints[0].observe()
    known = ~np.isnan(events)
    if len(np.unique(events[known])) < 2:
        raise InputError("The outcome does not vary in a training fold.")

    def regress(*columns: np.ndarray) -> np.ndarray:
        terms = np.column_stack(columns).astype(float)
        seen = terms[~fold.is_test][known]
        return fit_logistic(seen, events[known] == 1, ridge=1, weights=weights[known]).predict(
            terms
        )

    def risk_from(names: Sequence[Hashable], *, is_plain: bool) -> np.ndarray:
        fitted = RiskModel.fit(train, names, model.random_state, is_plain=is_plain)
        return fitted.predict(cohort) if fitted else np.full(len(cohort), 0.5)

    placed, embedding = model.transform(cohort), model.geometry_.embedding
    position = risk_by_position(model, cohort)
    subtypes = pd.get_dummies(placed["subtype"]).to_numpy()
    first = embedding.embed(cohort.encode(model.screening_.schema)).points[:, 0]
    scores = {
        POSITION: position,
        SUBTYPE: regress(subtypes),
        "First component": regress(first),
        RISK: placed["risk"].to_numpy(),
        regression_name(cohort): risk_from(risk_variables(model.screening_), is_plain=True),
    }
    if basics:
        name = basics_name(basics)
        scores[name] = risk_from(list(basics.values()), is_plain=False)
        scores[name + WITH_PLACE] = regress(logit(scores[name]), logit(position), subtypes)
    return pd.DataFrame(scores)[fold.is_test]


def risk_by_position(model: TrajectoryModel, cohort: Cohort) -> np.ndarray:
    """Return the training patients' smoothed outcome at each row's place on the tree."""
    assert model.node_risks_ is not None
    codes = cohort.encode(model.screening_.schema)
    points = model.geometry_.embedding.embed(codes).points
    projection = model.geometry_.place(model.routes_, points, np.isnan(codes)).projection
    return projection.interpolate(model.routes_.skeleton, model.node_risks_)
