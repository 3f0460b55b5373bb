"""One pass over a cohort's genotypes, a block at a time, for counts, sums or products."""

from collections.abc import Iterator

import numpy as np

from phenotree.genotypes.io import kernels
from phenotree.genotypes.io.genotype_set import GenotypeSet


def genotype_counts(cohort: GenotypeSet) -> np.ndarray:
    """Return for each SNP how many people have two copies of a1, one, and none."""
    counts = np.empty((len(cohort.snps), 3), dtype=np.int64)
    for span, rows in _packed_blocks(cohort):
        kernels.count_genotypes(rows, counts[span])
    return counts


def mean_dosages(counts: np.ndarray) -> np.ndarray:
    return (2 * counts[:, 0] + counts[:, 1]) / np.maximum(counts.sum(axis=1), 1)


def centred(means: np.ndarray) -> np.ndarray:
    """Return each SNP's value for the four codes: copies of a1 less the mean, and 0 if missing."""
    return np.column_stack([2 - means, np.zeros(len(means)), 1 - means, -means])


def weighted_sums(cohort: GenotypeSet, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sum each person's `values` over the SNPs, once for each column of `weights`."""
    sums = np.zeros((weights.shape[1], 32 * cohort.bed.row_words))
    values, weights = np.array(values, float, order="C"), np.array(weights, float, order="C")
    for span, rows in _packed_blocks(cohort):
        kernels.add_weighted(rows.view(np.uint8), values[span], weights[span], sums)
    return sums[:, _unpacked_places(cohort)].T


def missing_counts(cohort: GenotypeSet) -> np.ndarray:
    """Count each person's missing genotypes."""
    is_missing = np.tile([0, 1, 0, 0], (len(cohort.snps), 1))
    return weighted_sums(cohort, is_missing, np.ones((len(is_missing), 1)))[:, 0].astype(int)


def centred_products(cohort: GenotypeSet, means: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Multiply each centred SNP by the columns of `vectors`. With the first, its square is used."""
    spread = np.zeros((vectors.shape[1], 32 * cohort.bed.row_words), dtype=np.float32)
    spread[:, _unpacked_places(cohort)] = vectors.T
    values, out = centred(means).astype(np.float32), np.empty((len(means), len(spread)))
    for span, rows in _packed_blocks(cohort):
        kernels.products(rows.view(np.uint8), values[span], spread, out[span])
    return out


def _packed_blocks(cohort: GenotypeSet) -> Iterator[tuple[slice, np.ndarray]]:
    start = 0
    for block in cohort.blocks():
        yield slice(start, start := start + len(block.snps)), block.packed()


def _unpacked_places(cohort: GenotypeSet) -> np.ndarray:
    byte, slot = np.divmod(cohort.people.index.to_numpy(), 4)
    return slot * 8 * cohort.bed.row_words + byte
