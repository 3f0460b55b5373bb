import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import phenotree as pt
from phenotree.trajectories import PlacedCohort, Progression, forecast_accuracy, narrative, plots
from phenotree.trajectories.progression.history import History
from phenotree.trajectories.progression.joint_model import fit_speeds

ROLES = {"id": "pid", "visit": "year", "outcomes": ["died"], "time": "years"}


def noisy_truth(n_patients, **options):
    table, truth, _ = pt.datasets.simulate_visits(n_patients, n_variables=1, **options)
    history = History.of(pd.factorize(table["pid"])[0], table["year"].to_numpy())
    values = truth["pseudotime"].to_numpy() + np.random.default_rng(0).normal(0, 0.08, len(table))
    speeds = fit_speeds(history, values, np.zeros(n_patients, int), np.ones(n_patients))
    design = sm.add_constant(history.times)
    mixed = sm.MixedLM(30 * values, design, history.patients, design).fit()
    return (
        speeds,
        mixed.fe_params[1] / 30,
        mixed.bse_fe[1] / 30,
        truth["speed"][history.last].mean(),
    )


def test_where_nobody_leaves_the_speed_is_that_of_a_mixed_model():
    speeds, mixed, error, _ = noisy_truth(200, attrition=0)
    assert speeds.means[0] == pytest.approx(mixed, rel=0.01)
    assert np.sqrt(speeds.covariance[0, 0]) == pytest.approx(error, rel=0.1)


def test_those_who_leave_early_do_not_make_the_disease_look_slower():
    speeds, mixed, _, truth = noisy_truth(700)
    assert speeds.means[0] == pytest.approx(truth, rel=0.08)
    assert mixed < 0.88 * truth


@pytest.fixture(scope="module")
def cohort():
    table = pt.datasets.simulate_visits(300, treatment_effect=-0.6).table
    model = pt.TrajectoryModel(**ROLES, describe=["treated"], topology="curve").fit(table)
    return PlacedCohort(model, table)


def test_a_treatment_that_slows_the_disease_is_found_and_told(cohort):
    progression = Progression(cohort)
    comparisons = progression.compare()
    arms = comparisons["treated"]
    assert arms.loc["yes", "speed"] / arms.loc["no", "speed"] == pytest.approx(0.4, abs=0.2)
    finding = narrative.progression_finding(progression, comparisons, forecast_accuracy(cohort))
    assert "move away from the root" in finding[0]
    assert "“treated: yes” is lower" in finding[1]
    drawn = plots.speeds(progression, comparisons).axes[0].collections[1].get_offsets()[:, 0]
    np.testing.assert_allclose(drawn[-2:], arms["speed"])
    with pytest.raises(pt.InputError, match="2 to 6 groups"):
        progression.speed_by("lab_1")


def test_the_time_between_stages_is_their_distance_over_the_speed(cohort):
    progression = Progression(cohort)
    middles = progression.visits.groupby("stage")["pseudotime"].median()
    times = progression.stage_times.set_index(["from", "to"]).loc[2, 3]
    assert times["time"] * progression.speeds.iloc[0]["speed"] == pytest.approx(
        middles[3] - middles[2], rel=0.15
    )
    assert times["low"] < times["time"] < times["high"]


def test_changes_are_counted_between_successive_visits(cohort):
    progression = Progression(cohort)
    steps = progression.visits.groupby("patient")["stage"].diff().dropna()
    everyone = progression.changes.loc["all"]
    assert everyone["changed"] == pytest.approx((steps != 0).mean())
    assert everyone["changed_low"] < everyone["changed"] < everyone["changed_high"]
    assert everyone["lasting"] < everyone["changed"]


def test_each_arm_of_a_fork_has_a_speed():
    table = pt.datasets.simulate_visits(300, shape="fork").table
    model = pt.TrajectoryModel(**ROLES, describe=["treated"], n_nodes=10).fit(table)
    speeds = Progression(PlacedCohort(model, table)).speeds
    assert len(speeds) > 2
    assert (speeds.nlargest(3, "patients")["low"] > 0).all()


def test_clusters_have_changes_of_subtype_but_no_speed():
    table = pt.datasets.simulate_cohort(200, shape="clusters", visits=3, noise=0.15).table
    model = pt.TrajectoryModel(id="pid", visit="visit", ignore=["died", "years"]).fit(table)
    progression = Progression(PlacedCohort(model, table))
    assert progression.speeds.empty
    assert narrative.stage_time_table(progression).empty
    assert 0 < progression.changes.loc["all", "changed"] < 0.5
    assert "Too few" in narrative.progression_finding(progression, {}, pd.DataFrame())[0]
    forecast = model.forecast(table, ahead=1)
    assert forecast["pseudotime"].isna().all()
    assert forecast["lab_1"].notna().all()


def test_a_table_without_visits_gets_one_sentence():
    table = pt.datasets.simulate_cohort(60).table
    model = pt.TrajectoryModel(id="pid", ignore=["died", "years"], n_nodes=4).fit(table)
    assert Progression.of(PlacedCohort(model, table)) == (
        None,
        "Progression cannot be measured, since each patient in 'pid' has only one row.",
    )
