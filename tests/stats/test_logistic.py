import numpy as np
import pytest
import statsmodels.api as sm
from scipy import sparse
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from phenotree.stats.logistic import fit_logistic, largest_penalty, logistic_path, logistic_slopes


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    rows = rng.poisson(0.6, (300, 40)).astype(float)
    rows[:, 7] = 0
    labels = rng.random(300) < 1 / (1 + np.exp(rows[:, 1] - 1.5 * rows[:, 0]))
    return rows, labels, rng.uniform(0.5, 2, 300)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.3, 0.0])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_path_matches_scikit_learn(problem, l1_ratio, form):
    rows, labels, weights = problem
    penalties = np.array([0.05, 0.01, 0.002])
    path = logistic_path(
        form(rows), labels, penalties, l1_ratio=l1_ratio, weights=weights, tolerance=1e-14
    )
    for step, penalty in enumerate(penalties):
        peer = LogisticRegression(
            alpha=penalty * weights.sum(), l1_ratio=l1_ratio,
            solver="saga", tol=1e-9, max_iter=20_000, random_state=0,
        ).fit(rows, labels, weights)  # fmt: skip
        assert path.coefficients[step] == pytest.approx(peer.coef_[0], abs=1e-5)
        assert path.predict(form(rows))[:, step] == pytest.approx(
            peer.predict_proba(rows)[:, 1], abs=1e-5
        )


def test_the_largest_penalty_is_where_the_first_coefficient_enters(problem):
    rows, labels, _ = problem
    path = logistic_path(rows, labels, largest_penalty(rows, labels) * np.array([1.001, 0.99]))
    assert np.count_nonzero(path.coefficients, axis=1).tolist() == [0, 1]


def test_a_freed_column_is_never_shrunk(problem):
    rows, labels, _ = problem
    factors = np.arange(40) != 1
    path = logistic_path(rows, labels, [10.0], factors=factors, tolerance=1e-14)
    peer = LogisticRegression(alpha=0, tol=1e-10).fit(rows[:, [1]], labels)
    assert path.coefficients[0] == pytest.approx(np.where(factors, 0, peer.coef_[0]), abs=1e-5)


def test_a_weighted_ridge_matches_scikit_learn(problem):
    rows, labels, weights = problem
    peer = LogisticRegression(alpha=2, tol=1e-12, solver="newton-cholesky").fit(
        rows, labels, weights
    )
    model = fit_logistic(rows, labels, ridge=2.0, weights=weights)
    assert model.parameters == pytest.approx([*peer.intercept_, *peer.coef_[0]], abs=1e-6)


def test_nonnegative_coefficients_match_a_bounded_search(problem):
    rows, labels = problem[0][:, :4], problem[1]

    def loss(b):
        log_odds = b[0] + rows @ b[1:]
        return (np.logaddexp(0, log_odds) - labels * log_odds).sum() + b[1:] @ (b[1:] / 2 + 3)

    peer = minimize(loss, np.zeros(5), bounds=[(None, None), *[(0, None)] * 4], tol=1e-13)
    model = fit_logistic(rows, labels, ridge=1, lasso=3, nonnegative=True)
    assert model.parameters == pytest.approx(peer.x, abs=1e-4)
    assert model.coefficients[1] == 0


def test_slopes_match_statsmodels_and_separation_gives_none(problem):
    x, labels = problem[0][:, 0], problem[1]
    events = np.column_stack([np.where(np.arange(300) < 20, np.nan, labels), x > 1, x > 99])
    peer = sm.Logit(labels[20:], sm.add_constant(x[20:])).fit(disp=0)
    slopes, errors = logistic_slopes(x, events)
    assert [slopes[0], errors[0]] == pytest.approx([peer.params[1], peer.bse[1]])
    assert np.isnan(slopes[1:]).all()
