"""A study file and a `record.json` of version 1 still serve."""

import json
import shutil
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

STUDY = Path(__file__).parents[1] / "stored/v1/study"


def test_a_stored_study_file_runs_as_it_did(run_all, tmp_path):
    ran = run_all(STUDY / "study.toml", "--out", tmp_path, "--jobs=1", cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    then, now = (
        json.loads((folder / "record.json").read_text())
        for folder in (STUDY, tmp_path / "data/derived/study")
    )
    assert now.keys() >= then.keys()
    assert now["inputs"] == then["inputs"]
    for name in ("id", "outcomes", "time", "seed"):
        assert now["parameters"][name] == then["parameters"][name]


def test_a_stored_record_tells_outdated_results_from_edited_ones(run_all, tmp_path):
    (results := tmp_path / "data/derived/study").mkdir(parents=True)
    for name in ("record.json", "columns.csv"):
        shutil.copy(STUDY / name, results)
    (results / "audit.csv").write_text("edited")
    cell = new_code_cell('table = ""\nstudy = ""\nout = "."', metadata={"tags": ["parameters"]})
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(
        new_notebook(cells=[cell], metadata={"kernelspec": kernel}), tmp_path / "a.ipynb"
    )
    shutil.copy(STUDY / "cohort.csv", tmp_path)
    (tmp_path / "study.toml").write_text('table = "cohort.csv"\nnotebooks = ["a.ipynb"]')
    ran = run_all("study.toml", cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    assert {path.name for path in results.iterdir()} == {"record.json", "audit.csv"}
