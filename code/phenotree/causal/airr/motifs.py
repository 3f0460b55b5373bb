"""Motifs, and their implanting at IMGT positions of the junction.

IMGT numbers a junction from both ends: 104 is the cysteine and 118 the last residue. A short one
lacks the positions around 111, and a long one gains 111.1, 112.1 and so on there (Lefranc et al.
2003, Dev Comp Immunol 27:55).
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phenotree.causal.airr.repertoires import AMINO_ACIDS, Repertoires
from phenotree.core.errors import InputError, check_number, listing
from phenotree.core.seeds import generator

_LETTERS = np.frombuffer(AMINO_ACIDS.encode(), np.uint8)
_POSITION = re.compile(r"(10[4-9]|11[0-8])|(11[12])\.([1-9])")


def imgt_index(position: float, lengths: np.ndarray) -> np.ndarray:
    """Return where an IMGT position falls in junctions of these lengths, or -1 if it is absent."""
    if not (parts := _POSITION.fullmatch(str(position).removesuffix(".0"))):
        raise InputError(
            f"No junction has the IMGT position {position!r}. Positions run from 104 to 118, with "
            "111.1 to 111.9 and 112.9 to 112.1 in long junctions."
        )
    whole, extra = int(parts[1] or parts[2]), int(parts[3] or 0)
    # The odd residue of a short junction is on the left, and that of a long one on the right.
    on_left = np.where(lengths <= 15, lengths + 1, lengths) // 2
    if whole <= 111:
        return np.where((index := whole - 104 + extra) < on_left, index, -1)
    return np.where((index := lengths - 1 - (118 - whole + extra)) >= on_left, index, -1)


@dataclass(frozen=True)
class Signal:
    """Motifs of one length, any one of which overwrites part of a junction.

    Parameters
    ----------
    motifs
        Sequences of amino acids.
    positions
        IMGT positions at which a motif may start. None means anywhere within the CDR3.
    mutation
        The chance that the middle letter is drawn anew from all 20.

    Examples
    --------
    >>> import phenotree as pt
    >>> pt.causal.Signal(["YEQ", "PQH"], positions=[108, 109], mutation=0.5).patterns
    ['Y.Q', 'P.H']
    """

    motifs: Sequence[str]
    positions: Sequence[float] | None = None
    mutation: float = 0.0

    def __post_init__(self) -> None:
        if isinstance(self.motifs, str) or len({len(str(motif)) for motif in self.motifs}) != 1:
            raise InputError(f"A signal needs a list of motifs of one length, not {self.motifs!r}.")
        if wrong := [m for m in self.motifs if not re.fullmatch(f"[{AMINO_ACIDS}]+", str(m))]:
            raise InputError(f"The motif {listing(wrong)} must be spelled with {AMINO_ACIDS}.")
        check_number("The chance of a mutation", self.mutation, 0, 1)
        if self.positions is not None and (np.ndim(self.positions) != 1 or not len(self.positions)):
            raise InputError(f"positions must be a list, such as [108], not {self.positions!r}.")
        for position in () if self.positions is None else self.positions:
            if imgt_index(position, np.array(100)) + self.width > 100:
                raise InputError(
                    f"A motif of {self.width} letters cannot start at IMGT position {position}: "
                    "the junction ends at 118."
                )

    @property
    def width(self) -> int:
        return len(self.motifs[0])

    def starts(self, length: int) -> np.ndarray:
        """Return the places where a motif can start in a junction of this length."""
        if self.positions is None:
            return np.arange(1, length - self.width)
        starts = np.array([imgt_index(position, np.array(length)) for position in self.positions])
        return starts[(starts >= 0) & (starts + self.width <= length)]

    def fits(self, repertoires: Repertoires) -> np.ndarray:
        """Mark the junctions that have room for a motif."""
        lengths = repertoires.lengths
        return np.array([len(self.starts(n)) > 0 for n in range(lengths.max() + 1)])[lengths]

    @property
    def patterns(self) -> list[str]:
        """Regular expressions for all that may be implanted."""
        middle = self.width // 2
        return [f"{m[:middle]}.{m[middle + 1 :]}" if self.mutation else m for m in self.motifs]


def implant(
    repertoires: Repertoires,
    signal: Signal,
    counts: int | np.ndarray,
    *,
    may_share: bool = False,
    random_state: int | np.random.Generator | None = 0,
) -> Repertoires:
    """Return the repertoires with a motif in `counts` junctions of each.

    Carriers are drawn from the junctions that have the position and, unless `may_share`, no
    motif yet.

    Parameters
    ----------
    repertoires
        They are not changed.
    signal
        The motifs, and where they may start.
    counts
        One number, or one for each repertoire.
    may_share
        Let a junction that has a motif get another.
    random_state
        Seeds the draws.

    Examples
    --------
    >>> import phenotree as pt
    >>> naive = pt.causal.Repertoires.of([["CASSLGF"]])
    >>> pt.causal.implant(naive, pt.causal.Signal(["WW"], positions=[105]), 1).junctions.tolist()
    ['CWWSLGF']
    """
    rng = generator(random_state, f"implant {signal.motifs}")
    counts = np.asarray(counts)
    if counts.shape not in [(), (len(repertoires),)] or (counts < 0).any() or (counts % 1).any():
        raise InputError("counts must be a whole number of junctions, or one for each repertoire.")
    is_free = signal.fits(repertoires) & (may_share | ~repertoires.is_implanted)
    counts, firsts = np.broadcast_to(counts, len(repertoires)).astype(int), repertoires.firsts
    drawn = [np.empty(0, dtype=int)]
    for owner in np.flatnonzero(counts):
        free = np.flatnonzero(is_free[firsts[owner] : firsts[owner + 1]])
        if len(free) < counts[owner]:
            where = "their CDR3" if signal.positions is None else f"IMGT {list(signal.positions)}"
            raise InputError(
                f"{counts[owner]:,} junctions should get {listing(signal.motifs)}, but repertoire "
                f"{owner + 1} has only {len(free):,} with room at {where}."
            )
        drawn.append(firsts[owner] + rng.choice(free, counts[owner], replace=False))
    carriers = np.concatenate(drawn)

    starts, lengths = repertoires.bounds[carriers], repertoires.lengths[carriers]
    for length in np.unique(lengths):
        starts[lengths == length] += rng.choice(signal.starts(length), (lengths == length).sum())
    spelled = np.array([list(motif.encode()) for motif in signal.motifs], dtype=np.uint8)
    motifs = rng.choice(spelled, len(carriers))
    is_mutated = rng.random(len(carriers)) < signal.mutation
    motifs[is_mutated, signal.width // 2] = rng.choice(_LETTERS, is_mutated.sum())

    letters, is_implanted = repertoires.letters.copy(), repertoires.is_implanted.copy()
    letters[starts[:, None] + np.arange(signal.width)] = motifs
    is_implanted[carriers] = True
    return replace(repertoires, letters=letters, is_implanted=is_implanted)
