from functools import partial

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import phenotree as pt

CODED = pd.DataFrame({
    "ID": ["P1", "P2", "P3", "P4"],
    "SEX": [1.0, 2, 2, 1],
    "FALLS": [0.0, 2, 0, 1],
    "WEIGHT": [82.5, np.nan, 60.25, 71],
})  # fmt: skip
SEXES = {"SEX": {1: "female", 2: "male"}}
WRITERS = {
    "t.sav": partial(pyreadstat.write_sav, variable_value_labels=SEXES),
    "t.zsav": partial(pyreadstat.write_sav, variable_value_labels=SEXES, compress=True),
    "t.dta": partial(pyreadstat.write_dta, variable_value_labels=SEXES),
    "t.por": pyreadstat.write_por,
    "T.XPT": partial(pyreadstat.write_xport, file_format_version=5),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_clean_table_and_its_labels(tmp_path, name):
    WRITERS[name](CODED, tmp_path / name, column_labels={"WEIGHT": "Body weight"})
    table, expected = pt.read_table(tmp_path / name), CODED.astype({"SEX": int, "FALLS": int})
    if name.endswith(("sav", "dta")):
        expected["SEX"] = ["female", "male", "male", "female"]
    pd.testing.assert_frame_equal(table, expected, check_exact=True)
    assert table.attrs["labels"] == {"WEIGHT": "Body weight"}


@pytest.fixture
def spss(tmp_path):
    def column(values, labels=None, **options):
        options = {name: {"x": value} for name, value in options.items()}
        table = pd.DataFrame({"n": 1, "x": values})
        pyreadstat.write_sav(
            table, tmp_path / "t.sav", variable_value_labels={"x": labels or {}}, **options
        )
        return pt.read_table(tmp_path / "t.sav")["x"]

    return column


@pytest.mark.parametrize(
    ("values", "labels", "options", "expected"),
    [
        ([70.5, 997, 998], {997: "Too ill"}, {"missing_ranges": [{"lo": 990, "hi": 999}]},
         [70.5, None, None]),
        ([70.5, 80, 997], {997: "Refused"}, {}, [70.5, 80, None]),
        ([1, 2, 8], {1: "yes", 2: "no", 8: "Don't know"}, {}, ["yes", "no", None]),
        ([0, 4, 10], {0: "No pain", 10: "Worst pain"}, {}, [0, 4, 10]),
        ([1, 2, 3], {1: "left", 2: "right"}, {}, ["left", "right", "3"]),
        (["f", "m", ""], {"f": "female", "m": "male"}, {}, ["female", "male", None]),
    ],
)  # fmt: skip
def test_value_labels_and_missing_codes(spss, values, labels, options, expected):
    read = spss(values, labels, **options)
    assert read.astype(object).where(read.notna(), None).tolist() == expected


def test_an_ordinal_variable_keeps_the_order_of_its_codes(spss):
    column = spss([3, 1, 2] * 3, {1: "slight", 2: "marked", 3: "dire"}, variable_measure="ordinal")
    assert pt.Quantifier().fit(column.to_frame()).schema_["x"].levels == [
        "slight",
        "marked",
        "dire",
    ]


def test_a_duration_may_pass_a_day(spss):
    hours = spss([5400.0, 108_000.0], variable_format="TIME8") / pd.Timedelta(hours=1)
    assert hours.tolist() == [1.5, 30]


def test_statas_special_missing_values_and_single_precision(tmp_path):
    # In a float, .a is the second value above 2¹²⁷.
    table = pd.DataFrame({"x": np.array([5.1, 12345, 0.3], np.float32)})
    table.to_stata(tmp_path / "t.dta", write_index=False)
    content = (tmp_path / "t.dta").read_bytes()
    (tmp_path / "t.dta").write_bytes(content.replace(np.float32(12345).tobytes(), b"\0\x08\0\x7f"))
    np.testing.assert_array_equal(pt.read_table(tmp_path / "t.dta")["x"], [5.1, np.nan, 0.3])


@pytest.mark.parametrize("name", [*WRITERS, "t.sas7bdat"])
def test_a_file_that_is_not_what_its_name_says_is_refused(read, name):
    with pytest.raises(pt.InputError, match=f"{name}.*damaged"):
        read("id,age\n1,61\n" * 100, name)


@pytest.mark.parametrize("name", ["t.sav", "t.dta"])
def test_a_file_that_is_cut_short_is_refused(read, tmp_path, name):
    WRITERS[name](pd.concat([CODED] * 100), tmp_path / name)
    with pytest.raises(pt.InputError, match="damaged"):
        read((tmp_path / name).read_bytes()[:-2000], name)
