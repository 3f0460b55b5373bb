from functools import partial

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from phenotree.causal import ComBatSeq
from phenotree.causal.rnaseq import combat

EXEMPT = {
    "check_fit_score_takes_y": "the second argument of fit is the batch",
    "check_n_features_in_after_fitting": "genes are matched by name",
}


@pytest.fixture(autouse=True)
def counts_from_decimals(monkeypatch):
    """The checks draw decimals of either sign, which are no counts."""
    monkeypatch.setattr(combat, "whole_counts", partial(as_counts, combat.whole_counts))


def as_counts(check, values):
    return check(np.ceil(1 + 10 * np.abs(values)))


# The other checks call transform without the batch that it needs.
@parametrize_with_checks([ComBatSeq()], legacy=False, expected_failed_checks=lambda _: EXEMPT)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
