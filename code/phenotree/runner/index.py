"""The page above all reports, and for each study the page that gives its answer first."""

import json
import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from phenotree.runner.pages import SUMMARY_SUFFIX, render
from phenotree.runner.studies import FIRST_STUDY
from phenotree.storage.atomic import write_text

# By a study's origin, in the order shown.
_HEADINGS = {"own": "Your data", "public": "Real cohorts and data", "simulated": "Simulated data"}
_SIMULATED_NOTICE = "These data are simulated"
_SENTENCE_END = re.compile(r"(?<!\bvs\.)(?<!\bal\.)(?<=[.!?])\s+(?=[A-Z])")


@dataclass(frozen=True)
class Entry:
    """One study, from the summaries that its notebooks left, in their order."""

    name: str
    pages: list[dict[str, Any]]

    @property
    def title(self) -> str:
        return self.pages[0]["study"]

    @property
    def origin(self) -> str:
        # A summary by version 0.1.0 has only its title to tell by.
        by_title = "simulated" if re.search(r"(?i)\bsimulated\b", self.title) else "public"
        return self.pages[0].get("origin", by_title)

    @property
    def rank(self) -> tuple[int, bool, bool, str]:
        is_cohort = any(page.get("analysis") == "trajectories" for page in self.pages)
        return (
            list(_HEADINGS).index(self.origin),
            self.name != FIRST_STUDY,
            not is_cohort,
            self.name,
        )

    @property
    def finding(self) -> list[str]:
        headlines = [page for page in self.pages if page["is_headline"]] or self.pages[-1:]
        return [paragraph for page in headlines for paragraph in page["finding"]]

    @property
    def certainty(self) -> list[str]:
        return [paragraph for page in self.pages for paragraph in page.get("certainty", [])]

    @property
    def next_steps(self) -> list[str]:
        return [paragraph for page in self.pages for paragraph in page.get("next_steps", [])]

    @property
    def gist(self) -> str:
        """The finding's first sentence, past any preamble about the data."""
        remark = self.pages[0].get("remark")
        claims = (t for t in self.finding if t != remark and not t.startswith(_SIMULATED_NOTICE))
        return _SENTENCE_END.split(next(claims, ""))[0]

    @property
    def cover(self) -> dict[str, str] | None:
        return next((page["cover"] for page in reversed(self.pages) if page["cover"]), None)


def write_index(index: Path) -> None:
    """List every study that has a report beside `index`, from this run or an earlier one."""
    summaries: dict[str, list[dict[str, Any]]] = {}
    for path in index.parent.glob(f"*/[!.]*{SUMMARY_SUFFIX}"):
        summaries.setdefault(path.parent.name, []).append(json.loads(path.read_bytes()))
    entries = [
        Entry(name, sorted(pages, key=lambda page: page["position"]))
        for name, pages in summaries.items()
    ]
    entries.sort(key=lambda entry: entry.rank)
    for entry in entries:
        page = render("study.html.j2", title=entry.title, entry=entry)
        path = index.parent / entry.name / index.name
        if not path.is_file() or path.read_bytes() != page.encode():
            write_text(path, page)
    groups = {_HEADINGS[key]: list(group) for key, group in groupby(entries, lambda e: e.origin)}
    write_text(index, render("index.html.j2", title="Reports", groups=groups, entries=entries))
