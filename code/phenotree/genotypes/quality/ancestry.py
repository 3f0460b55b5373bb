"""Principal components of ancestry, as weights that project anybody."""

import numpy as np

from phenotree.core.sampling import sample_rows
from phenotree.core.seeds import draw_seed
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.passes import centred, genotype_counts, mean_dosages, weighted_sums
from phenotree.genotypes.io.snps import NOT_DIPLOID
from phenotree.genotypes.scoring.clumping import is_lead

_MOST_COMPONENTS, _MOST_PEOPLE = 10, 2000
_MOST_CANDIDATES, _MOST_SNPS = 20_000, 4000
#: Linkage that pruning leaves lifts the largest noise component by less than this.
_ABOVE_NOISE = 1.3
_LEAST_CALL_RATE = 0.9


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
    lengths, axes = _leading_axes(rows, draw_seed(rng))
    is_real = lengths**2 > _ABOVE_NOISE * np.sqrt(rows.shape).sum() ** 2
    weights = np.zeros((len(means), is_real.sum()))
    weights[chosen] = (axes / deviations / lengths[:, None])[is_real].T * np.sqrt(len(rows))
    return weights


def ancestry_components(cohort: GenotypeSet, rng: np.random.Generator) -> np.ndarray:
    """Place a cohort's people on its own components, from a sample of its well-called SNPs."""
    diploid = np.flatnonzero(~cohort.snps["chrom"].isin(NOT_DIPLOID))
    cohort = cohort.take_snps(sample_rows(diploid, 2 * _MOST_CANDIDATES, rng))
    counts = genotype_counts(cohort)
    is_called = counts.sum(axis=1) >= _LEAST_CALL_RATE * len(cohort)
    cohort, means = cohort.take_snps(is_called), mean_dosages(counts[is_called])
    return project(cohort, means, ancestry_weights(cohort.founders, means, rng))


def project(cohort: GenotypeSet, means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    used = weights.any(axis=1)
    return weighted_sums(cohort.take_snps(used), centred(means[used]), weights[used])


def _leading_axes(rows: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Do a randomised SVD (Halko 2011). Importing scikit-learn's takes ten times as long."""
    is_wide = rows.shape[0] < rows.shape[1]
    tall = rows.T if is_wide else rows
    start = np.random.RandomState(seed).normal(size=(tall.shape[1], 2 * _MOST_COMPONENTS))
    basis = np.linalg.qr(tall @ start.astype(rows.dtype)).Q
    for _ in range(4):
        basis = np.linalg.qr(tall @ np.linalg.qr(tall.T @ basis).Q).Q
    left, lengths, right = np.linalg.svd(basis.T @ tall, full_matrices=False)
    people, axes = (right, (basis @ left).T) if is_wide else ((basis @ left).T, right)
    signs = np.sign(np.take_along_axis(people, np.abs(people).argmax(axis=1)[:, None], axis=1))
    return lengths[:_MOST_COMPONENTS], (signs * axes)[:_MOST_COMPONENTS]
