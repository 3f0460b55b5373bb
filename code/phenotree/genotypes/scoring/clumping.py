"""Thin SNPs to the most significant of each group in linkage disequilibrium."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from phenotree.core.errors import check_number
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.gwas import Gwas
from phenotree.genotypes.io.passes import in_threads
from phenotree.genotypes.io.text import as_column
from phenotree.genotypes.scoring.linkage import clump_rows
from phenotree.genotypes.scoring.weights import weights_in

R2, WINDOW_KB = 0.1, 250


def clump(
    cohort: GenotypeSet,
    gwas: Gwas,
    *,
    r2: float = R2,
    window_kb: float = WINDOW_KB,
    threshold: float = 1.0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Return the aligned SNPs with p up to `threshold`, each with the id of its clump's `lead`.

    The clumps are those of plink --clump with p1 and p2 both at `threshold`.

    Parameters
    ----------
    cohort
        The people in whom linkage is measured, from the founders' hard calls.
    gwas
        Summary statistics, as a file or a table.
    r2, window_kb
        SNPs this correlated with a lead, and this close to it, join its clump.
    threshold
        The largest p-value to take.
    n_jobs
        Threads to use. None takes one for each core, up to 8.

    Examples
    --------
    >>> import phenotree as pt
    >>> cohort = pt.genotypes.simulate_genotypes("simulated", 60, 100)
    >>> clumps = pt.genotypes.clump(cohort, cohort.snps.assign(beta=0.1, p=0.01))
    >>> bool(clumps["is_lead"].sum() < len(clumps))
    True
    """
    check_number("threshold", threshold, 0, 1)
    effects = weights_in(cohort, gwas, needs_p=True).up_to(threshold).additive_effects()
    aligned = cohort.founders.take_snps(effects.index)
    leads = clump_leads(aligned, -effects["log10p"].to_numpy(), r2, window_kb, n_jobs)
    clumps = aligned.snps.reset_index(drop=True).assign(
        effect=effects["effect"].to_numpy(),
        p=effects["p"].to_numpy(),
        lead=aligned.snps["id"].array.take(leads),
        is_lead=leads == np.arange(len(leads)),
    )
    clumps.attrs = effects.attrs
    return clumps


def clump_leads(
    cohort: GenotypeSet, priority: np.ndarray, r2: float, window_kb: float, n_jobs: int | None
) -> np.ndarray:
    """Return for each SNP the position of the one that leads its clump. The lowest goes first."""
    check_number("r2", r2, 0, 1)
    check_number("window_kb", window_kb, 0)
    people, snps = cohort.people.index.to_numpy(), cohort.snps.index.to_numpy()
    leads, positions = np.arange(len(priority)), cohort.snps["pos"].to_numpy()
    names = as_column(cohort.snps["chrom"])
    chromosomes = pc.index_in(names, pc.unique(names)).to_numpy()

    def clump_chromosome(chromosome: int) -> None:
        # An unplaced SNP has no neighbours.
        members = np.flatnonzero((chromosomes == chromosome) & (positions > 0))
        members = members[np.argsort(positions[members], kind="stable")]
        at, reach = positions[members], 1000 * window_kb
        spans = np.column_stack(
            [np.searchsorted(at, at - reach, "right"), np.searchsorted(at, at + reach, "left")]
        )
        ranks = np.empty_like(members)
        ranks[np.argsort(priority[members], kind="stable")] = np.arange(len(members))
        rows = cohort.file.packed(people, snps[members])
        leads[members] = members[clump_rows(rows, ranks, spans, float(r2))]

    list(in_threads(clump_chromosome, range(chromosomes.max(initial=-1) + 1), n_jobs))
    return leads


def is_lead(
    cohort: GenotypeSet,
    priority: np.ndarray,
    r2: float = R2,
    window_kb: float = WINDOW_KB,
    n_jobs: int | None = 1,
) -> np.ndarray:
    return clump_leads(cohort, priority, r2, window_kb, n_jobs) == np.arange(len(priority))
