"""Naive human TRB repertoires, from the V(D)J recombination model that righor ships.

righor's own generator builds a Python object and a whole read for each sequence. This one draws
from the same distributions straight into arrays, and the tests hold it to righor's output.
"""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from phenotree.causal.airr.repertoires import Repertoires
from phenotree.core.errors import check_number
from phenotree.core.seeds import generator

#: Written by scripts/export_trb_model.py.
MODEL_FILE = Path(__file__).with_name("human_trb.npz")
_BASES = "ACGT"
_CODONS = np.frombuffer(
    b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF", dtype=np.uint8
)
_STOP, _FIRST, _LAST = b"*CF"
#: In amino acids. The model cannot exceed it.
_LONGEST = 64
#: Slots in the index that starts each search of a cumulative distribution near its answer.
_SLOTS = 1024


class _Choices(NamedTuple):
    """Discrete distributions, one a row."""

    cumulative: np.ndarray
    guide: np.ndarray


class _Segments(NamedTuple):
    """The part of each gene that may reach the junction, with its longest palindromes."""

    bases: np.ndarray
    lengths: np.ndarray


class _Model(NamedTuple):
    v: _Segments
    d: _Segments
    j: _Segments
    #: The joint choice of genes, and what each outcome stands for, as (V, D, J).
    genes: _Choices
    gene_triples: np.ndarray
    v_trim: _Choices
    j_trim: _Choices
    #: Given D, the joint trims of its two ends, and what each outcome stands for.
    d_trims: _Choices
    trim_pairs: np.ndarray
    #: The lengths of the VD and DJ insertions.
    inserted: _Choices
    #: For VD and then DJ, an inserted base given the one before it.
    next_base: _Choices


def naive_repertoires(
    count: int, size: int = 500, *, random_state: int | np.random.Generator | None = 0
) -> Repertoires:
    """Draw `count` repertoires, each of `size` productive human TRB junctions.

    Parameters
    ----------
    count, size
        How many repertoires, and how many junctions in each.
    random_state
        Seeds the draws.

    Examples
    --------
    >>> import phenotree as pt
    >>> pt.causal.naive_repertoires(4, 50)
    <4 repertoires of 200 junctions in all>
    """
    check_number("The number of repertoires", count, 1, whole=True)
    check_number("The size of a repertoire", size, 1, whole=True)
    model, v_names, j_names = _human_trb()
    letters, bounds, genes = _recombine(model, count * size, generator(random_state, "V(D)J"))
    return Repertoires(
        letters,
        bounds,
        np.full(count, size),
        pd.Categorical.from_codes(model.gene_triples[genes, 0], v_names),
        pd.Categorical.from_codes(model.gene_triples[genes, 2], j_names),
        np.zeros(count * size, dtype=bool),
    )


@cache
def _human_trb() -> tuple[_Model, list[str], list[str]]:
    with np.load(MODEL_FILE) as numbers:
        genes, d_trims = numbers["genes"], numbers["d_trims"]
        model = _Model(
            v=_segments(numbers["v"]),
            d=_segments(numbers["d"]),
            j=_segments(numbers["j"]),
            genes=_choices([genes[genes > 0]]),
            gene_triples=np.argwhere(genes > 0),
            v_trim=_choices(numbers["v_trim"]),
            j_trim=_choices(numbers["j_trim"]),
            d_trims=_choices(d_trims.reshape(-1, d_trims.shape[2]).T),
            trim_pairs=np.argwhere(np.ones(d_trims.shape[:2])),
            inserted=_choices(numbers["inserted"]),
            next_base=_choices(numbers["next_base"]),
        )
        return model, numbers["v_names"].tolist(), numbers["j_names"].tolist()


def _segments(sequences: np.ndarray) -> _Segments:
    bases = np.zeros((len(sequences), max(map(len, sequences))), dtype=np.uint8)
    for row, sequence in zip(bases, sequences, strict=True):
        row[: len(sequence)] = [_BASES.index(base) for base in sequence]
    return _Segments(bases, np.array([len(sequence) for sequence in sequences]))


def _choices(chances: Any) -> _Choices:
    # The constant gives a distribution to genes that are never used, whose rows are all zeros.
    cumulative = np.cumsum(np.array(chances, order="C") + 1e-300, axis=1)
    cumulative = cumulative / cumulative[:, -1:]
    slots = np.arange(_SLOTS) / _SLOTS
    guide = [np.searchsorted(row, slots, side="right") for row in cumulative]
    return _Choices(cumulative, np.array(guide, dtype=np.uint16))


@njit(cache=True, nogil=True)
def _choose(choices: _Choices, row: int | np.int64, uniform: float) -> np.int64:
    outcome = np.int64(choices.guide[row, int(uniform * _SLOTS)])
    while choices.cumulative[row, outcome] <= uniform:
        outcome += 1
    return outcome


@njit(cache=True, nogil=True)
def _recombine(
    model: _Model, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the letters and bounds of productive junctions, and each one's choice of genes."""
    letters = np.empty(count * _LONGEST, np.uint8)
    bounds, chosen = np.zeros(count + 1, np.int64), np.empty(count, np.int64)
    dna, made = np.empty(3 * _LONGEST, np.uint8), 0
    while made < count:
        genes = _choose(model.genes, 0, rng.random())
        v, d, j = model.gene_triples[genes]
        trims = _choose(model.d_trims, d, rng.random())
        d_from, j_from = model.trim_pairs[trims, 0], _choose(model.j_trim, j, rng.random())
        v_kept = model.v.lengths[v] - _choose(model.v_trim, v, rng.random())
        d_kept = model.d.lengths[d] - d_from - model.trim_pairs[trims, 1]
        j_kept = model.j.lengths[j] - j_from
        d_start = v_kept + _choose(model.inserted, 0, rng.random())
        j_start = d_start + d_kept + _choose(model.inserted, 1, rng.random())
        if (j_start + j_kept) % 3 or min(v_kept, j_kept) < 1 or d_kept < 0:
            continue

        for at in range(v_kept):
            dna[at] = model.v.bases[v, at]
        for at in range(d_kept):
            dna[d_start + at] = model.d.bases[d, d_from + at]
        for at in range(j_kept):
            dna[j_start + at] = model.j.bases[j, j_from + at]
        for at in range(v_kept, d_start):
            dna[at] = _choose(model.next_base, np.int64(dna[at - 1]), rng.random())
        for at in range(j_start - 1, d_start + d_kept - 1, -1):  # This one grows from J.
            dna[at] = _choose(model.next_base, 4 + np.int64(dna[at + 1]), rng.random())

        start, length, stops = bounds[made], (j_start + j_kept) // 3, 0
        for at in range(length):
            letter = _CODONS[16 * dna[3 * at] + 4 * dna[3 * at + 1] + dna[3 * at + 2]]
            letters[start + at] = letter
            stops += letter == _STOP
        if not stops and letters[start] == _FIRST and letters[start + length - 1] == _LAST:
            chosen[made], bounds[made + 1] = genes, start + length
            made += 1
    return letters[: bounds[-1]].copy(), bounds, chosen
