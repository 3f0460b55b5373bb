"""Simulated genotypes with linkage and ancestry, and simulated phenotypes for any genotypes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_number
from phenotree.core.seeds import stream
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.passes import genotype_counts, mean_dosages
from phenotree.genotypes.io.plink import write_set
from phenotree.genotypes.io.reading import read_cohort
from phenotree.genotypes.scoring.alignment import align
from phenotree.genotypes.scoring.association import association_scan
from phenotree.storage.atomic import to_csv, write_text

_BLOCK, _HAPLOTYPES, _SPACING, _MISSING_RATE = 25, 16, 6000, 0.002
_PAIRS = np.array(
    [["A", "G"], ["C", "T"], ["G", "A"], ["T", "C"], ["A", "C"], ["G", "T"], ["A", "T"]]
)


def simulate_genotypes(
    prefix: str | Path,
    n_people: int,
    n_snps: int,
    *,
    n_populations: int = 3,
    fst: float = 0.05,
    random_state: int | None = 0,
) -> GenotypeSet:
    """Write a simulated PLINK file set, and return it with the covariate `population`.

    Each block of SNPs has a few related haplotypes, whose frequencies drift apart by `fst`.

    Parameters
    ----------
    prefix
        The name that the .bed, .bim and .fam share.
    n_people, n_snps
        The size. SNPs are spread over 22 chromosomes.
    n_populations
        People belong to these in turn.
    fst
        Wright's fixation index between the populations.
    random_state
        The seed.

    Examples
    --------
    >>> import phenotree as pt
    >>> pt.genotypes.simulate_genotypes("simulated", 60, 100).genotypes().shape
    (60, 100)
    """
    for name, value in {
        "n_people": n_people,
        "n_snps": n_snps,
        "n_populations": n_populations,
    }.items():
        check_number(name, value, 1, whole=True)
    check_number("fst", fst, 1e-4, 0.5)
    rng, population = stream(random_state, "genotypes"), np.arange(n_people) % n_populations
    ids = [f"simulated{number}" for number in range(1, n_people + 1)]
    people = pd.DataFrame(
        {"fid": ids, "iid": ids, "father": 0, "mother": 0, "sex": 0, "phenotype": -9}
    )
    chrom, place = np.divmod(np.arange(n_snps), -(-n_snps // 22))
    a1, a2 = _PAIRS[rng.integers(len(_PAIRS), size=n_snps)].T
    snps = pd.DataFrame({"chrom": chrom + 1, "pos": (place + 1) * _SPACING, "a1": a1, "a2": a2})
    snps["id"] = [f"sim{number}" for number in range(1, n_snps + 1)]
    sizes = np.diff([*range(0, n_snps, _BLOCK), n_snps])
    write_set(prefix, people, snps, (_block(size, population, fst, rng) for size in sizes))
    names = pd.Series([f"population {number + 1}" for number in population], ids, name="population")
    return read_cohort(prefix, covariates=names)


def simulate_status(
    cohort: GenotypeSet,
    *,
    n_causal: int = 10,
    heritability: float = 0.6,
    interaction: float = 0.0,
    prevalence: float = 0.5,
    background: np.ndarray | float = 0.0,
    random_state: int | None = 0,
) -> GenotypeSet:
    """Return the cohort with a simulated status: the highest liabilities are the cases.

    Parameters
    ----------
    cohort
        Real or simulated genotypes.
    n_causal
        How many common SNPs have an effect.
    heritability
        The proportion of the liability's variance that they explain.
    interaction
        The proportion of that which comes from products of pairs of them.
    prevalence
        The proportion of cases.
    background
        Added to each person's liability, for the effects of covariates.
    random_state
        The seed.

    Examples
    --------
    >>> import phenotree as pt
    >>> cohort = pt.genotypes.simulate_genotypes("simulated", 60, 100)
    >>> int(pt.genotypes.simulate_status(cohort, prevalence=0.25).status.sum())
    15
    """
    check_number("n_causal", n_causal, 2, whole=True)
    for name, value in {
        "heritability": heritability,
        "interaction": interaction,
        "prevalence": prevalence,
    }.items():
        check_number(name, value, 0, 1)
    rng, means = stream(random_state, "status"), mean_dosages(genotype_counts(cohort))
    common = np.intersect1d(
        np.flatnonzero(np.abs(means - 1) < 0.7), align(cohort.snps, cohort.snps).in_cohort
    )
    if len(common) < n_causal:
        raise InputError(
            f"There are {len(common):,} common SNPs, too few for {n_causal:,} causal ones."
        )
    causal = rng.choice(common, n_causal, replace=False)
    dosages = _standard(np.nan_to_num(cohort.take_snps(causal).genotypes() - means[causal]))
    products = dosages[:, 0 : n_causal - 1 : 2] * dosages[:, 1::2]
    additive, joint = (_standard(x @ rng.choice([-1, 1], x.shape[1])) for x in (dosages, products))
    variances = [heritability * (1 - interaction), heritability * interaction, 1 - heritability]
    liability = np.sqrt(variances) @ [additive, joint, rng.normal(size=len(cohort))] + background
    return cohort.with_status(liability > np.quantile(liability, 1 - prevalence))


def simulate_study(folder: Path, seed: int) -> None:
    """Write a simulated cohort of three populations, its covariates, and a GWAS of other people."""
    rng, size = stream(seed, "simulated study"), 1800
    everyone = simulate_genotypes(folder / "everyone", 2 * size, 5500, random_state=seed)
    age = np.round(rng.normal(60, 10, 2 * size))
    covariates = everyone.covariates.assign(age=age, sex=rng.choice(["F", "M"], 2 * size))
    everyone = simulate_status(
        replace(everyone, covariates=covariates), n_causal=12, heritability=0.7, interaction=0.4,
        prevalence=0.4, background=(age - 60) / 40, random_state=seed,
    )  # fmt: skip
    cohort, gwas = everyone.take(slice(size)), association_scan(everyone.take(slice(size, None)))
    cohort.write(folder / "cohort")
    write_text(folder / "covariates.csv", to_csv(cohort.people[["iid"]].join(cohort.covariates)))
    # Published statistics seldom count the same allele as the cohort does.
    swapped = gwas.assign(a1=gwas["a2"], a2=gwas["a1"], effect=-gwas["effect"])
    write_text(folder / "gwas.csv", to_csv(gwas.where(gwas["effect"] > 0, swapped, axis=0)))
    for path in folder.glob("everyone.*"):
        path.unlink()


def _block(size: int, population: np.ndarray, fst: float, rng: np.random.Generator) -> np.ndarray:
    # An allele is carried by a run of neighbouring haplotypes, as by a branch of their tree.
    starts, lengths = (
        rng.integers(_HAPLOTYPES, size=size),
        rng.integers(1, _HAPLOTYPES // 2 + 1, size),
    )
    carries = ((np.arange(_HAPLOTYPES) - starts[:, None]) % _HAPLOTYPES < lengths[:, None]).astype(
        np.int8
    )
    ancestral, drawn = (
        rng.dirichlet(np.full(_HAPLOTYPES, 3)),
        np.empty((2, len(population)), dtype=int),
    )
    for number in range(population.max() + 1):
        members, frequencies = population == number, rng.dirichlet(ancestral * (1 / fst - 1))
        drawn[:, members] = rng.choice(_HAPLOTYPES, (2, members.sum()), p=frequencies)
    block = carries.take(drawn[0], axis=1) + carries.take(drawn[1], axis=1)
    block.flat[rng.integers(block.size, size=rng.binomial(block.size, _MISSING_RATE))] = -127
    return block.T


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)
