import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.duration.survfunc import SurvfuncRight

from phenotree.stats.censoring import at_horizon
from phenotree.stats.estimates import auc, weighted_means

RNG = np.random.default_rng(0)
VALUES = np.column_stack([RNG.normal(5, 2, 40), RNG.random(40) < 0.2])


def means(values, patients):
    everyone = np.ones((1, len(values)))
    return weighted_means(
        everyone, values, is_proportion=np.array([False, True]), patients=patients
    )


def test_intervals_match_student_and_wilson():
    estimate = means(VALUES, np.arange(40))
    student = stats.ttest_1samp(VALUES[:, 0], 0).confidence_interval()
    wilson = stats.binomtest(int(VALUES[:, 1].sum()), 40).proportion_ci(method="wilson")
    np.testing.assert_allclose(estimate.low[0], [student.low, wilson.low])
    np.testing.assert_allclose(estimate.high[0], [student.high, wilson.high])


def test_repeating_each_patient_does_not_narrow_the_interval():
    repeated = means(np.repeat(VALUES, 3, axis=0), np.repeat(np.arange(40), 3))
    np.testing.assert_allclose(repeated, means(VALUES, np.arange(40)))


def test_a_column_that_one_patient_alone_has_gives_no_estimate():
    values = np.where(np.arange(40)[:, None] < 10, VALUES, np.nan)
    assert np.isnan(means(values, np.maximum(np.arange(40) - 9, 0))).all()


def test_fewer_than_five_patients_give_no_estimate():
    assert np.isnan(means(VALUES, np.arange(40) % 4)).all()
    assert not np.isnan(means(VALUES[:5], np.arange(5))).any()


@pytest.mark.parametrize("horizon", [3, 7, 12.5])
def test_risk_at_a_horizon_equals_kaplan_meier(horizon):
    rng = np.random.default_rng(1)
    death, lost = rng.integers(1, 25, 300), rng.integers(1, 25, 300)
    times, events = np.minimum(death, lost).astype(float), (death <= lost).astype(float)
    values, weights = at_horizon(events, times, horizon)
    known = ~np.isnan(values)
    curve = SurvfuncRight(times, events)
    expected = 1 - curve.surv_prob[curve.surv_times <= horizon][-1]
    assert np.average(values[known], weights=weights[known]) == pytest.approx(expected)


def test_no_risk_is_given_beyond_everyones_follow_up():
    values, _ = at_horizon(np.array([1.0, 0, 0]), np.array([1.0, 2, 3]), horizon=10)
    assert np.isnan(values).all()


def test_auc_counts_ties_as_half():
    scores = VALUES[:, 0].round()
    assert auc(VALUES[:, 1] == 1, scores) == pytest.approx(roc_auc_score(VALUES[:, 1], scores))
