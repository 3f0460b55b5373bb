import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.naive_bayes import CategoricalNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

import phenotree as pt
from phenotree.learning.experts.meta import meta_learners
from phenotree.learning.experts.pool import POOL
from phenotree.learning.splits import stratified_folds
from phenotree.learning.tuning import Folds


def problem(count, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(3, size=(count, 6)) - 1.0
    log_odds = 1.2 * rows[:, 0] - rows[:, 1] + 2 * rows[:, 0] * rows[:, 2]
    return rows, rng.random(count) < 1 / (1 + np.exp(-log_odds))


ROWS, LABELS = problem(500, 0)
NEW, NEW_LABELS = problem(2000, 1)


def log_odds(name, variant, value, rows=ROWS, labels=LABELS, new=NEW):
    fit = POOL[name].fit(rows, labels, variant, np.array([value], float), np.random.default_rng(0))
    return fit.log_odds(new)[:, 0]


@pytest.mark.parametrize("name", POOL)
def test_every_expert_learns_and_a_setting_alone_gives_what_its_grid_gave(name):
    variant, values = POOL[name].grid(6)[0]
    grid = POOL[name].fit(ROWS, LABELS, variant, values, np.random.default_rng(0)).log_odds(NEW)
    assert grid.shape == (len(NEW), len(values))
    best = max(roc_auc_score(NEW_LABELS, column) for column in grid.T)
    can_multiply = name in {"splines", "svm", "random_forest", "boosted_trees", "dart", "tree"}
    additive = roc_auc_score(NEW_LABELS, log_odds("logistic", None, 1.0))
    assert best > additive + (0.02 if can_multiply else -0.02)
    place = len(values) // 2
    tolerance = 0.5 if name == "random_forest" else 0.05  # Its trees are drawn anew.
    assert np.abs(log_odds(name, variant, values[place]) - grid[:, place]).mean() < tolerance


def test_the_full_grid_has_thirty_settings():
    sizes = {name: sum(len(values) for _, values in e.grid(30)) for name, e in POOL.items()}
    assert sizes == dict.fromkeys(POOL, 30) | {"logistic": 1}
    assert len(POOL) == 12


def test_logistic_and_discriminant_match_their_references():
    reference = sm.Logit(LABELS, sm.add_constant(ROWS)).fit(disp=0)
    assert log_odds("logistic", None, 1e-9) == pytest.approx(
        sm.add_constant(NEW) @ reference.params, abs=1e-4
    )
    others, cases = ROWS[~LABELS], ROWS[LABELS]
    within = np.vstack([others - others.mean(axis=0), cases - cases.mean(axis=0)])
    fisher = np.linalg.solve(within.T @ within, cases.mean(axis=0) - others.mean(axis=0))
    assert np.corrcoef(log_odds("lda", None, 1e-9), NEW @ fisher)[0, 1] == pytest.approx(1)


def test_naive_bayes_and_pruning_match_scikit_learn():
    bayes = CategoricalNB(alpha=1e-9).fit(ROWS + 1, LABELS).predict_log_proba(NEW + 1)
    assert log_odds("naive_bayes", None, 1e-9) == pytest.approx(bayes @ [-1, 1], abs=1e-6)
    cost = 0.01 * 2 * LABELS.var()
    tree = DecisionTreeClassifier(
        min_samples_split=20, min_samples_leaf=5, ccp_alpha=cost, random_state=0
    )
    chances = np.clip(tree.fit(ROWS, LABELS).predict_proba(NEW)[:, 1], 0.005, 0.995)
    assert log_odds("tree", None, 0.01) == pytest.approx(np.log(chances / (1 - chances)))


def test_random_features_give_nearly_the_exact_kernels_least_squares_machine():
    weights, signs = compute_sample_weight("balanced", LABELS), 2.0 * LABELS - 1
    kernel, new = (rbf_kernel(rows, ROWS, gamma=1 / 12) + 1e4 for rows in (ROWS, NEW))  # Intercept.
    exact = KernelRidge(alpha=1, kernel="precomputed").fit(kernel, signs, weights).predict(new)
    assert np.abs(log_odds("svm", 2, 1) / 2 - exact).mean() < 0.05


def test_long_linear_boosting_and_a_wide_prior_both_reach_maximum_likelihood():
    reference = log_odds("logistic", None, 1e-9)
    assert log_odds("linear_boosting", None, 3000) == pytest.approx(reference, abs=1e-3)
    assert log_odds("bayesian_logistic", None, 100) == pytest.approx(reference, abs=1e-3)


def test_splines_find_a_kink():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 3))
    truth = 2 * np.abs(rows[:, 1]) - 1.5
    labels = rng.random(3000) < 1 / (1 + np.exp(-truth))
    assert np.corrcoef(log_odds("splines", 1, 4, rows, labels, rows), truth)[0, 1] > 0.97


