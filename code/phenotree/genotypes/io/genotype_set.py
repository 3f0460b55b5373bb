"""People and SNPs of some genotype files. The genotypes stay on disk until they are needed.

Scoring needs neither the table reader nor the learners, and would take a second longer to start
with them. The methods that use them therefore import them.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.core.seeds import stream
from phenotree.genotypes.io.files import GenotypeFile, open_genotypes
from phenotree.genotypes.io.pgen import write_pgen_set
from phenotree.genotypes.io.plink import write_set
from phenotree.storage.paths import GenotypeNames, genotype_sets, plink_set, refuse_overwriting

if TYPE_CHECKING:
    from phenotree.tables.roles import Names

_WRITTEN_CELLS = 1 << 24
#: More people than this under one FID are a site or a population, not a family.
_LARGEST_FAMILY = 30


@dataclass(frozen=True, repr=False, eq=False)
class GenotypeSet:
    """A view of some people and SNPs, as `read_cohort` returns it. Genotypes stay on disk.

    Parameters
    ----------
    file, paths
        The reader of the genotypes, and the files that were opened.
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

    file: GenotypeFile
    paths: list[Path]
    people: pd.DataFrame
    snps: pd.DataFrame
    covariates: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    unreadable_status: str = ""

    @classmethod
    def open(cls, names: GenotypeNames) -> Self:
        """Open the files, and leave every status unknown."""
        sets = genotype_sets(names)
        file, people, snps = open_genotypes(sets)
        people["status"] = np.nan
        paths = [path.absolute() for own in sets for path in own]
        return cls(file, paths, people, snps, pd.DataFrame(index=people.index))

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

    @cached_property
    def _founders(self) -> Self | None:
        fathers, mothers = (self.people[parent].to_numpy() for parent in ("father", "mother"))
        is_founder = (fathers == "0") & (mothers == "0")
        return None if is_founder.all() or not is_founder.any() else self.take(is_founder)

    @property
    def founders(self) -> Self:
        """Those with no parent named, from whom PLINK estimates frequencies. Failing any, all."""
        return self._founders or self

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
        from phenotree.tables.io.reading import find_column
        from phenotree.tables.roles import as_list

        kept = [find_column(self.covariates, name) for name in as_list(names)]
        return replace(self, covariates=self.covariates[kept])

    def labelled(self) -> Self:
        """Keep the people whose status is known, or say why there are too few."""
        from phenotree.learning.tuning import FEWEST_IN_CLASS

        cases, controls = (int((self.status == code).sum()) for code in (1, 0))
        if min(cases, controls) < FEWEST_IN_CLASS:
            cause = self.unreadable_status or (
                "Is the phenotype in a file of its own? It must be coded 1/2 (2 is a case) or 0/1."
                if min(cases, controls) == 0
                else f"At least {FEWEST_IN_CLASS} of each are needed."
            )
            raise InputError(
                f"{self.paths[0].name} has {cases:,} cases, {controls:,} controls and "
                f"{len(self) - cases - controls:,} people of unknown status. {cause}"
            )
        return self.take(~np.isnan(self.status))

    def split(self, test_share: float = 0.25, *, random_state: int | None = 0) -> tuple[Self, Self]:
        """Return training and test people, stratified by status, with families kept whole."""
        from phenotree.learning.splits import holdout

        known = self.labelled()
        rng = stream(random_state, "held-out people")
        is_test = holdout(known.status == 1, known.families, test_share, rng)
        return known.take(~is_test), known.take(is_test)

    def genotypes(self) -> np.ndarray:
        """Read everything as (people, SNPs): copies of a1, or NaN where missing."""
        return self.file.dosages(self.people.index.to_numpy(), self.snps.index.to_numpy()).T

    def write(self, prefix: str | Path) -> None:
        """Write a new file set, with the status coded 1/2: a .pgen for dosages, or else a .bed."""
        bed = plink_set(prefix)[0]
        refuse_overwriting(bed.with_suffix(".pgen") if self.file.has_dosages else bed, self.paths)
        coded = np.nan_to_num(self.status + 1, nan=-9).astype(int)
        people = self.people if self.unreadable_status else self.people.assign(phenotype=coded)
        width = -(-_WRITTEN_CELLS // max(len(self), 1))
        blocks = (
            replace(self, snps=self.snps.iloc[start : start + width]).genotypes()
            for start in range(0, len(self.snps), width)
        )
        if self.file.has_dosages:
            write_pgen_set(bed.with_suffix(""), people, self.snps, blocks)
        else:
            write_set(prefix, people, self.snps, blocks)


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
