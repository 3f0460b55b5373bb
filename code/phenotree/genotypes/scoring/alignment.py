"""Match another list of SNPs to a cohort's: by id or position, and always by allele."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing

_BASES = ["A", "C", "G", "T"]
#: Between genome builds, SNPs share a position by chance, and then their alleles often differ.
_MOST_MISMATCHED, _FEWEST_TO_JUDGE = 0.25, 20
#: The last rank of a pair, after a match of id and position, and one of id alone.
_BY_POSITION = 2


class Alignment(NamedTuple):
    """Positions of matched SNPs in each list, in the cohort's order."""

    in_cohort: np.ndarray
    in_other: np.ndarray
    #: Whether the other list's a1 is the cohort's a2.
    is_swapped: np.ndarray
    #: What became of the other list's SNPs.
    counts: dict[str, int]


def align(snps: pd.DataFrame, other: pd.DataFrame) -> Alignment:
    """Pair SNPs one to one. Those whose strand cannot be told, A/T and C/G, are left out."""
    own, theirs, rank = _candidates(snps, other)
    agrees, swapped, flipped, ambiguous = _compare_alleles(snps, other, own, theirs)

    def count(is_counted: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(theirs[is_counted])))

    is_found, is_placed = np.ones(len(own), dtype=bool), rank == _BY_POSITION
    if _FEWEST_TO_JUDGE <= count(is_placed) > count(is_placed & agrees) / (1 - _MOST_MISMATCHED):
        is_found = ~is_placed
    usable = np.flatnonzero(is_found & agrees & ~ambiguous)
    # Pairs are in order of rank. A cohort that typed a SNP twice gives its first.
    usable = usable[np.unique(theirs[usable], return_index=True)[1]]
    best = np.full(len(snps), _BY_POSITION)
    np.minimum.at(best, own[usable], rank[usable])
    kept = usable[rank[usable] == best[own[usable]]]
    kept = kept[np.bincount(own[kept])[own[kept]] == 1]
    kept = kept[np.argsort(own[kept], kind="stable")]
    counts = {
        "given": len(other),
        "absent from the cohort": len(other) - count(is_found),
        "with other alleles": count(is_found) - count(is_found & agrees),
        "strand-ambiguous": count(is_found & agrees) - len(usable),
        "repeated": len(usable) - len(kept),
        "used": len(kept),
        "used, matched by position": is_placed[kept].sum(),
        "used, alleles swapped": swapped[kept].sum(),
        "used, strand flipped": flipped[kept].sum(),
    }
    return Alignment(own[kept], theirs[kept], swapped[kept], {k: int(n) for k, n in counts.items()})


def no_overlap(snps: pd.DataFrame, other: pd.DataFrame, found: Alignment, what: str) -> InputError:
    """Build the error for too few matches, with the counts and the likely cause."""
    counts = found.counts
    if counts["with other alleles"] > counts["used"]:
        cause = "Are the alleles coded as numbers, or as A and B, on one side?"
    elif counts["absent from the cohort"] > counts["given"] / 2:
        cause = (
            "Ids and positions both differ, as between genome builds or chromosomes: it has "
            f"{_examples(other)}, and the cohort {_examples(snps)}."
        )
    else:
        cause = "Their strand cannot be told, or they are listed twice."
    return InputError(
        f"Too few SNPs of {what} match the cohort's {len(snps):,}. {describe_counts(counts)} "
        f"{cause}"
    )


def describe_counts(counts: dict[str, int]) -> str:
    lost = [f"{counts[why]:,} {why}" for why in list(counts)[1:5] if counts[why]]
    rest = f" Left out: {', '.join(lost)}." if lost else ""
    return f"{counts['used']:,} of {counts['given']:,} SNPs are aligned.{rest}"


def _examples(snps: pd.DataFrame) -> str:
    return listing(
        f"{snp.id} {f'at {snp.chrom}:{snp.pos}' if snp.pos else ''}".strip()
        for snp in snps.head(2).itertuples()
    )


