"""A table, a count matrix or repertoires, made ready for the audit."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from phenotree.causal.airr.kmers import encode_kmers, kmer_names
from phenotree.causal.airr.repertoires import Repertoires
from phenotree.causal.rnaseq.counts import whole_counts
from phenotree.core.errors import InputError, check_number, listing
from phenotree.tables.cells import as_numbers, count_levels, is_missing, level_key
from phenotree.tables.io.reading import as_table, find_column
from phenotree.tables.kinds import KindSpec, infer_schema
from phenotree.tables.outcomes import Outcome
from phenotree.tables.quantifier import Quantifier
from phenotree.tables.roles import Names, assign_roles, group_numbers

#: A table or counts; or repertoires, in the sample sheet's order or keyed by their names in it.
type Measurements = pd.DataFrame | Repertoires | Mapping[str, Any]
GAP = " is missing"


@dataclass(frozen=True)
class Audited:
    """The rows that have both an outcome and a site."""

    features: pd.DataFrame
    #: How to read a mixed table's columns. None if the features are plain numbers already.
    kinds: dict[Hashable, KindSpec] | None
    labels: np.ndarray
    #: Positions in `site_names`.
    sites: np.ndarray
    site_names: list[str]
    groups: np.ndarray
    outcome: Outcome
    n_left_out: int
    #: Why each of these columns is no feature.
    unused: Mapping[Hashable, str]

    @classmethod
    def of(
        cls,
        data: Measurements,
        *,
        outcome: Hashable,
        site: Hashable,
        samples: pd.DataFrame | None = None,
        positive: object = None,
        id: Hashable | None = None,
        ignore: Names = None,
        kinds: Mapping[Any, KindSpec] | None = None,
        bins: int | None = None,
    ) -> Self:
        if outcome is None or site is None:
            raise InputError(
                "The audit needs a yes/no outcome and a site, batch or confounder, as in "
                "--outcome COL --set site=COL."
            )
        if samples is None and isinstance(data, Repertoires | Mapping):
            raise InputError("Repertoires need `samples`, a table of their outcomes and sites.")
        sheet = as_table(data if samples is None else samples)
        ignored = [
            name for name in assign_roles(sheet, ignored=ignore) if name != find_column(sheet, site)
        ]
        roles = assign_roles(sheet, outcome=outcome, site=site, id=id, ignored=ignored)
        event = _event(sheet[find_column(sheet, outcome)], positive)
        labels, levels = event.values(sheet), sheet[find_column(sheet, site)]
        is_known = ~np.isnan(labels) & ~is_missing(levels)
        if len(set(labels[is_known])) < 2:
            raise InputError(f"The rows that have a {site!r} need both classes of {outcome!r}.")
        sites, site_names = _sites(levels[is_known], bins)

        if samples is None:
            # In order of name, so that the order of the file's columns cannot affect any result.
            names = sorted((name for name in sheet if name not in roles), key=level_key)
            stated = {find_column(sheet, name): spec for name, spec in (kinds or {}).items()}
            stated = {name: spec for name, spec in stated.items() if name in names}
            schema = infer_schema(sheet.loc[is_known, names], stated)
            features, unused, unlisted = sheet[schema.names], schema.left_out, 0
        else:
            features, stated, unused = _assayed(data, sheet), None, {}
            unlisted = len(data) - len(sheet)
        return cls(
            features[is_known],
            stated,
            labels[is_known] == 1,
            sites,
            site_names,
            group_numbers(sheet[is_known], id),
            event,
            int((~is_known).sum()) + unlisted,
            unused,
        )

    def take(self, rows: np.ndarray) -> Self:
        parts = {name: getattr(self, name)[rows] for name in ("labels", "sites", "groups")}
        return replace(self, features=self.features.iloc[rows], **parts)

    def numbers(self, seen: np.ndarray) -> pd.DataFrame:
        """Return all rows as numbers, on scales that only the rows `seen` set. Gaps stay gaps.

        Where those have gaps, a column says so, for what was measured often gives a site away.
        """
        if self.kinds is None:
            return self.features
        schema = infer_schema(self.features.iloc[seen], self.kinds)
        codes = schema.encode(self.features)
        quantifier = Quantifier().fit_codes(schema, codes[seen])
        has_gaps = np.isnan(codes[seen]).any(axis=0)
        gap_names = [
            f"{name}{GAP}" for name, has in zip(schema.names, has_gaps, strict=True) if has
        ]
        return pd.DataFrame(
            np.hstack([quantifier.score_codes(codes), np.isnan(codes[:, has_gaps])]),
            columns=[*quantifier.get_feature_names_out(), *gap_names],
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


def _event(cells: pd.Series, positive: object) -> Outcome:
    if not (outcome := Outcome.of(cells, positive)).is_event:
        raise InputError(
            f"The outcome {cells.name!r} is not yes/no. Name the levels that count, as in "
            "--outcome COL=LEVEL or positive=[...]."
        )
    return outcome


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
