"""A table, a count matrix or repertoires, made ready for the audit."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from phenotree.causal.airr.kmers import encode_kmers, kmer_names
from phenotree.causal.airr.repertoires import Repertoires
from phenotree.causal.rnaseq.counts import whole_counts
from phenotree.core.errors import InputError, check_number, listing
from phenotree.datasets.labelling import read_labelled
from phenotree.learning.labelled import Labelled
from phenotree.tables.cells import as_numbers, count_levels, is_missing, level_key
from phenotree.tables.io.reading import as_table, find_column
from phenotree.tables.quantifier import Quantifier
from phenotree.tables.roles import Names, as_list

#: A table or counts; or repertoires, in the sample sheet's order or keyed by their names in it.
type Measurements = pd.DataFrame | Repertoires | Mapping[str, Any]
MISSING = " is missing"


@dataclass(frozen=True)
class Audited:
    """The rows that have both an outcome and a site."""

    labelled: Labelled
    #: Counts or repertoires, as a row of numbers for each row. None takes the cohort's variables.
    assays: pd.DataFrame | None
    #: Positions in `site_names`.
    sites: np.ndarray
    site_names: list[str]

    @classmethod
    def of(
        cls,
        data: Measurements,
        names: Mapping[str, str] | None = None,
        *,
        outcome: Names,
        site: Hashable,
        samples: pd.DataFrame | None = None,
        ignore: Names = None,
        bins: int | None = None,
        **roles: Any,
    ) -> Self:
        """Interpret the table, or else the `samples`. `roles` are those of `read_labelled`."""
        if not as_list(outcome) or site is None:
            raise InputError(
                "The audit needs a yes/no outcome and a site, batch or confounder, as in "
                "--outcome COL --set site=COL."
            )
        if samples is None and isinstance(data, Repertoires | Mapping):
            raise InputError("Repertoires need `samples`, a table of their outcomes and sites.")
        sheet = as_table(data if samples is None else samples)
        site = find_column(sheet, site)
        ignore = [name for name in as_list(ignore) if find_column(sheet, name) != site]
        assays = None if samples is None else _assayed(data, sheet)
        labelled = read_labelled(
            sheet.reset_index(drop=True), names, outcomes=outcome, site=site, ignore=ignore, **roles
        )
        labelled = labelled.take(~is_missing(labelled.cohort.column(site)))
        if len(np.unique(labelled.labels)) < 2:
            raise InputError(f"The rows that have a {site!r} need both classes of the outcome.")
        sites = _sites(labelled.cohort.column(site), bins)
        if assays is None:
            return cls(labelled.screened(), None, *sites)
        labelled = replace(labelled, n_rows_read=len(data))  # The sheet may leave samples out.
        return cls(labelled, assays.iloc[labelled.cohort.table.index], *sites)

    @property
    def labels(self) -> np.ndarray:
        return self.labelled.labels

    @property
    def groups(self) -> np.ndarray:
        return self.labelled.groups

    def take(self, rows: np.ndarray) -> Self:
        assays = None if self.assays is None else self.assays.iloc[rows]
        return replace(
            self, labelled=self.labelled.take(rows), assays=assays, sites=self.sites[rows]
        )

    def numbers(self, seen: np.ndarray) -> pd.DataFrame:
        """Return all rows as numbers or NaN, on scales that only the rows `seen` set.

        Where those lack values, a column says so, for what was measured often gives a site away.
        """
        if self.assays is not None:
            return self.assays
        schema = self.labelled.cohort.take(seen).schema
        codes = self.labelled.cohort.encode(schema)
        quantifier = Quantifier().fit_codes(schema, codes[seen])
        is_incomplete = np.isnan(codes[seen]).any(axis=0)
        indicators = [f"{name}{MISSING}" for name in compress(schema.names, is_incomplete)]
        return pd.DataFrame(
            np.hstack([quantifier.score_codes(codes), np.isnan(codes[:, is_incomplete])]),
            columns=[*quantifier.get_feature_names_out(), *indicators],
        )


def match_samples(sheet: pd.DataFrame, names: Collection[Any]) -> list[Any]:
    """Return the name of each row's sample, from whichever column of the sheet holds the names."""
    known = {level_key(name): name for name in names}
    columns = [*(cells for _, cells in sheet.items()), sheet.index.to_series()]
    keys = max(([*map(level_key, cells)] for cells in columns), key=lambda k: len(known.keys() & k))
    if not known.keys() & keys:
        raise InputError(f"No column of the sample sheet holds the names {listing(names, 4)}.")
    if absent := [key for key in keys if key not in known]:
        raise InputError(
            f"The sample sheet lists {listing(absent, 4)}, for which there are no data."
        )
    if len(repeated := pd.Index(keys)[pd.Index(keys).duplicated()]):
        raise InputError(f"The sample sheet lists {listing(repeated, 4)} more than once.")
    return [known[key] for key in keys]


def _assayed(data: Measurements, sheet: pd.DataFrame) -> pd.DataFrame:
    """Return a row of numbers for each row of the sheet. None depends on any other sample."""
    if isinstance(data, pd.DataFrame):
        reads = whole_counts(data.loc[match_samples(sheet, data.index)])
        rows, names = np.log2(1 + 1e6 * reads / reads.sum(axis=1, keepdims=True)), data.columns
    else:
        if isinstance(data, Repertoires) and len(data) != len(sheet):
            raise InputError(f"There are {len(data):,} repertoires, but {len(sheet):,} samples.")
        # One at a time, since real repertoires are large.
        parts = [data] if isinstance(data, Repertoires) else (
            Repertoires.of([data[name]]) for name in match_samples(sheet, data)
        )  # fmt: skip
        rows = np.vstack([encode_kmers(p, norm="l1", cdr3_only=True).toarray() for p in parts])
        names = pd.Index(kmer_names())
    if len(rows) != len(sheet):
        raise InputError("Two samples have the same name. Rename one.")
    return pd.DataFrame(rows, columns=names).loc[:, rows.any(axis=0)]


def _sites(cells: pd.Series, bins: int | None) -> tuple[np.ndarray, list[str]]:
    """Number the sites, or else the quantiles of a numeric confounder."""
    if bins is not None:
        check_number("bins", bins, 2, 50, whole=True)
        if np.isnan(amounts := as_numbers(cells)).any():
            raise InputError(f"bins needs numbers, which {cells.name!r} does not hold throughout.")
        quantiles = np.ceil(bins * pd.Series(amounts).rank(pct=True))
        kept, sites = np.unique(quantiles, return_inverse=True)
        names = [f"{cells.name}, part {part + 1} of {len(kept)}" for part in range(len(kept))]
    else:
        levels = sorted(count_levels(cells), key=lambda level: level_key(level).zfill(12))
        number = {level_key(level): index for index, level in enumerate(levels)}
        sites = np.array([number[level_key(cell)] for cell in cells])
        names = [level if isinstance(level, str) else level_key(level) for level in levels]
    if len(names) < 2:
        raise InputError(f"{cells.name!r} has one level only, so nothing can shift with it.")
    if 2 * len(names) > len(cells):
        raise InputError(
            f"{cells.name!r} has {len(names):,} levels in {len(cells):,} rows, too many for sites. "
            "If it is an amount, cut it into quantiles, as in --set bins=4."
        )
    return sites, names
