"""People and SNPs of a PLINK file set. Genotypes stay on disk until they are needed."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.core.seeds import stream
from phenotree.genotypes.io.people import Keyed, joined, listed, read_status, status_column
from phenotree.genotypes.io.plink import BedFile, read_bim, read_fam, write_set
from phenotree.learning.splits import holdout
from phenotree.learning.tuning import FEWEST_IN_CLASS
from phenotree.storage.paths import plink_set, refuse_overwriting
from phenotree.tables.io.reading import find_column
from phenotree.tables.roles import Names, as_list

_BLOCK_BYTES = 1 << 22
#: More people than this under one FID are a site or a population, not a family.
_LARGEST_FAMILY = 30


@dataclass(frozen=True, repr=False, eq=False)
class GenotypeSet:
    """A view of some people and SNPs, as `read_cohort` returns it. Genotypes stay on disk.

    Parameters
    ----------
    bed
        The file that holds the genotypes.
    people
        The .fam's columns, and `status`: 1 for a case, 0 for a control, NaN if unknown.
    snps
        chrom, id, pos, a1 and a2. Genotypes count a1.
    covariates
        A row a person. All three tables are indexed by their rows in the files.
    notes
        What was passed over or left out on reading.
    unreadable_status
        Why there is no status, if the .fam's phenotype could not be read as one.

    Examples
    --------
    >>> import phenotree as pt
    >>> cohort = pt.genotypes.simulate_genotypes("simulated", 60, 100)
    >>> cohort.take(slice(10)).take_snps(["sim1", "sim2"]).genotypes().shape
    (10, 2)
    """

    bed: BedFile
    people: pd.DataFrame
    snps: pd.DataFrame
    covariates: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    unreadable_status: str = ""

    def __len__(self) -> int:
        return len(self.people)

    def __repr__(self) -> str:
        cases = (self.status == 1).sum()
        return f"<GenotypeSet of {len(self):,} people ({cases:,} cases) × {len(self.snps):,} SNPs>"

    @property
    def size(self) -> int:
        return len(self) * len(self.snps)

    @property
    def ids(self) -> pd.Index:
        return pd.Index(self.people["iid"])

    @property
    def status(self) -> np.ndarray:
        return self.people["status"].to_numpy()

    @property
    def families(self) -> np.ndarray:
        """Number the people from 0, with one number for those who share a family id."""
        family = pd.factorize(self.people["fid"])[0]
        is_alone = np.bincount(family)[family] > _LARGEST_FAMILY
        return pd.factorize(np.where(is_alone, -1 - np.arange(len(self)), family))[0]

    def take(self, people: Any) -> Self:
        """Keep some people: by position, by mask or by id."""
        rows = _positions(people, self.people["iid"], "people")
        return replace(self, people=self.people.iloc[rows], covariates=self.covariates.iloc[rows])

    def take_snps(self, snps: Any) -> Self:
        """Keep some SNPs: by position, by mask or by id."""
        return replace(self, snps=self.snps.iloc[_positions(snps, self.snps["id"], "SNPs")])

    def with_status(self, status: Any) -> Self:
        """Replace the phenotype with one of 0 and 1, in this cohort's order."""
        status = np.asarray(status, dtype=float)
        if status.shape != (len(self),) or not np.isin(status[~np.isnan(status)], [0, 1]).all():
            raise InputError(f"A status needs a 0, 1 or NaN for each of {len(self):,} people.")
        return replace(self, people=self.people.assign(status=status), unreadable_status="")

    def with_covariates(self, names: Names) -> Self:
        """Keep only these covariates."""
        kept = [find_column(self.covariates, name) for name in as_list(names)]
        return replace(self, covariates=self.covariates[kept])

    def labelled(self) -> Self:
        """Keep the people whose status is known, or say why there are too few."""
        cases, controls = (int((self.status == code).sum()) for code in (1, 0))
        if min(cases, controls) < FEWEST_IN_CLASS:
            cause = self.unreadable_status or (
                "Is the phenotype in a file of its own? It must be coded 1/2 (2 is a case) or 0/1."
                if min(cases, controls) == 0
                else f"At least {FEWEST_IN_CLASS} of each are needed."
            )
            raise InputError(
                f"{self.bed.path.name} has {cases:,} cases, {controls:,} controls and "
                f"{len(self) - cases - controls:,} people of unknown status. {cause}"
            )
        return self.take(~np.isnan(self.status))

    def split(self, test_share: float = 0.25, *, random_state: int | None = 0) -> tuple[Self, Self]:
        """Return training and test people, stratified by status, with families kept whole."""
        known = self.labelled()
        rng = stream(random_state, "held-out people")
        is_test = holdout(known.status == 1, known.families, test_share, rng)
        return known.take(~is_test), known.take(is_test)

    def genotypes(self) -> np.ndarray:
        """Read everything as (people, SNPs): copies of a1, or NaN. `blocks` needs less memory."""
        return self.bed.dosages(self.people.index.to_numpy(), self.snps.index.to_numpy())

    def blocks(self) -> Iterator[Self]:
        """Divide the SNPs into runs that are small enough to read at once."""
        width = max(1, _BLOCK_BYTES // self.bed.row_bytes)
        for start in range(0, len(self.snps), width):
            yield replace(self, snps=self.snps.iloc[start : start + width])

    def packed(self) -> np.ndarray:
        """Read the SNPs at two bits a genotype, for the kernels."""
        return self.bed.packed(self.people.index.to_numpy(), self.snps.index.to_numpy())

    def write(self, prefix: str | Path) -> None:
        """Write these people and SNPs as a new file set, with the status coded 1/2."""
        refuse_overwriting(plink_set(prefix)[0], [self.bed.path])
        coded = np.nan_to_num(self.status + 1, nan=-9).astype(int)
        people = self.people if self.unreadable_status else self.people.assign(phenotype=coded)
        write_set(prefix, people, self.snps, (block.genotypes() for block in self.blocks()))


def read_cohort(
    prefix: str | Path,
    phenotype: Keyed | None = None,
    covariates: Keyed | None = None,
    *,
    outcome: str | None = None,
    ignore: Names = None,
    keep: Keyed | None = None,
) -> GenotypeSet:
    """Open PLINK's .bed, .bim and .fam files, and join other files to them by id.

    Parameters
    ----------
    prefix
        The name that the files share, or any one of them.
    phenotype
        A file or table of the status. Without it, the status is the covariate that `outcome`
        names, or else that of the .fam.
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
    bed, bim, fam = plink_set(prefix)
    people, snps, notes = read_fam(fam), read_bim(bim), list[str]()
    file = BedFile.checked(bed, len(people), len(snps))
    if (repeats := people.duplicated(["fid", "iid"])).any():
        raise InputError(f"{fam} lists people twice: {listing(people['iid'][repeats], 5)}.")
    table = people[[]] if covariates is None else joined(people, covariates, notes)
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
    cohort = GenotypeSet(
        file, people.assign(status=status), snps, table.drop(columns=restated), notes, unreadable
    )
    return cohort if keep is None else cohort.take(listed(people, keep))


def _restates(covariate: pd.Series, status: np.ndarray) -> bool:
    """Say whether each of a few values belongs to cases alone or to controls alone."""
    both = pd.DataFrame({"value": covariate, "status": status}).dropna()
    by_value = both.groupby("value")["status"].nunique()
    has_few_values = len(by_value) <= len(both) / FEWEST_IN_CLASS / 2
    return bool(has_few_values and both["status"].nunique() == 2 and (by_value == 1).all())


def _positions(given: Any, ids: pd.Series, what: str) -> np.ndarray:
    chosen = np.atleast_1d(np.arange(len(ids))[given] if isinstance(given, slice) else given)
    if chosen.dtype.kind in "OUT":
        if len(absent := pd.Index(chosen).difference(ids)):
            raise InputError(
                f"The cohort lacks {len(absent):,} of these {what}: {listing(absent, 5)}."
            )
        chosen = ids.isin(chosen).to_numpy()
    rows = np.arange(len(ids))[chosen if len(chosen) else []]
    if what == "people" and len(np.unique(rows)) < len(rows):
        raise InputError("A person can be taken only once.")
    return rows
