"""The trajectory notebooks, run as a user runs them, on a table with planted values."""

import ast
import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import phenotree as pt
from phenotree.runner.kernels import execute
from phenotree.runner.launcher import Launcher
from phenotree.runner.steps import Step

NOTEBOOKS = sorted(Path(__file__).parents[2].glob("notebooks/*/*.ipynb"))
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
    result = run_all(
        *arguments, "--ignore", "bill", "--effort", "quick", "--set", "n_resamples=5", cwd=folder
    )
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
    # The run's own patients have cross-fitted risks.
    placed = pd.read_csv(io.StringIO(output)).drop(columns="risk")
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
        if path.suffix == ".docx":
            with zipfile.ZipFile(path) as document:
                content = b"".join(map(document.read, document.namelist()))
        else:
            content = path.read_bytes()
        assert [value for value in PLANTED if value.encode() in content] == [], path.name


def test_pages_work_offline_with_code_folded_and_text_kept_as_text(out):
    pages = {path.name: path.read_text() for path in out.glob("reports/mine/*.html")}
    pages["all"] = (out / "reports/index.html").read_text()
    for name, page in pages.items():
        assert not re.search(r"""(src|href)=["']?(https?:)?//""", page), name
        assert "<script>alert" not in page
    assert "&lt;script&gt;alert(1)" in pages["01_quantify.html"]
    assert '<details class="code">' in pages["03_tree.html"]
    assert pages["05_map.html"].index('class="finding"') < pages["05_map.html"].index("<img")
    assert max(map(len, pages.values())) < 15e6


def test_results_figures_and_record_are_written(out, table):
    results = out / "data/derived/mine"
    imputed = pd.read_csv(results / "imputed.csv")
    assert imputed.notna().all().all()
    assert "'=1+1" in imputed.columns
    assert pd.read_csv(results / "audit.csv")["Column"].tolist() == ["lab_1"]
    for name in ("missingness", "subtypes", "event_order", "map_outcome", "variables"):
        assert {path.suffix for path in out.glob(f"figures/mine/{name}.*")} == {".png", ".svg"}
    record = json.loads((results / "record.json").read_text())
    assert (record["seed"], list(record["inputs"])) == (0, ["mine.csv"])


def test_a_second_cohort_is_checked_against_the_saved_tree(out, table, run_all):
    table[300:].drop(columns=["pid", "bill"]).to_csv(out / "other.csv", index=False)
    arguments = ["--analysis", "validation", "--set", "model=data/derived/mine/model.phenotree"]
    result = run_all("--table", "other.csv", *arguments, "--out", "second", cwd=out)
    assert result.returncode == 0, result.stderr
    here = pd.read_csv(out / "second/data/derived/other_validation/patients.csv")
    there = pt.load(out / "data/derived/mine/model.phenotree").transform(table[300:])
    np.testing.assert_allclose(here["risk"], there["risk"])
    cross_fitted = pd.read_csv(out / "data/derived/mine/patients.csv")["risk"][300:]
    assert 0 < np.abs(cross_fitted - here["risk"].to_numpy()).mean() < 0.1
    assert re.search(r"AUC 0\.[678]", (out / "second/reports/index.html").read_text())


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 1300, "height": 1500}) as page:
        yield page


def test_the_shared_map_works_in_a_browser_with_no_network(out, table, page):
    requests, problems = [], []
    page.on("request", lambda request: requests.append(request.url.partition(":")[0]))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.dismiss()))
    page.goto((out / "reports/mine/05_map.html").as_uri())
    nodes = pd.read_csv(out / "data/derived/mine/patients.csv")["node"]
    fullest = int(nodes.mode()[0])
    circle = page.locator(".explorer circle").nth(fullest)
    before = circle.get_attribute("fill")
    page.get_by_label("Colour by").select_option(label=HOSTILE)
    circle.focus()
    mean = table[HOSTILE][nodes == fullest].mean()
    expect(page.get_by_role("status")).to_contain_text(f"{HOSTILE}: {mean:.3g} (")
    assert circle.get_attribute("fill") != before
    assert (set(requests) - {"data"}, problems) == ({"file"}, [])


def test_the_shared_map_picks_subtypes_and_works_by_keyboard(out, page):
    page.goto((out / "reports/mine/05_map.html").as_uri())
    reported = pd.read_csv(out / "data/derived/mine/segments.csv").iloc[1]
    status, chosen = page.get_by_role("status"), page.locator('.explorer [aria-pressed="true"]')
    page.get_by_label("Subtype", exact=True).select_option(index=2)
    expect(status).to_contain_text(f"({reported['Name']}), {reported['Patients']} patients.")
    expect(status).to_contain_text(reported.filter(like="95% interval").item())
    page.get_by_label("Colour by").press("ArrowDown")
    expect(status).to_contain_text("lab_1: ")
    page.locator(".explorer circle").first.press("Enter")
    expect(chosen).to_have_count(1)
    page.get_by_role("button", name="Clear selection").click()
    expect(chosen).to_have_count(0)


