import gzip

import numpy as np
import pandas as pd
import pytest

import phenotree as pt

ROWS = [
    ["pid", "age", "crp", "sex", "a1c"],
    ["007", "61", "1234.5", "Male", "None"],
    ["008", "", "0.25", "Fémale", "Norm"],
    ["010", "45", "12.125", "Male", ">7"],
    ["011", "70", "3.5", "Fémale", "None"],
]
EXPECTED = pd.DataFrame({
    "pid": ["007", "008", "010", "011"],
    "age": [61, np.nan, 45, 70],
    "crp": [1234.5, 0.25, 12.125, 3.5],
    "sex": ["Male", "Fémale", "Male", "Fémale"],
    "a1c": ["None", "Norm", ">7", "None"],
})  # fmt: skip


def joined(separator=","):
    return "".join(separator.join(row) + "\n" for row in ROWS)


CLEAN = joined()
HEADER, BODY = CLEAN.split("\n", 1)
SAVED_AS = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16 tabs": joined("\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "decimal commas": joined(";").replace(".", ",").encode(),
    "thousands points": joined(";").replace(".", ",").replace("1234", "1.234").encode(),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').encode(),
    "spaces": joined(" , ").encode(),
    "title": f"Cohort export\nMade by,the registry\n\n{CLEAN}".encode(),
    "group names": f"Who,,Blood,,\n{CLEAN}".encode(),
    "units": f"{HEADER}\n,years,mg/L,,\n{BODY}".encode(),
    "totals": f"{CLEAN}Total,176,1250.375,,\n".encode(),
    "footnote": f"{CLEAN}\nValues as of March\n".encode(),
    "empty rows and columns": CLEAN.replace("\n", ",\n,,,,,\n").encode(),
    "repeated header": CLEAN.replace("010", f"{HEADER}\n010").encode(),
    "full stop": CLEAN.replace("Male", "Male.", 1).encode(),
    "spellings": CLEAN.replace("Male", "MALE ", 1).encode(),
    **{
        missing: CLEAN.replace("008,", f"008,{missing}").encode()
        for missing in ["NA", "N/A", "?", ".", "null"]
    },
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_clean_table(read, form):
    pd.testing.assert_frame_equal(read(SAVED_AS[form]), EXPECTED)


def test_gzip_workbook_and_parquet_give_the_clean_table(read, tmp_path):
    EXPECTED.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    EXPECTED.to_parquet(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(read(gzip.compress(CLEAN.encode()), "t.csv.gz"), EXPECTED)
    blocks = gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode())
    pd.testing.assert_frame_equal(read(blocks, "t.csv.bgz"), EXPECTED)
    pd.testing.assert_frame_equal(pt.read_table(tmp_path / "t.xlsx"), EXPECTED)
    pd.testing.assert_frame_equal(pt.read_table(tmp_path / "t.parquet"), EXPECTED)


@pytest.mark.parametrize(("form", "word"), [("totals", "totals"), ("units", "units")])
def test_a_row_that_is_passed_over_is_noted(read, form, word):
    assert word in read(SAVED_AS[form]).attrs["notes"][0]


def test_bounds_stay_numeric_and_are_counted(read):
    table = read("id,trop\n1,<0.5\n2,3.1\n3,>100\n4,<0.5\n5,7\n")
    assert table["trop"].tolist() == [0.5, 3.1, 100, 0.5, 7]
    assert table.attrs["notes"] == [
        "Values in 'trop' that give a limit were read as that limit: 3."
    ]


def test_utf_8_is_never_taken_for_a_windows_code_page(read):
    numbers = np.random.default_rng(0).normal(size=80).round(2)
    rows = "".join(f"simulated{row},{value}\n" for row, value in enumerate(numbers))
    assert read("iid,bmd\n" + rows.replace("-", "−"))["bmd"].tolist() == numbers.tolist()


def column_of(values):
    return "id,x\n" + "".join(f"p{row},{value}\n" for row, value in enumerate(values))


