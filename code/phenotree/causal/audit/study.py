"""Open what the audit notebook is pointed at: a table, a count matrix, or repertoires."""

import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from phenotree.causal.airr.rearrangements import read_airr
from phenotree.causal.audit.data import MISSING, Audited, Measurements
from phenotree.causal.rnaseq.counts import read_counts
from phenotree.core.effort import for_effort
from phenotree.core.errors import InputError
from phenotree.core.seeds import stream
from phenotree.datasets.catalogue import CATALOGUE, file_of
from phenotree.datasets.labelling import open_labelled
from phenotree.datasets.sources import Source
from phenotree.storage.paths import existing
from phenotree.tables.cells import level_key
from phenotree.tables.io.reading import find_column, read_table
from phenotree.tables.roles import as_list

_ROLES = ("id", "outcomes", "events", "time", "horizon", "visit", "ignore", "kinds")
#: So that the notebook runs as it stands: a column to take for the site, and one that restates it.
_STAND_INS = {"support2": ("fac_dzclass", "fac_dzgroup")}
_TABLE_SUFFIX = re.compile(r"(\.airr)?\.(tsv|csv|txt|xlsx|parquet)(\.gz)?$", re.IGNORECASE)


class Opened(NamedTuple):
    data: Audited
    source: Source
    #: What to call them in a report.
    outcome: str
    site: str
    site_column: Hashable
    is_binned: bool

    def label(self, feature: object) -> str:
        column, is_level, level = str(feature).removesuffix(MISSING).partition("=")
        if str(feature) in self.source.labels or column not in self.source.labels:
            return self.source.label(feature)
        return self.source.label(column) + (f": {level}" if is_level else MISSING)


class _Folder(Mapping[str, pd.DataFrame]):
    """AIRR files by their names, each read when it is asked for."""

    def __init__(self, folder: Path, sheet: Path) -> None:
        self._files: dict[str, Path] = {}
        for file in sorted(folder.iterdir()):
            name = _TABLE_SUFFIX.sub("", file.name)
            is_sample = name != file.name and not name.startswith(".") and not file.samefile(sheet)
            if is_sample and self._files.setdefault(name, file) != file:
                raise InputError(f"{self._files[name]} and {file} name the same sample.")

    def __getitem__(self, name: str) -> pd.DataFrame:
        return read_airr(self._files[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def open_audited(
    table: str,
    *,
    site: Any,
    outcomes: Any = None,
    id: Any = None,
    samples: str | None = None,
    bins: int | None = None,
    labels: dict[str, str] | None = None,
    **roles: Any,
) -> Opened:
    """Read a table, counts or repertoires, with the outcome and site of each row.

    Parameters
    ----------
    table
        A catalogued data set, or the path of a table, a count matrix, or an AIRR file or folder.
    site, id, bins
        As for `audit_shift`.
    outcomes
        The column to audit, or "COLUMN=LEVEL". Of several, the rest are kept from the features.
    samples
        For counts or repertoires: the path of the sample sheet.
    labels, **roles
        As for `phenotree.datasets.open_labelled`.

    Examples
    --------
    >>> import phenotree as pt
    >>> pt.causal.simulate_sites().to_csv("sites.csv", index=False)
    >>> pt.causal.open_audited("sites.csv", outcomes="case", site="site").data.site_names
    ['A', 'B', 'C']
    """
    if site is None and table in _STAND_INS:
        site, subdivision = _STAND_INS[table]
        roles["ignore"] = [*as_list(roles.get("ignore")), subdivision]
    measurements, sheet = _measurements(table, samples)
    source = open_labelled(sheet, label=outcomes, group=id, labels=labels, **roles)
    frame, roles = source.table, dict(source.roles)
    site = site and find_column(frame, site)
    data = Audited.of(
        frame if measurements is None else measurements, source.labels,
        samples=None if measurements is None else frame,
        outcome=roles.pop("outcomes"), site=site, bins=bins, **roles,
    )  # fmt: skip
    if table != sheet and table in CATALOGUE:
        source = replace(source, credit=f"{CATALOGUE[table].credit} {source.credit}".strip())
    return Opened(data, source, data.labelled.title, source.label(site), site, bins is not None)


def check(parameters: Mapping[str, Any]) -> str:
    """Raise the InputError that the notebook would, or else state how the outcome is read."""
    for_effort(parameters.get("effort", "quick"), quick=0, standard=0, full=0)
    stream(parameters.get("seed"), "check")
    names = (*_ROLES, "site", "samples", "bins", "labels")
    opened = open_audited(parameters["table"], **{name: parameters.get(name) for name in names})
    return opened.data.labelled.reading


def _measurements(table: str, samples: str | None) -> tuple[Measurements | None, str]:
    """Return any counts or repertoires, and the name of the table that has outcomes and sites."""
    dataset = CATALOGUE.get(table)
    if dataset and dataset.companions:
        table, samples = str(file_of(table).parent), samples or str(dataset.path)
    if table not in CATALOGUE and Path(table).is_dir():
        sheet = samples or next(iter(sorted(Path(table).glob("metadata.*"))), None)
        if sheet is None:
            raise InputError(
                "A folder of repertoires needs a sample sheet: put a metadata.csv in it, or give "
                "--set samples=FILE."
            )
        return _Folder(Path(table), existing(sheet)), str(sheet)
    if samples is None:
        return None, table
    if "junction_aa" not in map(level_key, read_table(path := file_of(table))):
        return read_counts(path), samples
    if "repertoire_id" not in (rearrangements := read_airr(path)):
        raise InputError(f"{path} needs a column repertoire_id to tell its samples apart.")
    return dict(iter(rearrangements.groupby("repertoire_id"))), samples
