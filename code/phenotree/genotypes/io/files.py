"""One interface to every format of genotypes, whether in one file or in one a chromosome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.genotypes.io.pgen import open_pgen
from phenotree.genotypes.io.plink import open_bed
from phenotree.genotypes.io.vcf import open_vcf


class GenotypeFile(Protocol):
    """Genotypes on disk. `people` and `snps` are rows of the lists that came with them."""

    @property
    def n_people(self) -> int: ...

    @property
    def n_snps(self) -> int: ...

    @property
    def has_dosages(self) -> bool:
        """Whether `dosages` may say more than `packed` does."""

    def dosages(self, people: np.ndarray, snps: np.ndarray) -> np.ndarray:
        """Return copies of a1 as (SNPs, people) in float32, with NaN where missing."""

    def packed(self, people: np.ndarray, snps: np.ndarray) -> np.ndarray:
        """Return everyone's hard calls as `kernels` takes them, with other people missing.

        As in PLINK 2, a dosage over 0.1 from a whole number has no hard call.
        """


@dataclass(frozen=True)
class ChromosomeFiles:
    """Files of the same people, whose SNPs follow one another."""

    parts: Sequence[GenotypeFile]

    @property
    def n_people(self) -> int:
        return self.parts[0].n_people

    @property
    def n_snps(self) -> int:
        return sum(part.n_snps for part in self.parts)

    @property
    def has_dosages(self) -> bool:
        return any(part.has_dosages for part in self.parts)

    def dosages(self, people: np.ndarray, snps: np.ndarray) -> np.ndarray:
        return self._gather(snps, lambda part, own: part.dosages(people, own))

    def packed(self, people: np.ndarray, snps: np.ndarray) -> np.ndarray:
        return self._gather(snps, lambda part, own: part.packed(people, own))

    def _gather(
        self, snps: np.ndarray, read: Callable[[GenotypeFile, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        starts = np.cumsum([0, *(part.n_snps for part in self.parts)])
        owners = np.searchsorted(starts, snps, "right") - 1
        pieces = [
            read(self.parts[owner], snps[owners == owner] - starts[owner])
            for owner in np.unique(owners).tolist() or [0]
        ]
        if len(pieces) == 1:
            return pieces[0]
        return np.concatenate(pieces)[np.argsort(np.argsort(owners, kind="stable"))]


def open_genotypes(sets: Sequence[list[Path]]) -> tuple[GenotypeFile, pd.DataFrame, pd.DataFrame]:
    """Open what `genotype_sets` found. Return the genotypes, the people and the SNPs."""
    file, people, snps = _open_set(sets[0])
    if not people["iid"].is_unique and (repeats := people.duplicated(["fid", "iid"])).any():
        raise InputError(f"{sets[0][-1]} lists people twice: {listing(people['iid'][repeats], 5)}.")
    if len(sets) == 1:
        return file, people, snps
    files, lists = [file], [snps]
    for paths in sets[1:]:
        file, others, snps = _open_set(paths)
        if not others["iid"].equals(people["iid"]):
            raise InputError(
                "Files of one cohort must list the same people in the same order. "
                f"{sets[0][-1]} has {len(people):,} and {paths[-1]} has {len(others):,}, of whom "
                f"{others['iid'].isin(people['iid']).sum():,} are in both. For separate cohorts, "
                "use --analysis repositories."
            )
        for earlier, known in zip(sets, lists, strict=False):
            if known.iloc[0].equals(snps.iloc[0]):
                raise InputError(f"{earlier[0]} and {paths[0]} start with the same SNP. Give one.")
        files.append(file)
        lists.append(snps)
    return ChromosomeFiles(files), people, pd.concat(lists, ignore_index=True)


def _open_set(paths: list[Path]) -> tuple[GenotypeFile, pd.DataFrame, pd.DataFrame]:
    match paths[0].suffix:
        case ".bed":
            return open_bed(*paths)
        case ".pgen":
            return open_pgen(*paths)
        case _:
            return open_vcf(paths[0])
