import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

import phenotree as pt


@pytest.mark.parametrize("levels", [[0, 1, 2], [2, 5, 40], ["mild", "moderate", "severe"]])
def test_three_equal_levels_score_by_normal_quantiles_whatever_their_codes(levels):
    scores = pt.Quantifier().fit_transform(pd.DataFrame({"x": levels * 10}))
    np.testing.assert_allclose(scores["x"][:3], [-0.967, 0, 0.967], atol=5e-4)


def test_unequal_levels_score_at_the_middle_of_their_rows():
    table = pd.DataFrame({"x": [0] * 5 + [1] * 3 + [2] * 2})
    scores = pt.Quantifier().fit_transform(table)["x"].unique()
    np.testing.assert_allclose(scores, norm.ppf([0.25, 0.65, 0.9]))


def test_a_symmetric_measurement_is_z_scored():
    x = np.random.default_rng(0).normal(50, 7, 400)
    scores = pt.Quantifier().fit_transform(pd.DataFrame({"x": x}))
    np.testing.assert_allclose(scores["x"], (x - x.mean()) / x.std())


def test_kinds_are_inferred_and_unusable_columns_have_reasons():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({
        "sex": rng.choice(["M", "m ", "F"], 60),
        "falls": rng.integers(0, 4, 60),
        "decade": rng.choice(["[90-100)", "[10-20)", "[20-30)"], 60),
        "crp": rng.lognormal(size=60),
        "typed": [*rng.normal(size=59).round(2).astype(str), "haemolysed"],
        "site": rng.choice(["north", "south", "east"], 60),
        "n": np.arange(60),
        "seen": pd.date_range("2020-01-01", periods=60).strftime("%d/%m/%Y"),
        "note": [f"seen by the team, note {i}" for i in range(60)],
        "same": 1,
        "blank": np.nan,
    })  # fmt: skip
    quantifier = pt.Quantifier().fit(table)
    assert quantifier.kinds_ == {
        "sex": "binary", "falls": "ordinal", "decade": "ordinal", "crp": "continuous",
        "typed": "continuous", "site": "nominal",
    }  # fmt: skip
    assert quantifier.schema_["decade"].levels == ["[10-20)", "[20-30)", "[90-100)"]
    assert quantifier.left_out_ == {
        "n": "counts the rows", "seen": "holds dates", "note": "holds free text or identifiers",
        "same": "has one value only", "blank": "is empty",
    }  # fmt: skip


@pytest.mark.parametrize(
    "levels",
    [
        ["0", "1", "2", "3 or more"],
        ["T1", "T2", "T4"],
        ["mild", "moderate", "severe"],
        ["<50", "50-79", "80+"],
    ],
)
def test_common_grades_are_put_in_order(levels):
    table = pd.DataFrame({"x": levels[::-1] * 10 + ["Unknown"]})
    assert pt.Quantifier().fit(table).schema_["x"].levels == levels


def test_a_blank_beside_ticks_is_a_no():
    table = pd.DataFrame({"smoker": ["yes", None, None] * 10, "age": np.linspace(40, 70, 30)})
    assert pt.GaussianImputer().fit_transform(table)["smoker"].tolist() == ["yes", "no", "no"] * 10


def test_kinds_can_be_overridden():
    table = pd.DataFrame({"ward": [1, 2, 3] * 4, "pain": ["lots", "nil", "some"] * 4})
    kinds = {"ward": "nominal", "pain": ["nil", "some", "lots"]}
    scores = pt.Quantifier(kinds=kinds).fit_transform(table)
    assert scores.columns.tolist() == ["ward=1", "ward=2", "ward=3", "pain"]
    np.testing.assert_allclose(scores["pain"][:3], [0.967, -0.967, 0], atol=5e-4)


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"pian": "nominal"}, "Did you mean 'pain'"),
        ({"pain": "nomnal"}, "Did you mean 'nominal'"),
        ({"pain": "ordinal"}, "order .* is not evident"),
        ({"pain": "continuous"}, "holds no numbers"),
        ({"pain": "binary"}, "3 values"),
        ({"pain": ["nil", "some"]}, "not in its order: 'lots'"),
    ],
)
def test_a_wrong_override_is_named(kinds, message):
    with pytest.raises(pt.InputError, match=message):
        pt.Quantifier(kinds=kinds).fit(pd.DataFrame({"pain": ["lots", "nil", "some"] * 4}))


@pytest.mark.parametrize("options", [{}, {"optimal_scaling": True}, {"standardise": True}])
def test_the_way_back_is_exact_and_the_input_is_untouched(fork, options):
    table = fork.table.drop(columns="pid")
    before = table.copy()
    quantifier = pt.Quantifier(**options).fit(table)
    back = quantifier.inverse_transform(quantifier.transform(table))
    pd.testing.assert_frame_equal(back, table, check_exact=True)
    pd.testing.assert_frame_equal(table, before)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(-1e9, 1e9).map(lambda x: round(x, 3)), min_size=3, unique=True))
def test_any_numbers_keep_their_order_and_come_back(values):
    table = pd.DataFrame({"x": sorted(values)})
    quantifier = pt.Quantifier().fit(table)
    scores = quantifier.transform(table)
    assert scores["x"].is_monotonic_increasing
    np.testing.assert_allclose(quantifier.inverse_transform(scores)["x"], table["x"], atol=1e-4)


def test_rare_findings_and_long_tails_do_not_take_over():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({
        "rare": np.arange(2000) < 4,
        "bilirubin": rng.lognormal(0, 1.5, 2000),
        "visits": np.where(rng.random(2000) < 0.97, 0, rng.geometric(0.1, 2000)),
    })  # fmt: skip
    assert (pt.Quantifier(standardise=True).fit_transform(table).abs().max() > 12).all()
    assert (pt.Quantifier().fit_transform(table).abs().max() < 5).all()


def test_five_hundred_levels_are_pooled():
    table = pd.DataFrame({"gp": [f"practice {i % 500}" for i in range(5000)]})
    scores = pt.Quantifier().fit_transform(table)
    assert scores.shape == (5000, 20)
    assert scores.notna().all().all()


def test_optimal_scaling_finds_the_true_spacing_of_levels():
    rng = np.random.default_rng(0)
    grade = rng.integers(0, 4, 3000)
    truth = np.array([0, 0.1, 0.2, 3.0])[grade]
    table = pd.DataFrame({"grade": grade} | {i: truth + rng.normal(size=3000) for i in "abc"})
    plain = pt.Quantifier().fit_transform(table)
    scaled = pt.Quantifier(optimal_scaling=True).fit_transform(table)
    assert np.corrcoef(plain["grade"], truth)[0, 1] < 0.85
    assert np.corrcoef(scaled["grade"], truth)[0, 1] > 0.99
    assert (scaled.corr() ** 2).sum().sum() > (plain.corr() ** 2).sum().sum()
    assert (np.diff(scaled["grade"].groupby(grade).first()) > 0).all()
