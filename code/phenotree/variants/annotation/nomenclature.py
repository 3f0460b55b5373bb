"""Give variants their HGVS names on a transcript and on its protein."""

from functools import cache, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from phenotree.variants.annotation.genes import GeneModels
from phenotree.variants.annotation.reference import Reference
from phenotree.variants.annotation.transcript import Change, Strand, Transcript
from phenotree.variants.io.alleles import reverse_complement
from phenotree.variants.io.columns import KEY, by_distinct


def hgvs_names(
    variants: pd.DataFrame, rows: np.ndarray, genes: GeneModels, reference: Reference
) -> pd.DataFrame:
    """Return `hgvs_c` and `hgvs_p` of normalised variants, each on the transcript in `rows`."""
    signs = genes.strand[rows]
    first = signs * variants["pos"].to_numpy()
    last = first.copy()
    is_snv = (variants["ref"].str.len() + variants["alt"].str.len() == 2).to_numpy()
    edits = (variants["ref"] + ">" + variants["alt"]).where(is_snv).reset_index(drop=True)
    edits = edits.mask(signs < 0, by_distinct(edits, lambda text: reverse_complement(text)[::-1]))
    base, offset = genes.along(rows, first)
    is_coding = (
        (offset == 0) & (base >= genes.coding_first[rows]) & (base <= genes.coding_last[rows])
    )

    # Most variants are substitutions outside coding sequence, and are named by now.
    strand = cache(lambda chrom, sign: Strand(reference, chrom, sign))
    places = np.flatnonzero(~is_snv | is_coding)
    keys = zip(*(variants[name].iloc[places].tolist() for name in KEY), strict=True)
    changes, described = {}, []
    for place, (chrom, *key), sign in zip(
        places.tolist(), keys, signs[places].tolist(), strict=True
    ):
        changes[place] = change = strand(chrom, sign).change(*key)
        described.append(_described(change, strand(chrom, sign)))
    if described:
        first[places], last[places], texts = zip(*described, strict=True)
        edits = edits.mask(~is_snv | is_coding, pd.Series(texts, places, "str"))

    start, end = _coordinates(genes, rows, first), _coordinates(genes, rows[places], last[places])
    spans = ("_" + end.set_axis(places))[(first != last)[places]].reindex(edits.index).fillna("")
    prefix = pd.array(["n.", "c."], dtype="str").take((genes.coding_length[rows] > 0).astype(int))
    offsets = [genes.along(rows[places], ends[places])[1] for ends in (first, last)]
    in_exon = places[(offsets[0] == 0) | (offsets[1] == 0)]
    transcript = lru_cache(1)(lambda row: Transcript(genes, row, reference))
    proteins = {
        place: transcript(rows[place]).protein_name(changes[place])
        for place in in_exon[np.argsort(rows[in_exon], kind="stable")].tolist()
    }
    names = {
        "hgvs_c": prefix + start + spans + edits,
        "hgvs_p": pd.Series(proteins, dtype="str").reindex(edits.index),
    }
    return pd.DataFrame(names).set_axis(variants.index)


def _described(change: Change, strand: Strand) -> tuple[int, int, str]:
    """Return the first and last position that a name states, and what follows them."""
    first, deleted, inserted = change
    if not deleted:
        if strand.is_duplication(change):
            return first - len(inserted), first - 1, "dup"
        return first - 1, first, f"ins{inserted}"
    if len(deleted) == len(inserted) == 1:
        edit = f"{deleted}>{inserted}"
    elif inserted == reverse_complement(deleted):
        edit = "inv"
    else:
        edit = f"delins{inserted}" if inserted else "del"
    return first, first + len(deleted) - 1, edit


def _coordinates(genes: GeneModels, rows: np.ndarray, stranded: np.ndarray) -> pd.Series:
    """Write positions as in 88, -14, *32 or 87+1."""
    base, offset = genes.along(rows, stranded)
    first, last = genes.coding_first[rows], genes.coding_last[rows]
    number = np.where(base > last, base - last, base - first + (base >= first))
    marks = pd.array(["", "*", "+"], dtype="str")
    return (
        marks.take((base > last).astype(int))
        + _text(number)
        + marks.take(2 * (offset > 0))
        + _text(offset).where(offset != 0, "")
    )


def _text(numbers: np.ndarray) -> pd.Series:
    return pd.Series(pa.array(numbers).cast(pa.large_string()), dtype="str")
