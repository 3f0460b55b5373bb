"""A study's table, whether catalogued or the user's own, with what is known about its columns."""

import json
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from phenotree.core.errors import InputError
from phenotree.datasets.catalogue import CATALOGUE
from phenotree.storage.atomic import replacing, write_text
from phenotree.storage.layout import Layout
from phenotree.tables.cells import level_key
from phenotree.tables.io.reading import find_column, read_table
from phenotree.tables.outcomes import split_event
from phenotree.tables.roles import as_list

TABLE_FILE, _ABOUT_FILE = "table.parquet", "steps/about.json"
_COLUMN_ROLES = ("id", "outcomes", "time", "visit", "ignore", "describe")


@dataclass(frozen=True)
class Source:
    """A study's table as it was read, which its first notebook saves for the others.

    Parameters
    ----------
    table
        The cells, not yet interpreted.
    roles
        Column roles and kinds: the user's, over those of the data set's preset.
    labels
        What to call each column in a report.
    credit
        A catalogued data set's authors and licence.

    Examples
    --------
    >>> import pandas as pd
    >>> from phenotree.datasets import Source
    >>> from phenotree.report import Workspace
    >>> work = Workspace(".", "mine")
    >>> Source(pd.DataFrame({"crp": [4.0]}), {}, {"crp": "CRP (mg/L)"}).save(work.results)
    >>> Source.from_workspace(work).label("crp")
    'CRP (mg/L)'
    """

    table: pd.DataFrame
    roles: dict[str, Any]
    labels: dict[str, str]
    credit: str = ""

    def label(self, column: Hashable) -> str:
        return self.labels.get(str(column), str(column))

    def save(self, folder: Path) -> None:
        """Keep the table as it was read, so that later notebooks need not read it again."""
        with replacing(folder / TABLE_FILE) as draft:
            self.table.to_parquet(draft)
        about = {"roles": self.roles, "labels": self.labels, "credit": self.credit}
        write_text(folder / _ABOUT_FILE, json.dumps(about, indent=2))

    @classmethod
    def load(cls, table_file: Path) -> Self:
        about = json.loads((table_file.parent / _ABOUT_FILE).read_bytes())
        return cls(pd.read_parquet(table_file), **about)

    @classmethod
    def from_workspace(cls, work: Layout) -> Self:
        """Return the table that the study's first notebook saved."""
        if not (table_file := work.results / TABLE_FILE).is_file():
            raise InputError(f"{table_file} is absent. Run the study's first notebook first.")
        return cls.load(table_file)


def open_source(
    table: str,
    roles: dict[str, Any],
    *,
    labels: dict[str, str] | None = None,
    preset: bool = True,
    text: Sequence[Hashable] = (),
) -> Source:
    """Load a catalogued data set by name, or a file by path. A role given as None is not set."""
    for name, value in {"labels": labels, **roles}.items():
        if name in ("labels", "kinds", "events", "gap_means") and not isinstance(
            value, dict | None
        ):
            raise InputError(f"{name} must pair columns with values, as in {{COL = ...}}.")
    stated = {role: value for role, value in roles.items() if value is not None}
    if dataset := CATALOGUE.get(table):
        frame, known_labels, credit = dataset.load(), dataset.labels, dataset.credit
    else:
        ids = as_list(stated.get("id"))
        frame, credit = read_table(table, text=[*ids, *text]), ""
        known_labels = dict(frame.attrs.pop("labels", {}))
    stated = _split_events(frame, stated)
    if dataset and preset:
        stated = _over_preset(stated, dataset.roles)
    own_labels = {_label_key(frame, name): label for name, label in (labels or {}).items()}
    wanted = {role: value for role, value in stated.items() if role in roles}
    return Source(frame, wanted, known_labels | own_labels, credit)


def _label_key(table: pd.DataFrame, name: str) -> str:
    """Spell "COLUMN" or "COLUMN=LEVEL" as the table does."""
    column, level = split_event(table, name)
    return f"{find_column(table, column)}{'' if level is None else f'={level}'}"


def _split_events(table: pd.DataFrame, roles: dict[str, Any]) -> dict[str, Any]:
    outcomes, events = [], dict(roles.get("events", {}))
    for given in as_list(roles.get("outcomes")):
        outcome, level = split_event(table, given)
        if level is not None:
            events[outcome] = [*as_list(events.get(outcome)), level]
        outcomes.append(outcome)
    return roles | {"outcomes": outcomes, "events": events} if outcomes and events else roles


def _over_preset(stated: dict[str, Any], preset: dict[str, Any]) -> dict[str, Any]:
    """Merge roles so that a column which the preset sets aside never becomes a variable."""
    merged = preset | stated | {"kinds": preset.get("kinds", {}) | stated.get("kinds", {})}

    def columns(roles: dict[str, Any]) -> dict[str, Any]:
        named = (name for role in _COLUMN_ROLES for name in as_list(roles.get(role)))
        return {level_key(name): name for name in named}

    for role in ("outcomes", "ignore", "describe"):
        if role not in stated:
            merged[role] = [n for n in preset.get(role, []) if level_key(n) not in columns(stated)]
    # The preset's follow-up time belongs to the preset's first outcome.
    if as_list(merged["outcomes"])[:1] != preset.get("outcomes", [])[:1]:
        merged |= {"time": stated.get("time"), "horizon": stated.get("horizon")}
    displaced = [name for key, name in columns(preset).items() if key not in columns(merged)]
    return merged | {"ignore": [*as_list(merged["ignore"]), *displaced]}
