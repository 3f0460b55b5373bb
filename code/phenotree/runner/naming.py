"""Give a study a folder of results that holds no other table's."""

from itertools import chain, count
from pathlib import Path
from typing import Any

from phenotree.datasets.catalogue import CATALOGUE
from phenotree.runner.inputs import files_of
from phenotree.runner.records import read_record, record_path
from phenotree.runner.studies import Study
from phenotree.storage.fingerprints import fingerprint
from phenotree.storage.layout import Layout


def with_own_folder(study: Study, out: Path) -> Study:
    """Return the study under the name of its earlier results, or else under one that is free.

    If `cohort` holds the results of siteA/cohort.csv, those of siteB's go to `cohort@siteB`.
    """
    plain = Layout(out, study.name)
    namesakes = [p.name for p in plain.results.parent.glob("*@*") if _base(p.name) == study.name]
    records = {name: read_record(Layout(out, name)) for name in [study.name, *sorted(namesakes)]}
    for is_own in (_has_same_origin, _was_moved):
        for name, record in records.items():
            if record and is_own(study, record, out):
                return _renamed(study, name)
    if not records[study.name]:
        return study
    hint = f"{study.name}@{_distinction(study, _table(records[study.name], out))}"
    names = chain([hint], (f"{hint}_{number}" for number in count(2)))
    return _renamed(study, next(n for n in names if not record_path(Layout(out, n)).exists()))


def _has_same_origin(study: Study, record: dict[str, Any], out: Path) -> bool:
    """Whether the record is of this table, however edited, or of this study file."""
    if (table := _table(record, out)) is None:
        # Version 0.1.0 recorded none for a study file whose notebooks do not take a table.
        return study.file is not None
    study_file = record.get("study_file")
    return table == study.table or (bool(study_file and out.resolve() / study_file == study.file))


def _was_moved(study: Study, record: dict[str, Any], out: Path) -> bool:
    earlier = str(_table(record, out))
    # Version 0.1.0 wrote absolute paths only, so in a copy of a project they lead to the original.
    is_still_there = "table" in record and Path(earlier).exists()
    if is_still_there or earlier in CATALOGUE or study.table in CATALOGUE:
        return False
    hashes = {fingerprint(file) for file in files_of(study.table)}
    return hashes <= set(record.get("inputs", {}).values())


def _table(record: dict[str, Any], out: Path) -> str | None:
    table = record.get("table") or record.get("parameters", {}).get("table")
    return table if table is None or table in CATALOGUE else str(out.resolve() / table)


def _distinction(study: Study, other_table: str | None) -> str:
    """Return a word that tells two tables apart: the folder, or else the format."""
    if study.table in CATALOGUE:
        return "catalogue"
    table = Path(study.table)
    is_beside = table.parent == Path(other_table or "").parent
    word = "".join(table.suffixes[-2:]).lstrip(".") if is_beside else table.parent.name
    return word.replace("@", "").strip(". ") or "other"


def _base(name: str) -> str:
    return name.rpartition("@")[0]


def _renamed(study: Study, name: str) -> Study:
    if name == study.name:
        return study
    title = f"{study.title} ({name.rpartition('@')[2]})"
    return study.model_copy(update={"name": name, "title": title})
