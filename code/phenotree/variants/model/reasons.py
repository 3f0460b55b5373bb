"""Say what drove a prediction, with the values that did."""

from typing import Any

import numpy as np
import pandas as pd

from phenotree.variants.io.columns import SPLICEAI
from phenotree.variants.io.terms import plain_term

_MOST_REASONS, _LEAST_LOG_ODDS = 3, 0.1
# For each group of features: ways to describe it. The first that has its values is used.
_WORDINGS = {
    "alleles": ["alleles {ref:.8}>{alt:.8}"],
    "consequence": ["{consequence}"],
    "amino-acid change": ["amino acid {aa_ref} to {aa_alt}"],
    "place in the protein": [
        "residue {protein_pos:.0f} of {protein_length:.0f}",
        "residue {protein_pos:.0f}",
        "exon or intron {exon:.0f} of {exon_count:.0f}",
    ],
    "distance to a splice site": ["{splice_distance:.0f} bases from a splice site"],
    "conservation": ["phyloP {phylop:.2g}", "GERP {gerp:.2g}", "phastCons {phastcons:.2g}"],
    "SpliceAI": ["SpliceAI {spliceai:.2f}"],
    "gene constraint": ["gene constraint, LOEUF {loeuf:.2g}", "gene constraint, Z {mis_z:.2g}"],
    "regional constraint": ["CCR percentile {ccr_pct:.0f}"],
    "gnomAD": ["gnomAD frequency {gnomad_af:.2g}"],
    "CADD": ["CADD {cadd_phred:.3g}", "raw CADD {cadd_raw:.2g}"],
    "AlphaMissense": ["AlphaMissense {alphamissense:.2f}"],
    "missense scores": [
        "missense scores, REVEL {revel:.2f}",
        "missense scores, PolyPhen {polyphen:.2f}",
        "missense scores, SIFT {sift:.2f}",
        "missense scores, MPC {mpc:.2f}",
    ],
}


def leading_reasons(variants: pd.DataFrame, contributions: pd.DataFrame) -> list[str]:
    """Name the known values that moved each variant's odds most, and by what factor."""
    shown = variants.assign(
        consequence=variants["consequence"].map(plain_term),
        spliceai=variants.reindex(columns=SPLICEAI).max(axis=1),
    )
    if "splice_distance" in shown:
        shown["splice_distance"] = shown["splice_distance"].abs()
    themes, texts = contributions.columns.tolist(), []
    for row, shap in zip(shown.to_dict("records"), contributions.to_numpy(), strict=True):
        known = {name: value for name, value in row.items() if value == value and value is not None}
        reasons = [
            f"{wording} (odds {'×' if shap[place] > 0 else '÷'}{np.exp(abs(shap[place])):,.1f})"
            for place in np.argsort(-np.abs(shap))
            if abs(shap[place]) >= _LEAST_LOG_ODDS and (wording := _wording(themes[place], known))
        ]
        texts.append("; ".join(reasons[:_MOST_REASONS]) or "No known value moves the odds much.")
    return texts


def _wording(theme: str, known: dict[str, Any]) -> str | None:
    if theme == "gnomAD" and known.get("gnomad_af") == 0:
        return "absent from gnomAD"
    if theme == "amino-acid change" and known["consequence"] != "missense":
        return None
    for wording in _WORDINGS[theme]:
        try:
            return wording.format_map(known)
        except KeyError:
            continue
    return None
