"""Risks and hazard ratios of a placed cohort, with visits and competing events."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import CumIncidenceRight

import phenotree as pt
from phenotree.trajectories import PlacedCohort, narrative, plots
from phenotree.trajectories.study import check
from phenotree.trajectories.survival import hazard_ratios


@pytest.fixture(scope="module")
def competing():
    rng = np.random.default_rng(0)
    illness = rng.normal(size=400)
    fates = rng.exponential(np.column_stack([[9] * 400, [5] * 400, 6 * np.exp(-illness)]))
    table = pd.DataFrame({name: illness + 0.5 * rng.normal(size=400) for name in "abc"})
    return table.assign(status=fates.argmin(axis=1), years=np.ceil(4 * fates.min(axis=1)) / 4)


def test_risk_is_the_incidence_and_hazards_say_that_they_are_cause_specific(competing):
    roles = {"outcomes": ["status"], "events": {"status": 2}, "time": "years", "horizon": 3}
    cohort = PlacedCohort(pt.TrajectoryModel(**roles, n_nodes=5).fit(competing), competing)
    curves = [
        CumIncidenceRight(rows["years"], rows["status"], freq_weights=np.ones(len(rows)))
        for _, rows in competing.groupby(cohort.segment)
    ]
    expected = [curve.cinc[1][curve.times <= 3][-1] for curve in curves]
    np.testing.assert_allclose(
        cohort.means(cohort.by_segment, cohort.outcomes).value[:, 0], expected
    )
    overall = np.average(expected, weights=cohort.by_segment.sum(axis=1))
    assert cohort.placed["risk"].mean() == pytest.approx(overall, abs=0.02)
    assert hazard_ratios(cohort)["cause_specific"].all()
    assert narrative.cox_table(cohort).columns[1].startswith("Cause-specific")
    assert "Aalen–Johansen" in plots.survival_by_segment(cohort).axes[0].get_ylabel()


def test_the_check_states_the_reading(competing, tmp_path):
    name = "Status (0=alive, 1=transplant, 2=dead)"
    competing.rename(columns={"status": name}).to_csv(tmp_path / "t.csv", index=False)
    reading = check({"table": str(tmp_path / "t.csv"), "outcomes": [f"{name}=2"], "time": "years"})
    censored, transplant, dead = np.bincount(competing["status"])
    assert reading.startswith(
        f"Event: dead ({dead}). Competing: transplant ({transplant}). Censored: {censored}."
    )


def test_a_model_with_two_dates_is_saved_and_reads_another_table_alike(competing, tmp_path):
    start = pd.Timestamp(2015, 1, 1)
    table = competing.assign(
        start=start, end=start + pd.to_timedelta(competing["years"] * 364, "D")
    )
    roles = {"outcomes": ["status"], "events": {"status": 2}, "time": ["start", "end"]}
    model = pt.TrajectoryModel(**roles, ignore=["years"], horizon=730, n_nodes=5).fit(table)
    model.save(tmp_path / "m.phenotree")
    cohort = PlacedCohort(pt.load(tmp_path / "m.phenotree"), table[:200])
    assert cohort.outcomes[0].label == "status = 2 within 730 days"
    assert cohort.survival.has_competing


def test_five_year_mortality_in_the_last_stage_of_pbcseq(real_data):
    table = pt.read_table(real_data("cohorts/pbcseq.csv.gz"))
    roles = {"outcomes": ["status"], "events": {"status": "died"}, "time": "followup"}
    model = pt.TrajectoryModel(id="id", **roles, visit="time", horizon=1825).fit(table)
    cohort = PlacedCohort(model, table)
    assert cohort.data.reading().startswith(
        "Event: died (140). Competing: transplant (29). Censored: 143."
    )
    assert 0.6 < cohort.means(cohort.by_segment, cohort.outcomes).value[-1, 0] < 0.72
    values, weights = cohort.survival.observe()
    assert np.nansum(values * weights) / len(table) == pytest.approx(0.29276694)  # R's survfit
