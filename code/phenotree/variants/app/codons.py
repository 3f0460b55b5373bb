"""Classified missense variants in a variant's own codon: ACMG's PS1 and PM5."""

import numpy as np
import pandas as pd

from phenotree.variants.io.columns import KEY, column, variant_name
from phenotree.variants.io.store import Store
from phenotree.variants.io.terms import MISSENSE

_CODON = ["chrom", "gene", "transcript", "protein_pos"]
_LONGEST_INTRON = 1_200_000
_NONE = pd.DataFrame(columns=["label", "criterion", "is_same", "text"])
_DISPUTES = {
    "benign": "The model leans benign, but a pathogenic variant changes the same codon.",
    "pathogenic": "The model leans pathogenic, but a benign variant gives the same amino acid.",
}


def codon_mates(store: Store, variants: pd.DataFrame) -> pd.DataFrame:
    """Return the store's records, indexed by the variant whose codon each changes too.

    `criterion` is PS1 for a pathogenic record of the same amino acid, and PM5 for one of another.
    """
    if not {*_CODON, "aa_alt"} <= set(store.columns) & set(variants):
        return _NONE
    asked = variants[(variants["consequence"] == MISSENSE) & variants["protein_pos"].notna()]
    if asked.empty:
        return _NONE
    is_split = column(asked, "splice_distance").abs() <= 2  # The codon may go on in another exon.
    near = store.near(asked, np.where(is_split, _LONGEST_INTRON, 4), having="label")
    near = near[near["consequence"] == MISSENSE]
    own = asked[[*_CODON, "pos", "ref", "alt", "aa_alt"]].rename_axis("asked").reset_index()
    mates = near.merge(own, on=_CODON, suffixes=("", "_asked")).set_index("asked")
    mates = mates[np.any([mates[name] != mates[f"{name}_asked"] for name in KEY[1:]], axis=0)]
    is_same = mates["aa_alt"] == mates["aa_alt_asked"]
    criterion = pd.Series(np.where(is_same, "PS1", "PM5"), mates.index, "str")
    mates = mates.assign(is_same=is_same, criterion=criterion.where(mates["label"] == 1))
    mates = mates.sort_values(["label", "is_same"], ascending=False, kind="stable")
    texts = [_described(row) for row in mates.to_dict("records")]
    return mates.assign(text=pd.array(texts, dtype="str"))


def with_codon_mates(
    predictions: pd.DataFrame, mates: pd.DataFrame, *, may_dispute: bool
) -> pd.DataFrame:
    """Add `same_codon`. A call that those records contradict becomes ambiguous."""
    texts = mates["text"].groupby(level=0).agg("; ".join).astype("str")
    table = predictions.assign(same_codon=texts.reindex(predictions.index))
    against = {
        "benign": mates.index[mates["label"] == 1],
        "pathogenic": mates.index[(mates["label"] == 0) & mates["is_same"]],
    }
    for call, rows in against.items() if may_dispute and len(mates) else []:
        is_disputed = (table["call"] == call) & table.index.isin(rows)
        table.loc[is_disputed, ["call", "note"]] = ["ambiguous", _DISPUTES[call]]
    return table


def _described(row: dict) -> str:
    known = {name: value for name, value in row.items() if pd.notna(value)}
    change = known.get("hgvs_p", f"{row['aa_ref']}{row['protein_pos']:.0f}{row['aa_alt']}")
    verdict = known.get("significance", ["benign", "pathogenic"][int(row["label"])])
    stars = f", {known['stars']:.0f} of 4 stars" if "stars" in known else ""
    criterion = f"{known['criterion']}: " if "criterion" in known else ""
    return f"{criterion}{known.get('hgvs_c', variant_name(row))} {change} ({verdict}{stars})"
