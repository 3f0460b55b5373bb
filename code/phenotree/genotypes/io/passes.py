"""One pass over a cohort's genotypes, a block at a time, for counts, sums or products.

A SNP's `values` are four numbers: for two copies of a1, for a missing call, for one copy and for
none. A dosage takes a value between those of its two nearest genotypes.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from phenotree.core.errors import check_number
from phenotree.genotypes.io import kernels
from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.io.lookup_sums import LINE_BYTES, add_weighted, aligned_zeros

#: Small enough to stay in the processor's cache from one step to the next.
_BLOCK_BYTES = 1 << 22
#: Unless more are asked for. Each holds a scoring file or a chromosome in memory.
_MOST_THREADS = 8


class _HardCalls:
    """The arithmetic on packed genotypes. Sums run over all of the file's people, unpacked."""

    def __init__(self, cohort: GenotypeSet) -> None:
        self.file, self.people = cohort.file, cohort.people.index.to_numpy()
        self.row_bytes = 8 * -(-self.file.n_people // 32)
        byte, slot = np.divmod(self.people, 4)
        self.places, self.n_places = slot * self.row_bytes + byte, 4 * self.row_bytes

    def read(self, snps: np.ndarray) -> np.ndarray:
        return self.file.packed(self.people, snps)

    def count(self, rows: np.ndarray) -> np.ndarray:
        kernels.count_genotypes(rows, counts := np.empty((len(rows), 3), dtype=np.int64))
        return counts

    def add(
        self, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, sums: np.ndarray
    ) -> None:
        for own, lanes in _by_lanes(sums, weights):
            add_weighted(rows, values, np.ascontiguousarray(lanes.T), own)

    def multiply(self, rows: np.ndarray, values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        out = np.empty((len(rows), len(vectors)))
        kernels.products(rows.view(np.uint8), values.astype(np.float32), vectors, out)
        return out


class _Dosages(_HardCalls):
    """The same arithmetic on floats."""

    def __init__(self, cohort: GenotypeSet) -> None:
        super().__init__(cohort)
        self.places, self.n_places = np.arange(len(cohort)), len(cohort)
        self.row_bytes = min(4 * max(len(cohort), 1), _BLOCK_BYTES // 32)

    def read(self, snps: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.file.dosages(self.people, snps))

    def count(self, rows: np.ndarray) -> np.ndarray:
        kernels.count_dosages(rows, counts := np.empty((len(rows), 3)))
        return counts

    def add(
        self, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, sums: np.ndarray
    ) -> None:
        for own, lanes in _by_lanes(sums, kernels.interpolate(rows, values).T @ weights):
            own[:, : lanes.shape[1]] += lanes

    def multiply(self, rows: np.ndarray, values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        rows = kernels.interpolate(rows, values)
        return np.column_stack([rows**2 @ vectors[0], rows @ vectors[1:].T])


def genotype_counts(cohort: GenotypeSet) -> np.ndarray:
    """Return for each SNP how many people have two copies of a1, one, and none.

    A dosage is divided between two of those, so the counts give the exact mean and call rate.
    """
    return _counts(cohort, _arithmetic(cohort))


def hard_call_counts(cohort: GenotypeSet) -> np.ndarray:
    """Count as `genotype_counts` does, leaving out the dosages that are too uncertain to call."""
    return _counts(cohort, _HardCalls(cohort))


def mean_dosages(counts: np.ndarray) -> np.ndarray:
    return (2 * counts[:, 0] + counts[:, 1]) / np.maximum(counts.sum(axis=1), 1)


def centred(means: np.ndarray) -> np.ndarray:
    """Return the values that are copies of a1 less the mean, and 0 for a missing call."""
    return np.column_stack([2 - means, np.zeros(len(means)), 1 - means, -means])


def weighted_sums(cohort: GenotypeSet, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sum each person's `values` over the SNPs, once for each column of `weights`."""
    snps = cohort.snps.index.to_numpy()
    return _sums(cohort, snps, lambda span, _: values[span], np.asarray(weights, float))


def imputed_sums(
    cohort: GenotypeSet, snps: np.ndarray, coding: Sequence[float], weights: np.ndarray
) -> np.ndarray:
    """Sum as `weighted_sums` does over the cohort's SNPs at the positions `snps`.

    `coding` gives every SNP's value for two copies of a1, one and none. A missing call takes the
    SNP's mean among the founders, as in PLINK. `weights` in single precision are the quicker.
    """
    snps, founders = cohort.snps.index.to_numpy()[snps], _arithmetic(cohort.founders)

    def values(span: slice, rows: np.ndarray) -> np.ndarray:
        counts = founders.count(rows if cohort.founders is cohort else founders.read(snps[span]))
        imputed = np.empty((len(counts), 4))
        imputed[:, 0], imputed[:, 2], imputed[:, 3] = coding
        two, one, none = counts.T
        imputed[:, 1] = np.dot(coding, [two, one, none]) / np.maximum(two + one + none, 1)
        return imputed

    return _sums(cohort, snps, values, weights)


def missing_counts(cohort: GenotypeSet) -> np.ndarray:
    """Count each person's missing genotypes."""
    is_missing = np.tile([0, 1, 0, 0], (len(cohort.snps), 1))
    return weighted_sums(cohort, is_missing, np.ones((len(is_missing), 1)))[:, 0].astype(int)


def centred_products(cohort: GenotypeSet, means: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Multiply each centred SNP by the columns of `vectors`. With the first, its square is used."""
    arithmetic = _arithmetic(cohort)
    spread = np.zeros((vectors.shape[1], arithmetic.n_places), dtype=np.float32)
    spread[:, arithmetic.places] = vectors.T
    values, out = centred(means), np.empty((len(means), len(spread)))
    for span, rows in _blocks(arithmetic, cohort.snps.index.to_numpy()):
        out[span] = arithmetic.multiply(rows, values[span], spread)
    return out


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Map in order. Arrow and the kernels release the GIL, and processes would cost seconds."""
    n_threads = min(os.process_cpu_count() or 1, _MOST_THREADS)
    if n_jobs is not None and n_jobs != -1:
        n_threads = n_jobs
    check_number("n_jobs", n_threads, 1, whole=True)
    if n_threads == 1 or len(items) < 2:
        yield from map(function, items)
    else:
        with ThreadPoolExecutor(n_threads) as pool:
            yield from pool.map(function, items, buffersize=2 * n_threads)


def _arithmetic(cohort: GenotypeSet) -> _HardCalls:
    return _Dosages(cohort) if cohort.file.has_dosages else _HardCalls(cohort)


def _blocks(arithmetic: _HardCalls, snps: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    width = 32 * -(-_BLOCK_BYTES // (32 * arithmetic.row_bytes))
    for start in range(0, len(snps), width):
        span = slice(start, start + width)
        yield span, arithmetic.read(snps[span])


def _by_lanes(sums: np.ndarray, matrix: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pair each of the (people, lanes) `sums` with its columns of `matrix`."""
    lanes = sums.shape[2]
    return ((own, matrix[:, lanes * at : lanes * (at + 1)]) for at, own in enumerate(sums))


def _counts(cohort: GenotypeSet, arithmetic: _HardCalls) -> np.ndarray:
    blocks = _blocks(arithmetic, cohort.snps.index.to_numpy())
    return np.concatenate([np.empty((0, 3), np.int64), *(arithmetic.count(b) for _, b in blocks)])


def _sums(
    cohort: GenotypeSet,
    snps: np.ndarray,
    values: Callable[[slice, np.ndarray], np.ndarray],
    weights: np.ndarray,
) -> np.ndarray:
    arithmetic, lanes = _arithmetic(cohort), LINE_BYTES // weights.itemsize
    shape = -(-weights.shape[1] // lanes), arithmetic.n_places, lanes
    sums = aligned_zeros(shape[0] * shape[1], lanes, np.dtype(float)).reshape(shape)
    for span, rows in _blocks(arithmetic, snps):
        arithmetic.add(rows, np.array(values(span, rows), float, order="C"), weights[span], sums)
    by_person = sums[:, arithmetic.places].swapaxes(0, 1).reshape(len(cohort), shape[0] * lanes)
    return by_person[:, : weights.shape[1]]
