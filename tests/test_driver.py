"""The driver, on tiny notebooks whose kernels import nothing heavy."""

import json
import os
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

WRITE = """
from pathlib import Path
results = Path(out, "data/derived", study)
results.mkdir(parents=True, exist_ok=True)
"""


def write_notebook(path, parameters, *code):
    cell = new_code_cell(f"study = ''\nout = ''\n{parameters}", metadata={"tags": ["parameters"]})
    cells = [new_markdown_cell(f"# {path.stem}"), cell, *map(new_code_cell, code)]
    language = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    nbformat.write(new_notebook(cells=cells, metadata=language), path)


@pytest.fixture
def toy(tmp_path):
    """A study of two notebooks. Returns the folder of its results."""
    (tmp_path / "t.csv").write_text("a\n1\n")
    write_notebook(
        tmp_path / "first.ipynb", "word = 'a'", WRITE + "(results / 'one').write_text(word)"
    )
    write_notebook(
        tmp_path / "second.ipynb",
        "times = 2\nthen = 'pass'",
        WRITE + "(results / 'two').write_text((results / 'one').read_text() * times)",
        "exec(then)",
    )
    (tmp_path / "toy.toml").write_text(
        'table = "t.csv"\nnotebooks = ["first.ipynb", "second.ipynb"]'
    )
    return tmp_path / "data/derived/toy"


def test_steps_are_reused_until_a_parameter_or_the_input_changes(cli, toy, tmp_path):
    def reused(*arguments):
        status, output, _ = cli("run", "toy.toml", "--set", "word=007", *arguments)
        assert status == 0
        return output.count("unchanged")

    assert reused() == 0
    (toy / "two").unlink()
    assert reused() == 2
    assert (toy / "two").read_text() == "007007"
    assert reused("--set", "times=3") == 1
    assert json.loads((toy / "record.json").read_text())["parameters"]["times"] == 3
    (tmp_path / "t.csv").write_text("a\n2\n")
    assert reused("--set", "times=3") == 0
    assert reused("--set", "times=3", "--force") == 0


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("import os; os._exit(9)", "The kernel died"),
    ],
)
def test_a_failure_names_its_cell_and_leaves_earlier_results_whole(cli, toy, code, cause):
    cli("run", "toy.toml")
    before = {path: path.read_bytes() for path in toy.iterdir()}
    status, _, errors = cli("run", "toy.toml", "--set", "word=b", "--set", f"then='{code}'")
    assert status == 1
    assert f"second.ipynb failed in cell 4. {cause}" in errors
    assert {path: path.read_bytes() for path in toy.iterdir()} == before
    assert cli("run", "toy.toml", "--set", "word=b")[1].count("unchanged") == 1
    assert (toy / "two").read_text() == "bb"


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_the_run_and_its_kernel_and_the_next_run_resumes(cli, toy, run_all, tmp_path):
    interrupt = 'import os, time; open("pid", "w").write(str(os.getpid())); '
    interrupt += "os.kill(os.getppid(), 2); time.sleep(60)"
    result = run_all("toy.toml", "--set", f"then='{interrupt}'", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (130, "")
    with pytest.raises(ProcessLookupError):
        os.kill(int(next(tmp_path.rglob("pid")).read_text()), 0)
    assert not toy.exists()
    assert cli("run", "toy.toml")[1].count("unchanged") == 1


def test_other_studies_go_on_after_a_failure(cli, toy, tmp_path):
    (tmp_path / "bad.toml").write_text('table = "t.csv"\nnotebooks = ["second.ipynb"]')
    assert cli("run", "bad.toml", "toy.toml")[0] == 1
    assert (toy / "two").read_text() == "aa"
    assert "toy/second.html" in (tmp_path / "reports/index.html").read_text()
    assert not (tmp_path / "reports/bad").exists()


def test_an_edited_report_notebook_is_kept(cli, toy, tmp_path):
    cli("run", "toy.toml")
    (tmp_path / "reports/toy/first.ipynb").write_text("my notes")
    cli("run", "toy.toml")
    assert [path.read_text() for path in tmp_path.glob("reports/toy/first.edited*")] == ["my notes"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["toy.toml", "--set", "tiems=3"], "no parameter 'tiems'. Did you mean 'times'?"),
        (["toy.toml", "--set", "times"], "NAME=VALUE"),
        (["suport2"], "Did you mean 'support2'?"),
        (["support2", "--set", "n_nodes=many"], "n_nodes must be a whole number"),
        (["--table", "absent.csv"], "absent.csv does not exist"),
        (["--table", "t.csv"], "Too few rows"),
        (["--table", "t.csv", "--outcome", "died"], "t.csv: There is no column 'died'"),
        (["--table", "first.ipynb"], "first.ipynb"),
        (["--table", "same.csv"], "No column holds a usable variable"),
    ],
)
def test_bad_input_gets_one_message_before_any_kernel(cli, toy, tmp_path, arguments, message):
    (tmp_path / "same.csv").write_text("a,b\n" + "1,x\n" * 50)
    status, output, errors = cli("run", *arguments)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("addition", "parameters", "message"),
    [
        ("[parameters]\nwrod = 1", "word = 'a'", "Did you mean 'word'?"),
        ("format_version = 2", "word = 'a'", "format_version"),
        ("", "word = 'a'\ntwice = word * 2", "only assign plain values"),
    ],
)
def test_a_faulty_study_or_notebook_is_refused(cli, toy, tmp_path, addition, parameters, message):
    write_notebook(tmp_path / "first.ipynb", parameters)
    (tmp_path / "toy.toml").write_text(f'table = "t.csv"\nnotebooks = ["first.ipynb"]\n{addition}')
    status, _, errors = cli("run", "toy.toml")
    assert status == 2
    assert message in errors


def test_init_copies_notebooks_and_spares_edits(cli, tmp_path):
    cli("init", "mine")
    edited = tmp_path / "mine/notebooks/trajectories/03_tree.ipynb"
    assert nbformat.read(edited, 4).cells
    edited.write_text("edited")
    assert "Copied 0 files" in cli("init", "mine")[1]
    assert edited.read_text() == "edited"


def test_importing_the_package_and_the_command_loads_nothing_heavy():
    code = "import sys, phenotree.cli; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