def test_the_study_answers_on_its_first_screen(out, page):
    page.set_viewport_size({"width": 1440, "height": 900})
    page.goto((out / "reports/mine/index.html").as_uri())
    expect(page.locator(".finding p").first).to_contain_text("The 600 patients")
    for part in ("The cohort branches. Among 5", "check it in a second cohort"):
        expect(page.locator(".answer").get_by_text(part)).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("img")).to_be_in_viewport(ratio=1)


def test_pages_fit_a_phone_and_figures_open_at_full_size(out, page):
    page.set_viewport_size({"width": 375, "height": 700})
    for path in sorted(out.glob("reports/**/*.html"), key=lambda path: path.name):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path.name
        assert page.locator('img:not([alt]), img[alt=""]').count() == 0
    figure = page.get_by_role("img").first
    assert figure.bounding_box()["width"] < 375
    figure.click()
    assert figure.bounding_box()["width"] > 800


def test_every_row_is_printed(out, page):
    page.set_viewport_size({"width": 720, "height": 1000})
    page.goto((out / "reports/mine/05_map.html").as_uri())
    page.pdf()
    page.emulate_media(media="print")
    is_cut = (
        "box => box.scrollHeight > box.clientHeight + 1 || box.scrollWidth > box.clientWidth + 1"
    )
    tables = page.locator(".table").all()
    assert [(each.is_visible(), each.evaluate(is_cut)) for each in tables] == [(True, False)] * 4


@pytest.fixture
def jupyterlab(out, tmp_path):
    """Serve a copy of the explorer notebook, pointed at the test's study, on this machine."""
    notebook = nbformat.read(next(path for path in NOTEBOOKS if path.stem == "explorer"), 4)
    notebook.cells[1].source = f"study, out = 'mine', {str(out)!r}"
    nbformat.write(notebook, tmp_path / "explorer.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = [f"--port={port}", "--ip=127.0.0.1", "--IdentityProvider.token=test", "--no-browser"]
    settings += ["--allow-root", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    settings += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    home = dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"], str(tmp_path / "home"))
    command = [sys.executable, "-m", "jupyterlab", *settings]
    with subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | home, stderr=subprocess.DEVNULL
    ) as server:
        for _ in range(300):
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/lab/tree/explorer.ipynb?token=test"
        server.terminate()


def test_the_explorer_selects_patients_in_jupyterlab(out, page, jupyterlab):
    patients = pd.read_csv(out / "data/derived/mine/patients.csv")

    def shows(text):
        expect(page.locator(".jp-OutputArea").get_by_text(text, exact=True)).to_be_visible(
            timeout=90_000
        )

    page.goto(jupyterlab)
    page.get_by_text("| Idle").wait_for(timeout=90_000)
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator('.lm-Menu [data-command="runmenu:run-all"]').click()
    shows("600 patients selected")

    page.get_by_label("Subtype", exact=True).select_option(index=2)
    shows(f"{(patients['segment'] == 2).sum()} patients selected")
    page.get_by_role("button", name="Clear selection").click()
    shows("600 patients selected")
    page.get_by_label("Ids").fill("sim000001, sim000002")
    shows("2 patients selected")
    shows(f"{patients['pseudotime'][1]:.3g}")
    page.get_by_label("Root").select_option(label="A")
    expect(page.get_by_text(f"{patients['pseudotime'][1]:.3g}", exact=True)).to_be_hidden(
        timeout=30_000
    )

    page.get_by_label("Ids").fill("")
    shows("600 patients selected")
    fullest = int(patients["node"].mode()[0])
    page.locator(".jp-OutputArea svg circle").nth(fullest).press("Enter")
    shows(f"{(patients['node'] == fullest).sum()} patients selected")
    colours = page.get_by_label("Colour by")
    colours.focus()
    for _ in range(2):
        page.keyboard.press("ArrowDown")
    expect(colours).to_have_value("2")


def execute_alone(notebook, parameters, folder):
    """In a kernel that is not forked, as on Windows and macOS."""
    step = Step(notebook, parameters, "")
    with ThreadPoolExecutor(1) as pool:  # As in the driver. Playwright has this thread's loop.
        return pool.submit(execute, step, folder, folder / "failed.ipynb", Launcher(), {}).result()


def test_the_tutorial_runs(tmp_path):
    tutorial = next(path for path in NOTEBOOKS if path.stem == "tutorial")
    executed = execute_alone(tutorial, {}, tmp_path)
    outputs = [output for cell in executed.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    assert re.fullmatch(r"Verdict: branching\. .* 0\.9\d\.\n", outputs[-1].text)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_committed_notebook_has_no_outputs_and_no_logic(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in cells) == 1
    nodes = [
        node for cell in cells for node in ast.walk(ast.parse(re.sub("(?m)^%", "#", cell.source)))
    ]
    assert not any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in nodes)


def test_the_diabetes_encoding_notebook(real_data, tmp_path):
    real_data("diabetes/diabetic_data.csv.gz")
    notebook = next(path for path in NOTEBOOKS if path.stem == "00_encode")
    execute_alone(notebook, {"out": "."}, tmp_path)
    encoded = pd.read_csv(tmp_path / "data/derived/diabetes/encoded.csv")
    assert (len(encoded), encoded["patient"].nunique()) == (99_343, 69_990)
