"""Weighted sums of packed genotypes by table lookup, the "four Russians" method.

A person's genotypes at four SNPs make one byte. What those SNPs add to eight sums is tabulated
for all 256 bytes, so that one vector addition does the work of 32 multiplications.
"""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

#: A row of a table fills a cache line. Its lanes are 8 doubles, or 16 singles.
LINE_BYTES = 64
#: Tables in use at once. Without missing calls, the entries in use fit the fastest cache.
_TABLES = 8
#: People whose keys are made at once. As a constant, it lets one register address them all.
_TILE = 1088
_SLOT_BITS = np.uint64(0x0303_0303_0303_0303)


@intrinsic
def _sum_rows_intrinsic(
    _: Any, out: Any, at: Any, start: Any, row: Any, table: Any, rows: Any
) -> Any:
    """out[at] = start[row] + table[rows].sum(axis=0), on whole rows. numba would go by cell."""
    lanes = 8 * LINE_BYTES // table.dtype.bitwidth

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(argument: int, index: Any) -> Any:
            kind = signature.args[argument]
            array = context.make_array(kind)(context, builder, values[argument])
            vector = ir.VectorType(context.get_value_type(kind.dtype), lanes)
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [index])

        indices = (builder.extract_value(values[5], term) for term in range(len(rows)))
        total = reduce(builder.fadd, (builder.load(address(4, at), align=4) for at in indices))
        first = builder.load(address(2, values[3]), align=4)
        total = builder.fadd(first, builder.fpext(total, first.type))
        builder.store(total, address(0, values[1]), align=4)

    return types.void(out, types.intp, start, types.intp, table, rows), generate


_sum_rows: Any = _sum_rows_intrinsic


@njit(cache=True, nogil=True)
def aligned_zeros(n_rows: int, lanes: int, dtype: Any) -> np.ndarray:
    """Return zeros whose rows start at the start of a cache line."""
    spare = np.zeros(n_rows * lanes + LINE_BYTES, dtype)
    skipped = -np.int64(spare.ctypes.data) % LINE_BYTES // spare.itemsize
    return spare[skipped : skipped + n_rows * lanes].reshape(n_rows, lanes)


@njit(cache=True, nogil=True)
def add_weighted(
    rows: np.ndarray, values: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None:
    """Add to each person's `sums` every SNP's value for their code, times its `weights`.

    `weights` is (lanes or fewer, SNPs), and its type is that of the tables. `sums` is (unpacked
    people, lanes), in doubles.
    """
    is_used = np.zeros(len(rows), dtype=np.bool_)
    for lane in range(len(weights)):
        is_used |= weights[lane] != 0
    used = np.flatnonzero(is_used)
    table = aligned_zeros(_TABLES * 256, sums.shape[1], weights.dtype)
    terms = aligned_zeros(16, sums.shape[1], weights.dtype)
    words = np.zeros(_TABLES * _TILE // 8, dtype=np.uint64)
    keys, width = words.view(np.uint8), 8 * rows.shape[1]
    for start in range(0, len(used), 4 * _TABLES):
        snps = used[start : start + 4 * _TABLES]
        for number in range(_TABLES):
            own = snps[4 * number : 4 * number + 4]
            _tabulate(own, values, weights, terms, table[256 * number :])
        for byte in range(0, width, _TILE):
            count = min(_TILE, width - byte)
            for slot in range(4):
                _interleave(rows, snps, byte // 8, count // 8, slot, words)
                _look_up(keys, table, sums[slot * width + byte :][:count])


@njit(cache=True, nogil=True)
def _look_up(keys: np.ndarray, table: np.ndarray, sums: np.ndarray) -> None:
    for at in range(len(sums)):
        entries = (
            0 * 256 + keys[0 * _TILE + at], 1 * 256 + keys[1 * _TILE + at],
            2 * 256 + keys[2 * _TILE + at], 3 * 256 + keys[3 * _TILE + at],
            4 * 256 + keys[4 * _TILE + at], 5 * 256 + keys[5 * _TILE + at],
            6 * 256 + keys[6 * _TILE + at], 7 * 256 + keys[7 * _TILE + at],
        )  # fmt: skip
        _sum_rows(sums, at, sums, at, table, entries)


@njit(cache=True, nogil=True, inline="always")
def _tabulate(
    snps: np.ndarray, values: np.ndarray, weights: np.ndarray, terms: np.ndarray, table: np.ndarray
) -> None:
    if len(snps) < 4:
        terms[:] = 0
    for place in range(len(snps)):
        for lane in range(len(weights)):
            weight = weights[lane, snps[place]]
            for code in range(4):
                terms[4 * place + code, lane] = weight * values[snps[place], code]
    for key in range(256):
        others = (4 + (key >> 2 & 3), 8 + (key >> 4 & 3), 12 + (key >> 6))
        _sum_rows(table, key, terms, key & 3, terms, others)


@njit(cache=True, nogil=True)
def _interleave(
    rows: np.ndarray, snps: np.ndarray, first: int, count: int, slot: int, words: np.ndarray
) -> None:
    """From each four SNPs, gather into one byte the genotypes of each person in `slot`."""
    shift, last = np.uint64(2 * slot), len(snps) - 1
    for number in range(-(-len(snps) // 4)):
        a, b = snps[4 * number], snps[min(4 * number + 1, last)]
        c, d = snps[min(4 * number + 2, last)], snps[min(4 * number + 3, last)]
        for step in range(count):
            at = np.uint64(first + step)  # Unsigned, so that numba does not test for wrapping.
            words[np.uint64(number * _TILE // 8 + step)] = (
                (rows[a, at] >> shift & _SLOT_BITS)
                | (rows[b, at] >> shift & _SLOT_BITS) << np.uint64(2)
                | (rows[c, at] >> shift & _SLOT_BITS) << np.uint64(4)
                | (rows[d, at] >> shift & _SLOT_BITS) << np.uint64(6)
            )
