"""The plain polygenic score."""

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_number
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.gwas import Gwas, effects_in
from phenotree.genotypes.io.passes import centred, genotype_counts, mean_dosages, weighted_sums
from phenotree.genotypes.scoring.clumping import is_lead


def polygenic_score(
    cohort: GenotypeSet, gwas: Gwas, *, threshold: float = 1.0, clump: bool = False
) -> pd.Series:
    """Sum each person's effect alleles times their effects, as plink --score sum does.

    A missing genotype takes the cohort's mean. `attrs["alignment"]` counts what became of the
    GWAS's rows.

    Parameters
    ----------
    cohort
        The people to score.
    gwas
        Summary statistics or a score's weights, as a file or a table.
    threshold
        Only SNPs with p up to this count.
    clump
        Count only the SNPs that lead a clump.

    Examples
    --------
    >>> import phenotree as pt
    >>> cohort = pt.genotypes.simulate_genotypes("simulated", 60, 100)
    >>> score = pt.genotypes.polygenic_score(cohort, cohort.snps.assign(beta=0.1))
    >>> len(score), score.attrs["alignment"]["given"]
    (60, 100)
    """
    check_number("threshold", threshold, 0, 1)
    effects = effects_in(cohort, gwas, needs_p=clump or threshold < 1)
    counts = effects.attrs["alignment"]
    effects = effects[~(effects["p"] > threshold)]
    if effects.empty:
        raise InputError(f"None of the {counts['used']:,} SNPs has p up to {threshold:g}.")
    if clump:
        effects = effects[is_lead(cohort.take_snps(effects.index), effects["p"].to_numpy())]
    scored, weights = cohort.take_snps(effects.index), effects[["effect"]].to_numpy()
    means = mean_dosages(genotype_counts(scored))
    # Where the effect allele is a2, its copies are two less those of a1.
    offset = (means - 2 * effects["is_swapped"].to_numpy()) @ weights[:, 0]
    sums = weighted_sums(scored, centred(means), weights)[:, 0] + offset
    score = pd.Series(np.asarray(sums), cohort.ids, name="score")
    score.attrs = {"alignment": counts, "n_snps": len(effects)}
    return score
