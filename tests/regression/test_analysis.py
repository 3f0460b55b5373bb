import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import phenotree as pt

PREDICTORS = ["age", "crp", "smoker"]
COX = {"outcome": "died", "time": "years", "predictors": PREDICTORS, "auxiliary": []}


def test_a_complete_table_gives_the_ordinary_fit(simulate):
    table = simulate()[0]
    table.loc[0, "crp"] = 200  # So extreme that a tree would clip it.
    for outcome, model in {"score": smf.ols, "died": smf.logit}.items():
        theirs = model(f"{outcome} ~ smoker + age + crp", table).fit(
            **{"disp": 0} if outcome == "died" else {}
        )
        ours = pt.regress(table, outcome=outcome, predictors=["smoker", "age", "crp"])
        assert ours.index.tolist() == ["Intercept", "smoker", "age", "crp"]
        expected = np.column_stack([theirs.params, theirs.conf_int(), theirs.pvalues])
        assert_allclose(ours[["estimate", "low", "high", "p"]], expected, rtol=1e-5)


def test_levels_are_set_against_the_commonest_or_the_stated(simulate):
    options = {"outcome": "died", "time": "years", "predictors": "site"}
    assert pt.regress(simulate()[0], **options).index.tolist() == ["site=breast", "site=colon"]
    stated = pt.regress(simulate()[0], **options, reference={"site": "Colon"})
    assert stated.index.tolist() == ["site=breast", "site=lung"]


def test_a_skewed_predictor_keeps_its_hazard_ratio(simulate):
    full, table = simulate(4000)
    truth = pt.regress(full, **COX).loc["crp", "estimate"]
    ours, ordinary = (
        pt.regress(table, **COX, method=method, n_imputations=4).loc["crp", "estimate"] / truth
        for method in ("compatible", "pmm")
    )
    assert ordinary < 0.9 < ours < 1.1


def test_the_copies_follow_the_missing_information_and_the_seed(simulate):
    table = simulate(200)[1]
    before, found = table.copy(), pt.regress(table, **COX)
    assert found.attrs["n_imputations"] >= 100 * found["fmi"].max() > 25
    assert found.loc["age", "fmi"] < found.loc["crp", "fmi"]
    pd.testing.assert_frame_equal(table, before)
    again = pt.regress(table.iloc[:, ::-1], **COX, n_imputations=found.attrs["n_imputations"])
    pd.testing.assert_frame_equal(found, again)


@pytest.mark.parametrize("outcome", ["score", "died"])
def test_repeating_each_patient_adds_no_certainty(simulate, outcome):
    table = simulate()[1].assign(pid=range(400))
    options = COX | {"outcome": outcome, "time": None, "id": "pid", "n_imputations": 12}
    once, thrice = (pt.regress(pd.concat([table] * n), **options) for n in (1, 3))
    assert_allclose(thrice["standard_error"], once["standard_error"], rtol=0.3)


def test_a_missing_outcome_is_imputed_only_if_another_column_tells_of_it(simulate):
    full = simulate(1500)[0][["age", "score"]]
    proxy = full["score"] + np.random.default_rng(1).normal(0, 0.5, 1500)
    is_missing = (proxy > 0) & (np.arange(1500) % 4 > 0)
    table = full.assign(score=full["score"].mask(is_missing), proxy=proxy)
    options = {"outcome": "score", "predictors": "age", "n_imputations": 5}
    helped, alone = pt.regress(table, **options), pt.regress(table, **options, auxiliary=[])
    assert (helped.attrs["auxiliary"], helped.attrs["n_rows"]) == (["proxy"], 1500)
    assert alone.attrs["n_rows"] == table["score"].count()
    errors = [
        abs(each["estimate"] @ [1, full["age"].mean()] - full["score"].mean())
        for each in (helped, alone)
    ]
    assert errors[0] < 0.05 < 0.2 < errors[1]


def test_visits_update_the_predictors_as_in_r(real_data):
    found = pt.regress(
        pd.read_csv(real_data("cohorts/pbcseq.csv.gz")),
        outcome="status", events={"status": "died"},
        time="followup", id="id", visit="time", predictors=["age", "bilirubin", "albumin"],
    )  # fmt: skip
    assert_allclose(found["estimate"], [0.0605393871, 0.1727937477, -2.0687783210], rtol=1e-6)
    errors = found["standard_error"] * np.sqrt(311 / 312)
    assert_allclose(errors, [0.0107313028, 0.0125088525, 0.1888277585], rtol=1e-5)


def test_splitting_follow_up_at_visits_changes_no_estimate(simulate):
    table = simulate()[0].assign(pid=range(400), year=0.0)
    split = pd.concat([table, table.assign(year=0.2), table.assign(year=0.55)])
    found = pt.regress(split, **COX, id="pid", visit="year")
    assert_allclose(found["estimate"], pt.regress(table, **COX)["estimate"], rtol=1e-4)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"predictors": []}, "Name the predictors"),
        ({}, {"predictors": ["cpr"]}, "Did you mean 'crp'"),
        ({}, {"predictors": ["years"]}, "both time and predictor"),
        ({}, {"reference": {"site": "lung"}}, "no predictor"),
        ({}, {"reference": {"smoker": "never"}}, "no single level"),
        ({}, {"auxiliary": ["died"]}, "is given as outcome"),
        ({}, {"n_imputations": 1}, "from 2 to"),
        ({"age": 60}, {}, "has one value only"),
        ({"months": lambda t: 12 * t["age"]}, {"predictors": ["age", "months"]}, "follow exactly"),
        ({"smoker": lambda t: t["died"]}, {}, "No patient has the event where 'smoker' is '0'"),
        ({"age": lambda t: t["age"] + 100 * t["died"]}, {"time": None}, "separate the outcomes"),
        (
            {"packs": lambda t: t["age"].where(t["smoker"] != "no") / 7},
            {"predictors": ["packs"]},
            "missing by design where 'smoker' is no",
        ),
    ],
)
def test_a_model_that_cannot_be_right_is_refused(simulate, columns, options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.regress(simulate()[1].assign(**columns), **COX | options)
