"""One row an alternative allele, spelled in one way."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenotree.core.errors import InputError
from phenotree.variants.io.builds import plain_chrom
from phenotree.variants.io.columns import by_distinct, count_skipped, variant_name
from phenotree.variants.io.scanning import whole_numbers

_NO_SEQUENCE = r"[*.]|<.*>|.*[\[\]].*|\..+|.+\."


def split_alleles(
    piece: pd.DataFrame, names: Iterable[str], path: Path, skipped: dict[str, int]
) -> pd.DataFrame:
    """Return chrom, pos, ref and alt from the columns `names`, with each allele's `record` (its
    row in `piece`), its `number` there from 0, and the record's `alts`.
    """
    chrom, pos, ref, alt = names
    alts = piece[alt].str.upper()
    lists = pc.split_pattern(pa.array(alts), ",")
    record = pc.list_parent_indices(lists).to_numpy()
    table = pd.DataFrame(
        {
            "chrom": by_distinct(piece[chrom], plain_chrom).array.take(record),
            "pos": whole_numbers(piece, pos, path).to_numpy()[record],
            "ref": piece[ref].str.upper().array.take(record),
            "alt": pd.array(pc.list_flatten(lists), dtype="str"),
            "record": record,
            "number": np.arange(len(record)) - np.searchsorted(record, record),
            "alts": alts.array.take(record),
        }
    )
    usable = _is_dna(table["ref"]) & _is_dna(table["alt"]) & (table["ref"] != table["alt"])
    if usable.all():
        return table
    odd = table[~usable]
    reasons = {
        "ALT is *, . or symbolic": odd["alt"].str.fullmatch(_NO_SEQUENCE),
        "ALT equals REF": odd["ref"] == odd["alt"],
        "an indel is written with - and lacks its anchor base": odd.isin(["-"]).any(axis=1),
        "an allele has an ambiguous base, such as N": (odd["ref"] + ">" + odd["alt"]).str.fullmatch(
            "[ACGTNRYKMSWBDHV]+>[ACGTNRYKMSWBDHV]+"
        ),
    }
    for reason, applies in reasons.items():
        count_skipped(skipped, reason, applies[odd.index].sum())
        odd = odd[~applies[odd.index]]
    if len(odd):
        raise InputError(f"{path}: the alleles of {variant_name(odd.iloc[0])} are not DNA.")
    return table[usable].reset_index(drop=True)


def trimmed(pos: int, ref: str, alt: str) -> tuple[int, str, str]:
    """Drop the bases that both alleles share, down to one anchor base."""
    while min(len(ref), len(alt)) > 1 and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    while min(len(ref), len(alt)) > 1 and ref[0] == alt[0]:
        pos, ref, alt = pos + 1, ref[1:], alt[1:]
    return pos, ref, alt


def trim_alleles(table: pd.DataFrame) -> pd.DataFrame:
    padded = ((table["ref"].str.len() > 1) & (table["alt"].str.len() > 1)).to_numpy()
    if not padded.any():
        return table
    table, names = table.copy(), ["pos", "ref", "alt"]
    rows = map(trimmed, *(table.loc[padded, name].tolist() for name in names), strict=True)
    for name, values in zip(names, zip(*rows, strict=True), strict=True):
        table.loc[padded, name] = list(values)
    return table


def changed_span(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and last base that change. For an insertion, both are the one after it."""
    anchored = (table["ref"].str[0] == table["alt"].str[0]).to_numpy()
    first = table["pos"].to_numpy() + anchored
    return first, np.maximum(first, (table["pos"] + table["ref"].str.len() - 1).to_numpy())


def _is_dna(alleles: pd.Series) -> pd.Series:
    return (alleles != "") & (alleles.str.lstrip("ACGT") == "")
