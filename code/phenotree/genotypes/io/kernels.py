"""Compiled loops over genotypes as the .bed packs them, which spares unpacking billions.

A row is one SNP, at two bits a person: 00 for two copies of a1, 10 for one, 11 for none, and 01
if missing. Unpacked, person 4 × byte + slot lies at [slot, byte], the order that vectorises.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import intrinsic

LOW_BITS, ONE = np.uint64(0x5555_5555_5555_5555), np.uint64(1)
_ALL_MISSING = np.uint8(0b01010101)


@intrinsic
def _ones(_: Any, word: Any) -> tuple[Any, Any]:
    """Count the set bits, in one instruction."""
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


ones: Any = _ones


def masked_rows(source: np.ndarray, snps: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Copy rows of bytes into 64-bit words, with everyone but `people` set to missing."""
    # NumPy asks for huge pages, where numba's own arrays would fault a small page at a time.
    rows = np.empty((len(snps), -(-source.shape[1] // 8)), dtype=np.uint64)
    _copy_masked(source, snps, people, rows.view(np.uint8))
    return rows


@njit(cache=True, nogil=True)
def _copy_masked(
    source: np.ndarray, snps: np.ndarray, people: np.ndarray, rows: np.ndarray
) -> None:
    width = source.shape[1]
    kept = np.zeros(width, dtype=np.uint8)
    for person in people:
        kept[person >> 2] |= 3 << 2 * (person & 3)
    for at in range(len(snps)):
        given, row = source[snps[at]], rows[at]
        for byte in range(width):
            row[byte] = (given[byte] & kept[byte]) | (_ALL_MISSING & ~kept[byte])
        row[width:] = _ALL_MISSING


@njit(cache=True, nogil=True)
def pack(copies: np.ndarray) -> np.ndarray:
    """Pack copies of a1, negative where missing, into bytes. Rows are a multiple of 4 long."""
    fours = copies.view(np.uint32)
    rows = np.empty(fours.shape, dtype=np.uint8)
    low = np.uint32(0x01010101)
    for snp in range(len(fours)):
        for byte in range(fours.shape[1]):
            four = fours[snp, byte]
            missing, has_two = (four >> 7) & low, (four >> 1) & low
            codes = (~(four | has_two) & low) | missing | ((~has_two & ~missing & low) << 1)
            rows[snp, byte] = np.uint32(codes * np.uint32(0x01041040)) >> 24
    return rows


@njit(cache=True, nogil=True)
def count_genotypes(rows: np.ndarray, counts: np.ndarray) -> None:
    """Count for each SNP the people with two copies of a1, with one, and with none."""
    for snp in range(len(rows)):
        low = high = both = np.uint64(0)
        for index in range(rows.shape[1]):
            word = rows[snp, index]
            low += ones(word & LOW_BITS)
            high += ones(word & ~LOW_BITS)
            both += ones(word & (word >> ONE) & LOW_BITS)
        counts[snp, 0] = 32 * rows.shape[1] - np.int64(low + high - both)
        counts[snp, 1], counts[snp, 2] = high - both, both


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


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def count_dosages(dosages: np.ndarray, counts: np.ndarray) -> None:
    """Count as `count_genotypes` does, dividing each dosage between its two nearest genotypes."""
    for snp in range(len(dosages)):
        called = above = below = 0.0
        for person in range(dosages.shape[1]):
            excess = np.float64(dosages[snp, person]) - 1
            called += 1.0 if excess == excess else 0.0
            above += excess if excess > 0 else 0.0
            below -= excess if excess < 0 else 0.0
        counts[snp, 0], counts[snp, 1], counts[snp, 2] = above, called - above - below, below


@njit(cache=True, nogil=True)
def interpolate(dosages: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Give each dosage a value between those of its two nearest genotypes."""
    out = np.empty(dosages.shape)
    for snp in range(len(dosages)):
        two, missing, one, none = values[snp]
        for person in range(dosages.shape[1]):
            excess = np.float64(dosages[snp, person]) - 1
            value = one + excess * (two - one if excess > 0 else one - none)
            out[snp, person] = value if excess == excess else missing
    return out
