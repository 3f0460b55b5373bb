"""Risks for a cohort's own patients, each from a model that has not seen them."""

import re
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from phenotree.core.seeds import stream
from phenotree.learning.cross_validation import Fold, cross_validate, folds_from
from phenotree.learning.splits import stratified_folds
from phenotree.tables.cohort import Cohort
from phenotree.trajectories.risk.model import RiskModel

_FOLDS = 5
_AGE = re.compile(r"(?i)(?<![a-z])age(?![a-z])")
_SEX = re.compile(r"(?i)(?<![a-z])(sex|gender|male|female)(?![a-z])")


def outcome_folds(cohort: Cohort, random_state: int | None) -> np.ndarray:
    """Number each row's fold. Patients stay whole, and events are spread evenly."""
    outcomes = np.nan_to_num(cohort.endpoints[0].observe()[0], nan=-1)
    return stratified_folds(outcomes, cohort.groups, _FOLDS, stream(random_state, "risk folds"))


def cross_fitted_risks(
    cohort: Cohort, names: Sequence[Hashable], random_state: int | None, *, is_plain: bool = False
) -> np.ndarray:
    """Return each row's risk from the named variables, or NaN if the other folds give no model."""

    def predict(fold: Fold) -> np.ndarray:
        train, test = cohort.take(~fold.is_test), cohort.take(fold.is_test)
        model = RiskModel.fit(train, names, random_state, is_plain=is_plain) if len(train) else None
        return model.predict(test) if model else np.full(len(test), np.nan)

    return cross_validate(predict, folds_from(outcome_folds(cohort, random_state))).out_of_fold()


def age_and_sex(names: Sequence[Hashable], labels: Mapping[str, str]) -> dict[str, Hashable]:
    """Find the variables that are called so. Of "age" and "age_at_onset", the shorter is meant."""
    found = {}
    for word, pattern in (("age", _AGE), ("sex", _SEX)):
        if called := [n for n in names if pattern.search(f"{n} {labels.get(str(n), '')}")]:
            found[word] = min(called, key=lambda name: len(str(name)))
    return found