def _candidates(snps: pd.DataFrame, other: pd.DataFrame) -> np.ndarray:
    """Return both sides of the pairs that share an id or a position, and their rising ranks."""
    own_places, other_places = _places(snps, other)
    own_ids, other_ids = _codes(snps["id"], other["id"])
    # A repeated id says little, and positions say more. Without them, alleles may still settle it.
    most = 1 if own_places.max(initial=-1) >= 0 and other_places.max(initial=-1) >= 0 else 4
    for ids in (own_ids, other_ids):
        ids[np.bincount(ids + 1)[ids + 1] > most] = -1
    own, theirs = _equal_pairs(own_ids, other_ids)
    are_placed = (own_places[own] >= 0) & (other_places[theirs] >= 0)
    agree = are_placed & (own_places[own] == other_places[theirs])
    pairs = [(own[agree], theirs[agree]), (own[~agree], theirs[~agree])]
    # If the same SNPs lie elsewhere, these are different builds, and positions mean nothing.
    if are_placed.sum() < _FEWEST_TO_JUDGE or agree.sum() >= are_placed.sum() / 2:
        own, theirs = _equal_pairs(own_places, other_places)
        is_new = (own_ids[own] != other_ids[theirs]) | (own_ids[own] < 0)
        pairs.append((own[is_new], theirs[is_new]))
    return np.hstack([[*pair, np.full(len(pair[0]), rank)] for rank, pair in enumerate(pairs)])


def _codes(*columns: pd.Series) -> list[np.ndarray]:
    """Number the values of several columns alike, with -1 for an unknown one."""
    codes, values = pd.factorize(pd.concat(columns, ignore_index=True))
    codes[np.asarray(values == "")[codes]] = -1
    return np.split(codes, np.cumsum([len(column) for column in columns[:-1]]))


def _places(*lists: pd.DataFrame) -> list[np.ndarray]:
    chromosomes = _codes(*(snps["chrom"] for snps in lists))
    return [
        np.where((snps["pos"] > 0) & (snps["chrom"] != "0"), (chrom << 40) + snps["pos"], -1)
        for snps, chrom in zip(lists, chromosomes, strict=True)
    ]


def _equal_pairs(own: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of every pair of equal keys that are not negative."""
    order = np.argsort(own, kind="stable")
    starts, stops = (np.searchsorted(own[order], other, side) for side in ("left", "right"))
    counts = np.where(other < 0, 0, stops - starts)
    theirs = np.repeat(np.arange(len(other)), counts)
    return order[np.arange(len(theirs)) + (starts + counts - counts.cumsum())[theirs]], theirs


def _compare_alleles(
    snps: pd.DataFrame, other: pd.DataFrame, own: np.ndarray, theirs: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Say for each pair whether alleles agree, are swapped, are flipped, and are ambiguous.

    An unknown allele, as of a SNP that does not vary in a small cohort, agrees with any.
    """
    _, *codes = _codes(pd.Series(_BASES), snps["a1"], snps["a2"], other["a1"], other["a2"])
    alleles = [each[rows] for each, rows in zip(codes, (own, own, theirs, theirs), strict=True)]
    own1, own2, other1, other2 = alleles
    # A, C, G and T are 0 to 3, so a complement is 3 less the code.
    flip1, flip2 = (np.where(code < 0, code, 3 - code) for code in (other1, other2))
    is_snp = np.max(alleles, axis=0) < 4

    def agree(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        pairs = ((own1, first), (own2, second))
        clash = np.any([(a != b) & (a >= 0) & (b >= 0) for a, b in pairs], axis=0)
        return ~clash & np.any([(a == b) & (a >= 0) for a, b in pairs], axis=0)

    straight, swapped = agree(other1, other2), agree(other2, other1)
    flipped = is_snp & ~straight & ~swapped & (agree(flip1, flip2) | agree(flip2, flip1))
    ambiguous = [(a >= 0) & (b >= 0) & (a + b == 3) for a, b in ((own1, own2), (other1, other2))]
    return (
        straight | swapped | flipped,
        np.where(flipped, agree(flip2, flip1), swapped),
        flipped,
        (is_snp & np.any(ambiguous, axis=0)) | (straight & swapped),
    )