@pytest.mark.parametrize("name", ["weighted_average", "sparse_average", "boosted_trees"])
def test_no_meta_learner_reads_an_opinion_backwards(name):
    learner = meta_learners(np.array([False, False]))[name]
    variant, values = learner.grid(6)[0]
    fit = learner.fit(ROWS[:, :2], LABELS, variant, values, np.random.default_rng(0))
    base, first_up, second_up = fit.log_odds(np.array([[0, -1.0], [1, -1], [0, 1]]))
    assert (first_up > base).all()
    assert (second_up >= base).all()


def test_folds_are_stratified_and_keep_groups_whole():
    groups = np.arange(500) // 2
    numbers = stratified_folds(LABELS, groups, 5, np.random.default_rng(0))
    assert (numbers[::2] == numbers[1::2]).all()
    assert np.ptp(np.bincount(numbers, LABELS)) <= 3


def test_an_encoder_never_sees_its_folds_test_rows():
    class Remembers:
        def __init__(self, table, labels):
            self.seen = table.index

        def transform(self, table):
            return {"seen": table.index.isin(self.seen)}

    folds = Folds.of(
        pd.DataFrame(ROWS), LABELS, np.arange(500), Remembers, effort="full", seed=0, n_jobs=1
    )
    assert len(folds.tests) == 15
    assert np.sum(folds.tests, axis=0).tolist() == [3] * 500
    for is_test, views in zip(folds.tests, folds.fold_views, strict=True):
        assert (views["seen"] == ~is_test).all()


def mixed(rows, labels):
    table = pd.DataFrame(rows).add_prefix("x")
    table["x1"] = table["x1"].map({-1: "north", 0: "east", 1: "south"})
    table.loc[::9, "x0"] = np.nan
    return table.assign(died=np.where(labels, "yes", "no"))


def test_a_stack_works_on_a_mixed_table_with_any_classifier_and_can_be_saved(tmp_path):
    table, new = mixed(ROWS, LABELS), mixed(NEW, NEW_LABELS)
    experts = [
        "logistic", "splines", RidgeClassifier(), ExtraTreesClassifier(20, min_samples_leaf=5),
        GradientBoostingClassifier(n_estimators=10),
    ]  # fmt: skip
    model = pt.StackedClassifier(experts=experts, effort="quick").fit(table, table["died"])
    chances = model.predict_proba(new.drop(columns="died"))
    assert 0.8 < roc_auc_score(NEW_LABELS, chances[:, 1]) < 0.9  # The label was no feature.
    assert set(model.predict(new)) == {"yes", "no"}
    again = pt.StackedClassifier(experts=experts, effort="quick").fit(table, table["died"])
    model.save(tmp_path / "stack.phenotree")
    for other in (again, pt.load(tmp_path / "stack.phenotree")):
        assert np.array_equal(other.predict_proba(new), chances)


def test_an_expert_that_memorises_gets_no_weight():
    experts = {"honest": "logistic", "memory": DecisionTreeClassifier()}
    noise = np.random.default_rng(0).normal(size=(500, 20))
    table = pd.DataFrame(np.column_stack([ROWS[:, :2], noise]))
    summary = (
        pt.StackedClassifier(experts=experts, effort="quick").fit(table, LABELS).stack_.summary()
    )
    assert summary["weight"]["memory"] < summary["weight"]["honest"] / 2


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (np.arange(500) % 3, {}, "must have two values, not '0', '1', '2'"),
        (np.arange(500) < 4, {}, "4 cases and 496 controls"),
        (LABELS[:9], {}, "500 rows, but there are 9 labels"),
        (LABELS, {"experts": ["elasticnet"]}, "Did you mean 'elastic_net'"),
    ],
)
def test_bad_input_is_named(labels, options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.StackedClassifier(**options).fit(pd.DataFrame(ROWS), labels)
