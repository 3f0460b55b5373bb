"""Immune repertoires: many short amino-acid sequences for each individual, in flat arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from phenotree.core.errors import InputError
from phenotree.core.frames import as_pandas

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


@dataclass(frozen=True, eq=False)
class Repertoires:
    """Junctions (IMGT positions 104 to 118), grouped by individual. Index it like an array.

    Parameters
    ----------
    letters, bounds, sizes, v_call, j_call, is_implanted
        The flat arrays. `Repertoires.of` makes them from lists or tables.

    Examples
    --------
    >>> import phenotree as pt
    >>> pt.causal.Repertoires.of([["CASSLF", "CASRYF"], ["CAWSF"]])
    <2 repertoires of 3 junctions in all>
    """

    #: Every junction's residues, end to end, in ASCII.
    letters: np.ndarray
    #: Where each junction starts in `letters`, and then where the last ends.
    bounds: np.ndarray
    #: How many junctions each repertoire has.
    sizes: np.ndarray
    v_call: pd.Categorical
    j_call: pd.Categorical
    #: Whether each junction has been given a motif.
    is_implanted: np.ndarray

    @classmethod
    def of(cls, repertoires: Iterable[Sequence[str] | pd.Series | pd.DataFrame]) -> Self:
        """Gather repertoires, each a list of junctions or a table from `read_airr`."""
        tables = [
            one if isinstance(one, pd.DataFrame) else pd.DataFrame({"junction_aa": _listed(one)})
            for one in map(as_pandas, repertoires)
        ]
        if not tables or any("junction_aa" not in table for table in tables):
            raise InputError(
                "Give at least one repertoire, and a column junction_aa in each table."
            )
        whole = pd.concat(tables).reindex(columns=["junction_aa", "v_call", "j_call"])
        junctions = whole["junction_aa"].astype("str").fillna("").str.upper()
        if len(wrong := junctions[~junctions.str.fullmatch("[A-Z]+")]):
            raise InputError(f"{wrong.iloc[0]!r} is not a sequence of amino acids.")
        return cls(
            *_flat(pa.array(junctions.to_numpy(), pa.large_string())),
            np.array([len(table) for table in tables]),
            pd.Categorical(whole["v_call"]),
            pd.Categorical(whole["j_call"]),
            np.zeros(len(whole), dtype=bool),
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, chosen: int | slice | np.ndarray | list[int]) -> Self:
        chosen = np.atleast_1d(np.arange(len(self))[chosen])
        sizes = self.sizes[chosen]
        jumps = np.repeat(self.firsts[chosen] - (np.cumsum(sizes) - sizes), sizes)
        rows = np.arange(sizes.sum()) + jumps
        return type(self)(
            *_flat(self._strings().take(rows)),
            sizes,
            self.v_call[rows],
            self.j_call[rows],
            self.is_implanted[rows],
        )

    def __repr__(self) -> str:
        return f"<{len(self):,} repertoires of {self.sizes.sum():,} junctions in all>"

    @property
    def firsts(self) -> np.ndarray:
        """Each repertoire's first junction, and then the number of junctions."""
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    @property
    def junctions(self) -> pd.Series:
        return pd.Series(self._strings(), dtype="str")

    def singly(self) -> Self:
        """Make each junction a repertoire of its own, as when receptors are classified."""
        return replace(self, sizes=np.ones(self.sizes.sum(), dtype=int))

    def _strings(self) -> pa.LargeStringArray:
        buffers = pa.py_buffer(self.bounds), pa.py_buffer(self.letters)
        return pa.LargeStringArray.from_buffers(len(self.bounds) - 1, *buffers)


def _listed(junctions: Sequence[str] | pd.Series) -> list[str]:
    if isinstance(junctions, str):
        raise InputError(f"A repertoire is a list of junctions, not the text {junctions!r}.")
    return list(junctions)


def _flat(strings: pa.LargeStringArray) -> tuple[np.ndarray, np.ndarray]:
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64)[: len(strings) + 1].copy()
    return np.frombuffer(data, np.uint8)[: bounds[-1]].copy(), bounds
