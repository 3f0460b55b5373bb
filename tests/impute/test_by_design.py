"""What is missing by design is not imputed as if it had been missed."""

import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree.datasets.loaders import survset
from phenotree.impute.catalogue import IMPUTERS, make_imputer

ROWS = np.arange(200)
RNG = np.random.default_rng(0)
BASE = pd.DataFrame({"age": RNG.normal(60, 9, 200).round(), "urea": RNG.normal(6, 1, 200)})
AMOUNT = RNG.integers(5, 30, 200).astype(float)
APPLIES, MISSED = ROWS % 3 == 0, ROWS % 20 == 0
DEATH = np.where(RNG.random(200) < 0.4, RNG.integers(1, 22, 200), np.nan)
DEAD = ~np.isnan(DEATH)


def survey(gate="smoker", no="No", yes="Yes"):
    answers = np.where(APPLIES & ~MISSED, AMOUNT, np.nan)
    return BASE.assign(**{gate: np.where(APPLIES, yes, no)}, amount=answers)


@pytest.mark.parametrize("name", IMPUTERS)
def test_no_imputer_answers_a_skipped_question(name):
    imputer = make_imputer(name).fit(survey()[:150])
    assert (imputer.transform(survey())["amount"].notna() == APPLIES).all()
    assert imputer.skipped_ == {"amount": "where 'smoker' is No"}
    assert make_imputer(name, impute_skipped=True).fit_transform(survey()).notna().all(axis=None)


@pytest.mark.parametrize(
    "gate",
    [("diabetes", 0, 1), ("SMQ020", 2, 1), ("drinks", False, True), ("sex", "M", "F"),
     ("menopause", "yes", "no"), ("tobacco", "Never smoked", "Smokes"),
     ("in_hospital_last_year", 0, 1), ("statin_taken", "N", "Y"),
     ("births", 0, ROWS % 11 + 1), ("smoking", np.where(ROWS % 2, "never", "former"), "current")],
)  # fmt: skip
def test_any_answer_that_rules_a_question_out_is_found(gate):
    for copy in pt.GaussianImputer().multiple_imputations(survey(*gate), 2):
        assert (copy["amount"].notna() == APPLIES).all()


@pytest.mark.parametrize(
    "gate", [("site", 0, 1), ("town", "Leeds", "York"), ("crp_measured", 0, 1)]
)
def test_what_was_just_not_measured_is_imputed(gate):
    assert pt.GaussianImputer().fit_transform(survey(*gate)).notna().all(axis=None)


def test_a_slip_and_some_typed_zeros_do_not_hide_the_pattern():
    table = survey()
    table.loc[[1, 2, 4, 5, 7, 8, 10], "amount"] = [12, 0, 0, 0, 0, 0, 0]
    imputed = pt.GaussianImputer().fit_transform(table)["amount"]
    assert (imputed.notna() == (APPLIES | table["amount"].notna())).all()


def test_a_question_below_a_skipped_one_is_skipped():
    ever = ROWS % 6 < 4
    table = survey().assign(ever=ever.astype(int))
    table["smoker"] = table["smoker"].where(ever)
    imputed = pt.GaussianImputer().fit_transform(table)
    assert (imputed["smoker"].notna() == ever).all()
    assert (imputed["amount"].notna() == APPLIES).all()


def test_a_missing_gate_and_its_question_are_imputed_to_agree():
    table = survey()
    table.loc[:30, ["smoker", "amount"]] = None
    imputed = pt.GaussianImputer().fit_transform(table)
    assert (imputed["amount"].notna() == (imputed["smoker"] == "Yes")).all()


def visits(name="walk_m{month}"):
    after_death, walks = {}, {}
    for number, month in enumerate([0, 3, 6, 12, 18]):
        column = name.format(month=month, number=number + 1)
        after_death[column] = month >= DEATH
        walks[column] = np.where(
            (month >= DEATH) | (number == ROWS % 25), np.nan, 300 + AMOUNT + RNG.normal(0, 9, 200)
        )
    return pd.DataFrame(walks), pd.DataFrame(after_death)


