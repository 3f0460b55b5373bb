"""Against stored answers of R's survival: survfit, coxph and survdiff with their defaults."""

import numpy as np
import pandas as pd
import pytest

from phenotree.stats import survival
from phenotree.stats.cox import RiskSets
from phenotree.tables.cohort import Cohort

TIMES = np.array([1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 8, 8.0])
STATUS = np.array([1, 2, 1, 1, 0, 1, 2, 0, 1, 1, 1, 0, 2, 1, 0, 1.0])
GROUP = np.array([1, 0, 1, 1, 0, 1, 1, 0, 0, 1, 0, 0, 1, 0, 0, 0.0])
MOMENTS = np.array([2, 5])


def test_curves_with_tied_times():
    incidence = survival.cumulative_incidence(TIMES, STATUS, MOMENTS)
    np.testing.assert_allclose(incidence.value, [0.1875, 0.479707792])
    np.testing.assert_allclose(
        survival.cumulative_incidence(TIMES, STATUS % 2, MOMENTS),
        [[0.1964285714, 0.5361781076], [0.0678005592, 0.294063993], [0.493982943, 0.8163818934]],
    )
    hazard = survival.cumulative_hazard(TIMES, STATUS, MOMENTS)
    np.testing.assert_allclose(hazard.value, [0.205357143, 0.693091631])


def test_tests_with_tied_times():
    fit = survival.cox(TIMES, STATUS, GROUP[:, None])
    np.testing.assert_allclose([*fit.log_ratios, *fit.errors], [1.63583597, 0.84859664], rtol=1e-6)
    assert survival.log_rank_test(TIMES, STATUS, GROUP) == pytest.approx(0.0338812597)


def test_proportional_hazards_as_cox_zph_tests_them_by_rank():
    terms = np.column_stack([GROUP, np.arange(16) * 7 % 5])
    ratios = survival.cox(TIMES, STATUS, terms).log_ratios
    found = RiskSets(TIMES, STATUS == 1).proportionality_p(terms, ratios, [slice(1), slice(2)])
    np.testing.assert_allclose(found, [0.534920513, 0.709597091], rtol=1e-5)


def test_a_group_that_outlasts_all_others_has_no_ratio():
    member = np.array([GROUP == 1, GROUP == 0]) & (TIMES < 7)
    member = np.vstack([member, TIMES >= 7])
    assert survival.comparable_groups(TIMES, STATUS, member, 0).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("name", "roles", "incidence", "ratios", "errors", "p_values"),
    [
        (
            "mgus2", {"events": {"status": "progression"}},
            {60: 0.034103713, 120: 0.063722168, 240: 0.0998137159},
            [0.0130385698, -0.0251377893], [0.00825868591, 0.18845584819],
            [0.108662973, 0.751056384],
        ),
        (
            "pbcseq", {"events": {"status": "died"}, "visit": "time"},
            {730: 0.105769231, 1825: 0.282773708, 3650: 0.487329492},
            [0.0415206933, 0.4796936563], [0.00831672679, 0.22130601313],
            [7.97843482e-8, 0.00243207389],
        ),
    ],
)  # fmt: skip
def test_real_cohorts(real_data, name, roles, incidence, ratios, errors, p_values):
    table = pd.read_csv(real_data(f"cohorts/{name}.csv.gz"))
    roles = {"id": "id", "outcomes": "status", "time": "followup", **roles}
    for horizon, expected in incidence.items():
        cohort = Cohort.of(table, **roles, horizon=horizon)
        first = cohort.endpoints[0].take(cohort.first_rows)
        values, weights = first.observe()
        assert np.nansum(values * weights) / len(values) == pytest.approx(expected)
    curve = survival.cumulative_incidence(first.times, first.status, np.array([*incidence]))
    np.testing.assert_allclose(curve.value, [*incidence.values()])
    patients = table.iloc[cohort.first_rows]
    covariates = np.column_stack([patients["age"], patients["sex"].str.upper() == "M"])
    fit = survival.cox(first.times, first.status, covariates)
    np.testing.assert_allclose([fit.log_ratios, fit.errors], [ratios, errors], rtol=1e-5)
    found = [survival.log_rank_test(first.times, first.status, each) for each in covariates.T]
    np.testing.assert_allclose(found, p_values, rtol=1e-5)
