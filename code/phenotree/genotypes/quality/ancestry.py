"""Principal components of ancestry, as weights that project anybody."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from phenotree.core.sampling import sample_rows
from phenotree.core.seeds import draw_seed
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.passes import centred, weighted_sums
from phenotree.genotypes.scoring.clumping import is_lead

_MOST_COMPONENTS, _MOST_PEOPLE = 10, 2000
_MOST_CANDIDATES, _MOST_SNPS = 20_000, 4000
#: Linkage that pruning leaves lifts the largest noise component by less than this.
_ABOVE_NOISE = 1.3


def ancestry_weights(
    cohort: GenotypeSet, means: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return (SNPs, components) weights on centred dosages, most of them zero.

    Only components above the edge of noise (Marchenko and Pastur) are kept. The others would
    shrink towards zero for people whom the fit has not seen.
    """
    people = cohort.take(sample_rows(np.arange(len(cohort)), _MOST_PEOPLE, rng))
    chosen = sample_rows(np.flatnonzero(np.abs(means - 1) < 0.9), _MOST_CANDIDATES, rng)
    chosen = chosen[is_lead(people.take_snps(chosen), rng.random(len(chosen)), 0.1, 1000)]
    chosen = sample_rows(chosen, _MOST_SNPS, rng)
    if min(len(chosen), len(people)) <= 2 * _MOST_COMPONENTS:
        return np.zeros((len(means), 0))
    rows = people.take_snps(chosen).genotypes()
    rows -= means[chosen]
    rows[np.isnan(rows)] = 0
    deviations = np.maximum(np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows)), 0.1)
    rows /= deviations
    _, lengths, axes = randomized_svd(rows, _MOST_COMPONENTS, n_iter=4, random_state=draw_seed(rng))
    is_real = lengths**2 > _ABOVE_NOISE * np.sqrt(rows.shape).sum() ** 2
    weights = np.zeros((len(means), is_real.sum()))
    weights[chosen] = (axes / deviations / lengths[:, None])[is_real].T * np.sqrt(len(rows))
    return weights


def project(cohort: GenotypeSet, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    used = weights.any(axis=1)
    return weighted_sums(cohort.take_snps(used), centred(means[used]), weights[used])
