"""Compiled loops that find SNPs by id or position, and compare their alleles.

Text is reduced to 64-bit keys. 0 means unknown, and one letter's key is its own byte.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

#: What a SNP found, from worst to best.
ABSENT, OTHER_ALLELES, AMBIGUOUS, USABLE = range(4)
#: How it was matched, as bits.
SWAPPED, FLIPPED, BY_POSITION = 1, 2, 4
#: The ranks of a pair.
_ID_AND_POSITION, _ID, _POSITION = range(3)
_MIXER = np.uint64(0x9E37_79B9_7F4A_7C15)
_A, _C, _G, _T, _NO_CHROMOSOME = b"ACGT0"


class Keys(NamedTuple):
    ids: np.ndarray
    places: np.ndarray
    a1: np.ndarray
    a2: np.ndarray


class Chains(NamedTuple):
    """A hash table from a key to the rows that have it."""

    slots: np.ndarray
    #: For each row: the first row with its key, the next, and how many there are from it on.
    first: np.ndarray
    following: np.ndarray
    lengths: np.ndarray


@njit(cache=True, nogil=True)
def hash_text(offsets: np.ndarray, data: np.ndarray, keys: np.ndarray) -> None:
    for row in range(len(keys)):
        key = np.uint64(0)
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            key = key * _MIXER + data[at]
        keys[row] = key


@njit(cache=True, nogil=True)
def as_places(keys: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Turn the keys of chromosomes into those of places, in place."""
    for row in range(len(keys)):
        is_known = (positions[row] > 0) & (keys[row] != _NO_CHROMOSOME)
        keys[row] = (keys[row] * _MIXER + np.uint64(positions[row])) * np.uint64(is_known)
    return keys


@njit(cache=True, nogil=True)
def chain(keys: np.ndarray) -> Chains:
    slots = np.full(2 << int(np.log2(2 * len(keys) + 1)), -1, dtype=np.int32)
    first, following = np.full(len(keys), -1, np.int32), np.full(len(keys), -1, np.int32)
    lengths = np.ones(len(keys), dtype=np.int32)
    for row in range(len(keys) - 1, -1, -1):
        if keys[row]:
            slot = _slot(slots, keys, keys[row])
            if slots[slot] >= 0:
                following[row], lengths[row] = slots[slot], lengths[slots[slot]] + 1
            slots[slot] = row
    for row in range(len(keys)):
        if keys[row] and first[row] < 0:
            first[row] = row
        if following[row] >= 0:
            first[following[row]] = first[row]
    return Chains(slots, first, following, lengths)


@njit(cache=True, nogil=True)
def look_up(
    chains: Chains, keys: np.ndarray, wanted: np.ndarray, most: int
) -> tuple[np.ndarray, bool]:
    """Return the first row with each key, or -1 if either side has it over `most` times.

    Also say whether any row was wanted twice.
    """
    found, times = np.full(len(wanted), -1, np.int32), np.zeros(len(keys), np.int32)
    slots, first, lengths, guess = chains.slots, chains.first, chains.lengths, 0
    for at in range(len(wanted)):
        if wanted[at]:
            # Lists mostly run in the same order, and the next row is already in the cache.
            is_next = guess < len(keys) and keys[guess] == wanted[at]
            row = first[guess] if is_next else slots[_slot(slots, keys, wanted[at])]
            if row >= 0:
                found[at], guess = row, row + lengths[row]
                times[row] += 1
    for at in range(len(wanted)):
        if found[at] >= 0 and max(times[found[at]], lengths[found[at]]) > most:
            found[at] = -1
    return found, bool((times > 1).any())


@njit(cache=True, nogil=True, inline="always")
def _slot(slots: np.ndarray, keys: np.ndarray, key: np.uint64) -> int:
    last = len(slots) - 1
    slot = int(np.int64(((key ^ key >> np.uint64(29)) * _MIXER) >> np.uint64(32))) & last
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & last
    return slot


