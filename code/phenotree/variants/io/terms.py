"""Consequence terms of VEP, SnpEff, bcftools, CADD, ClinVar, MAF and ANNOVAR, in one vocabulary."""

import re
from functools import cache

import numpy as np
import pandas as pd

from phenotree.variants.io.columns import by_distinct

#: Sequence Ontology terms, most severe first, in Ensembl's order.
TERMS = [
    "transcript_ablation", "splice_acceptor_variant", "splice_donor_variant", "stop_gained",
    "frameshift_variant", "stop_lost", "start_lost", "inframe_insertion", "inframe_deletion",
    "missense_variant", "protein_altering_variant", "splice_donor_5th_base_variant",
    "splice_region_variant", "splice_donor_region_variant", "splice_polypyrimidine_tract_variant",
    "start_retained_variant", "stop_retained_variant", "synonymous_variant",
    "coding_sequence_variant", "5_prime_UTR_variant", "3_prime_UTR_variant",
    "non_coding_transcript_exon_variant", "intron_variant", "non_coding_transcript_variant",
    "upstream_gene_variant", "downstream_gene_variant", "regulatory_region_variant",
    "intergenic_variant",
]  # fmt: skip
RANK = {term: rank for rank, term in enumerate(TERMS)}
MISSENSE = "missense_variant"

_SPELLINGS = {term.lower().removesuffix("_variant"): term for term in TERMS} | {
    "nonsense": "stop_gained",
    "initiator_codon": "start_lost",
    "exon_loss": "transcript_ablation",
    "inframe_indel": "protein_altering_variant",
    "inframe_altering": "protein_altering_variant",
    "splice": "splice_region_variant",
    "5_prime_utr_premature_start_codon_gain": "5_prime_UTR_variant",
    "non_coding": "non_coding_transcript_variant",
    "non_coding_exon": "non_coding_transcript_exon_variant",
    "upstream": "upstream_gene_variant",
    "downstream": "downstream_gene_variant",
    "upstream_transcript": "upstream_gene_variant",
    "downstream_transcript": "downstream_gene_variant",
    "regulatory": "regulatory_region_variant",
    "tf_binding_site": "regulatory_region_variant",
    "intergenic_region": "intergenic_variant",
    # MAF
    "missense_mutation": MISSENSE,
    "nonsense_mutation": "stop_gained",
    "nonstop_mutation": "stop_lost",
    "silent": "synonymous_variant",
    "frame_shift_del": "frameshift_variant",
    "frame_shift_ins": "frameshift_variant",
    "in_frame_del": "inframe_deletion",
    "in_frame_ins": "inframe_insertion",
    "translation_start_site": "start_lost",
    "5'utr": "5_prime_UTR_variant",
    "3'utr": "3_prime_UTR_variant",
    "5'flank": "upstream_gene_variant",
    "3'flank": "downstream_gene_variant",
    "rna": "non_coding_transcript_exon_variant",
    "igr": "intergenic_variant",
    # ANNOVAR
    "nonsynonymous_snv": MISSENSE,
    "synonymous_snv": "synonymous_variant",
    "stopgain": "stop_gained",
    "stoploss": "stop_lost",
    "startloss": "start_lost",
    "frameshift_deletion": "frameshift_variant",
    "frameshift_insertion": "frameshift_variant",
    "frameshift_substitution": "frameshift_variant",
    "nonframeshift_deletion": "inframe_deletion",
    "nonframeshift_insertion": "inframe_insertion",
    "nonframeshift_substitution": "protein_altering_variant",
    "utr5": "5_prime_UTR_variant",
    "utr3": "3_prime_UTR_variant",
    "intronic": "intron_variant",
    "ncrna_intronic": "intron_variant",
    "ncrna_exonic": "non_coding_transcript_exon_variant",
}


@cache
def standard_terms(text: str) -> str | None:
    """Return the known terms in a list of them, most severe first and joined by "&"."""
    words = re.split(r"[&,+|]", text.lower().replace("-", "_").replace("*", ""))
    stems = (re.sub("^(disruptive|conservative|genic)_|_variant$", "", word) for word in words)
    found = {_SPELLINGS[stem] for stem in stems if stem in _SPELLINGS}
    return "&".join(sorted(found, key=RANK.__getitem__)) or None


def most_severe(terms: str) -> str:
    return terms.partition("&")[0]


def severity(consequences: pd.Series) -> np.ndarray:
    """Rank consequences from 0, the most severe. A missing one comes last."""
    return by_distinct(consequences, RANK.get, "float32").fillna(len(RANK)).to_numpy()


def plain_term(term: str) -> str:
    return term.removesuffix("_variant").replace("_prime_", "′ ").replace("_", " ")
