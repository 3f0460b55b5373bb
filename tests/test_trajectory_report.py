"""The trajectory notebooks, run as a user runs them, on a table with planted values."""

import ast
import io
import json
import re
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest

import phenotree as pt

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("notebooks/*/*.ipynb"))
HOSTILE = "<script>alert(1)</script> $x_{$ {a}/b"
PLANTED = ["sim000", "98765.4", "87654.3", "131.71717", "Zebedee", "Xanadu"]

pytestmark = pytest.mark.xdist_group("trajectory_report")


@pytest.fixture(scope="module")
def table(fork):
    table = fork.table.rename(columns={"lab_5": HOSTILE, "lab_6": "=1+1"})
    table.loc[3, "lab_1"], table.loc[4, "lab_11"] = 98765.4, 131.71717
    table.loc[5, "type_10"] = "Xanadu"
    table["note"] = [f"Zebedee saw patient {number}" for number in range(600)]
    table["bill"] = np.linspace(87654.3, 87654.39, 600)
    return table


@pytest.fixture(scope="module")
def out(table, run_all, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run {1}")
    table.to_csv(folder / "mine.csv", index=False, sep=";", decimal=",")
    arguments = ["--table", "mine.csv", "--id", "pid", "--outcome", "died", "--time", "years"]
    result = run_all(*arguments, "--ignore", "bill", "--effort", "quick", cwd=folder)
    assert result.returncode == 0, result.stderr
    assert str(folder / "reports/index.html") in result.stdout
    return folder


def test_the_notebooks_give_what_the_python_interface_gives(out, table):
    patients = pd.read_csv(out / "data/derived/mine/patients.csv")
    model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", ignore=["bill"]).fit(
        table
    )
    expected = model.transform(table)
    assert patients["pid"].tolist() == table["pid"].tolist()
    assert patients["segment"].tolist() == expected["segment"].tolist()
    np.testing.assert_allclose(patients["pseudotime"], expected["pseudotime"])


def test_place_puts_patients_where_the_run_did(out, table, cli):
    table[:3].drop(columns=["died", "years"]).to_csv("new.csv", index=False)
    status, output, _ = cli("place", out / "data/derived/mine/model.phenotree", "new.csv")
    placed = pd.read_csv(io.StringIO(output))
    assert status == 0
    pd.testing.assert_frame_equal(
        placed, pd.read_csv(out / "data/derived/mine/patients.csv")[placed.columns][:3]
    )


def test_place_names_an_absent_variable(out, table, cli):
    table[:3].drop(columns="lab_1").to_csv("new.csv", index=False)
    status, _, errors = cli("place", out / "data/derived/mine/model.phenotree", "new.csv")
    assert status == 2
    assert "new.csv does not fit the model. There is no column 'lab_1'" in errors


def test_nothing_that_is_shared_holds_a_planted_value(out):
    shared = [*out.glob("reports/**/*.*"), *out.glob("figures/**/*.svg")]
    assert len(shared) > 15
    for path in shared:
        text = path.read_text()
        assert [value for value in PLANTED if value in text] == [], path.name


def test_pages_work_offline_with_code_folded_and_text_kept_as_text(out):
    pages = {path.name: path.read_text() for path in out.glob("reports/**/*.html")}
    for name, page in pages.items():
        assert not re.search(r"""(src|href)=["']?(https?:)?//""", page), name
        assert "<script>alert" not in page
    assert "&lt;script&gt;alert(1)" in pages["01_quantify.html"]
    assert '<details class="code">' in pages["03_tree.html"]
    assert pages["03_tree.html"].index('class="finding"') < pages["03_tree.html"].index("<img")
    assert "600 patients" in pages["index.html"]


def test_results_figures_and_record_are_written(out, table):
    results = out / "data/derived/mine"
    imputed = pd.read_csv(results / "imputed.csv")
    assert imputed.notna().all().all()
    assert "'=1+1" in imputed.columns
    assert pd.read_csv(results / "audit.csv")["Column"].tolist() == ["lab_1"]
    for name in ("missingness", "map_segments", "map_outcome", "variables"):
        assert {path.suffix for path in out.glob(f"figures/mine/{name}.*")} == {".png", ".svg"}
    record = json.loads((results / "record.json").read_text())
    assert (record["seed"], list(record["inputs"])) == (0, ["mine.csv"])


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_committed_notebook_has_no_outputs_and_no_logic(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in cells) == 1
    nodes = [node for cell in cells for node in ast.walk(ast.parse(cell.source))]
    assert not any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in nodes)
