import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import phenotree as pt
from phenotree.stats.estimates import auc
from phenotree.trajectories.progression import kalman

ROLES = {"id": "pid", "visit": "year", "outcomes": ["died"], "time": "years", "horizon": 2}
LABS = ["lab_1", "skewed_4", "lab_5", "lab_6", "skewed_9"]


def fit(table, **options):
    return pt.TrajectoryModel(**ROLES | options, describe=["treated"], n_nodes=6).fit(table)


def simulate(n_patients, **options):
    return pt.datasets.simulate_visits(n_patients, n_variables=10, **options).table


@pytest.fixture(scope="module")
def table():
    return simulate(900, noise=0.15)


@pytest.fixture(scope="module")
def model(table):
    return fit(table[table["pid"] < "sim000300"])


@pytest.fixture(scope="module")
def new(table):
    return table[table["pid"] >= "sim000300"].drop(columns=["died", "years"])


def test_the_filter_equals_the_normal_distribution_that_it_stands_for():
    parameters = np.array([0.3, -0.2, *np.log([0.5, 0.1, 0.2, 0.3, 0.15, 0.7])])
    times, values = np.array([0, 0.2, 0.9, 1.0, 1.7]), np.array([0.5, np.nan, -0.4, 0.1, np.nan])
    covariance = 0.5 + 0.1 * np.outer(times, times) + 0.2 * np.minimum.outer(times, times)
    covariance += 0.3 * np.exp(-np.abs(times[:, None] - times) / 0.7) + 0.15 * np.eye(5)
    mean, seen = 0.3 - 0.2 * times, [0, 2, 3]
    gains = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen, 4])
    states = kalman.filtered(parameters, values, times, np.zeros(5, dtype=int))
    found = kalman.predict(parameters, states[[3]], 0.7)
    assert found.mean == pytest.approx(mean[4] + gains @ (values - mean)[seen])
    assert found.variance + found.noise == pytest.approx(
        covariance[4, 4] - gains @ covariance[seen, 4]
    )
    cost = kalman._filter(parameters, values, times, np.zeros(5, dtype=int), np.empty((0, 9)))
    normal = multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)])
    assert cost + 3 * np.log(2 * np.pi) == pytest.approx(-2 * normal.logpdf(values[seen]))


def test_forecasts_beat_the_last_value_and_their_intervals_cover(model, new):
    following = new[new.groupby("pid").cumcount() == 3].set_index("pid")
    seen = new[new["pid"].isin(following.index)].groupby("pid").head(3)
    last = seen.groupby("pid").last()
    forecast = model.forecast(seen, ahead=following["year"] - last["year"])
    following["pseudotime"] = model.transform(following)["pseudotime"]
    for name in LABS:
        errors = [((each[name] - following[name]) ** 2).mean() for each in (forecast, last)]
        assert errors[0] < 0.85 * errors[1]
    inside = [
        following[name].between(forecast[f"{name}_low"], forecast[f"{name}_high"])[known]
        for name in [*LABS, "pseudotime"]
        for known in [following[name].notna()]
    ]
    assert 0.92 < pd.concat(inside).mean() < 0.97


def test_each_kind_of_variable_is_given_in_its_own_terms(model, new):
    forecast = model.forecast(new, ahead=1)
    assert forecast.index.name == "pid"
    assert forecast.index.tolist() == new["pid"].unique().tolist()
    assert set(forecast["grade_3_high"]) <= {"none", "mild", "moderate", "severe"}
    assert set(forecast["type_10"]) <= set(new["type_10"])
    assert forecast["type_10_low"].isna().all()
    for name in ("treated", "treated_low", "treated_high"):
        assert forecast[name].tolist() == new.groupby("pid")["treated"].first().tolist()
    for name in [*LABS, "pseudotime", "risk"]:
        assert forecast[name].between(forecast[f"{name}_low"], forecast[f"{name}_high"]).all()


def test_risk_uses_the_history_and_rises_as_the_disease_goes_on(model, table, new):
    seen = table.loc[new.index].groupby("pid").head(3)
    last = seen.groupby("pid").tail(1).query("year > 1.5")
    died = ((last["died"] == 1) & (last["years"] < last["year"] + 2)).to_numpy()
    now, later = (model.forecast(seen, ahead=ahead).loc[last["pid"], "risk"] for ahead in (0, 2))
    assert auc(died, now.to_numpy()) > 0.65
    assert later.mean() > now.mean()
    blank = last[["pid", "year"]].assign(year=last["year"] + 0.01)
    after_blank = model.forecast(pd.concat([seen, blank]), ahead=0).loc[last["pid"], "risk"]
    assert after_blank.corr(now) > 0.99


