"""Phenotypes, covariates and lists of people, joined to a cohort by id and never by position."""

import re
from collections.abc import Hashable
from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.tables import cells
from phenotree.tables.io.reading import as_table, find_column, read_cells, type_columns
from phenotree.tables.outcomes import Outcome, split_event

type Keyed = str | Path | pd.DataFrame | pd.Series
_PERSON = re.compile(r"#?(i?id|(f\.)?eid|(sample|subject|participant|individual|person).?(id)?)")
_FAMILY = re.compile(r"#?(fid|family.?id)")
_STATUS = re.compile(r"pheno(type)?1?|status|case.?(control|status)?|affect(ed|ion)|disease")
_PLINK_MISSING = -9


def joined(people: pd.DataFrame, source: Keyed, notes: list[str]) -> pd.DataFrame:
    """Return the columns of `source` other than its ids, with a row for each of `people`."""
    table, name = _open(source)
    family, person = _id_columns(table, people, name)
    ids = [column for column in (family, person) if column is not None]
    if isinstance(source, str | Path):
        table = type_columns(table, source, text=ids)
    table = table.astype(dict.fromkeys(ids, "str"))
    keys = ["fid", "iid"] if people["iid"].duplicated().any() else ["iid"]
    if len(keys) > len(ids):
        raise InputError(f"The cohort repeats ids across families, so {name} needs a column FID.")
    rows = table[table[person].isin(people["iid"])].drop_duplicates()
    index = pd.MultiIndex.from_frame(rows[ids[-len(keys) :]])
    if index.has_duplicates:
        repeated = rows[person][index.duplicated()].unique()
        raise InputError(f"{name} has rows that differ for the same id: {listing(repeated, 5)}.")
    positions = index.get_indexer(pd.MultiIndex.from_frame(people[keys]))
    if absent := int((positions < 0).sum()):
        notes.append(f"{absent:,} of the {len(people):,} people have no row in {Path(name).name}.")
    values = rows.drop(columns=ids).reset_index(drop=True).reindex(positions).set_axis(people.index)
    return values.mask(values.isin([_PLINK_MISSING, str(_PLINK_MISSING)]))


def listed(people: pd.DataFrame, source: Keyed) -> np.ndarray:
    """Mark the people whom a file lists, as plink --keep does."""
    table, name = _open(source)
    # With nothing but ids in it, a list's first row cannot be told from a header.
    table = pd.DataFrame([table.columns, *table.to_numpy()], columns=table.columns, dtype="str")
    family, person = _id_columns(table, people, name)
    if family is None or not people["iid"].duplicated().any():
        return people["iid"].isin(table[person]).to_numpy()
    pairs = pd.MultiIndex.from_frame(table[[family, person]])
    return pd.MultiIndex.from_frame(people[["fid", "iid"]]).isin(pairs)


def status_column(table: pd.DataFrame, outcome: str | None) -> tuple[Hashable, str | None]:
    """Return the column that holds the phenotype and, from `COL=LEVEL`, the level of cases."""
    if outcome is not None:
        name, level = split_event(table, outcome)
        return find_column(table, name), level
    evident = [name for name in table if _STATUS.fullmatch(cells.level_key(name))]
    if len(evident) != 1 and table.shape[1] != 1:
        raise InputError(
            f"Which column is the phenotype: {listing(table.columns) or 'there is none'}? "
            "Name it with --outcome, or outcome=."
        )
    return (evident or list(table))[0], None


def read_status(values: pd.Series, level: str | None = None) -> np.ndarray:
    """Return 1 for a case, 0 for a control and NaN for unknown, from 1/2, 0/1 or words."""
    numbers = cells.as_numbers(values)
    is_gap = cells.is_missing(values) | (numbers == _PLINK_MISSING)
    if level is not None or np.isnan(numbers[~is_gap]).any():
        outcome = Outcome.of(values[~is_gap], level)
        if outcome.is_event:
            return np.where(is_gap, np.nan, outcome.values(values.to_frame()))
    elif set(numbers[~is_gap]) <= {0, 1, 2}:
        # Among 1 and 2, a 0 is unknown. Nothing but 1 means controls, as it does to PLINK.
        is_from_zero = 0 in numbers and 2 not in numbers
        status = numbers if is_from_zero else numbers - 1
        return np.where(status >= 0, status, np.nan)
    found = values[~is_gap].unique()
    raise InputError(
        f"The phenotype is not case or control: it has {len(found):,} values "
        f"({listing(found, 4)}). "
        "Code it 1/2 or 0/1, or name the cases' level, as in --outcome COL=LEVEL."
    )


def _open(source: Keyed) -> tuple[pd.DataFrame, str]:
    if isinstance(source, str | Path):
        return read_cells(source, bare=True), str(source)
    table = as_table(source.to_frame() if isinstance(source, pd.Series) else source)
    return table if isinstance(table.index, pd.RangeIndex) else table.reset_index(), "the table"


def _id_columns(
    table: pd.DataFrame, people: pd.DataFrame, name: str
) -> tuple[Hashable | None, Hashable]:
    """Find the columns of family and person: by their names, or else among the first two."""
    keys = {column: cells.level_key(column) for column in table}
    family = next((column for column, key in keys.items() if _FAMILY.fullmatch(key)), None)
    named = [column for column, key in keys.items() if _PERSON.fullmatch(key)]
    ids = table[named or [column for column in table.columns[:2] if column != family]].astype("str")
    # Distinct ids are counted, since a phenotype's 1 and 2 may happen to be ids too.
    found = {column: people["iid"].isin(ids[column]).sum() for column in ids}
    if not any(found.values()):
        shown = listing(ids.iloc[:3, 0]) if found else "nothing"
        raise InputError(
            f"None of the {len(table):,} rows of {name} is one of the cohort's {len(people):,} "
            f"people. It has ids such as {shown}, and the cohort {listing(people['iid'].head(3))}."
        )
    person = max(reversed(found), key=found.__getitem__)
    if not named and person != ids.columns[0]:
        family = ids.columns[0]
    return family, person
