import hashlib
import shutil
import subprocess

import pandas as pd
import pytest

import phenotree as pt


@pytest.fixture
def original(tmp_path, monkeypatch):
    """Return a function that gives the place of a data set's original file."""
    monkeypatch.setenv("PHENOTREE_DATA", str(tmp_path))

    def place(name):
        path = pt.datasets.CATALOGUE[name].path
        path.parent.mkdir()
        return path

    return place


def test_thyroid_records_are_read_by_position_and_their_diagnoses_grouped(original):
    """The records are made up, in the archive's format."""
    line = "{},?,t,f,f,f,t,f,f,f,f,f,f,f,f,f,t,0.3,f,?,t,128,t,0.9,t,140,f,?,SVI,{}[8408010{:02}]\n"
    records = [(29, "-"), (455, "AK"), (60, "C|I"), (60, "GKJ"), (60, "M"), (60, "D|R"), (60, "J")]
    original("thyroid_garvan").write_text(
        "".join(line.format(*record, number) for number, record in enumerate(records))
    )
    table = pt.datasets.load("thyroid_garvan")
    assert table.iloc[0].dropna().to_dict() == {
        "id": 1, "age": 29, "pregnant": 1, "on_thyroxine": 1, "sick": 0,
        "TSH": 0.3, "TT4": 128, "T4U": 0.9, "FTI": 140, "label": "normal",
    }  # fmt: skip
    assert table["age"].isna().tolist() == [age > 120 for age, _ in records]
    assert table["label"].tolist()[1:] == [
        "hyperthyroid", "binding_increased", "hypothyroid", "replacement", "other",
        "binding_decreased",
    ]  # fmt: skip


@pytest.mark.parametrize(("name", "n_rows"), [("thyroid_garvan", 9_172), ("pbcseq", 1_945)])
def test_a_prepared_table_stands_in_for_the_original(real_data, name, n_rows):
    dataset = pt.datasets.CATALOGUE[name]
    real_data(dataset.prepared)
    table = dataset.load()
    columns = {name.partition("=")[0] for name in dataset.labels}  # Levels have labels too.
    assert (len(table), set(table)) == (n_rows, {"id", *columns})


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R, with survival")
def test_pbcseq_as_r_writes_it_has_the_pinned_hash_and_gives_the_prepared_table(
    real_data, original
):
    prepared, path = real_data("cohorts/pbcseq.csv.gz"), original("pbcseq")
    path.write_bytes(subprocess.check_output(["Rscript", "-e", "write.csv(survival::pbcseq)"]))
    assert hashlib.sha256(path.read_bytes()).hexdigest() == pt.datasets.CATALOGUE["pbcseq"].sha256
    pd.testing.assert_frame_equal(pt.datasets.load("pbcseq"), pd.read_csv(prepared))
