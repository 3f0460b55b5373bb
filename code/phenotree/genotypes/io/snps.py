"""Lists of SNPs, spelled one way whichever file they come from."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenotree.genotypes.io.text import MISSING, TEXT, Column, as_column, as_frame, equals

#: PLINK 1.9 and PLINK 2 count copies on these in different ways, so they are left out.
NOT_DIPLOID = ["X", "Y", "MT"]
_CHROMOSOMES = {"23": "X", "24": "Y", "25": "XY", "26": "MT", "M": "MT", "NA": "0", "#NA": "0"}
_NO_ALLELE = {"0", "N", "?", *MISSING}


def tidy_snps(
    chrom: Column, id: Column, pos: np.ndarray, a1: Column, a2: Column
) -> dict[str, Column | np.ndarray]:
    """Spell chromosomes and alleles one way. An unknown id or allele is "", and position 0."""
    is_nameless = equals(id, ".")
    return {
        "chrom": _respelled(chrom, _chromosome),
        "id": pc.if_else(is_nameless, "", id) if is_nameless.any() else id,
        "pos": pos,
        "a1": _alleles(a1),
        "a2": _alleles(a2),
    }


def counted_alleles(n_alternates: int) -> list[tuple[int, int]]:
    """Return a site's rows, each as the allele that it counts and the other one. REF is 0.

    With several ALTs, copies of REF are not two less those of one ALT, so REF has rows too.
    """
    rows = [(alternate, 0) for alternate in range(1, max(n_alternates, 1) + 1)]
    return rows if n_alternates < 2 else rows + [(0, alternate) for alternate, _ in rows]


def snps_of_sites(
    chrom: Column, id: Column, pos: np.ndarray, ref: Column, alt: Column
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Turn a VCF's or .pvar's sites into SNPs. Also return each one's site and counted allele."""
    n_alternates = pc.count_substring(alt, ",").to_numpy() + 1
    sites = np.repeat(np.arange(len(pos)), np.where(n_alternates > 1, 2 * n_alternates, 1))
    counted, a1, a2 = np.ones(len(sites), dtype=np.uint8), alt, ref
    if len(several := np.flatnonzero(n_alternates > 1)):
        is_split = n_alternates[sites] > 1
        pairs = [
            (first, alleles[first], alleles[second])
            for own, others in zip(*(c.take(several).to_pylist() for c in (ref, alt)), strict=True)
            for alleles in [[own, *others.split(",")]]
            for first, second in counted_alleles(len(alleles) - 1)
        ]
        counted[is_split], firsts, seconds = zip(*pairs, strict=True)
        chrom, id, pos = chrom.take(sites), id.take(sites), pos[sites]
        a1, a2 = (
            pc.replace_with_mask(column.take(sites), is_split, pa.array(names, TEXT))
            for column, names in ((alt, firsts), (ref, seconds))
        )
    return as_frame(tidy_snps(chrom, id, pos, a1, a2)), sites, counted


def _alleles(column: Column) -> Column:
    """Most lists hold nothing but bases, which a glance at their bytes shows."""
    is_plain = not any(
        bytes(own.buffers()[2] or b"").translate(None, b"ACGT") for own in column.chunks
    )
    return column if is_plain else _respelled(column, _allele)


def _respelled(column: Column, spell: Callable[[str], str]) -> Column:
    values = pc.unique(column)
    spelled = [spell(value.strip().upper()) for value in values.to_pylist()]
    if spelled == values.to_pylist():
        return column
    return as_column(spelled).take(pc.index_in(column, values))


def _chromosome(name: str) -> str:
    bare = name.removeprefix("CHR").removesuffix(".0").lstrip("0.") or "0"
    return _CHROMOSOMES.get(bare, bare)


def _allele(name: str) -> str:
    """The PGS Catalog writes "C/T" where the other allele may be either."""
    return "" if name in _NO_ALLELE or "/" in name else name