@pytest.mark.parametrize(
    "record",
    [
        {"died": DEAD.astype(int), "death_month": DEATH},
        {"month_of_death": DEATH},
        {
            "status": np.where(DEAD, "Dead", "Alive"),
            "followup_months": np.nan_to_num(DEATH, nan=24),
        },
        {"alive": ~DEAD, "days_to_death": (DEATH * 30.4).round()},
    ],
)
def test_visits_after_death_stay_blank_and_those_missed_before_it_are_imputed(record):
    walks, after_death = visits()
    table = pd.concat([BASE.assign(**record), walks], axis="columns")
    imputed = pt.GaussianImputer().fit_transform(table)
    pd.testing.assert_frame_equal(imputed[walks.columns].isna(), after_death)
    pd.testing.assert_frame_equal(imputed[list(record)], table[list(record)])


@pytest.mark.parametrize("record", [{"died": DEAD, "death_month": DEATH}, {"died": DEAD}])
def test_with_less_to_go_on_no_visit_after_death_is_imputed(record):
    walks, after_death = visits("v{number}_walk")
    table = pd.concat([BASE.assign(**record), walks], axis="columns")
    blank = pt.GaussianImputer().fit_transform(table)[walks.columns].isna()
    assert (blank >= after_death).all(axis=None)
    assert not blank[~DEAD].any(axis=None)
    assert (blank > after_death).sum(axis=None) <= 8


def test_rows_after_death_stay_blank():
    walks, after_death = visits("{month}")
    patients = BASE.assign(died=DEAD, death_month=DEATH)
    table = pd.concat(patients.assign(month=int(month), walk=walks[month]) for month in walks)
    imputed = pt.GaussianImputer().fit_transform(table)
    assert imputed["walk"].isna().tolist() == after_death.to_numpy().T.ravel().tolist()


def test_a_trajectory_models_imputer_leaves_skipped_questions_blank():
    table = BASE.assign(smoker=ROWS % 5 > 0, amount=np.where(ROWS % 5, AMOUNT, np.nan))
    model = (
        pt.TrajectoryModel(n_nodes=4, max_row_missing=0.3).fit_quantifier(table).fit_imputer(table)
    )
    assert model.imputer_.transform(table)["amount"].isna().sum() == 40


def test_support2_has_nothing_missing_by_design():
    assert pt.ConstantImputer().fit(survset("support2")).skipped_ == {}


@pytest.mark.parametrize(
    "name", ["infarction/MI_with_header.csv", "cohorts/covid_wuhan.csv.gz", "cohorts/icu_a.csv.gz"]
)
def test_other_real_cohorts_raise_no_false_alarm(real_data, name):
    imputer = pt.ConstantImputer().fit(pt.read_table(real_data(name)))
    assert imputer.skipped_ == {}


@pytest.mark.parametrize("decimals", [0, 2])
def test_draws_of_a_positive_variable_are_positive(decimals):
    crp = np.maximum(
        np.random.default_rng(0).lognormal(0.5, 1.2, 200).round(decimals), 10.0**-decimals
    )
    table = BASE.assign(crp=np.where(APPLIES, np.nan, crp))
    assert (
        min(copy["crp"].min() for copy in pt.GaussianImputer().multiple_imputations(table, 20)) > 0
    )


@pytest.mark.parametrize("name", ["gaussian", "svd", "boosted", "median"])
@pytest.mark.parametrize(
    ("tick", "dtype", "blank"),
    [
        (1, float, 0),
        (1, "Int64", 0),
        (True, "boolean", False),
        (True, object, False),
        ("x", "str", "no"),
        ("Y", "category", "no"),
    ],
)
def test_a_blank_among_ticks_is_a_no(name, tick, dtype, blank):
    table = BASE.assign(
        diabetes=pd.Series([tick if each else None for each in APPLIES], dtype=dtype)
    )
    imputed = make_imputer(name).fit_transform(table)["diabetes"]
    assert imputed.tolist() == [tick if each else blank for each in APPLIES]
