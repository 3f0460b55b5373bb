import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import phenotree as pt
from phenotree.stats.estimates import auc
from phenotree.stats.logistic import fit_logistic
from phenotree.tables.cohort import Cohort
from phenotree.trajectories.risk import model as risk_model
from phenotree.trajectories.risk.cross_fitting import cross_fitted_risks
from phenotree.trajectories.risk.model import RiskModel
from phenotree.trajectories.risk.response import Response
from phenotree.trajectories.risk.shrinkage import Prior, Regression


def variables(count, width=5, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(count, width))).add_prefix("x"), rng


def fit(table, **roles):
    cohort = Cohort.of(table, **roles)
    return RiskModel.fit(cohort, cohort.names, 0)


def with_deaths(count):
    table, rng = variables(count)
    truth = expit(-1.5 + table["x0"] + 0.5 * table["x1"] ** 2)
    return table.assign(died=(rng.random(count) < truth).astype(int)), truth


def test_with_fixed_penalties_the_solver_is_ridge_logistic_regression():
    table, _ = with_deaths(400)
    design, died = (
        (table.filter(like="x") - table.filter(like="x").mean()).to_numpy(),
        table["died"],
    )
    response = Response.single(died.to_numpy(float), np.ones(400), is_event=True)
    prior = Prior(np.zeros(5, dtype=int), np.zeros(1, dtype=int), np.array([0.1]))
    ours = Regression(design, response, np.arange(400)).fit(prior, learn=False)
    theirs = fit_logistic(design, died.to_numpy() == 1, ridge=10)
    np.testing.assert_allclose(ours.coefficients, theirs.coefficients, atol=1e-3)


def test_a_u_shaped_risk_is_recovered():
    table, truth = with_deaths(5000)
    assert np.abs(fit(table, outcomes="died").predict(table) - truth).mean() < 0.02


def test_a_sample_that_favours_events_still_gives_the_true_risks(monkeypatch):
    monkeypatch.setattr(risk_model, "_MOST_ROWS", 4000)
    table, rng = variables(40_000)
    truth = expit(-4 + table["x0"])
    risks = fit(table.assign(died=rng.random(40_000) < truth), outcomes="died").predict(table)
    assert risks.mean() == pytest.approx(truth.mean(), rel=0.1)
    assert np.corrcoef(risks, truth)[0, 1] > 0.97


def test_risk_is_the_cumulative_incidence_though_the_ill_drop_out_first():
    table, rng = variables(8000)
    rates = np.exp([0.8 * table["x0"] - 1, 0.8 * table["x1"] - 1.5, 0.7 * table["x0"] - 1.5])
    moments = rng.exponential(1 / rates)
    table["status"] = np.array(["died", "transplant", "censored"])[moments.argmin(axis=0)]
    table["years"] = moments.min(axis=0)
    roles = {"outcomes": "status", "events": {"status": "died"}, "time": "years", "horizon": 2}
    risks, either = fit(table, **roles).predict(table), rates[:2].sum(axis=0)
    truth = rates[0] / either * (1 - np.exp(-2 * either))
    assert risks.mean() == pytest.approx(truth.mean(), abs=0.015)
    assert np.abs(risks - truth).mean() < 0.03


def test_repeating_each_patient_lends_no_confidence():
    table, rng = variables(150, 30)
    table = table.assign(
        pid=range(150), died=rng.integers(2, size=150), years=rng.uniform(9, 20, 150)
    )
    visits = pd.concat([table.assign(visit=visit / 10) for visit in range(8)])
    roles = {"id": "pid", "outcomes": "died", "time": "years", "horizon": 15}
    once, often = fit(table, **roles), fit(visits, **roles, visit="visit")
    assert often.predict(table).std() < 1.3 * once.predict(table).std()


def test_an_amount_gets_its_expected_value():
    table, rng = variables(2000)
    truth = 100 + 10 * table["x0"] + 5 * table["x1"].abs()
    model = fit(table.assign(score=truth + rng.normal(0, 5, 2000)), outcomes="score")
    assert np.abs(model.predict(table) - truth).mean() < 1


def test_covariates_and_sparse_variables_count_and_described_ones_do_not():
    table, rng = variables(1500)
    table["died"] = rng.random(1500) < expit(table[["x0", "x1", "x2"]].sum(axis=1))
    table["x1"] = table["x1"].mask(rng.random(1500) < 0.6)
    table["cause"] = pd.Series(rng.choice(["heart", "lung"], 1500)).where(table["died"])
    model = pt.TrajectoryModel(outcomes=["died"], adjust=["x0"], describe=["x2"], n_nodes=3)
    parts = model.fit(table).explain_risk(table)
    assert set(parts) == {"x0", "x1", "x3", "x4"}
    assert list(model.risk_.schema.left_out) == ["cause"]
    assert parts[["x0", "x1"]].corrwith(table).dropna().min() > 0.95
    without = model.transform(table.drop(columns=["x1", "x2", "cause", "died"]))["risk"]
    assert without.mean() == pytest.approx(table["died"].mean(), abs=0.03)


def test_contributions_add_up_to_the_log_odds_and_no_row_affects_another(fork, fork_model):
    risks, parts = fork_model.transform(fork.table)["risk"], fork_model.explain_risk(fork.table)
    assert (logit(risks) - parts.sum(axis=1)).std() < 1e-9
    np.testing.assert_allclose(fork_model.transform(fork.table[7:8])["risk"], risks[7:8])


def test_an_empty_row_is_not_taken_for_one_that_lacks_every_telling_value():
    table, rng = variables(3000, 12)
    died = rng.random(3000) < 0.2
    table = table.mask(rng.random(table.shape) < np.where(died, 0.12, 0.04)[:, None])
    model = fit(table.assign(died=died), outcomes="died")
    assert model.predict(table[:1] * np.nan)[0] == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize("width", [40, 320])
def test_cross_fitted_risks_know_nothing_of_a_random_outcome(width):
    table, rng = variables(200, width)
    cohort = Cohort.of(table.assign(died=(died := rng.random(200) < 0.4)), outcomes="died")
    assert auc(died, cross_fitted_risks(cohort, cohort.names, 0)) == pytest.approx(0.5, abs=0.11)
