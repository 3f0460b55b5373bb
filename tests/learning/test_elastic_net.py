import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from phenotree.learning.elastic_net import largest_penalty, logistic_path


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
            C=1 / (penalty * weights.sum()), penalty="elasticnet", l1_ratio=l1_ratio,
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
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(rows[:, [1]], labels)
    assert path.coefficients[0] == pytest.approx(np.where(factors, 0, peer.coef_[0]), abs=1e-5)
