"""Which folder a table's results go to."""

import json
import shutil
from pathlib import Path

import pytest

from phenotree.runner.naming import with_own_folder
from phenotree.runner.records import make_record, record_path
from phenotree.runner.steps import make_plan
from phenotree.runner.studies import load_study, study_of_table
from phenotree.storage.layout import Layout


@pytest.fixture(params=["this version", "0.1.0"])
def publish(request, tmp_path, monkeypatch):
    """Return a function that records a run on a table, and gives the name of its folder."""
    monkeypatch.chdir(tmp_path)

    def run(table, content=None, out=Path()):
        if content:
            Path(table).parent.mkdir(parents=True, exist_ok=True)
            Path(table).write_text(content)
        asked = study_of_table(Path(table), "trajectories") if Path(table).suffix else None
        study = with_own_folder(asked or load_study(table), out)
        record = make_record(make_plan(study, {}), out, {}, {})
        if request.param == "0.1.0":
            del record["table"], record["study_file"]
        path = record_path(Layout(out, study.name))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(record))
        return study.name

    return run


def test_tables_of_one_name_keep_their_own_folders_when_run_again_or_edited(publish):
    tables = ["siteA/cohort.csv", "siteB/cohort.csv", "old/siteB/cohort.csv", "siteA/cohort.sav"]
    names = ["cohort", "cohort@siteB", "cohort@siteB_2", "cohort@sav"]
    assert [publish(table, table) for table in tables] == names
    assert [publish(table, f"edited {table}") for table in reversed(tables)] == names[::-1]
    shutil.rmtree("data/derived/cohort")
    assert publish(tables[1]) == names[1]


def test_a_moved_table_keeps_its_folder_unless_it_has_changed_too(publish):
    publish("a/cohort.csv", "1")
    Path("a").rename("b")
    assert publish("b/cohort.csv") == "cohort"
    Path("b").rename("c")
    assert publish("c/cohort.csv", "2") == "cohort@c"


@pytest.mark.parametrize("publish", ["this version"], indirect=True)
def test_a_copy_of_a_table_is_another_table(publish):
    assert [publish(f"{site}/cohort.csv", "1") for site in "ab"] == ["cohort", "cohort@b"]


def test_a_copied_project_keeps_its_folders(publish):
    publish("project/cohort.csv", "1", out=Path("project"))
    shutil.copytree("project", "copy")
    assert publish("copy/cohort.csv", out=Path("copy")) == "cohort"
    assert publish("copy/cohort.csv", "2", out=Path("copy")) == "cohort"


def test_a_table_does_not_replace_a_shipped_study(publish):
    assert publish("support2") == "support2"
    assert publish("mine/support2.csv", "1") == "support2@mine"
    assert publish("support2") == "support2"


@pytest.mark.parametrize(
    "suffix", [".csv", ".CSV.GZ", ".sav", ".zsav", ".dta", ".xpt", ".XPT.gz", ".sas7bdat"]
)
def test_a_study_is_named_after_its_table(suffix):
    assert study_of_table(Path(f"wave.2{suffix}"), "trajectories").name == "wave.2"
    assert study_of_table(Path(f"wave.2{suffix}"), "audit").name == "wave.2_audit"
