"""What each result was made from, so that a notebook run by hand never mixes old with new."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path

from phenotree.core.errors import InputError
from phenotree.storage.atomic import write_text
from phenotree.storage.fingerprints import fingerprint


class Lineage:
    """The files that one notebook has read. A name is relative to `results`, or absolute."""

    def __init__(self, results: Path) -> None:
        self._results, self._read = results, dict[str, str]()

    def read(self, name: str) -> None:
        """Note an input, and refuse it if anything that it was made from has changed since."""
        current = cache(self._fingerprint)
        self._check(name, current)
        self._read[name] = current(name) or ""

    def record(self, name: str, made_by: str) -> None:
        inputs = {each: mark for each, mark in self._read.items() if each != name}
        entry = {"made_by": made_by, "fingerprint": self._fingerprint(name), "inputs": inputs}
        write_text(self._entry(name), json.dumps(entry, indent=2))

    def _check(self, name: str, current: Callable[[str], str | None]) -> None:
        if Path(name).is_absolute() or not self._entry(name).is_file():
            return
        entry = json.loads(self._entry(name).read_bytes())
        if entry["fingerprint"] != current(name):  # The user put another file in its place.
            return
        # The earliest notebook that is out of date is the one to name.
        for source in entry["inputs"]:
            self._check(source, current)
        for source, mark in entry["inputs"].items():
            if current(source) not in (mark, None):
                raise InputError(
                    f"{self._results / source} has changed since {entry['made_by']} read it. "
                    f"Run the notebook {entry['made_by']} first, and then those after it."
                )

    def _fingerprint(self, name: str) -> str | None:
        return fingerprint(path) if (path := self._results / name).is_file() else None

    def _entry(self, name: str) -> Path:
        return self._results / "steps" / "lineage" / f"{Path(name).name}.json"