def test_only_a_patients_own_rows_matter_in_any_order(model, new):
    together = model.forecast(new, ahead=1)
    shuffled = model.forecast(pd.concat([new, new]).sample(frac=1, random_state=0), ahead=1)
    pd.testing.assert_frame_equal(shuffled.loc[together.index], together)
    alone = model.forecast(new[new["pid"] == "sim000305"].assign(died="?"), ahead=1)
    pd.testing.assert_frame_equal(alone, together.loc[["sim000305"]], check_dtype=False)


def test_what_is_known_at_a_visit_never_depends_on_a_later_one(model, new):
    panel, clock = model.forecaster_.panel, model.forecaster_.clock
    is_early = (new["year"] < 2.5).to_numpy()
    whole, early = (
        panel.follow(panel.schema.encode(rows), clock.read(rows)) for rows in (new, new[is_early])
    )
    np.testing.assert_allclose(whole.context[is_early], early.context, atol=1e-12)


def test_dates_give_the_same_as_days():
    table = simulate(80).assign(year=lambda t: (365 * t["year"]).round())
    options = {"outcomes": [], "time": None, "horizon": None, "ignore": ["died", "years"]}
    dated = table.assign(year=pd.Timestamp("2020-01-01") + pd.to_timedelta(table["year"], "D"))
    in_days, table = table.rename(columns={"year": "day"}), dated
    expected = fit(in_days, visit="day", **options).forecast(in_days, ahead=200)
    pd.testing.assert_frame_equal(fit(table, **options).forecast(table, ahead=200), expected)
    assert "risk" not in expected


def test_visits_that_lack_most_variables_still_give_a_tree_and_forecasts():
    cohort = pt.datasets.simulate_visits(200, n_variables=10, missing=0.65)
    model = fit(cohort.table)
    assert model.screening_.carries_forward
    forecast = model.forecast(cohort.table, ahead=0)
    truth = cohort.truth["pseudotime"].groupby(cohort.table["pid"]).last()
    assert forecast["pseudotime"].corr(truth) > 0.7
    assert forecast[LABS].notna().all(axis=None)
    rows = cohort.table.iloc[[5]]
    pd.testing.assert_frame_equal(model.transform(rows), model.transform(cohort.table).iloc[[5]])


def test_a_saved_model_forecasts_alike_and_does_not_grow_with_the_cohort(
    model, table, new, tmp_path
):
    model.save(tmp_path / "small")
    fit(table).save(tmp_path / "large")
    expected = model.forecast(new, ahead=1)
    pd.testing.assert_frame_equal(pt.load(tmp_path / "small").forecast(new, ahead=1), expected)
    assert (tmp_path / "large").stat().st_size < 1.1 * (tmp_path / "small").stat().st_size


def test_a_variable_named_like_a_result_keeps_both():
    table = simulate(60).rename(columns={"lab_1": "risk", "lab_5": "lab_6_low"})
    forecast = fit(table).forecast(table, ahead=1)
    assert forecast["risk"].max() < 1 < forecast["risk_"].min()
    assert {"lab_6_low", "lab_6_low_"} <= set(forecast)


@pytest.mark.parametrize(
    ("change", "options", "why"),
    [
        (lambda t: t.groupby("pid").head(1), {}, "each patient in 'pid' has only one row"),
        (lambda t: t.drop(columns="year"), {"visit": None}, "no column was named as visit"),
        (lambda t: t[(t["year"] == 0) | (t["pid"] < "sim000010")], {}, "fewer than 20 patients"),
        (
            lambda t: t.groupby("pid").transform("first").assign(pid=t["pid"], year=t["year"]),
            {},
            "no variable changed",
        ),
    ],
)
def test_a_table_that_cannot_support_a_forecast_is_told_why(change, options, why):
    table = change(simulate(60))
    with pytest.raises(pt.InputError, match=why):
        fit(table, **options).forecast(table, ahead=1)


@pytest.mark.parametrize(
    ("change", "ahead", "why"),
    [
        (lambda t: t, -1, "ahead must be a number, 0 or more"),
        (lambda t: t, 365, r"at most, not 365.*unit of 'year'"),
        (lambda t: t, pd.Series({"sim000300": 1}), "has none for 'sim000301'"),
        (lambda t: t.assign(year=t["year"].where(t["year"] > 0)), 1, "row 1 has no 'year'"),
        (lambda t: t.assign(pid=None), 1, "row 1 has no 'pid'"),
        (lambda t: t.drop(columns="lab_1"), 1, "lab_1"),
        (lambda t: t.head(0), 1, "no visits"),
    ],
)
def test_bad_requests_are_refused(model, new, change, ahead, why):
    with pytest.raises(pt.InputError, match=why):
        model.forecast(change(new), ahead=ahead)
