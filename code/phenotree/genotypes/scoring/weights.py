"""A GWAS's or a score's weights, aligned with a cohort's SNPs."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.gwas import Gwas, read_rows, without_copies
from phenotree.genotypes.io.gwas_columns import DOSAGE_WEIGHTS
from phenotree.genotypes.scoring.alignment import Alignment, SnpIndex, no_overlap

#: Below this proportion of the shorter list, matches are few enough to be chance.
_LEAST_OVERLAP = 0.02
#: Of a published score's weights. The PGS Catalog's own calculator asks for the same.
MIN_MATCH = 0.75


class Terms(NamedTuple):
    """Weights of some of the cohort's SNPs, whose positions rise."""

    snps: np.ndarray
    weights: np.ndarray


class Formula(NamedTuple):
    """A score: a constant, terms in the copies of a1, and terms in being heterozygous."""

    constant: float
    additive: Terms
    dominance: Terms


@dataclass(frozen=True)
class Weights:
    #: From `read_gwas`.
    table: pd.DataFrame
    found: Alignment
    #: How messages name it.
    name: str

    @classmethod
    def of(cls, index: SnpIndex, source: Gwas, *, needs_p: bool = False) -> Self:
        name = str(source) if isinstance(source, str | Path) else "the GWAS"
        weights = cls._aligned(index, read_rows(source), name, needs_p)
        is_poor = weights.found.other_build or weights.match_rate <= _LEAST_OVERLAP
        # The cohort may be on the author's build.
        if is_poor and weights.table.attrs["harmonised"]:
            try:
                authors = cls._aligned(index, read_rows(source, harmonised=False), name, needs_p)
            except InputError:  # The author gave no positions, and so no other choice.
                return weights
            has_places = authors.table["pos"].any() and not authors.found.other_build
            if has_places and authors.match_rate >= weights.match_rate:
                return authors
        return weights

    @classmethod
    def _aligned(cls, index: SnpIndex, table: pd.DataFrame, name: str, needs_p: bool) -> Self:
        given, left_out = table, dict(table.attrs["left_out"])
        if needs_p and (lacks_p := np.isnan(table["p"].to_numpy())).any():
            if lacks_p.all():
                raise InputError(
                    f"Choosing SNPs needs p-values or standard errors, and {name} has none."
                )
            table, left_out["without a p-value"] = table[~lacks_p], int(lacks_p.sum())
        # A SNP may have an additive weight, a dominant one and a recessive one.
        kinds = None
        if DOSAGE_WEIGHTS[0] in table:
            none, one, two = table[DOSAGE_WEIGHTS].to_numpy().T
            kinds = np.select([np.isnan(one), one == two, one == none], [0, 1, 2], 3)
        found = index.align(table, kinds).also_left_out(left_out)
        if found.has_repeats and len(distinct := without_copies(given)) < len(given):
            return cls._aligned(index, distinct, name, needs_p)
        is_not_diploid = index.is_not_diploid[found.in_cohort]
        return cls(table, found.without(is_not_diploid, "on X, Y or MT"), name)

    @property
    def match_rate(self) -> float:
        return len(self.found.in_cohort) / self.found.n_given

    def column(self, name: str) -> np.ndarray:
        """Return a column of the table, for the SNPs in use."""
        return self.table[name].to_numpy()[self.found.in_other]

    def without(self, is_dropped: np.ndarray, reason: str) -> Self:
        return replace(self, found=self.found.without(is_dropped, reason))

    def up_to(self, threshold: float) -> Self:
        return self.without(self.column("p") > threshold, f"with p above {threshold:g}")

    def additive_effects(self) -> pd.DataFrame:
        """Return the `effect` of the cohort's a1, p and log10p, by position among its SNPs.

        `attrs["alignment"]` counts what became of the table's rows.
        """
        if DOSAGE_WEIGHTS[0] in self.table:
            self = self.without(~np.isnan(self.column(DOSAGE_WEIGHTS[0])), "not additive")
        columns = {"effect": self._slopes(), "p": self.column("p"), "log10p": self.column("log10p")}
        effects = pd.DataFrame(columns, self.found.in_cohort)
        effects.attrs = {"alignment": self.found.counts}
        return effects

    def formula(self) -> Formula:
        snps, slopes = self.found.in_cohort.astype(np.int32), self._slopes()
        # Where the effect allele is a2, its copies are two less those of a1.
        constant = -2 * slopes.sum(where=self.found.is_swapped)
        if DOSAGE_WEIGHTS[0] not in self.table:
            return Formula(constant, Terms(snps, slopes), Terms(snps[:0].copy(), np.empty(0)))
        none, one, two = (np.nan_to_num(self.column(name)) for name in DOSAGE_WEIGHTS)
        bend = one - (none + two) / 2
        return Formula(
            constant + none.sum(), Terms(snps, slopes), Terms(snps[bend != 0], bend[bend != 0])
        )

    def check_match(self, cohort: GenotypeSet, least: float) -> None:
        """Refuse a score that would be too unlike the published one."""
        if self.match_rate < least or not self.match_rate:
            error = no_overlap(cohort.snps, self.table, self.found, self.name)
            raise InputError(
                f"{error} That is {self.match_rate:.1%}, and min_match is {least:.0%}."
            )

    def _slopes(self) -> np.ndarray:
        return self.column("effect") * (1 - 2 * self.found.is_swapped.view(np.int8))


def weights_in(cohort: GenotypeSet, gwas: Gwas, *, needs_p: bool) -> Weights:
    """Align a GWAS with a cohort, or refuse one that matches no more than chance would."""
    weights = Weights.of(SnpIndex(cohort.snps), gwas, needs_p=needs_p)
    if len(weights.found.in_cohort) <= _LEAST_OVERLAP * min(len(weights.table), len(cohort.snps)):
        raise no_overlap(cohort.snps, weights.table, weights.found, weights.name)
    return weights
