"""The contract that every imputer keeps, and what is particular to some."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor

import phenotree as pt
from phenotree.impute.amputation import ampute
from phenotree.impute.catalogue import IMPUTERS, make_imputer
from phenotree.impute.conditional import Normal
from phenotree.impute.constant import STRATEGIES
from phenotree.storage.archive import write_archive


def mixed_table(rows, seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, 1)) + 0.4 * rng.normal(size=(rows, 7))
    return pd.DataFrame(
        {
            "age": (60 + 10 * z[:, 0]).round(),
            "crp": np.exp(z[:, 1]).astype("float32"),
            "sodium": 140 + 4 * z[:, 2],
            "stage": pd.array(
                np.array([1, 2, 5])[np.digitize(z[:, 3], [-0.5, 0.5])], dtype="Int64"
            ),
            "smoker": np.where(z[:, 4] > 0, "yes", "no"),
            "shock": pd.array(z[:, 5] > 1, dtype="boolean"),
            "site": pd.Categorical(
                np.array(["west", "east", "north"])[np.digitize(z[:, 6], [-0.4, 0.4])]
            ),
        },
        index=np.arange(rows)[::-1] + 1000,
    )


def with_missing(table, proportion, seed=0):
    return table.mask(np.random.default_rng(seed).random(table.shape) < proportion)


TRAIN, NEW_TRUTH = with_missing(mixed_table(300, 0), 0.12), mixed_table(150, 1)
NEW = with_missing(NEW_TRUTH, 0.2)
NEW.iloc[0] = None


@pytest.mark.parametrize("name", IMPUTERS)
def test_contract(name, tmp_path):
    train, new = TRAIN.copy(), NEW.copy()
    imputer = make_imputer(name).fit(train)
    imputed = imputer.transform(new)

    pd.testing.assert_frame_equal(train, TRAIN)
    pd.testing.assert_frame_equal(new, NEW)
    assert imputed.notna().all().all()
    pd.testing.assert_frame_equal(imputed.mask(NEW.isna()), NEW)
    for column in ("stage", "smoker", "shock", "site"):
        assert set(imputed[column]) <= set(NEW_TRUTH[column])
    assert (imputed["age"] % 1 == 0).all()
    assert (imputed["crp"] >= 0).all()
    if name not in STRATEGIES:
        missing = NEW["sodium"].isna()
        assert np.corrcoef(imputed["sodium"][missing], NEW_TRUTH["sodium"][missing])[0, 1] > 0.5

    pd.testing.assert_frame_equal(imputer.transform(new), imputed)
    pd.testing.assert_frame_equal(make_imputer(name).fit(train).transform(new), imputed)
    reordered = imputer.transform(new.iloc[:, ::-1].assign(extra="kept"))
    pd.testing.assert_frame_equal(reordered[imputed.columns], imputed)
    if not imputer.is_stochastic:
        for row in range(1, 6):
            pd.testing.assert_frame_equal(imputer.transform(new.iloc[[row]]), imputed.iloc[[row]])
    write_archive(tmp_path / "imputer.phenotree", imputer)
    pd.testing.assert_frame_equal(pt.load(tmp_path / "imputer.phenotree").transform(new), imputed)


@pytest.mark.parametrize("name", IMPUTERS)
def test_missing_values_appear_only_in_new_rows_or_the_table_is_tiny(name):
    assert make_imputer(name).fit(NEW_TRUTH).transform(NEW).notna().all().all()
    if name != "svd_complete":
        tiny = pd.DataFrame({"x": [1.5, np.nan, 2.5, 9.1], "same": [1, 1, None, 1]})
        assert make_imputer(name).fit_transform(tiny).notna().all().all()


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("zero", 0),
        ("minimum", 1.5),
        ("maximum", 6.5),
        ("mean", 3),
        ("median", 2),
        ("mode", 1.5),
        ("outlier", 56.5),
    ],
)
def test_constant_imputations(strategy, expected):
    table = pd.DataFrame({"x": [1.5, 1.5, 2.5, 6.5, np.nan]})
    assert pt.ConstantImputer(strategy=strategy).fit_transform(table)["x"][4] == expected


def test_conditioning_matches_the_textbook_formula():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(6, 6))
    mean, covariance, row = rng.normal(size=6), root @ root.T + np.eye(6), rng.normal(size=6)
    missing = np.array([True, False, True, True, False, False])
    slope = covariance[missing][:, ~missing] @ np.linalg.inv(covariance[~missing][:, ~missing])
    spread = covariance[missing][:, missing] - slope @ covariance[~missing][:, missing]
    model, rows = Normal(mean, np.linalg.inv(covariance)), np.where(missing, np.nan, row)[None]

    completion = model.complete(rows)
    np.testing.assert_allclose(
        completion.rows[0, missing], mean[missing] + slope @ (row - mean)[~missing]
    )
    np.testing.assert_allclose(completion.covariance[missing][:, missing], spread)
    np.testing.assert_allclose(completion.variances[0, missing], np.diag(spread))
    draws = model.complete(rows.repeat(100_000, axis=0), rng).rows[:, missing]
    np.testing.assert_allclose(np.cov(draws.T), spread, atol=0.15)


def test_boosting_learns_what_a_normal_model_cannot():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 1500)
    truth = pd.DataFrame({"x": x, "y": np.cos(2 * x) + 0.1 * rng.normal(size=1500)})
    incomplete = truth.assign(y=truth["y"].mask(np.arange(1500) < 300))
    boosted, gaussian = (
        (imputer.fit_transform(incomplete) - truth)["y"][:300].std()
        for imputer in (pt.BoostedImputer(), pt.GaussianImputer())
    )
    assert boosted < 0.15 < 0.6 < gaussian


def test_multiple_imputation_removes_the_bias_of_values_that_are_missing_at_random():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    y = 1 + 0.8 * x + rng.normal(size=2000)
    table = pd.DataFrame({"x": x, "y": np.where(rng.random(2000) < expit(2 * x), np.nan, y)})
    copies = pt.GaussianImputer().multiple_imputations(table, 20)
    fits = [sm.OLS(copy["y"], sm.add_constant(copy["x"])).fit() for copy in copies]
    pooled = pt.pool([fit.params for fit in fits], [fit.bse**2 for fit in fits])
    assert table["y"].mean() < 0.6
    assert ((pooled.low < [1, 0.8]) & (pooled.high > [1, 0.8])).all()
    assert (pooled.standard_error > 1.3 * fits[0].bse).all()


def test_pooling_by_hand():
    # Within 0.5 and between 1 give a total of 0.5 + 4/3, with 2·(11/8)² degrees of freedom.
    pooled = pt.pool([1, 2, 3], [0.5, 0.5, 0.5])
    assert (pooled.estimate, pooled.standard_error) == pytest.approx((2, np.sqrt(11 / 6)))
    assert pooled.high == pytest.approx(2 + stats.t.ppf(0.975, 2 * (11 / 8) ** 2) * np.sqrt(11 / 6))


@pytest.mark.parametrize("mechanism", ["MCAR", "MAR", "MNAR"])
def test_added_missing_values_have_the_rate_and_the_mechanism_asked_for(mechanism):
    rng = np.random.default_rng(0)
    codes = rng.normal(size=(5000, 5))
    codes[:500, 1:] = np.nan
    removed = ampute(codes, mechanism, 0.3, rng)
    assert not (removed & np.isnan(codes)).any()
    assert removed.sum() / np.isfinite(codes).sum() == pytest.approx(0.3, abs=0.01)
    assert (codes[removed[:, 2], 2].mean() > 0.3) == (mechanism == "MNAR")
    assert (codes[removed[:, 2], 0].mean() > 0.3) == (mechanism == "MAR")


def test_any_imputer_can_feed_a_saved_tree(fork, tmp_path):
    model = pt.TrajectoryModel(id="pid", outcomes="died", time="years", imputer="boosted").fit(
        fork.table
    )
    model.save(tmp_path / "m.phenotree")
    pd.testing.assert_frame_equal(
        pt.load(tmp_path / "m.phenotree").transform(fork.table), model.transform(fork.table)
    )


def test_missforest_is_as_accurate_as_scikit_learns_forest():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 4))
    values = np.abs(rows[:, 0]) + rows[:, 1] + rng.normal(0, 0.3, 3000)
    table = pd.DataFrame(rows).assign(y=np.where(np.arange(3000) < 2000, values, np.nan))
    ours = pt.MissForestImputer().fit_transform(table)["y"][2000:]
    peer = RandomForestRegressor(20, min_samples_leaf=5, max_features="sqrt", random_state=0)
    theirs = peer.fit(rows[:2000], values[:2000]).predict(rows[2000:])
    assert np.std(ours - values[2000:]) < 1.05 * np.std(theirs - values[2000:])


@pytest.mark.parametrize("method", ["pmm", "bayes", "forest"])
def test_mice_draws_with_the_true_slope_and_scatter(method):
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    table = pd.DataFrame({"x": x, "y": np.r_[rng.normal(2 * x[:2000]), [np.nan] * 2000]})
    drawn = pt.MICEImputer(method=method).fit_transform(table)[2000:]
    assert np.polyfit(drawn["x"], drawn["y"], 1)[0] == pytest.approx(2, abs=0.1)
    assert np.std(drawn["y"] - 2 * drawn["x"]) == pytest.approx(1, abs=0.1)