@pytest.mark.parametrize("unit", ["{} kg", "{}kg", "{} mg/dL", "{}°C", "${}", "{} €"])
def test_a_unit_that_every_value_has_is_dropped_in_a_batch_or_alone(read, unit):
    table = read(column_of(unit.format(50.5 + n) for n in range(20)))[["x"]]
    assert table["x"].tolist() == [50.5 + n for n in range(20)]
    quantifier = pt.Quantifier().fit(table)
    alone = read(column_of([unit.format(50.5)]))
    assert quantifier.transform(alone).iat[0, 0] == quantifier.transform(table).iat[0, 0]


def test_mixed_units_are_never_read_as_one(read):
    assert read(column_of(f"{n} {'kg' if n % 2 else 'lb'}" for n in range(20)))["x"].dtype == "str"


@pytest.mark.parametrize("negative", ["(2.5)", "2.5-"])
def test_a_ledgers_negative_number_is_refused(read, negative):
    with pytest.raises(pt.InputError, match=r"'x' holds .* may be a negative number"):
        read(column_of([*range(20), negative]))
    assert read(column_of(["4-", "4", "4+", "5"]))["x"].nunique() == 4


def test_what_only_looks_alike_is_not_merged(read):
    table = read("days,genotype,cut\n<30,AA,Total\n>30,Aa,Partial\n<30,aa,Partial\n>30,Aa,Total\n")
    assert table.nunique().tolist() == [2, 3, 2]
    assert len(table) == 4


def test_ids_asked_for_as_text_stay_as_typed(read):
    table = read("ID,x\n1.10,1\n1.1,2\nNA,3\na,4\nA,5\n", text=["id"])
    assert table["ID"].tolist() == ["1.10", "1.1", "NA", "a", "A"]


def test_a_patient_without_numbers_is_never_taken_for_the_header(read):
    table = read(",sex,site,crp\nP0,F,Leeds,1.5\nP1,M,York,NA\nP2,F,York,2.5\n")
    assert (table.columns[1:].tolist(), len(table)) == (["sex", "site", "crp"], 3)


def test_a_list_in_one_column_does_not_change_the_decimals_of_another(read):
    assert read('sg,drugs\n1.010,"1,2"\n1.025,3\n')["sg"].tolist() == [1.01, 1.025]


def test_none_below_a_few_grades_is_the_lowest_grade(read):
    table = read("n,protein\n1,2+\n2,None\n3,1+\n4,3+\n")
    assert pt.Quantifier().fit(table).schema_["protein"].levels == ["None", "1+", "2+", "3+"]


def test_r_row_names_do_not_shift_the_columns(read):
    table = read('"age","crp"\n"1",61,0.5\n"2",45,2.5\n')
    assert table["age"].tolist() == [61, 45]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"a,b\n", "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x81\x8d", "not text"),
        (b"a,b,a\n1,2,3\n", "repeated: 'a'"),
        (b"1,77,0\n2,55,1\n", "not column names"),
        (b"a,b,c\n1,2,3\n4,5,6\n7,8\n", "Line 4 has 2 fields"),
        (b'a,b\n1,x\n2,"y\n3,z\n', "never closes"),
        (b'a,b\n1,"1,234"\n2,"2,500"\n', "'b' holds '1,234'"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_name_and_the_cause(read, content, message):
    with pytest.raises(pt.InputError, match=f"table.csv.*{message}"):
        read(content)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv.gz"])
def test_a_damaged_binary_file_is_refused(read, name):
    with pytest.raises(pt.InputError, match=f"Cannot read .*{name}"):
        read(b"not what it claims to be", name)


def test_the_real_diabetes_file_keeps_none_as_a_category(real_data):
    table = pt.read_table(real_data("diabetes/diabetic_data.csv.gz"))
    assert table.shape == (101_766, 50)
    assert set(table["A1Cresult"]) == {"None", "Norm", ">7", ">8"}
    assert table["weight"].isna().sum() == 98_569
