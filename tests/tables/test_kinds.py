"""Scales, codes, durations and units, as clinical tables hold them."""

import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree.tables.kinds import infer_schema

WORDS = ["Never", "Hardly ever", "Now and then", "Daily"]


def column_of(values, name="x", **options):
    return infer_schema(pd.DataFrame({name: values}), **options)[name]


@pytest.mark.parametrize(
    "form", ["{} - {}", "{}={}", "{}. {}", "{}) {}", "({}) {}", "[{}] {}", "{}:{}",
             "{}, {}", "{} {}", "{1} ({0})"]
)  # fmt: skip
def test_a_numbered_scale_is_in_the_order_of_its_numbers(form):
    levels = [form.format(number, word) for number, word in enumerate(WORDS, 1)]
    column = column_of([*levels[::-1] * 5, form.format(9, "Don't know")])
    assert (column.kind, column.levels) == ("ordinal", levels)


@pytest.mark.parametrize(
    "levels",
    [
        ["0 - No pain", *map(str, range(1, 10)), "10 - Worst pain"],
        ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"],
        ["45 min", "1 h", "2 days"],
        ["Unchecked", "Checked"],
        ["No", "Yes"],
    ],
)
def test_other_scales_are_in_order_and_a_refusal_is_on_none(levels):
    assert column_of([*levels[::-1] * 5, "Refused"]).levels == levels


@pytest.mark.parametrize(
    "levels", [["1 - White", "2 - Black", "3 - Other"], ["2 weeks", "1 year", "6 months"]]
)
def test_what_only_starts_with_a_number_is_no_scale(levels):
    assert column_of(levels * 5).kind == "nominal"


@pytest.mark.parametrize(
    ("answers", "codes"),
    [
        (range(1, 6), [7, 9]),
        (range(1, 6), [8, 9]),
        (range(1, 3), [7, 9]),
        (range(1, 8), [9]),
        (range(3, 12), [77, 99]),
        (range(11), [96, 97, 98, 99]),
        (range(61), [77, 99]),
        (range(40, 140), [7777, 9999]),
        (np.linspace(40, 140, 97), [997, 998]),
        (range(15), [-1, -3]),
        (range(1, 6), [-9, -8, -7]),
        (range(18, 90), [-1]),
        (np.linspace(0.1, 9, 97), [-1]),
        (range(1, 6), [-1, 9]),
    ],
)
def test_survey_codes_are_no_answers(answers, codes):
    values = [*np.resize(answers, 200), *np.resize(codes, 16), np.nan]
    table = pd.DataFrame({"x": values})
    for strategy, expected in (("minimum", min(answers)), ("maximum", max(answers))):
        imputed = pt.ConstantImputer(strategy=strategy).fit_transform(table)["x"]
        assert imputed.tolist() == [*values[:-1], expected]


@pytest.mark.parametrize(
    "values",
    [range(10), range(-3, 4), [-2, -1, 1, 2], range(-5, 3), [0, 1, 2, 3, 4, 5, 7], [1, 3, 5, 7, 9],
     range(85, 100), range(-1, 15), [-5, 0, 5, 10], [0, 1, 2, 4, 8]],
)  # fmt: skip
def test_real_answers_are_no_codes(values):
    cells = pd.Series(np.resize(values, 200), dtype=float)
    assert not np.isnan(column_of(cells).encode(cells)).any()


def test_the_tail_of_a_count_is_seldom_taken_for_codes():
    rng = np.random.default_rng(0)
    counts = [rng.negative_binomial(2, p, 150) for p in np.linspace(0.1, 0.7, 300)]
    assert sum(bool(column_of(each.astype(float)).missing_codes) for each in counts) <= 3


def test_a_code_that_only_new_rows_use_is_known_by_its_siblings():
    column = column_of([1, 2, 3, 4, 5, 9] * 20)
    assert np.isnan(column.encode(pd.Series([7, 8, 9]))).all()


