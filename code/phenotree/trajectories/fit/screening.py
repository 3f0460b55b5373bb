"""Decide which columns and rows may shape the tree."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.storage.archive import storable
from phenotree.tables.cells import level_key
from phenotree.tables.cohort import Cohort, Endpoint
from phenotree.tables.roles import Names, as_list
from phenotree.tables.schema import Schema

FEWEST_ROWS = 20
FEWEST_VARIABLES = 2


class Rows(NamedTuple):
    """Rows as a fit sees them."""

    codes: np.ndarray
    #: Each row's patient. A patient drawn twice into a resample keeps one number.
    patients: np.ndarray
    is_control: np.ndarray
    #: The first outcome, only if it is to guide the fit.
    guide: Endpoint | None = None

    def take(self, rows: np.ndarray) -> Rows:
        guide = self.guide and self.guide.take(rows)
        return Rows(self.codes[rows], self.patients[rows], self.is_control[rows], guide)

    def thinned(self, most: int) -> Rows:
        """Keep about `most` rows, from evenly spaced patients, so that no seed decides which."""
        if len(self.codes) <= most:
            return self
        patients = np.unique(self.patients, return_inverse=True)[1]
        is_kept = np.diff(np.arange(patients.max() + 2) * -most // len(self.codes)) != 0
        return self.take(is_kept[patients])


@storable("Screening", "schema described roles max_row_missing covariates carries_forward")
@dataclass(frozen=True)
class Screening:
    """The variables of a model, and the fate of every other column."""

    #: The variables that shape the tree. Its `left_out` covers the unusable and the too sparse.
    schema: Schema
    #: Variables that are only described: the too sparse, and those the user set aside for it.
    described: Schema
    roles: dict[Hashable, str]
    max_row_missing: float
    #: The places in `schema` of the columns that are adjusted for, and so shape nothing.
    covariates: Sequence[int]
    #: Whether visits are so sparse that each shapes the tree with the patient's latest values.
    carries_forward: bool = False

    @property
    def usable(self) -> Schema:
        return Schema([*self.schema.columns, *self.described.columns])

    def codes(self, cohort: Cohort) -> np.ndarray:
        """Return every row as it may shape the tree."""
        codes = cohort.encode(self.schema)
        return _carried_forward(cohort, codes) if self.carries_forward else codes

    def fits(self, codes: np.ndarray) -> np.ndarray:
        """Mark the rows that are complete enough to shape the tree."""
        return np.isnan(codes).mean(axis=1) <= self.max_row_missing + 1e-12


def screen(
    cohort: Cohort,
    *,
    with_outcomes: bool,
    adjust: Names,
    described: Names,
    max_column_missing: float,
    max_row_missing: float,
) -> tuple[Screening, np.ndarray]:
    """Return the screening, and the codes of its variables for every row."""
    if len(cohort) < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: the table has {len(cohort)}, and a tree needs {FEWEST_ROWS}."
        )
    set_aside = cohort.named("described") + [cohort.column(n).name for n in as_list(described)]
    if with_outcomes:
        names = sorted([*cohort.names, *cohort.named("outcome")], key=level_key)
        cohort = replace(cohort, names=names, known_schema=None)
    usable, codes = cohort.schema, cohort.codes
    left_out, covariates = dict(usable.left_out), _covariates(cohort, adjust)
    proportions = np.isnan(codes).mean(axis=0)
    if carries_forward := _has_sparse_visits(cohort, max_column_missing, max_row_missing):
        codes = _carried_forward(cohort, codes)
        proportions = pd.DataFrame(codes).groupby(cohort.patients).count().eq(0).mean().to_numpy()
    for name, proportion in zip(usable.names, proportions, strict=True):
        if proportion > max_column_missing + 1e-12 and name not in set_aside + covariates:
            left_out[name] = (
                f"is {100 * proportion:.3g}% missing, over the limit of {max_column_missing:.0%}"
            )
    shapes_tree = np.array(
        [
            name in covariates or (name not in left_out and name not in set_aside)
            for name in usable.names
        ]
    )
    if (count := int(shapes_tree.sum()) - len(covariates)) < FEWEST_VARIABLES:
        reasons = "".join(f" {name!r} {why}." for name, why in list(left_out.items())[:12])
        raise InputError(
            f"A tree needs {FEWEST_VARIABLES} usable variables, and the table has {count}.{reasons}"
        )
    screening = Screening(
        Schema(list(compress(usable.columns, shapes_tree)), left_out),
        Schema(list(compress(usable.columns, ~shapes_tree))),
        cohort.roles,
        max_row_missing,
        [list(compress(usable.names, shapes_tree)).index(name) for name in covariates],
        carries_forward,
    )
    codes = codes if shapes_tree.all() else codes[:, shapes_tree]
    if (count := int(screening.fits(codes).sum())) < FEWEST_ROWS:
        worst = np.argsort(-np.isnan(codes).mean(axis=0), kind="stable")[:3]
        raise InputError(
            f"Too few rows: {count} of {len(cohort)} have at most {max_row_missing:.0%} of their "
            f"values missing, and a tree needs {FEWEST_ROWS}. Raise max_row_missing, or ignore "
            f"the sparsest columns: {listing(screening.schema.names[index] for index in worst)}."
        )
    return screening, codes


def _has_sparse_visits(cohort: Cohort, max_column_missing: float, max_row_missing: float) -> bool:
    """Say whether the filters would drop most columns, or nearly all rows, of a table of visits."""
    if cohort.n_patients == len(cohort) or not (cohort.named("visit") or cohort.timeline.is_timed):
        return False
    missing = np.isnan(cohort.codes)
    kept = missing[:, missing.mean(axis=0) <= max_column_missing + 1e-12]
    if kept.shape[1] < max(missing.shape[1] / 2, FEWEST_VARIABLES):
        return True
    n_rows = (kept.mean(axis=1) <= max_row_missing + 1e-12).sum()
    return bool(n_rows < max(FEWEST_ROWS, cohort.n_patients / 2))


def _carried_forward(cohort: Cohort, codes: np.ndarray) -> np.ndarray:
    """Give each missing value the patient's latest earlier one."""
    order = np.argsort(cohort.timeline.visits, kind="stable")
    carried = np.empty_like(codes)
    carried[order] = pd.DataFrame(codes[order]).groupby(cohort.patients[order]).ffill()
    return carried


def _covariates(cohort: Cohort, adjust: Names) -> list[Hashable]:
    names = list(dict.fromkeys(cohort.column(name).name for name in as_list(adjust)))
    for name in names:
        if name not in cohort.schema.names:
            why = cohort.schema.left_out.get(name) or f"has the role {cohort.roles[name]!r}"
            raise InputError(f"Column {name!r} cannot be adjusted for, since it {why}.")
    return names
