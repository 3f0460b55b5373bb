"""Open a cohort: its genotypes, with the status and covariates of other files."""

from dataclasses import replace

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.people import Keyed, joined, listed, read_status, status_column
from phenotree.learning.tuning import FEWEST_IN_CLASS
from phenotree.storage.paths import GenotypeNames
from phenotree.tables.io.reading import find_column
from phenotree.tables.roles import Names, as_list


def read_cohort(
    prefix: GenotypeNames,
    phenotype: Keyed | None = None,
    covariates: Keyed | None = None,
    *,
    outcome: str | None = None,
    ignore: Names = None,
    keep: Keyed | None = None,
) -> GenotypeSet:
    """Open genotypes, and join other files to them by id.

    Parameters
    ----------
    prefix
        A PLINK 1 or PLINK 2 set, by any of its files or the name that they share; a VCF or BCF;
        or a folder, a pattern or a list of those, with one for each chromosome.
    phenotype
        A file or table of the status. Without it, the status is the covariate that `outcome`
        names, or else that of the .fam or .psam.
    covariates
        A file or table of covariates.
    outcome
        The status's column, or `COL=LEVEL` to name the level of cases.
    ignore
        Covariates to leave out.
    keep
        A file or table of the ids to use.

    Examples
    --------
    >>> import phenotree as pt
    >>> _ = pt.genotypes.simulate_genotypes("simulated", 60, 100)
    >>> len(pt.genotypes.read_cohort("simulated.bed"))
    60
    """
    cohort, notes = GenotypeSet.open(prefix), list[str]()
    people = cohort.people
    table = cohort.covariates if covariates is None else joined(people, covariates, notes)
    if ignore:
        table = table.drop(columns=[find_column(table, name) for name in as_list(ignore)])

    status, unreadable = np.full(len(people), np.nan), ""
    if phenotype is None and outcome is None:
        try:
            status = read_status(people["phenotype"])
        except InputError as error:  # A measurement there is no obstacle to scoring.
            unreadable = str(error)
    else:
        source = table if phenotype is None else joined(people, phenotype, notes)
        column, level = status_column(source, outcome)
        status = read_status(source[column], level)
        if np.isnan(status).all():
            raise InputError(f"The phenotype {column!r} is missing for all {len(people):,} people.")
    if restated := [name for name in table if _restates(table[name], status)]:
        notes.append(f"Left out of the covariates, as it restates the status: {listing(restated)}.")
        table = table.drop(columns=restated)
    cohort = replace(
        cohort, people=people.assign(status=status), covariates=table, notes=notes,
        unreadable_status=unreadable,
    )  # fmt: skip
    return cohort if keep is None else cohort.take(listed(people, keep))


def _restates(covariate: pd.Series, status: np.ndarray) -> bool:
    """Say whether each of a few values belongs to cases alone or to controls alone."""
    both = pd.DataFrame({"value": covariate, "status": status}).dropna()
    by_value = both.groupby("value")["status"].nunique()
    has_few_values = len(by_value) <= len(both) / FEWEST_IN_CLASS / 2
    return bool(has_few_values and both["status"].nunique() == 2 and (by_value == 1).all())
