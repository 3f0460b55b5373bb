"""Check variants against a reference genome, and shift indels as far left as they go."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, listing
from phenotree.core.imports import require
from phenotree.storage.paths import existing
from phenotree.variants.io.alleles import trimmed
from phenotree.variants.io.builds import (
    OLD_MITOCHONDRION,
    build_of_file,
    build_of_lengths,
    has_old_mitochondrion,
    other_build_hint,
    plain_chrom,
)
from phenotree.variants.io.columns import KEY, column, letters_of, ranges, variant_name

ABSENT = "the reference has no sequence there"
_STRETCH, _LOWER_CASE = 1 << 20, np.uint8(32)
#: Reading this many bases takes about as long as checking one variant alone.
_WORTH_READING = 20_000


class Reference:
    def __init__(self, path: Path) -> None:
        self.path, pysam = existing(path), require("pysam")
        try:
            self._fasta = pysam.FastaFile(str(path))
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot index {path} as a FASTA file. It must be plain or compressed by bgzip, "
                "with a .fai file beside it or a folder in which one can be written."
            ) from error
        lengths = dict(zip(self._fasta.references, self._fasta.lengths, strict=True))
        #: The file's own name for each chromosome. Of chrM and chrMT, the latter is the standard.
        self.spelling = {plain_chrom(name): name for name in sorted(lengths, key=len)}
        if has_old_mitochondrion(lengths):
            self.spelling[OLD_MITOCHONDRION] = "chrM"
        self.lengths = {chrom: lengths[name] for chrom, name in self.spelling.items()}
        self.build = build_of_lengths(self.lengths) or build_of_file(path)

    def bases(self, chrom: str, pos: int, count: int) -> str:
        """Return `count` bases from `pos` on, or those of them that the chromosome has."""
        return self._fetch(chrom, max(pos - 1, 0), max(pos - 1 + count, 0)).upper()

    def normalise(self, variants: pd.DataFrame) -> pd.DataFrame:
        """Left-align. A variant where the reference has no sequence gets that as its `problem`."""
        places = np.flatnonzero(~self._is_settled(variants))
        keys = zip(*(variants[name].iloc[places].tolist() for name in KEY), strict=True)
        moved, is_absent = {}, np.zeros(len(variants), dtype=bool)
        try:
            for place, key in zip(places.tolist(), keys, strict=True):
                if (aligned := self.normalised(*key)) is None:
                    is_absent[place] = True
                elif aligned != key[1:]:
                    moved[place] = aligned
        except InputError as error:
            # In a file of the wrong build a quarter of REFs match by chance, so none is trusted.
            origin = variants.attrs.get("file")
            raise InputError(f"{origin}: {error}" if origin else str(error)) from error
        table = variants.assign(problem=column(variants, "problem", "str").mask(is_absent, ABSENT))
        for name, values in zip(KEY[1:], zip(*moved.values(), strict=True), strict=False):
            table.iloc[list(moved), table.columns.get_loc(name)] = list(values)
        return table

    def normalised(self, chrom: str, pos: int, ref: str, alt: str) -> tuple[int, str, str] | None:
        """Return a variant's position and alleles, or None if there is no sequence there."""
        if ref[0] == "N" and chrom in self.lengths and (anchor := self.bases(chrom, pos, 1)):
            ref, alt = anchor + ref[1:], anchor + alt[1:]
        return self.left_aligned(chrom, pos, ref, alt) if self.has(chrom, pos, ref, alt) else None

    def has(self, chrom: str, pos: int, ref: str, alt: str) -> bool:
        """Tell whether there is sequence here. Refuse a variant that contradicts it."""
        if chrom not in self.lengths:
            return False
        if not 1 <= pos <= self.lengths[chrom] - len(ref) + 1:
            problem = f"lies outside chromosome {chrom}, which has {self.lengths[chrom]:,} bases"
        elif (found := self.bases(chrom, pos, len(ref))).strip("ACGT"):
            return False
        elif found == ref:
            return True
        else:
            problem = f"has REF {ref[:20]}, but the reference has {found[:20]}"
        name = variant_name({"chrom": chrom, "pos": pos, "ref": ref, "alt": alt})
        raise InputError(f"{name} {problem} ({self.path.name}). {other_build_hint(self.build)}")

    def absent(self, variant: pd.Series | dict) -> InputError:
        why = "It covers other regions, or the variant is on another build."
        if variant["chrom"] not in self.lengths:
            why = f"It has no chromosome {variant['chrom']}, only {listing(self.lengths, 25)}."
        return InputError(
            f"The reference {self.path.name} has no sequence at {variant_name(variant)}. {why}"
        )

    def left_aligned(self, chrom: str, pos: int, ref: str, alt: str) -> tuple[int, str, str]:
        """The algorithm is that of Tan et al. 2015 (Bioinformatics 31:2202)."""
        while ref[-1] == alt[-1]:
            if min(len(ref), len(alt)) == 1:
                if pos == 1 or (base := self.bases(chrom, pos - 1, 1)) not in "ACGT":
                    break
                pos, ref, alt = pos - 1, base + ref, base + alt
            ref, alt = ref[:-1], alt[:-1]
        return trimmed(pos, ref, alt)

    def _is_settled(self, variants: pd.DataFrame) -> np.ndarray:
        """Mark variants whose REF is right and that cannot shift, as nearly all in a sample are.

        Where they lie close, one read checks a whole stretch.
        """
        (refs, ref_ends), (alts, alt_ends) = (letters_of(variants[name]) for name in KEY[2:])
        sizes, positions = np.diff(ref_ends, prepend=0), variants["pos"].to_numpy()
        firsts = ref_ends - sizes
        is_fixed = (refs[ref_ends - 1] != alts[alt_ends - 1]) & (refs[firsts] != ord("N"))
        is_fixed &= (sizes == 1) | (np.diff(alt_ends, prepend=0) == 1)
        is_right = np.zeros(len(variants), dtype=bool)
        for (chrom, _), rows in variants.groupby(["chrom", positions // _STRETCH]).indices.items():
            low, high = positions[rows].min(), (positions[rows] + sizes[rows]).max() - 1
            is_dense = high - low < _WORTH_READING * len(rows)
            if is_dense and low >= 1 and high <= self.lengths.get(chrom, 0):
                found = self._letters(chrom, ranges(positions[rows] - 1, sizes[rows]))
                differs = found & ~_LOWER_CASE != refs[ranges(firsts[rows], sizes[rows])]
                is_right[rows] = ~np.logical_or.reduceat(
                    differs, sizes[rows].cumsum() - sizes[rows]
                )
        return is_right & is_fixed

    def _letters(self, chrom: str, places: np.ndarray) -> np.ndarray:
        """Return the bytes at places from 0. htslib takes several times as long over a genome."""
        if layout := self._layouts.get(self.spelling[chrom]):
            offset, line_bases, line_bytes = layout
            places = offset + places // line_bases * line_bytes + places % line_bases
            low, count = places.min(), np.ptp(places) + 1
            if len(stretch := np.fromfile(self.path, np.uint8, count, offset=low)) == count:
                return stretch[places - low]
            raise InputError(f"{self.path} is truncated, or its index is stale.")
        text = self._fetch(chrom, low := places.min(), places.max() + 1)
        return np.frombuffer(text.encode(), np.uint8)[places - low]

    @cached_property
    def _layouts(self) -> dict[str, list[int]]:
        """Where each sequence starts in a plain file, and its bases and bytes a line."""
        if Path(f"{self.path}.gzi").exists():
            return {}
        lines = map(str.split, Path(f"{self.path}.fai").read_text("utf-8").splitlines())
        return {name: list(map(int, numbers[:3])) for name, _, *numbers in lines}

    def _fetch(self, chrom: str, start: int, end: int) -> str:
        try:
            return self._fasta.fetch(self.spelling[chrom], start, end)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.path} is truncated, or its index is stale.") from error
