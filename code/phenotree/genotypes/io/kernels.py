"""Compiled loops over genotypes as the .bed packs them, which spares unpacking billions.

A row is one SNP, at two bits a person: 00 for two copies of a1, 10 for one, 11 for none, and 01
if missing. Unpacked, person 4 × byte + slot lies at [slot, byte], the order that vectorises.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import intrinsic

_LOW_BITS, _ONE = np.uint64(0x5555_5555_5555_5555), np.uint64(1)


@intrinsic
def _ones(_: Any, word: Any) -> tuple[Any, Any]:
    """Count the set bits, in one instruction."""
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


ones: Any = _ones


@njit(cache=True, nogil=True)
def count_genotypes(rows: np.ndarray, counts: np.ndarray) -> None:
    """Count for each SNP the people with two copies of a1, with one, and with none."""
    for snp in range(len(rows)):
        low = high = both = np.uint64(0)
        for index in range(rows.shape[1]):
            word = rows[snp, index]
            low += ones(word & _LOW_BITS)
            high += ones(word & ~_LOW_BITS)
            both += ones(word & (word >> _ONE) & _LOW_BITS)
        counts[snp, 0] = 32 * rows.shape[1] - np.int64(low + high - both)
        counts[snp, 1], counts[snp, 2] = high - both, both


@njit(cache=True, nogil=True, fastmath=True)
def add_weighted(
    rows: np.ndarray, values: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None:
    """Add to each of `sums` every SNP's value for the person's code, times its weight there."""
    unpacked = np.empty(4 * rows.shape[1])
    for snp in range(len(rows)):
        _unpack(rows[snp], values[snp], unpacked)
        for column in range(len(sums)):
            weight = weights[snp, column]
            if weight != 0:
                for person in range(len(unpacked)):
                    sums[column, person] += weight * unpacked[person]


@njit(cache=True, nogil=True, fastmath=True)
def products(rows: np.ndarray, values: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    """Multiply each SNP by each of `vectors`. With the first, its square is used."""
    unpacked = np.empty(4 * rows.shape[1], dtype=np.float32)
    for snp in range(len(rows)):
        _unpack(rows[snp], values[snp], unpacked)
        total = np.float32(0)
        for person in range(len(unpacked)):
            total += unpacked[person] * unpacked[person] * vectors[0, person]
        out[snp, 0] = total
        for column in range(1, len(vectors)):
            total = np.float32(0)
            for person in range(len(unpacked)):
                total += unpacked[person] * vectors[column, person]
            out[snp, column] = total


@njit(cache=True, nogil=True, fastmath=True)
def _unpack(row: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    two, missing, one, none = values[0], values[1], values[2], values[3]
    for slot in range(4):
        part, low, high = out[slot * len(row) :], np.uint8(1 << 2 * slot), np.uint8(2 << 2 * slot)
        for byte in range(len(row)):
            if_low = none if row[byte] & high else missing
            if_not = one if row[byte] & high else two
            part[byte] = if_low if row[byte] & low else if_not


@njit(cache=True, nogil=True, error_model="numpy")
def hardy_weinberg(counts: np.ndarray, p: np.ndarray) -> None:
    """Sum the chances of heterozygote counts no likelier than the one seen (Wigginton 2005)."""
    for snp in range(len(counts)):
        tail = total = 1.0
        for step in (2, -2):
            first, mixed, second, chance = counts[snp, 0], counts[snp, 1], counts[snp, 2], 1.0
            while 1e-12 < chance < 1e200:
                if step > 0:
                    chance *= 4 * first * second / ((mixed + 1) * (mixed + 2))
                else:
                    chance *= mixed * (mixed - 1) / (4 * (first + 1) * (second + 1))
                first, mixed, second = first - step // 2, mixed + step, second - step // 2
                total += chance
                tail += chance if chance <= 1 + 1e-9 else 0
        p[snp] = tail / total


@njit(cache=True, nogil=True, error_model="numpy")
def clump_rows(
    rows: np.ndarray, order: np.ndarray, spans: np.ndarray, r2: float, leads: np.ndarray
) -> None:
    """In `order`, let each free SNP lead the free ones of its span that exceed `r2` with it."""
    for lead in order:
        if leads[lead] < 0:
            leads[lead] = lead
            for other in range(spans[lead, 0], spans[lead, 1]):
                if leads[other] < 0 and _are_linked(rows[lead], rows[other], r2):
                    leads[other] = lead


@njit(cache=True, nogil=True, error_model="numpy")
def _are_linked(first: np.ndarray, second: np.ndarray, r2: float) -> bool:
    """Say whether r² exceeds `r2` at the likeliest haplotype frequencies (Hill 1974)."""
    total = in_first = in_second = shared = unphased = np.uint64(0)
    for index in range(len(first)):
        x, y = first[index], second[index]
        missing = ((x & ~(x >> _ONE)) | (y & ~(y >> _ONE))) & _LOW_BITS
        seen = ~(missing | (missing << _ONE))
        x, y = x & seen, y & seen  # Each set bit is now a copy of a2.
        total += ones(seen)
        in_first += ones(x)
        in_second += ones(y)
        shared += ones(x & y)
        unphased += ones(((x & y) >> _ONE) & ~(x | y) & _LOW_BITS)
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