MINUTES = np.random.default_rng(0).integers(20, 1700, 60)


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: f"{n // 60}:{n % 60:02}",
        lambda n: f"{n // 60:02}:{n % 60:02}:00",
        lambda n: f"{n // 60}h{n % 60:02}",
        lambda n: f"{n // 60} h {n % 60} min" if n >= 60 else f"{n} min",
        lambda n: pd.Timedelta(minutes=n),
        lambda n: str(pd.Timedelta(minutes=n)),
        lambda n: str(pd.Timedelta(minutes=n).to_pytimedelta()),
        lambda n: pd.Timedelta(minutes=n).isoformat(),
    ],
)
def test_durations_score_as_their_minutes(spell):
    table = pd.DataFrame({"surgery": [*map(spell, MINUTES.tolist()), None]})
    quantifier = pt.Quantifier().fit(table)
    expected = pt.Quantifier().fit_transform(pd.DataFrame({"surgery": [*MINUTES, None]}))
    pd.testing.assert_frame_equal(quantifier.transform(table), expected)
    pd.testing.assert_frame_equal(quantifier.transform(table[:1]), expected[:1])
    imputed = pt.ConstantImputer(strategy="maximum").fit_transform(table)["surgery"].iloc[-1]
    assert imputed in (MINUTES.max(), pd.Timedelta(minutes=MINUTES.max()))


def test_a_word_among_durations_is_missing():
    cells = pd.Series(["cancelled", *(f"{n // 60}:{n % 60:02}" for n in MINUTES)])
    np.testing.assert_array_equal(column_of(cells).encode(cells), [np.nan, *MINUTES])


def test_a_word_processors_dash_makes_no_new_level():
    assert len(column_of(["1 - Never", "2 - Often", "2 – Often"]).levels) == 2


def test_times_of_day_are_left_out():
    clock = [f"{8 + n % 9}:{n:02}" for n in range(40)]
    schema = infer_schema(pd.DataFrame({"arrival_time": clock, "arrival_to_ct": clock}))
    assert schema.names == ["arrival_to_ct"]


@pytest.mark.parametrize("converted", [12, 40, 130])
@pytest.mark.parametrize(
    ("name", "centre", "spread", "convert", "units"),
    [
        ("T", 37.2, 0.02, lambda x: 1.8 * x + 32, "°C and °F"),
        ("height", 1.7, 0.06, lambda x: 100 * x, "metres and centimetres"),
        ("height", 67, 0.06, lambda x: 2.54 * x, "inches and centimetres"),
        ("fastingGlucose", 6, 0.25, lambda x: 18 * x, "mg/dL"),
        ("SCr", 1, 0.35, lambda x: 88.4 * x, "two units"),
        ("hb_0", 13, 0.12, lambda x: 10 * x, "g/dL and g/L"),
    ],
)
def test_two_units_are_refused_until_the_kind_is_stated(
    name, centre, spread, convert, units, converted
):
    values = centre * np.random.default_rng(0).lognormal(0, spread, 150)
    values[:converted] = convert(values[:converted])
    with pytest.raises(pt.InputError, match=f"'{name}' seems to mix.*{units}.*kinds="):
        column_of(values.round(2), name)
    assert column_of(values, name, kinds={name: "continuous"}).kind == "continuous"


def test_long_tails_and_two_kinds_of_patient_are_not_two_units():
    rng = np.random.default_rng(0)
    columns = [
        *rng.lognormal(0, 2, (100, 80)), *rng.exponential(300, (100, 80)).round(),
        *rng.normal(0, 1, (100, 80)), *(rng.normal(10, 1, (50, 80)) + 15 * (np.arange(80) < 30)),
    ]  # fmt: skip
    assert len(infer_schema(pd.DataFrame(np.transpose(columns))).columns) == 350


@pytest.mark.parametrize("name", ["x1", "troponin", "C-reactive protein", "Length of stay"])
@pytest.mark.parametrize("factor", [2.54, 10, 18, 100])
def test_subtypes_may_differ_by_the_factor_between_two_units(name, factor):
    values = 3 * np.random.default_rng(0).lognormal(0, 0.06, 150)
    values[:50] *= factor
    assert column_of(values, name).span == (values.min(), values.max())


def test_no_response_is_a_finding_beside_other_responses():
    levels = ["1 - Complete response", "2 - Partial response", "3 - No response"]
    assert column_of([*levels, "9 - Unknown"] * 5, "recist").levels == levels


def test_units_that_are_spelled_out_are_named():
    weights = [f"{50 + n} {'kg' if n % 2 else 'lb'}" for n in range(40)]
    schema = infer_schema(pd.DataFrame({"weight": weights, "age": [61, 45] * 20}))
    assert schema.left_out == {"weight": "mixes the units 'kg', 'lb'"}
