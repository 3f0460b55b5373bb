"""`record.json`, which says what a study's published results were made from."""

import json
from pathlib import Path
from typing import Any

from phenotree.runner.steps import Plan, versions
from phenotree.storage.layout import Layout

RECORD_VERSION = 1


def record_path(layout: Layout) -> Path:
    return layout.results / "record.json"


def read_record(layout: Layout) -> dict[str, Any]:
    """Return a study's record, which is empty if nothing is published."""
    return read_json(record_path(layout), {})


def make_record(
    plan: Plan, out: Path, seconds: dict[str, float], files: dict[str, str]
) -> dict[str, Any]:
    study = plan.study
    return {
        "format_version": RECORD_VERSION,
        "study": study.name,
        "study_file": study.file and _portable(study.file, out),
        "table": _portable(Path(study.table), out),
        "inputs": plan.input_hashes,
        "parameters": plan.parameters,
        "seed": plan.parameters.get("seed"),
        "versions": versions(),
        "seconds": seconds,
        "files": files,
    }


def read_json(path: Path, default: Any) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError, NotADirectoryError, ValueError:
        return default


def _portable(path: Path, out: Path) -> str:
    """Write a path under `out` as relative, so that it holds when the whole project is moved."""
    root = out.resolve()
    return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
