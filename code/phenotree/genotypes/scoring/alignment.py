"""Match another list of SNPs to a cohort's: by id or position, and always by allele."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.genotypes.io.snps import NOT_DIPLOID
from phenotree.genotypes.io.text import as_column
from phenotree.genotypes.scoring import matching
from phenotree.genotypes.scoring.matching import BY_POSITION, FLIPPED, SWAPPED, Keys

ABSENT, OTHER_ALLELES = "absent from the cohort", "with other alleles"
#: Between genome builds, SNPs share a position by chance, and then their alleles often differ.
_MOST_MISMATCHED, FEWEST_TO_JUDGE = 0.25, 20
#: Without positions, alleles may still tell apart this many SNPs with one id.
_MOST_NAMESAKES = 6
_HOW = {"matched by position": BY_POSITION, "alleles swapped": SWAPPED, "strand flipped": FLIPPED}


@dataclass(frozen=True)
class Alignment:
    """Positions of matched SNPs in each list, in the cohort's order."""

    in_cohort: np.ndarray
    in_other: np.ndarray
    #: Bits from `matching`.
    how: np.ndarray
    #: How many of the other list's SNPs are not used, by reason.
    left_out: dict[str, int]
    #: If the lists are on different genome builds, the counts that show it.
    other_build: str
    #: Whether the other list has any id or position of the cohort's twice.
    has_repeats: bool

    @property
    def is_swapped(self) -> np.ndarray:
        """Whether the other list's a1 is the cohort's a2."""
        return (self.how & SWAPPED).astype(bool)

    @property
    def n_given(self) -> int:
        return len(self.in_cohort) + sum(self.left_out.values())

    @property
    def counts(self) -> dict[str, int]:
        """What became of the other list's SNPs."""
        ways = {f"used, {way}": int(np.count_nonzero(self.how & bit)) for way, bit in _HOW.items()}
        return {"given": self.n_given, **self.left_out, "used": len(self.in_cohort), **ways}

    def without(self, is_dropped: np.ndarray, reason: str) -> Self:
        if not (count := int(np.count_nonzero(is_dropped))):
            return self
        return self._take(~is_dropped).also_left_out({reason: count})

    def also_left_out(self, counts: dict[str, int]) -> Self:
        sums = {reason: self.left_out.get(reason, 0) + count for reason, count in counts.items()}
        return replace(self, left_out=self.left_out | sums)

    def _take(self, rows: np.ndarray) -> Self:
        in_cohort, in_other, how = self.in_cohort[rows], self.in_other[rows], self.how[rows]
        return replace(self, in_cohort=in_cohort, in_other=in_other, how=how)


class SnpIndex:
    """A cohort's SNPs, hashed once for any number of other lists."""

    def __init__(self, snps: pd.DataFrame) -> None:
        self.snps, self._keys = snps, _keys(snps)
        self._ids, self._places = matching.chain(self._keys.ids), matching.chain(self._keys.places)

    @cached_property
    def is_not_diploid(self) -> np.ndarray:
        return np.isin(_hashed(self.snps["chrom"]), _hashed(NOT_DIPLOID))

    def align(self, other: pd.DataFrame, kinds: np.ndarray | None = None) -> Alignment:
        """Pair SNPs one to one, or once for each of the other rows' `kinds`.

        Those whose strand cannot be told, A/T and C/G, are left out.
        """
        own, keys = self._keys, _keys(other)
        most = 1 if own.places.any() and keys.places.any() else _MOST_NAMESAKES
        by_id, repeats_ids = matching.look_up(self._ids, own.ids, keys.ids, most)
        any_number = len(own.ids) + len(other)
        by_place, repeats_places = matching.look_up(
            self._places, own.places, keys.places, any_number
        )

        def pair(by_place: np.ndarray) -> tuple[np.ndarray, ...]:
            chains = by_id, self._ids.following, by_place, self._places.following
            return matching.best_pairs(own, keys, *chains)

        partners, outcomes, how, ranks, evidence = pair(by_place)
        if other_build := _other_build(*evidence):
            partners, outcomes, how, ranks, _ = pair(np.full_like(by_place, -1))
        left_out = {
            reason: int(np.count_nonzero(outcomes == outcome))
            for outcome, reason in enumerate([ABSENT, OTHER_ALLELES, "strand-ambiguous"])
        }
        rows = np.flatnonzero(outcomes == matching.USABLE)
        found = Alignment(
            partners[rows], rows, how[rows], left_out | {"repeated": 0}, other_build,
            repeats_ids or repeats_places,
        )  # fmt: skip
        if (found.in_cohort[1:] > found.in_cohort[:-1]).all():
            return found
        found = found._take(np.argsort(found.in_cohort * len(other) + rows))
        return found.without(_are_repeated(found, ranks, kinds), "repeated")


