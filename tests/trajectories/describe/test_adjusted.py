"""Covariates in the associations and hazard ratios, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

import phenotree as pt
from phenotree.trajectories import PlacedCohort, narrative
from phenotree.trajectories.associations import associations
from phenotree.trajectories.study import Assessment
from phenotree.trajectories.survival import hazard_ratios, restricted_means

UNTESTED = Assessment(None, pd.DataFrame())
ROLES = {"outcomes": ["died"], "time": "years", "describe": ["frail"], "topology": "curve"}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    age, illness = rng.normal(size=(2, 500))
    table = pd.DataFrame(
        {f"lab{i}": age + 0.7 * illness + rng.normal(0, 0.6, 500) for i in range(5)}
    )
    death, loss = rng.exponential(np.exp(-age - illness / 2)), rng.exponential(2, 500)
    return table.assign(
        age=np.where(np.arange(500) < 20, np.nan, 60 + 10 * age),
        site=rng.choice(["north", "east", "west"], 500),
        frail=(age + illness + rng.logistic(size=500) > 0) * 1,
        died=(death < loss) * 1,
        years=np.minimum(death, loss),
    )


@pytest.fixture(scope="module")
def cohort(table):
    return PlacedCohort(pt.TrajectoryModel(adjust=["age", "site"], **ROLES).fit(table), table)


@pytest.fixture(scope="module")
def known(table, cohort):
    return table.assign(stage=cohort.segment, time=cohort.pseudotime).dropna()


def test_hazard_ratios_allow_for_the_covariates(cohort, known):
    terms = pd.get_dummies(
        known[["stage", "site", "age"]], columns=["stage", "site"], drop_first=True, dtype=float
    )
    cox = sm.PHReg(known["years"], terms, known["died"], ties="efron").fit()
    ratios = hazard_ratios(cohort)
    np.testing.assert_allclose(np.log(ratios["hazard_ratio"][1:]), cox.params[1:3], atol=1e-5)
    np.testing.assert_allclose(ratios["p"][1:], cox.pvalues[1:3], rtol=1e-3)
    assert "Adjusted hazard ratio (95% interval)" in narrative.cox_table(cohort)


def test_a_site_without_events_leaves_the_ratios_estimable(cohort, table):
    spared = table.assign(died=table["died"] * (table["site"] != "west"))
    ratios = [
        hazard_ratios(PlacedCohort(cohort.model, rows))["hazard_ratio"]
        for rows in (spared, spared.query("site != 'west'"))
    ]
    np.testing.assert_allclose(*ratios, equal_nan=False)


def test_associations_allow_for_the_covariates(cohort, known):
    found, known = associations(cohort), known.assign(last=(known["stage"] == 3) * 1)
    rows = found.by_segment.query("segment == 3").set_index("variable")
    linear = smf.ols("lab0 ~ last + age + site", known).fit()
    assert rows["effect"]["lab0"] == pytest.approx(linear.params["last"] / np.sqrt(linear.scale))
    ranked = smf.ols("lab0 ~ last + age + site", known.assign(lab0=known["lab0"].rank())).fit()
    assert np.log(rows["p"]["lab0"]) == pytest.approx(np.log(ranked.pvalues["last"]))
    full, null, trend = (
        smf.logit(f"frail ~ {term} age + site", known).fit(disp=0)
        for term in ("last +", "", "time +")
    )
    assert rows["p"]["frail"] == pytest.approx(
        stats.chi2.sf(2 * (full.llf - null.llf), 1), rel=1e-4
    )
    odds = found.by_trajectory.set_index("variable").loc["frail", ["odds_ratio", "odds_ratio_high"]]
    expected = [trend.params["time"], trend.conf_int().loc["time", 1]]
    np.testing.assert_allclose(np.log(odds.to_numpy(float)), expected, rtol=1e-4)
    cox = smf.phreg("years ~ last + age + site", known, status=known["died"], ties="efron").fit()
    death = rows["p"][cohort.outcomes[0].label]
    assert death == pytest.approx(cox.pvalues[cox.model.exog_names.index("last")], rel=1e-3)
    assert not rows["shaped_tree"]["age"]


def test_the_report_says_when_a_gradient_is_age_and_how_to_take_it_out(table, cohort):
    plain = PlacedCohort(pt.TrajectoryModel(**ROLES).fit(table), table)
    assert "mostly a matter of age," in " ".join(narrative.map_finding(plain, UNTESTED))
    assert "run again with --adjust age." in narrative.next_steps(plain, UNTESTED, "mine")[0]
    adjusted = " ".join(narrative.map_finding(cohort, UNTESTED))
    assert "Adjusted for age and site" in adjusted
    assert not any(word in adjusted for word in ("a matter of", "older", "younger"))


def test_the_mean_time_without_the_event_is_the_area_under_kaplan_meier(table, cohort):
    last, horizon = table[cohort.segment == 3], cohort.survival.horizon
    curve = sm.SurvfuncRight(last["years"], last["died"])
    early = curve.surv_times <= horizon
    area = np.diff([0, *curve.surv_times[early], horizon]) @ [1, *curve.surv_prob[early]]
    assert restricted_means(cohort).value[2] == pytest.approx(area)
