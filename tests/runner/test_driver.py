"""The driver, on tiny notebooks whose kernels import nothing heavy."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from subprocess import PIPE
from types import SimpleNamespace

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from phenotree.runner import checks, progress, selection

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="looks at Linux's processes")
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


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (met := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return met


@pytest.fixture
def busy(toy, tmp_path):
    """A run whose second notebook has a child process, and waits for a file `go`."""
    waiting = (
        "import subprocess, time; child = subprocess.Popen(['sleep', '90']); Path('up').touch()\n"
        f"while not Path({str(tmp_path / 'go')!r}).exists(): time.sleep(0.05)"
    )
    command = [sys.executable, "-m", "phenotree", "run", "toy.toml", "--set", f"then={waiting!r}"]
    with psutil.Popen(command, cwd=tmp_path, stdout=PIPE, stderr=PIPE, text=True) as run:
        wait_until(lambda: any(tmp_path.rglob("up")))
        yield run
        (tmp_path / "go").touch()


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@on_linux
@pytest.mark.parametrize(
    ("victim", "name", "status"),
    [
        ("driver", "SIGINT", 130),
        ("driver", "SIGTERM", -15),
        ("driver", "SIGKILL", -9),
        ("kernel", "SIGKILL", 1),
    ],
)
def test_a_stopped_run_leaves_no_process_or_result_and_resumes(
    cli, toy, busy, victim, name, status
):
    _, kernel, _ = family = busy.children(recursive=True)
    (kernel if victim == "kernel" else busy).send_signal(getattr(signal, name))
    errors = busy.communicate()[1]
    assert busy.returncode == status
    assert "The kernel died" in errors if victim == "kernel" else not errors
    wait_until(lambda: all(map(is_gone, family)))
    assert not toy.exists()
    assert cli("run", "toy.toml")[1].count("unchanged") == 1
    assert (toy / "two").read_text() == "aa"


@on_linux
def test_a_second_run_waits_for_the_first_and_reuses_its_work(toy, busy, tmp_path):
    with subprocess.Popen(busy.args, cwd=tmp_path, stdout=PIPE, text=True) as second:
        assert "waiting for another run" in second.stdout.readline()
        (tmp_path / "go").touch()
        assert second.stdout.read().count("unchanged") == 2
    assert (busy.wait(), second.returncode, (toy / "two").read_text()) == (0, 0, "aa")


@pytest.mark.parametrize("where", ["in a notebook", "in publishing"])
def test_a_full_disk_leaves_the_earlier_results_whole(cli, toy, monkeypatch, where):
    def fill(source, target):
        target.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    cli("run", "toy.toml")
    before = {path: path.read_bytes() for path in toy.iterdir()}
    arguments = ["run", "toy.toml", "--set", "word=b"]
    with monkeypatch.context() as patch:
        if where == "in publishing":
            patch.setattr(shutil, "copyfile", fill)
            status, _, errors = cli(*arguments)
        else:
            status, _, errors = cli(*arguments, "--set", "then=raise OSError(28, 'No space left')")
    assert (status, "No space left" in errors) == (1, True)
    assert {path: path.read_bytes() for path in toy.iterdir()} == before
    (toy / ".123.two").write_text("left by a run that was killed")
    assert cli(*arguments)[0] == 0
    assert {path.name: path.read_text() for path in toy.glob("*[eo]")} == {"one": "b", "two": "bb"}


def test_an_input_among_the_results_is_refused(cli, toy):
    toy.mkdir(parents=True)
    (toy / "toy.csv").write_text("a\n1\n")
    status, _, errors = cli("run", "--table", toy / "toy.csv")
    assert (status, "where this study writes its results" in errors) == (2, True)


def test_a_parameter_reaches_its_notebook_as_the_text_it_is(cli, toy):
    word = '<b>"\'$x {0} ../\\n =1+1\n"); import os #'
    assert cli("run", "toy.toml", "--set", f"word={word!r}")[0] == 0
    assert (toy / "one").read_text() == word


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
        (
            ["toy.toml", "--adjust", "age"],
            "do not take --adjust. Of the column roles, they take none",
        ),
        (["--table", "t.csv", "--analysis", "variants", "--id", "a"], "do not take --id"),
        (["--table", "t.csv", "--analysis", "genotypes", "--horizon", "0"], "take --outcome, --ig"),
        (["--table", "t.csv", *["--time", "a"] * 3], "or two of dates"),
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


def test_role_flags_reach_the_notebooks(cli, toy, tmp_path):
    declared = "word = 'a'\ngroup = None\ntime = None\nhorizon = 1\nadjust = None\nreference = None"
    write_notebook(tmp_path / "first.ipynb", declared, WRITE + "(results / 'one').touch()")
    flags = "--id pid --time in --time out --horizon 365 --adjust age --reference arm=control"
    assert cli("run", "toy.toml", *flags.split())[0] == 0
    assert json.loads((toy / "record.json").read_text())["parameters"].items() >= {
        "group": "pid", "time": ["in", "out"], "horizon": 365, "adjust": ["age"],
        "reference": {"arm": "control"},
    }.items()  # fmt: skip


def test_the_reading_of_the_outcome_is_printed_before_any_notebook(cli, toy, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "toy_check", SimpleNamespace(check=lambda _: "Event: died."))
    monkeypatch.setitem(checks._CHECKS, tmp_path.name, "toy_check")
    assert cli("run", "toy.toml")[1].startswith("toy: Event: died.\ntoy [1/2]")


def test_a_bare_run_opens_with_the_first_report_and_ends_with_the_downloads(
    cli, toy, tmp_path, monkeypatch
):
    (tmp_path / "a.toml").write_text('table = "simulated"\nnotebooks = ["first.ipynb"]')
    (tmp_path / "support2.toml").write_text('table = "support2"\nnotebooks = ["first.ipynb"]')
    write_notebook(
        tmp_path / "first.ipynb",
        "",
        WRITE + "import os; (results / 'cores').write_text(os.environ['LOKY_MAX_CPU_COUNT'])",
    )
    names = ["a.toml", "diabetes", "dbnsfp_imputation", "support2.toml"]
    monkeypatch.setattr(selection, "known_studies", lambda: names)
    monkeypatch.setenv("PHENOTREE_DATA", str(tmp_path))
    status, output, _ = cli("run", "--jobs", 2)
    lines = output.splitlines()
    assert (status, [line.split()[0] for line in lines]) == (
        0, ["support2", "Open", "a", "Open", "2"],
    )  # fmt: skip
    assert lines[-1].endswith("(see data/README.md). For 1, run `phenotree fetch diabetes`.")
    assert (tmp_path / "data/derived/support2/cores").read_text() == "2"
    index = (tmp_path / "reports/index.html").read_text()
    assert index.index('"support2/') < index.index("Simulated data") < index.index('"a/')


def test_a_long_notebook_shows_progress_in_a_log(cli, toy, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.1)
    output = cli("run", "toy.toml", "--set", "then=import time; time.sleep(0.5)")[1]
    assert "1 of 2 notebooks done. Running: toy [2/2] second (" in output


@pytest.mark.parametrize(
    "line",
    [
        "from phenotree.learning.testing import x",
        "from phenotree.core import gone",
        "import phenotree.core; phenotree.core.gone",
    ],
)
def test_an_older_copy_of_a_notebook_is_told_how_to_upgrade(cli, toy, line):
    status, _, errors = cli("run", "toy.toml", "--set", f"then={line}")
    assert (status, errors.count("\n")) == (2, 1)
    assert "second.ipynb seems to be a copy" in errors
    assert "phenotree init NEW_FOLDER" in errors


def test_a_long_temporary_path_does_not_stop_a_kernel(cli, toy, tmp_path, monkeypatch):
    (deep := tmp_path / ("x" * 120)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    assert cli("run", "toy.toml")[0] == 0


def test_namesakes_that_run_at_once_keep_their_own_results(cli, toy, tmp_path):
    for site in ("siteA", "siteB"):
        (tmp_path / site).mkdir()
        (tmp_path / site / "t.csv").write_text(f"a\n{site}\n")
        (tmp_path / site / "toy.toml").write_text(
            f'table = "t.csv"\nnotebooks = ["../first.ipynb"]\nparameters.word = "{site}"'
        )
    status, output, _ = cli("run", "siteA/toy.toml", "siteB/toy.toml")
    assert (status, "toy holds another table's results" in output) == (0, True)
    assert sorted(path.read_text() for path in toy.parent.glob("toy*/one")) == ["siteA", "siteB"]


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
