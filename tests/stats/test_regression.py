"""Against statsmodels, and stored answers of R's coxph and cox.zph."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from phenotree.stats.cox import RiskSets
from phenotree.stats.regression import cox_regression, linear_regression, logistic_regression

ROW = np.arange(1, 61)
PATIENTS = (ROW - 1) // 2
ROWS = np.column_stack([ROW * 7 % 11, ROW * 5 % 3 == 0]).astype(float)
START = np.tile([0, 2], 30) + ROW % 3
STOP = START + 1 + (ROW * 3 + ROWS[:, 0]) % 7
EVENT = (ROW * ROW + ROWS[:, 0]) % 5 < 3


def test_cox_with_ties_delayed_entry_and_clusters():
    risk_sets = RiskSets(STOP, EVENT, START)
    fit = cox_regression(ROWS, risk_sets)
    assert_allclose(fit.coefficients, [-0.0705995046, 0.8811738801], rtol=1e-6)
    assert_allclose(fit.variances**0.5, [0.0546758121, 0.3807752504], rtol=1e-5)
    robust = cox_regression(ROWS, risk_sets, PATIENTS).variances * 29 / 30
    assert_allclose(robust**0.5, [0.0532429861, 0.3436029492], rtol=1e-5)
    p = risk_sets.proportionality_p(ROWS, fit.coefficients, [slice(1), slice(1, 2), slice(2)])
    assert_allclose(p, [0.562144129, 0.818151486, 0.777373605], rtol=1e-5)


@pytest.mark.parametrize("clusters", [None, PATIENTS])
def test_linear_and_logistic(clusters):
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": clusters, "use_correction": False}}
    options, factor = ({}, 1) if clusters is None else (robust, 30 / 29)
    for ours, model, values in [
        (linear_regression, sm.OLS, STOP),
        (logistic_regression, sm.GLM, EVENT),
    ]:
        family = {"family": sm.families.Binomial()} if model is sm.GLM else {}
        theirs = model(1.0 * values, sm.add_constant(ROWS), **family).fit(**options)
        fit = ours(ROWS, values, np.ones(60), clusters)
        assert_allclose(fit.coefficients, theirs.params, rtol=1e-6)
        assert_allclose(fit.covariance, factor * theirs.cov_params(), rtol=1e-4)


def test_an_infinite_estimate_is_refused():
    with pytest.raises(np.linalg.LinAlgError):
        logistic_regression(ROWS, ROWS[:, 0] > 5, np.ones(60))
    with pytest.raises(np.linalg.LinAlgError):
        cox_regression(ROWS, RiskSets(STOP, EVENT & (ROWS[:, 1] == 0)))