@njit(cache=True, nogil=True)
def best_pairs(
    own: Keys,
    other: Keys,
    by_id: np.ndarray,
    next_id: np.ndarray,
    by_place: np.ndarray,
    next_place: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Give each of the other SNPs its best partner, with the outcome, its bits and its rank.

    Last come four counts: ids that both sides place, those of them at the same position, SNPs
    with a partner by position alone, and those of them whose alleles agree.
    """
    n = len(by_id)
    partners, outcomes = np.zeros(n, np.intp), np.zeros(n, np.int8)
    bits, ranks = np.zeros(n, np.int8), np.zeros(n, np.int8)
    own_ids, own_places, own1, own2 = own
    ids, places, other1, other2 = other
    placed = same = by_position = agreeing = 0
    for at in range(n):
        best, has_position, agrees = -1, False, False
        row, is_by_id = by_id[at], True
        if row >= 0 and row == by_place[at] and next_id[row] < 0 and next_place[row] < 0:
            outcomes[at], bits[at] = _compare(own1[row], own2[row], other1[at], other2[at])
            partners[at], placed, same = row, placed + 1, same + 1  # The usual case, made quick.
            continue
        while row >= 0 or is_by_id:
            if row < 0:
                row, is_by_id = by_place[at], False
                continue
            if is_by_id or by_id[at] < 0 or own_ids[row] != ids[at]:
                outcome, how = _compare(own1[row], own2[row], other1[at], other2[at])
                rank = _ID if is_by_id else _POSITION
                if not is_by_id:
                    has_position, agrees = True, agrees or outcome > OTHER_ALLELES
                    how |= BY_POSITION
                elif own_places[row] and places[at]:
                    placed += 1
                    if own_places[row] == places[at]:
                        rank, same = _ID_AND_POSITION, same + 1
                # Where a site has several rows, alleles as written say more than any other match.
                is_direct = outcome > OTHER_ALLELES and not how & FLIPPED
                merit = 32 * is_direct + 8 * outcome + 2 * (_POSITION - rank) + (~how & SWAPPED)
                if merit > best:
                    best, partners[at], outcomes[at] = merit, row, outcome
                    bits[at], ranks[at] = how, rank
            row = next_id[row] if is_by_id else next_place[row]
        by_position += has_position
        agreeing += agrees
    return partners, outcomes, bits, ranks, np.array([placed, same, by_position, agreeing])


@njit(cache=True, nogil=True, inline="always")
def _compare(own1: int, own2: int, other1: int, other2: int) -> tuple[int, int]:
    """An unknown allele, as of a SNP that does not vary in a small cohort, agrees with any."""
    straight, swapped = _agree(own1, own2, other1, other2), _agree(own1, own2, other2, other1)
    is_snp = _is_base(own1) & _is_base(own2) & _is_base(other1) & _is_base(other2)
    how = SWAPPED * swapped
    if not straight | swapped:
        flip1, flip2 = _complement(other1), _complement(other2)
        is_crossed = _agree(own1, own2, flip2, flip1)
        if not (is_snp and (is_crossed or _agree(own1, own2, flip1, flip2))):
            return OTHER_ALLELES, 0
        how = FLIPPED | SWAPPED * is_crossed
    is_palindrome = is_snp & (_are_paired(own1, own2) | _are_paired(other1, other2))
    return AMBIGUOUS if is_palindrome | (straight & swapped) else USABLE, how


@njit(cache=True, nogil=True, inline="always")
def _agree(a: int, b: int, c: int, d: int) -> bool:
    clash = ((a != c) & (a != 0) & (c != 0)) | ((b != d) & (b != 0) & (d != 0))
    return (not clash) & (((a == c) & (a != 0)) | ((b == d) & (b != 0)))


@njit(cache=True, nogil=True, inline="always")
def _is_base(key: int) -> bool:
    return (key == 0) | (key == _A) | (key == _C) | (key == _G) | (key == _T)


@njit(cache=True, nogil=True, inline="always")
def _are_paired(a: int, b: int) -> bool:
    return (a + b == _A + _T) | (a + b == _C + _G)


@njit(cache=True, nogil=True, inline="always")
def _complement(key: int) -> int:
    return 0 if key == 0 else _A + _T - key if key in (_A, _T) else _C + _G - key
