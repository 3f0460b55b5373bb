"""Does position on the tree predict the outcome of patients whom the tree has never seen?"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone

from phenotree.core.errors import InputError
from phenotree.core.seeds import stream
from phenotree.learning.cross_validation import Fold, cross_validate, folds_from
from phenotree.learning.splits import folds, sample_groups
from phenotree.stats.delong import estimate_auc
from phenotree.stats.logistic import fit_logistic
from phenotree.tables.cohort import Cohort
from phenotree.trajectories.model import Table, TrajectoryModel

PREDICTORS = ("Position on the tree", "First component", "Logistic regression on all variables")
_FOLDS, _MOST_ROWS, _RIDGE = 5, 20_000, 10
_FEWEST_IN_CLASS = 20


def held_out_auc(
    model: TrajectoryModel, table: Table, *, n_jobs: int | None = None
) -> pd.DataFrame:
    """Return each predictor's AUC, with DeLong's 95% interval over patients.

    Screening, imputation, tree and root are all refitted in each fold, and a patient's rows stay
    together. The result is empty if there is no event outcome, or too few events to tell.
    """
    result, cohort = pd.DataFrame(columns=["predictor", "auc", "low", "high"]), model.read(table)
    if not cohort.endpoints or not cohort.endpoints[0].outcome.is_event:
        return result
    rng = stream(model.random_state, "cross-validation")
    cohort = cohort.take(sample_groups(cohort.groups, _MOST_ROWS, rng))
    events, weights = cohort.endpoints[0].observe()
    if min(len(np.unique(cohort.groups[events == level])) for level in (0, 1)) < _FEWEST_IN_CLASS:
        return result
    # A node's number means nothing on another tree, and the root does not affect the risk.
    template = clone(model).set_params(root=None, outcomes_in_tree=False)
    fold_of, predict = folds(cohort.groups, _FOLDS, rng), partial(_predict, template, cohort)
    try:
        risks = cross_validate(predict, folds_from(fold_of), n_jobs=n_jobs).out_of_fold()
    except InputError:  # A fold can fall below the limits that the whole table just meets.
        return result
    known = ~np.isnan(events)
    # Within folds, since their models' risks are not on one scale.
    areas = estimate_auc(
        events[known] == 1, risks[known], weights=weights[known], strata=fold_of[known]
    )
    low, high = areas.interval(cohort.groups[known])
    return pd.DataFrame({"predictor": PREDICTORS, "auc": areas.value, "low": low, "high": high})


def _predict(template: TrajectoryModel, cohort: Cohort, fold: Fold) -> np.ndarray:
    train, test = cohort.take(~fold.is_test), cohort.take(fold.is_test)
    model = clone(template).fit(train)
    events, weights = train.endpoints[0].observe()
    known, embedding = ~np.isnan(events), model.geometry_.embedding
    if len(np.unique(events[known])) < 2:
        raise InputError("The outcome does not vary in a training fold.")
    seen, new = (embedding.scores(part.encode(model.screening_.schema)) for part in (train, test))

    def regress(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        fit = fit_logistic(before[known], events[known] == 1, ridge=_RIDGE, weights=weights[known])
        return fit.predict(after)

    first = embedding.axes[:, :1]
    return np.column_stack(
        [model.transform(test)["risk"], regress(seen @ first, new @ first), regress(seen, new)]
    )
