import os
import subprocess
import sys
from pathlib import Path

import pytest

import phenotree as pt

REPOSITORY = Path(__file__).parents[1]
DATA = Path(os.environ.get("PHENOTREE_DATA", REPOSITORY / "data/raw")).absolute()


@pytest.fixture(scope="session")
def real_data():
    """Return a function from a file's place under PHENOTREE_DATA to its path, or skip."""

    def find(name):
        path = DATA / name
        if not path.exists():
            pytest.skip(f"{name} is not under PHENOTREE_DATA")
        return path

    return find


@pytest.fixture(scope="session")
def run_all():
    """Run `python run_all.py ARGUMENTS` in a folder, as a user would."""

    def run(*arguments, cwd):
        command = [sys.executable, REPOSITORY / "run_all.py", *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Call the command line in this process, and return its exit status, output and errors."""
    from phenotree.cli import main

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code or 0, *capsys.readouterr()

    return call


@pytest.fixture(scope="session")
def fork():
    """A simulated cohort with one fork. Tests must not change it."""
    return pt.datasets.simulate_cohort(600, random_state=1)


@pytest.fixture(scope="session")
def fork_model(fork):
    return pt.TrajectoryModel(id="pid", outcomes=["died"], time="years").fit(fork.table)
