"""One row an alternative allele, spelled in one way."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from phenotree.core.errors import InputError
from phenotree.variants.io.builds import plain_chrom
from phenotree.variants.io.columns import by_distinct, column, count_skipped, variant_name
from phenotree.variants.io.scanning import whole_numbers

_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_IUPAC = "[ACGTNRYKMSWBDHV]+"
_NO_SEQUENCE = r"[*.]|<.*>|.*[\[\]].*|\..+|.+\."


def split_alleles(
    piece: pd.DataFrame, names: Iterable[str], path: Path, *, may_lack_anchor: bool = False
) -> pd.DataFrame:
    """Return chrom, pos, ref and alt from the columns `names`, with each allele's `record` (its
    row in `piece`), its `number` there from 0, the record's `alts`, and the `problem` that keeps
    it from being used, if any. With `may_lack_anchor`, N may stand for the base before an indel.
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
    table["problem"] = column(table, "problem", "str")
    odd = table[~(_is_dna(table["ref"]) & _is_dna(table["alt"])) | (table["ref"] == table["alt"])]
    if odd.empty:
        return table
    change = odd["ref"] + ">" + odd["alt"]
    problems = {
        "ALT is *, . or symbolic": odd["alt"].str.fullmatch(_NO_SEQUENCE),
        "ALT equals REF": odd["ref"] == odd["alt"],
        "": change.str.fullmatch("N[ACGT]*>N[ACGT]*") & may_lack_anchor,
        "an indel is written with - and lacks its anchor base": odd.isin(["-"]).any(axis=1),
        "an allele has an ambiguous base, such as N": change.str.fullmatch(f"{_IUPAC}>{_IUPAC}"),
    }
    found = pd.Series(np.select(list(problems.values()), list(problems), "?"), odd.index, "str")
    if (found == "?").any():
        name = variant_name(odd[found == "?"].iloc[0])
        raise InputError(f"{path}: the alleles of {name} are not DNA.")
    return table.assign(problem=found[found != ""].reindex(table.index))


def usable(alleles: pd.DataFrame, skipped: dict[str, int] | None = None) -> pd.DataFrame:
    """Leave out the alleles that have a `problem`, and count them in `skipped`."""
    if skipped is not None:
        for reason, count in alleles["problem"].value_counts(sort=False).items():
            count_skipped(skipped, str(reason), count)
    is_usable = alleles["problem"].isna()
    return (alleles if is_usable.all() else alleles[is_usable]).drop(columns="problem")


def trimmed(pos: int, ref: str, alt: str) -> tuple[int, str, str]:
    """Drop the bases that both alleles share, down to one anchor base."""
    while min(len(ref), len(alt)) > 1 and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    while min(len(ref), len(alt)) > 1 and ref[0] == alt[0]:
        pos, ref, alt = pos + 1, ref[1:], alt[1:]
    return pos, ref, alt


def trim_alleles(table: pd.DataFrame) -> pd.DataFrame:
    padded = ((table["ref"].str.len() > 1) & (table["alt"].str.len() > 1)).to_numpy()
    if "problem" in table:
        padded = padded & table["problem"].isna().to_numpy()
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


def reverse_complement(bases: str) -> str:
    return bases[::-1].translate(_COMPLEMENT)


def _is_dna(alleles: pd.Series) -> pd.Series:
    return (alleles != "") & (alleles.str.lstrip("ACGT") == "")
