"""Check variants against a reference genome, and shift indels as far left as they go."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.core.imports import require
from phenotree.storage.paths import existing
from phenotree.variants.io.alleles import trimmed
from phenotree.variants.io.builds import (
    build_of_file,
    build_of_lengths,
    other_build_hint,
    plain_chrom,
)
from phenotree.variants.io.columns import KEY, count_skipped, variant_name

_BLOCK = 1 << 16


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
        #: The file's own name for each chromosome.
        self.spelling = {plain_chrom(name): name for name in self._fasta.references}
        self.lengths = dict(zip(self.spelling, self._fasta.lengths, strict=False))
        self.build = build_of_lengths(self.lengths) or build_of_file(path)
        self._block = lru_cache(maxsize=64)(self._read_block)

    def bases(self, chrom: str, pos: int, count: int) -> str:
        first, offset = divmod(pos - 1, _BLOCK)
        if offset + count <= _BLOCK:
            return self._block(chrom, first)[offset : offset + count]
        return self._fasta.fetch(self.spelling[chrom], pos - 1, pos - 1 + count).upper()

    def normalise(self, variants: pd.DataFrame, skipped: dict[str, int]) -> pd.DataFrame:
        """Left-align. Variants where the reference has no sequence are left out and counted."""
        rows, is_kept = [], np.ones(len(variants), dtype=bool)
        keys = zip(*(variants[name].tolist() for name in KEY), strict=True)
        try:
            for row, (chrom, pos, ref, alt) in enumerate(keys):
                if self.has(chrom, pos, ref, alt):
                    rows.append(self.left_aligned(chrom, pos, ref, alt))
                else:
                    is_kept[row] = False
        except InputError as error:
            # In a file of the wrong build a quarter of REFs match by chance, so none is trusted.
            origin = variants.attrs.get("file")
            raise InputError(f"{origin}: {error}" if origin else str(error)) from error
        if not rows:
            raise self.absent(variants.iloc[0])
        if not is_kept.all():
            first = variant_name(variants[~is_kept].iloc[0])
            reason = f"the reference has no sequence there (first: {first})"
            count_skipped(skipped, reason, (~is_kept).sum())
        kept = variants[is_kept]
        aligned = pd.DataFrame(rows, kept.index, ["pos", "ref", "alt"])
        return kept.assign(**aligned)

    def has(self, chrom: str, pos: int, ref: str, alt: str) -> bool:
        """Tell whether there is sequence here. Refuse a variant that contradicts it."""
        if chrom not in self.lengths:
            return False
        if not 1 <= pos <= self.lengths[chrom] - len(ref) + 1:
            problem = f"lies outside chromosome {chrom}, which has {self.lengths[chrom]:,} bases"
        elif (found := self.bases(chrom, pos, len(ref))) == ref:
            return True
        elif found.strip("ACGT"):
            return False
        else:
            problem = f"has REF {ref[:20]}, but the reference has {found[:20]}"
        name = variant_name({"chrom": chrom, "pos": pos, "ref": ref, "alt": alt})
        raise InputError(f"{name} {problem} ({self.path.name}). {other_build_hint(self.build)}")

    def absent(self, variant: pd.Series | dict) -> InputError:
        return InputError(
            f"The reference {self.path.name} has no sequence at {variant_name(variant)}. "
            "It covers other regions, or the variant is on another build."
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

    def _read_block(self, chrom: str, block: int) -> str:
        try:
            text = self._fasta.fetch(self.spelling[chrom], block * _BLOCK, (block + 1) * _BLOCK)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.path} is truncated, or its index is stale.") from error
        return text.upper()
