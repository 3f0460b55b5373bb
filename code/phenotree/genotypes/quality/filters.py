"""Which SNPs and people are typed well enough to learn from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_number
from phenotree.genotypes.io import kernels
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.passes import (
    genotype_counts,
    hard_call_counts,
    mean_dosages,
    missing_counts,
)
from phenotree.genotypes.io.snps import NOT_DIPLOID
from phenotree.storage.archive import storable

#: Mixed ancestry lowers heterozygosity at every SNP, at some by several times the average.
_MIXTURE_ALLOWANCE = 8


@storable("Filters", "call_rate frequency hardy_weinberg person_call_rate")
@dataclass(frozen=True, kw_only=True)
class Filters:
    """The least that a SNP, or a person, must reach. 0 turns a filter off.

    Parameters
    ----------
    call_rate
        The proportion of people in whom a SNP is called.
    frequency
        The minor allele's frequency.
    hardy_weinberg
        The p-value of the exact test of equilibrium.
    person_call_rate
        The proportion of SNPs that are called in a person.

    Examples
    --------
    >>> import phenotree as pt
    >>> pt.genotypes.Filters(frequency=0.05).call_rate
    0.95
    """

    call_rate: float = 0.95
    frequency: float = 0.01
    hardy_weinberg: float = 1e-6
    person_call_rate: float = 0.9

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_number(f"The filter {name}", value, 0, 0.5 if name == "frequency" else 1)


def snp_quality(cohort: GenotypeSet, filters: Filters | None = None) -> pd.DataFrame:
    """Return each SNP's call rate, frequency of a1, Hardy–Weinberg p, and the filter it `fails`.

    Equilibrium is tested among those who are not cases, since a risk allele may break it in cases.
    Of dosages, it takes the hard calls.

    Parameters
    ----------
    cohort
        From `read_cohort`.
    filters
        None takes the defaults of `Filters`.

    Examples
    --------
    >>> import phenotree as pt
    >>> cohort = pt.genotypes.simulate_genotypes("simulated", 60, 100)
    >>> list(pt.genotypes.snp_quality(cohort))
    ['call_rate', 'frequency', 'hardy_weinberg', 'fails']
    """
    filters = filters or Filters()
    counts = genotype_counts(cohort)
    is_everyone = not (cohort.status == 1).any() and not cohort.file.has_dosages
    unaffected = counts if is_everyone else hard_call_counts(cohort.take(cohort.status != 1))
    kernels.hardy_weinberg(unaffected, p := np.empty(len(counts)))
    call_rate, frequency = counts.sum(axis=1) / len(cohort), mean_dosages(counts) / 2
    minor = np.minimum(frequency, 1 - frequency)
    reasons = {
        "sex chromosome or mitochondrial": cohort.snps["chrom"].isin(NOT_DIPLOID).to_numpy(),
        "call rate": call_rate < filters.call_rate,
        "allele frequency": (minor < filters.frequency) | (minor == 0),
        "Hardy–Weinberg": (p < filters.hardy_weinberg) & ~_mixture_explains(unaffected),
    }
    fails = pd.Categorical.from_codes(
        np.select(list(reasons.values()), range(len(reasons)), -1), list(reasons)
    )
    columns = {"call_rate": call_rate, "frequency": frequency, "hardy_weinberg": p, "fails": fails}
    return pd.DataFrame(columns, index=cohort.snps.index)


def person_call_rates(cohort: GenotypeSet) -> np.ndarray:
    """Judge people on the SNPs that most have, so that a merge of two arrays fails nobody."""
    typed = cohort.take_snps(genotype_counts(cohort).sum(axis=1) > 0.8 * len(cohort))
    return 1 - missing_counts(typed) / max(len(typed.snps), 1)


def eligible_people(cohort: GenotypeSet, filters: Filters) -> GenotypeSet:
    """Keep the people who have a status, and enough genotypes."""
    known = cohort.labelled()
    is_typed = person_call_rates(known) >= filters.person_call_rate
    if is_typed.mean() < 0.5:
        raise InputError(
            f"{(~is_typed).sum():,} of {len(known):,} people have a call rate below "
            f"{filters.person_call_rate:g}. Check the genotypes, or lower person_call_rate."
        )
    return known.take(is_typed).labelled()


def _mixture_explains(counts: np.ndarray) -> np.ndarray:
    """Mark the shortfalls of heterozygotes that are in line with the cohort's as a whole."""
    dosage = mean_dosages(counts)
    expected = counts.sum(axis=1) * dosage * (1 - dosage / 2)
    shortfall = 1 - counts[:, 1] / np.maximum(expected, 1e-9)
    usual = np.median(shortfall[expected > 10]) if (expected > 10).any() else 0
    return (shortfall > 0) & (shortfall < _MIXTURE_ALLOWANCE * usual) & (shortfall < 0.9)
