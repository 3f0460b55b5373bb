import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import phenotree as pt
from phenotree.learning import classifier

BY_NAME = "columns are matched by name and others passed over, so their number is not fixed"
OWN_WORDS = "it is refused with an InputError, in our own words"
EXEMPT = {
    "check_n_features_in": BY_NAME,
    "check_n_features_in_after_fitting": BY_NAME,
    "check_classifiers_train": BY_NAME,
    "check_estimators_empty_data_messages": OWN_WORDS,
    "check_classifiers_regression_target": OWN_WORDS,
    "check_fit2d_1sample": OWN_WORDS,
    "check_fit2d_predict1d": OWN_WORDS,
    "check_fit1d": "a single column may be given as a vector",
}


@pytest.fixture(autouse=True)
def enough_of_each_class(monkeypatch):
    """Many checks have two rows of a class, and a stack needs ten, so theirs are repeated."""
    read = classifier._read

    def repeated(table, y, groups):
        classes, cohort, labels = read(table, y, groups)
        rows = np.tile(np.arange(len(labels)), -(-10 // np.bincount(labels).min()))
        cohort = cohort.take(rows)
        cohort.groups[:] = range(len(rows))
        return classes, cohort, labels[rows]

    monkeypatch.setattr(classifier, "_read", repeated)


@parametrize_with_checks(
    [pt.StackedClassifier(experts=["logistic"], effort="quick", n_jobs=1)],
    expected_failed_checks=lambda _: EXEMPT,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
