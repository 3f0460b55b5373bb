"""Thin SNPs to the most significant of each group in linkage disequilibrium."""

import numpy as np
import pandas as pd

from phenotree.core.errors import check_number
from phenotree.genotypes.io import kernels
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.gwas import Gwas, effects_in

R2, WINDOW_KB = 0.1, 250


def clump(
    cohort: GenotypeSet,
    gwas: Gwas,
    *,
    r2: float = R2,
    window_kb: float = WINDOW_KB,
    threshold: float = 1.0,
) -> pd.DataFrame:
    """Return the aligned SNPs with p up to `threshold`, each with the id of its clump's `lead`.

    The clumps are those of plink --clump with p1 and p2 both at `threshold`.

    Parameters
    ----------
    cohort
        The people in whom linkage is measured.
    gwas
        Summary statistics, as a file or a table.
    r2, window_kb
        SNPs this correlated with a lead, and this close to it, join its clump.
    threshold
        The largest p-value to take.

    Examples
    --------
    >>> import phenotree as pt
    >>> cohort = pt.genotypes.simulate_genotypes("simulated", 60, 100)
    >>> clumps = pt.genotypes.clump(cohort, cohort.snps.assign(beta=0.1, p=0.01))
    >>> bool(clumps["is_lead"].sum() < len(clumps))
    True
    """
    effects = effects_in(cohort, gwas, needs_p=True)
    effects = effects[effects["p"] <= threshold]
    leads = clump_leads(cohort.take_snps(effects.index), effects["p"].to_numpy(), r2, window_kb)
    snps = cohort.snps.iloc[effects.index].reset_index(drop=True)
    return snps.assign(
        effect=effects["effect"].to_numpy(),
        p=effects["p"].to_numpy(),
        lead=snps["id"].array.take(leads),
        is_lead=leads == np.arange(len(leads)),
    )


def clump_leads(
    cohort: GenotypeSet, p: np.ndarray, r2: float = R2, window_kb: float = WINDOW_KB
) -> np.ndarray:
    """Return for each of the cohort's SNPs the position of the one that leads its clump."""
    check_number("r2", r2, 0, 1)
    check_number("window_kb", window_kb, 0)
    leads, positions = np.arange(len(p)), cohort.snps["pos"].to_numpy()
    for members in cohort.snps.groupby("chrom").indices.values():
        members = members[positions[members] > 0]  # An unplaced SNP has no neighbours.
        members = members[np.argsort(positions[members], kind="stable")]
        rows, start = np.empty((len(members), cohort.bed.row_words), dtype=np.uint64), 0
        for block in cohort.take_snps(members).blocks():
            rows[start : (start := start + len(block.snps))] = block.packed()
        at, reach = positions[members], 1000 * window_kb
        spans = np.column_stack(
            [np.searchsorted(at, at - reach, "right"), np.searchsorted(at, at + reach, "left")]
        )
        order, own = np.argsort(p[members], kind="stable"), np.full(len(members), -1)
        kernels.clump_rows(rows, order, spans, float(r2), own)
        leads[members] = members[own]
    return leads


def is_lead(
    cohort: GenotypeSet, p: np.ndarray, r2: float = R2, window_kb: float = WINDOW_KB
) -> np.ndarray:
    return clump_leads(cohort, p, r2, window_kb) == np.arange(len(p))
