"""Build a study's files out of sight, and publish them only when every step has succeeded."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from phenotree.core.errors import InputError
from phenotree.runner.records import make_record, read_json, read_record, record_path
from phenotree.runner.steps import Plan, Step
from phenotree.runner.studies import Study
from phenotree.storage.atomic import remove_drafts, replacing, write_text
from phenotree.storage.fingerprints import file_hash
from phenotree.storage.layout import Layout


class Stage:
    """A private copy of a study's folders, which remembers the steps that it has finished."""

    def __init__(self, asked: Study, plan: Plan, out: Path) -> None:
        #: The study as it was asked for. The plan's has another name if that one is taken.
        self.asked = asked
        self.plan, self.out, self.name = plan, out, plan.study.name
        self.folder = out / "data" / "derived" / ".stage" / self.name
        self.layout = Layout(self.folder, self.name)
        self.public = Layout(out, self.name)
        self.failed_notebook = self.folder / "failed.ipynb"
        self._journal = self.folder / "finished.json"

    def finished(self) -> list[dict[str, Any]]:
        """Return the entries of the plan's first steps whose files are all as they were left."""
        kept = []
        for step, entry in zip(self.plan.steps, read_json(self._journal, []), strict=False):
            if entry["key"] != step.key or not all(
                _holds(self.folder / name, digest) for name, digest in entry["files"].items()
            ):
                break
            kept.append(entry)
        return kept

    def keep_only(self, entries: list[dict[str, Any]]) -> None:
        """Delete what later steps left, so that no stale file passes for a new one."""
        write_text(self._journal, json.dumps(entries))
        for name in self._files() - _files_of(entries).keys():
            (self.folder / name).unlink()
        self.failed_notebook.unlink(missing_ok=True)

    def begin(self, step: Step) -> None:
        """Discard unfinished work, unless this very step left it."""
        marker = self.layout.scratch / step.key
        if not marker.exists():
            shutil.rmtree(self.layout.scratch, ignore_errors=True)
            write_text(marker, "")

    def finish(self, step: Step, seconds: float) -> None:
        entries = read_json(self._journal, [])
        earlier = _files_of(entries)
        # A step may rewrite an earlier step's file. That step then no longer counts as finished.
        files = {name: file_hash(self.folder / name) for name in sorted(self._files())}
        own = {name: digest for name, digest in files.items() if earlier.get(name) != digest}
        entry = {"notebook": step.notebook.name, "key": step.key, "seconds": round(seconds, 1)}
        write_text(self._journal, json.dumps([*entries, entry | {"files": own}]))

    def check_input_is_safe(self) -> None:
        folders = (self.folder, self.public.results, self.public.figures, self.public.reports)
        for file in self.plan.inputs:
            if any(file.resolve().is_relative_to(folder.resolve()) for folder in folders):
                raise InputError(
                    f"{file} lies where this study writes its results. Move it, or choose --out."
                )

    def publish(self) -> list[Path]:
        """Bring the public folders up to date. Return where edited notebooks were moved to."""
        entries = read_json(self._journal, [])
        files = _files_of(entries)
        before = read_record(self.public).get("files", {})
        stale = [name for name, digest in files.items() if not _holds(self.out / name, digest)]
        seconds = {entry["notebook"]: entry["seconds"] for entry in entries}
        record, rescued = make_record(self.plan, self.out, seconds, files), []
        for name in stale:
            remove_drafts(self.out / name)
        # Every copy is made before any takes its place, so a full disk changes nothing.
        with ExitStack() as commit:
            draft = commit.enter_context(replacing(record_path(self.public)))
            draft.write_text(json.dumps(record, indent=2, default=str), "utf-8")
            for name in stale:
                shutil.copyfile(
                    self.folder / name, commit.enter_context(replacing(self.out / name))
                )
            for name in stale:
                path = self.out / name
                if path.suffix == ".ipynb" and path.exists() and not _holds(path, before.get(name)):
                    rescued.append(
                        path.rename(path.with_stem(f"{path.stem}.edited-{file_hash(path)[:6]}"))
                    )
        for name in before.keys() - files.keys():
            if _holds(self.out / name, before[name]):
                (self.out / name).unlink()
        return rescued

    def _files(self) -> set[str]:
        folders = (self.layout.results, self.layout.figures, self.layout.reports)
        paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix() for path in paths}


def _files_of(entries: list[dict[str, Any]]) -> dict[str, str]:
    return {name: digest for entry in entries for name, digest in entry["files"].items()}


def _holds(path: Path, digest: str | None) -> bool:
    return path.is_file() and file_hash(path) == digest
