"""Overlapping amino-acid k-mers, counted into a sparse matrix.

Every possible k-mer has a column, so there is no vocabulary to fit and none to leak.
"""

from functools import cache
from itertools import product
from typing import Literal

import numpy as np
from numba import njit
from scipy import sparse

from phenotree.causal.airr.repertoires import AMINO_ACIDS, Repertoires
from phenotree.core.errors import check_choice, check_number

_ALPHABET = len(AMINO_ACIDS)
_CODES = np.array([AMINO_ACIDS.find(chr(byte)) for byte in range(256)], dtype=np.int8)


@cache
def kmer_names(k: int = 3) -> tuple[str, ...]:
    """Return the k-mer of each column of `encode_kmers`.

    Parameters
    ----------
    k
        The length of a k-mer, from 1 to 4.

    Examples
    --------
    >>> import phenotree as pt
    >>> pt.causal.kmer_names(2)[:3]
    ('AA', 'AC', 'AD')
    """
    return tuple(map("".join, product(AMINO_ACIDS, repeat=_checked(k))))


def encode_kmers(
    repertoires: Repertoires,
    *,
    k: int = 3,
    norm: Literal["l1", "l2"] | None = "l2",
    cdr3_only: bool = False,
) -> sparse.csr_array:
    """Count each repertoire's k-mers, and scale its row to a sum (l1) or a length (l2) of 1.

    A k-mer with an unknown letter is skipped.

    Parameters
    ----------
    repertoires
        Each gives a row.
    k
        The length of a k-mer, from 1 to 4.
    norm
        "l1", "l2", or None for the counts themselves.
    cdr3_only
        Leave out the first and last residue.

    Examples
    --------
    >>> import phenotree as pt
    >>> counts = pt.causal.encode_kmers(pt.causal.Repertoires.of([["CAAAF"]]), k=2, norm=None)
    >>> float(counts[0, pt.causal.kmer_names(2).index("AA")])
    2.0
    """
    check_choice("norm", norm, ["l1", "l2", None])
    parts = _count(
        repertoires.letters, repertoires.bounds, repertoires.firsts, _checked(k), int(cdr3_only)
    )
    counts = sparse.csr_array(parts, shape=(len(repertoires), _ALPHABET**k))
    if norm:
        sizes = counts.sum(axis=1) if norm == "l1" else np.sqrt(squared(counts).sum(axis=1))
        counts.data /= np.repeat(sizes, np.diff(counts.indptr))
    return counts


def squared(rows: np.ndarray | sparse.csr_array) -> np.ndarray | sparse.csr_array:
    """Square each cell. SciPy would first sort the columns, which costs more than counting did."""
    if isinstance(rows, np.ndarray):
        return rows**2
    return type(rows)((rows.data**2, rows.indices, rows.indptr), shape=rows.shape)


def _checked(k: int) -> int:
    check_number("The length k of a k-mer", k, 1, 4, whole=True)
    return k


@njit(cache=True, nogil=True)
def _count(
    letters: np.ndarray, bounds: np.ndarray, firsts: np.ndarray, k: int, trim: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    width = _ALPHABET**k
    most = min(len(letters), (len(firsts) - 1) * width) + 1
    counts, columns = np.empty(most), np.empty(most, np.int32)
    ends, tally, found = np.zeros(len(firsts), np.int64), np.zeros(width, np.int32), 0
    for owner in range(len(firsts) - 1):
        for junction in range(firsts[owner], firsts[owner + 1]):
            for start in range(bounds[junction] + trim, bounds[junction + 1] - trim - k + 1):
                column, lowest = 0, 0
                for at in range(start, start + k):
                    code = _CODES[letters[np.uint64(at)]]
                    column, lowest = column * _ALPHABET + code, min(lowest, code)
                if lowest == 0:
                    columns[found] = column
                    found += tally[column] == 0  # A branch here would be mispredicted often.
                    tally[column] += 1
        for entry in range(ends[owner], found):
            counts[entry], tally[columns[entry]] = tally[columns[entry]], 0
        ends[owner + 1] = found
    return counts[:found].copy(), columns[:found].copy(), ends
