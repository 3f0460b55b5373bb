"""Text as R, cBioPortal and survey tools write it, and the tables of other libraries."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest

import phenotree as pt
from phenotree.datasets.sources import open_source

CLEAN = pd.DataFrame({
    "id": ["P1", "P2", "P3", "P4"],
    "age": [61, 45, 70, 52],
    "ward": ["day unit", 'the "new" one', "day unit", "general"],
    "crp": [0.5, np.nan, 12.25, np.nan],
})  # fmt: skip
LABELS = ["Patient code", "Age at entry", "Admitting ward", "C-reactive protein, in mg/L"]
R_OPTIONS = [
    "", 'na=""', 'sep="\\t", na=""', 'sep=",", na=""', "row.names=FALSE", 'dec=","',
    'row.names=FALSE, na=""', 'sep="\\t", col.names=NA', 'sep=";", dec=",", qmethod="double"',
    'sep="\\t", quote=FALSE, na=""',
]  # fmt: skip


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_what_r_writes_is_read_back(tmp_path):
    CLEAN.to_csv(tmp_path / "clean.csv", index=False)
    calls = [
        f'write.table(t, "{at}.txt"{", " * bool(each)}{each})' for at, each in enumerate(R_OPTIONS)
    ]
    (tmp_path / "write.R").write_text("\n".join(['t <- read.csv("clean.csv")', *calls]))
    subprocess.run(["Rscript", "write.R"], cwd=tmp_path, check=True)
    for at, options in enumerate(R_OPTIONS):
        table = pt.read_table(tmp_path / f"{at}.txt")
        pd.testing.assert_frame_equal(table.iloc[:, -4:], CLEAN, obj=options)
        assert table.shape[1] == 5 - ("row.names=FALSE" in options)


@pytest.mark.parametrize(
    "content",
    [
        '"age"\t"crp"\n"1"\t61\t\n"2"\t45\t2.5\n',
        '"age"\t"crp"\n"1"\t61\t\n"2"\t45\t\n',
        '"age" "crp"\n"1" 61 \n"2" 45 2.5\n',
        "age,crp\nann,61,\nbob,45,2.5\n",
        "age,crp,\n1,61,,\n2,45,2.5,\n",
        "age,crp\n61,1,\n45,2.5,\n",
        "id   age  crp\nP1    61  0.5\nP22   45 12.5\n",
    ],
)
def test_a_field_without_a_name_never_shifts_the_columns(read, content):
    assert read(content)["age"].tolist() == [61, 45]


def test_one_column_with_spaces_stays_one(read):
    assert read("body weight\n72 kg\n80 kg\n").shape == (2, 1)


def test_shuffled_row_names_are_no_variable(read):
    table = read('"age","crp"\n"310",61,0.5\n"7",45,2.5\n"52",50,1.5\n')
    assert list(pt.Quantifier().fit(table).kinds_) == ["age", "crp"]


@pytest.mark.parametrize("remarks", [1, 4, 5])
def test_cbioportals_remarks_give_the_labels(read, remarks):
    rows = [LABELS, LABELS, ["STRING", "NUMBER"] * 2, ["1"] * 4, ["PATIENT"] * 4][:remarks]
    body = CLEAN.to_csv(sep="\t", index=False, na_rep="[Not Available]")
    table = read("".join("#" + "\t".join(row) + "\n" for row in rows) + body, "data_clinical.txt")
    pd.testing.assert_frame_equal(table, CLEAN)
    assert table.attrs["labels"] == dict(zip(CLEAN, LABELS, strict=True))


@pytest.mark.parametrize("content", ["#id,sex\nP1,M\nP2,M\n", "#,age\n#1,61\n#2,45\n"])
def test_a_header_may_start_with_a_hash(read, content):
    assert read(content).shape == (2, 2)


def under(*rows):
    head = pd.DataFrame(rows).to_csv(index=False, header=False)
    return head + CLEAN.to_csv(index=False, header=False)


@pytest.mark.parametrize(
    "rows",
    [
        [LABELS, list(CLEAN)],
        [list(CLEAN), LABELS],
        [list(CLEAN), LABELS, [f'{{"ImportId":"QID{n}"}}' for n in range(4)]],
    ],
)
def test_of_two_header_rows_one_gives_names_and_one_labels(read, tmp_path, rows):
    pd.testing.assert_frame_equal(read(under(*rows)), CLEAN)
    assert open_source(str(tmp_path / "table.csv"), {}).label("age") == "Age at entry"


def test_a_full_row_of_units_is_not_taken_for_names(read):
    assert read(under(LABELS, ["code", "years", "text", "mg"])).columns.tolist() == LABELS


@pytest.mark.parametrize("zero", ["5.397605e-79", "5.397605346934028e-79", "5.40E-79"])
def test_the_zero_of_a_sas_transport_file_is_zero(read, zero):
    table = read(f"falls,p\n{zero},{zero}\n2,1e-60\n")
    assert table["falls"].tolist() == [0, 2]
    assert table["p"][0] > 0


@pytest.mark.parametrize("code", [".a", ".Z", "._", "B", "Refused", "Don't know", "NASK"])
def test_a_code_among_measurements_is_missing(read, code):
    content = "id,weight\n" + "".join(
        f"p{n},{code if n % 3 == 0 else n + 50.5}\n" for n in range(30)
    )
    table = read(content)
    assert (table["weight"].dtype, table["weight"].isna().sum()) == (float, 10)


def test_chromosomes_keep_their_letters(read):
    names = [*range(1, 23), "X", "Y"]
    assert read("n,chrom\n" + "".join(f"1,{name}\n" for name in names))["chrom"].notna().all()


@pytest.mark.parametrize("convert", [lambda t: t, pl.DataFrame.to_arrow, pl.DataFrame.lazy])
def test_polars_and_arrow_tables_are_matched_by_name(fork, fork_model, convert):
    table = fork.table.drop(columns="pid").head(100)
    train = convert(pl.from_pandas(table))
    swapped = convert(pl.from_pandas(table.iloc[:, ::-1]))
    for estimator in (pt.Quantifier(), pt.GaussianImputer()):
        expected = estimator.fit_transform(table)
        pd.testing.assert_frame_equal(
            estimator.fit(train).transform(swapped)[expected.columns], expected
        )
    pd.testing.assert_frame_equal(fork_model.transform(swapped), fork_model.transform(table))


def test_a_principal_tree_matches_polars_columns_by_name():
    points = pl.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), schema=["x", "y"])
    tree = pt.PrincipalTree(n_nodes=4).fit(points)
    assert (
        tree.predict(points.select("y", "x")).tolist() == tree.predict(points.to_numpy()).tolist()
    )


def test_scores_in_a_polars_table_go_back_by_name():
    table = CLEAN[["age", "crp"]]
    quantifier = pt.Quantifier().fit(table)
    scores = pl.from_pandas(quantifier.transform(table)[["crp", "age"]])
    pd.testing.assert_frame_equal(quantifier.inverse_transform(scores), table)
