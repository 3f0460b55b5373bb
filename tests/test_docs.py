import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from phenotree.cli import app
from phenotree.runner.roles import role_parameters
from phenotree.runner.selection import select_studies
from phenotree.runner.steps import parse_settings

REPOSITORY = Path(__file__).parents[1]
API = REPOSITORY / "docs/api.md"
PAGES = [
    REPOSITORY / "README.md",
    REPOSITORY / "data/README.md",
    *sorted(REPOSITORY.glob("docs/*.md")),
]


def examples(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


def run_examples(page, folder):
    """As a script, since workers must be able to find the functions that it defines."""
    (folder / "examples.py").write_text(examples(page, "python"), "utf-8")
    command = [sys.executable, "examples.py"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p, "python") and p != API], ids=lambda page: page.name
)
def test_the_python_examples_of_a_study_run(page, tmp_path):
    done = run_examples(page, tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


def command_lines():
    for page in PAGES:
        text = page.read_text("utf-8").replace("\\\n", "")
        for line in re.findall(r"(?m)^(?:phenotree |python run_all\.py )[^`]*?$", text):
            words = shlex.split(line.replace("python run_all.py", "phenotree run"), comments=True)
            if not line.endswith(tuple(",.")) and words[1] in get_command(app).commands:
                yield pytest.param(words[1:], id=" ".join(words[1:])[:60])


@pytest.mark.parametrize("words", list(command_lines()))
def test_a_command_in_the_docs_has_real_options_studies_and_parameters(words, tmp_path):
    command, is_run = get_command(app), words[0] == "run"
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    given = command.make_context("phenotree", list(words)).params
    assert given
    if is_run:
        table = given["table"] and tmp_path / given["table"]
        if table:
            table.touch()
        studies, _ = select_studies(list(given["studies"] or []), table, given["analysis"])
        parse_settings(given["settings"] or [], studies)
        roles = ["id", "outcome", "time", "horizon", "visit", "ignore", "adjust", "reference"]
        role_parameters({flag: given[flag] or None for flag in roles}, studies)


def test_the_examples_of_the_api_page_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = API.read_text("utf-8"), {}
    exec(examples(API, "python"), names)
    assert names["test"].verdict == "branching"
    documented = {*re.findall(r"`(\w+)`", page), "random_state"}
    assert set(names["model"].get_params()) <= documented
    assert {name for name in names["placed"] if not name.startswith("p_segment")} <= documented


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\(([^)#:]+)#?([^):]*)\)", prose):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(
                r"(?m)^#+ (.*)", (page.parent / target).read_text(encoding="utf-8")
            )
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
