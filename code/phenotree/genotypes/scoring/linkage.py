"""Compiled loops for linkage disequilibrium, on packed genotypes."""

import numpy as np
from numba import njit

from phenotree.genotypes.io.kernels import LOW_BITS, ONE, ones


@njit(cache=True, nogil=True, error_model="numpy")
def clump_rows(rows: np.ndarray, ranks: np.ndarray, spans: np.ndarray, r2: float) -> np.ndarray:
    """Give each SNP the best-ranked lead in its span that exceeds `r2` with it, or else itself.

    That is what comes of taking SNPs in order of rank. Going along the chromosome instead, and
    settling first whichever neighbours rank better, finds the rows already in the cache.
    """
    leads, cursors = np.full(len(rows), -1), spans[:, 0].copy()
    waiting, rivals = np.empty(len(rows), np.intp), np.empty(len(rows), np.intp)
    for first in range(len(rows)):
        waiting[0], depth = first, 0 if leads[first] < 0 else -1
        while depth >= 0:
            snp = waiting[depth]
            other, stop, rank = cursors[snp], spans[snp, 1], ranks[snp]
            while other < stop and (leads[other] >= 0) | (ranks[other] >= rank):
                other += 1
            cursors[snp] = other
            if other < stop:
                depth += 1
                waiting[depth] = other
                continue
            count = 0
            for other in range(spans[snp, 0], stop):
                rivals[count] = other
                count += (leads[other] == other) & (ranks[other] < rank)
            leads[snp], depth = _first_linked(rows, ranks, snp, rivals[:count], r2), depth - 1
    return leads


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _first_linked(
    rows: np.ndarray, ranks: np.ndarray, snp: int, rivals: np.ndarray, r2: float
) -> int:
    """Try the nearest first: they are the likeliest, and a link rules out all who rank worse."""
    best = snp
    left = np.searchsorted(rivals, snp) - 1
    right = left + 1
    while left >= 0 or right < len(rivals):
        if right == len(rivals) or (left >= 0 and snp - rivals[left] < rivals[right] - snp):
            rival, left = rivals[left], left - 1
        else:
            rival, right = rivals[right], right + 1
        if ranks[rival] < ranks[best] and _are_linked(rows[rival], rows[snp], r2):
            best = rival
    return best


@njit(cache=True, nogil=True, error_model="numpy")
def _are_linked(first: np.ndarray, second: np.ndarray, r2: float) -> bool:
    """Say whether r² exceeds `r2` at the likeliest haplotype frequencies (Hill 1974)."""
    total = in_first = in_second = shared = unphased = np.uint64(0)
    for index in range(len(first)):
        x, y = first[index], second[index]
        missing = ((x & ~(x >> ONE)) | (y & ~(y >> ONE))) & LOW_BITS
        seen = ~(missing | (missing << ONE))
        x, y = x & seen, y & seen  # Each set bit is now a copy of a2.
        total += ones(seen)
        in_first += ones(x)
        in_second += ones(y)
        shared += ones(x & y)
        unphased += ones(((x & y) >> ONE) & ~(x | y) & LOW_BITS)
    n, a, b, most = float(total), float(in_first), float(in_second), float(shared)
    fewest, spread = most - float(unphased), a * (n - a) * b * (n - b)
    # Haplotypes with both alleles number from `fewest` to `most`, which often settles it.
    low, high, needed = fewest * n - a * b, most * n - a * b, np.sqrt((r2 + 1e-9) * spread)
    if spread == 0 or max(-low, high) < needed:
        return False
    if max(low, -high) >= needed:
        return True
    coupled = _likeliest_phase(fewest, n - a - b + fewest, a - most, b - most, most - fewest)
    return abs(low + coupled * n) >= needed


@njit(cache=True, nogil=True, error_model="numpy")
def _likeliest_phase(
    both: float, neither: float, first: float, second: float, count: float
) -> float:
    """Return how many of `count` double heterozygotes are coupled, given the known haplotypes."""
    # The likelihood is level at the roots of x³ + bx² + cx + d.
    b = (both + neither - first - second - 3 * count) / 2
    c = ((first + count) * (second + count) + both * neither - count * (both + neither)) / 2
    d = -count * both * neither / 2
    q, r = (b * b - 3 * c) / 9, (2 * b**3 - 9 * b * c + 27 * d) / 54
    if r * r > q**3 * (1 + 1e-12):
        root = -np.sign(r) * (abs(r) + np.sqrt(r * r - q**3)) ** (1 / 3)
        return root + (q / root if root else 0) - b / 3
    angle = np.arccos(min(max(r / np.sqrt(q**3), -1), 1)) if q > 0 else 0.0
    best, best_likelihood = 0.0, -np.inf
    for turn in range(3):
        x = -2 * np.sqrt(max(q, 0)) * np.cos((angle + 2 * np.pi * turn) / 3) - b / 3
        x = min(max(x, 0), count)
        rest = count - x
        likelihood = count * np.log((both + x) * (neither + x) + (first + rest) * (second + rest))
        for known, added in ((both, x), (neither, x), (first, rest), (second, rest)):
            likelihood += known * np.log(known + added) if known else 0
        if likelihood > best_likelihood:
            best, best_likelihood = x, likelihood
    return best
