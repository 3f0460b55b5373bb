"""Does position on the tree predict the outcome of patients whom the tree has never seen?"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from phenotree.core.errors import InputError
from phenotree.core.parallel import parallel_map
from phenotree.core.seeds import stream
from phenotree.learning.splits import folds, resample_groups, sample_groups
from phenotree.stats.estimates import auc
from phenotree.tables.roles import group_numbers
from phenotree.trajectories.model import TrajectoryModel

PREDICTORS = ("Position on the tree", "First component", "Logistic regression on all variables")
_FOLDS, _RESAMPLES, _MOST_ROWS = 5, 200, 20_000
_FEWEST_IN_CLASS = 20


def cross_validate(
    model: TrajectoryModel, table: pd.DataFrame, *, n_jobs: int | None = None
) -> pd.DataFrame:
    """Return each predictor's AUC, with a 95% interval from a bootstrap of patients.

    Screening, imputation, tree and root are all refitted in each fold, and a patient's rows stay
    together. The result is empty if there is no event outcome, or too few events to tell.
    """
    result = pd.DataFrame(columns=["predictor", "auc", "low", "high"])
    follow_up = model.follow_up_
    if not follow_up.outcomes or not follow_up.outcomes[0].is_event:
        return result
    rng = stream(model.random_state, "cross-validation")
    table = table.iloc[sample_groups(group_numbers(table, model.id), _MOST_ROWS, rng)]
    patients = group_numbers(table, model.id)
    events, weights = follow_up.observe(table)
    if min(len(np.unique(patients[events == level])) for level in (0, 1)) < _FEWEST_IN_CLASS:
        return result
    # A node's number means nothing on another tree, and the root does not affect the risk.
    template = clone(model).set_params(root=None, horizon=follow_up.horizon, outcomes_in_tree=False)
    fold_of = folds(patients, _FOLDS, rng)
    tests = [fold_of == number for number in range(_FOLDS)]
    try:
        predictions = parallel_map(partial(_predict, template, table), tests, n_jobs)
    except InputError:  # A fold can fall below the limits that the whole table just meets.
        return result
    risks = np.empty((len(table), len(PREDICTORS)))
    for is_test, predicted in zip(tests, predictions, strict=True):
        risks[is_test] = predicted

    def areas(rows: np.ndarray) -> list[np.floating]:
        # Within folds, since their models' risks are not on one scale.
        parts = [
            rows[(fold_of[rows] == number) & ~np.isnan(events[rows])] for number in range(_FOLDS)
        ]
        parts = [part for part in parts if 0 < events[part].sum() < len(part)]
        return [
            np.mean([auc(events[p] == 1, risk[p], weights[p]) for p in parts]) for risk in risks.T
        ]

    resampled = [areas(resample_groups(patients, len(table), rng)) for _ in range(_RESAMPLES)]
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    return pd.DataFrame(
        {"predictor": PREDICTORS, "auc": areas(np.arange(len(table))), "low": low, "high": high}
    )


def _predict(template: TrajectoryModel, table: pd.DataFrame, is_test: np.ndarray) -> np.ndarray:
    train, test = table[~is_test], table[is_test]
    model = clone(template).fit(train)
    if not model.follow_up_.outcomes:
        raise InputError("The outcome does not vary in a training fold.")
    events, weights = model.follow_up_.observe(train)
    known, embedding = ~np.isnan(events), model.geometry_.embedding
    before, after = (
        embedding.scores(model.screening_.schema.encode(part)) for part in (train[known], test)
    )
    columns = [model.transform(test)["risk"].to_numpy()]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for seen, new in (
            (before @ embedding.axes[:, :1], after @ embedding.axes[:, :1]),
            (before, after),
        ):
            regression = LogisticRegression(C=0.1, max_iter=300).fit(
                seen, events[known], weights[known]
            )
            columns.append(regression.predict_proba(new)[:, 1])
    return np.column_stack(columns)