def align(snps: pd.DataFrame, other: pd.DataFrame) -> Alignment:
    return SnpIndex(snps).align(other)


def no_overlap(snps: pd.DataFrame, other: pd.DataFrame, found: Alignment, what: str) -> InputError:
    """Build the error for too few matches, with the counts and the likely cause."""
    counts, cause = found.counts, ""
    if counts[OTHER_ALLELES] > counts["used"]:
        cause = "Are the alleles coded as numbers, or as A and B, on one side?"
    elif counts[ABSENT] > counts["given"] / 2:
        cause = (
            "Ids and positions both differ, as between genome builds or chromosomes: it has "
            f"{_examples(other)}, and the cohort {_examples(snps)}."
        )
    return InputError(
        f"Too few SNPs of {what} match the cohort's {len(snps):,}. {describe_counts(counts)} "
        f"{cause}".strip()
    )


def describe_counts(counts: dict[str, int]) -> str:
    reasons = [why for why in counts if why != "given" and not why.startswith("used")]
    lost = [f"{counts[why]:,} {why}" for why in reasons if counts[why]]
    rest = f" Left out: {', '.join(lost)}." if lost else ""
    return f"{counts['used']:,} of {counts['given']:,} SNPs are aligned.{rest}"


def _other_build(placed: int, same: int, by_position: int, agreeing: int) -> str:
    if placed >= FEWEST_TO_JUDGE and same < placed / 2:
        return f"{placed - same:,} of the {placed:,} ids that both have lie at other positions"
    if FEWEST_TO_JUDGE <= by_position > agreeing / (1 - _MOST_MISMATCHED):
        return f"alleles differ at {by_position - agreeing:,} of {by_position:,} shared positions"
    return ""


def _are_repeated(found: Alignment, ranks: np.ndarray, kinds: np.ndarray | None) -> np.ndarray:
    """Of several rows for one SNP, keep the one that matches best, and none if there is a tie."""
    is_repeated = np.bincount(found.in_cohort)[found.in_cohort] > 1
    if is_repeated.any():
        rows = found.in_other[is_repeated]
        groups = [found.in_cohort[is_repeated], *([] if kinds is None else [kinds[rows]])]
        places = pd.Series(ranks[rows]).groupby(groups).rank(method="max")
        is_repeated[is_repeated] = places.to_numpy() > 1
    return is_repeated


def _examples(snps: pd.DataFrame) -> str:
    return listing(
        f"{snp.id} {f'at {snp.chrom}:{snp.pos}' if snp.pos else ''}".strip()
        for snp in snps.head(2).itertuples()
    )


def _keys(snps: pd.DataFrame) -> Keys:
    chrom, pos = _hashed(snps["chrom"]), snps["pos"].to_numpy(np.int64)
    a1, a2 = (_hashed(snps[allele]).view(np.int64) for allele in ("a1", "a2"))
    return Keys(_hashed(snps["id"]), matching.as_places(chrom, pos), a1, a2)


def _hashed(text: pd.Series | list[str]) -> np.ndarray:
    keys, start = np.empty(len(text), dtype=np.uint64), 0
    for chunk in filter(len, as_column(text).chunks):
        _, offsets, data = chunk.buffers()
        matching.hash_text(
            np.frombuffer(memoryview(offsets).toreadonly(), np.int64)[chunk.offset :],
            np.frombuffer(memoryview(data).toreadonly(), np.uint8),
            keys[start : (start := start + len(chunk))],
        )
    return keys
