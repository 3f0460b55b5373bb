"""What a variant does to a transcript, from the fields of VEP, SnpEff, bcftools, CADD or dbNSFP."""

import numpy as np
import pandas as pd

from phenotree.variants.io.amino_acids import LETTERS
from phenotree.variants.io.columns import HGVS, PLACE, by_distinct, column, extract
from phenotree.variants.io.scores import canonical_places, listed_value, with_missing
from phenotree.variants.io.terms import MISSENSE, RANK, most_severe, severity, standard_terms

_ALL, _FIRST, _TOTAL = "(?P<x>.+)", r"^(?P<x>\d+)", r"/(?P<x>\d+)"
GENE_FIELDS = ["SYMBOL", "Gene_Name", "GeneName", "genename", "gene"]
# For each of our columns: the fields that may hold it, best first, and the part that does.
_FIELDS = {
    "gene": dict.fromkeys(GENE_FIELDS, _ALL),
    "transcript": dict.fromkeys(
        ["Feature", "Feature_ID", "FeatureID", "transcript", "Ensembl_transcriptid"], _ALL
    ),
    "terms": dict.fromkeys(
        ["ConsDetail", "terms", "Consequence", "consequence", "Annotation"], _ALL
    ),
    "aa_ref": {
        "Amino_acids": r"^(?P<x>[A-Z*])(?:/|$)",
        "amino_acid_change": r"^\d+(?P<x>[A-Z*])(?:>|$)",
        "HGVS.p": r"p\.(?P<x>[A-Z][a-z]{2}|\*)\d",
        **dict.fromkeys(["oAA", "aaref", "aa_ref"], _ALL),
    },
    "aa_alt": {
        "Amino_acids": r"(?:^|/)(?P<x>[A-Z*])$",
        "amino_acid_change": r"\d(?P<x>[A-Z*])$",
        "HGVS.p": r"\d(?P<x>[A-Z][a-z]{2}|\*)$",
        **dict.fromkeys(["nAA", "aaalt", "aa_alt"], _ALL),
    },
    "protein_pos": dict.fromkeys(
        ["Protein_position", "AA.pos / AA.length", "amino_acid_change", "protPos", "aapos"], _FIRST
    ),
    "protein_length": dict.fromkeys(["Protein_position", "AA.pos / AA.length"], _TOTAL),
    "exon": dict.fromkeys(["EXON", "INTRON", "Rank", "Exon", "Intron"], _FIRST),
    "exon_count": dict.fromkeys(["EXON", "Exon"], _TOTAL),
    "intron_count": dict.fromkeys(["INTRON", "Intron"], _TOTAL),
    "rank_count": {"Rank": _TOTAL},
    "splice_distance": dict.fromkeys(["HGVSc", "HGVS.c"], r"[cn]\.[-*]?\d+[-+](?P<x>\d+)"),
    "hgvs_c": dict.fromkeys(["HGVSc", "HGVS.c", "hgvs_c"], r"(?:^|:)(?P<x>[cn]\..+)"),
    "hgvs_p": dict.fromkeys(["HGVSp", "HGVS.p", "hgvs_p"], r"(?:^|:)(?P<x>p\..+)"),
    "cadd_splice": {"Dst2Splice": r"^(?P<x>-?\d+)"},
}
_TEXT = {"gene", "transcript", "terms", "aa_ref", "aa_alt", *HGVS}
_CANONICAL = ["MANE_SELECT", "MANE", "CANONICAL", "PICK", "CCDS"]
#: What `one_effect_each` chooses a transcript by.
STANDING = ["is_canonical", "is_mane", "is_coding", "is_doubtful"]
#: Transcripts that are degraded, or that run through two genes.
DOUBTFUL = "nonsense_mediated_decay|non_stop_decay|NMD|readthrough"
_DBNSFP = ["aaref", "aaalt", "aapos", "genename", "Ensembl_transcriptid"]
_BIOTYPES = ["BIOTYPE", "Transcript_BioType", "biotype"]
#: Every field that is read here.
EFFECT_FIELDS = {
    *(name for fields in _FIELDS.values() for name in fields),
    *_CANONICAL,
    *_BIOTYPES,
    *PLACE,
    "VEP_canonical",
}


def read_effects(fields: pd.DataFrame) -> pd.DataFrame:
    """Return the effect in each row of text fields, with what `one_effect_each` chooses by."""
    if fields.columns.isin(["Amino_acids", "HGVS.p"]).any():
        fields = fields.drop(columns=_DBNSFP, errors="ignore")  # They may be another transcript's.
    elif "aaref" in fields:
        fields = _dbnsfp_fields(fields)
    if "amino_acid_change" in fields and "Consequence" in fields:
        fields = fields.assign(Consequence=_bcftools_terms(fields))
    found = {name: _first_of(fields, patterns) for name, patterns in _FIELDS.items()}
    counts = {name: found[name].astype("float32") for name in found.keys() - _TEXT}
    terms = by_distinct(found["terms"], standard_terms)
    # SnpEff's rank is among introns for a variant in one, and among exons otherwise.
    exon_count = counts["rank_count"] + terms.str.contains("intron")
    effects = pd.DataFrame(
        {
            "gene": found["gene"],
            "transcript": found["transcript"],
            "consequence": by_distinct(terms, most_severe),
            "terms": terms,
            "aa_ref": by_distinct(found["aa_ref"], _letter),
            "aa_alt": by_distinct(found["aa_alt"], _letter),
            "protein_pos": counts["protein_pos"],
            "protein_length": counts["protein_length"],
            "exon": counts["exon"],
            "exon_count": counts["exon_count"]
            .fillna(counts["intron_count"] + 1)
            .fillna(exon_count),
            # Ours is positive in an intron and negative in an exon. CADD's is the reverse.
            "splice_distance": counts["splice_distance"].fillna(-counts["cadd_splice"]),
            "hgvs_c": found["hgvs_c"],
            "hgvs_p": found["hgvs_p"].str.replace("%3D", "="),
        }
    )
    for name in fields.columns.intersection(PLACE):  # A table that phenotree wrote.
        effects[name] = with_missing(fields[name]).astype("float32")
    # PICK and CCDS stand in only where a file has no field for the canonical transcript.
    marks = _CANONICAL[:3] if fields.columns.isin(_CANONICAL[:3]).any() else _CANONICAL[3:]
    biotype = _first_of(fields, dict.fromkeys(_BIOTYPES, _ALL))
    return effects.assign(
        is_canonical=_first_of(fields, dict.fromkeys(marks, _ALL)).notna(),
        is_mane=_first_of(fields, {"MANE_SELECT": _ALL, "MANE": "(?P<x>Select|^NM_)"}).notna(),
        is_coding=biotype == "protein_coding",
        is_doubtful=biotype.str.contains(DOUBTFUL) | found["terms"].str.contains("NMD_"),
    )


def one_effect_each(effects: pd.DataFrame, by: list[str], transcript: str) -> pd.DataFrame:
    """Keep one effect a variant: the most severe, by default among the transcripts to report.

    Those are the canonical ones, and of these MANE Select (Morales et al. 2022), unless that
    would hide a change in another gene's protein behind an intron or an untranslated region.
    """
    is_kept = ~effects.duplicated(by, keep=False).to_numpy()
    rivals = effects[~is_kept]
    rank = severity(rivals["consequence"])
    keys = [
        # A neighbour's canonical transcript must not hide the gene that the variant lies in.
        rank >= RANK["upstream_gene_variant"],
        ~rivals["is_canonical"],
        rivals["is_doubtful"] & ~rivals["is_mane"],
        (rank > RANK["coding_sequence_variant"]) | ~(rivals["is_coding"] | rivals["is_mane"]),
        ~rivals["is_mane"],
        rank,
        ~rivals["is_coding"],
    ]
    order = np.lexsort(([rank] * (transcript != "canonical") + keys)[::-1])
    is_kept[np.flatnonzero(~is_kept)[order[~rivals.iloc[order].duplicated(by)]]] = True
    return effects[is_kept].drop(columns=STANDING)


def _first_of(fields: pd.DataFrame, patterns: dict[str, str]) -> pd.Series:
    found = None
    for name, pattern in patterns.items():
        if name in fields:
            cells = with_missing(fields[name])
            part = cells if pattern == _ALL else extract(cells, pattern)
            found = part if found is None else found.fillna(part)
    return column(fields, "", "str") if found is None else found


def _letter(name: str) -> str | None:
    return name if len(name) == 1 else LETTERS.get(name)


def _dbnsfp_fields(fields: pd.DataFrame) -> pd.DataFrame:
    """dbNSFP lists transcripts within a cell, states no consequence, and writes a stop as X."""
    places, fields = canonical_places(fields), fields.copy()
    for name in fields.columns.intersection(["genename", "Ensembl_transcriptid", "aapos"]):
        cells = zip(fields[name].fillna("").tolist(), places, strict=True)
        entries = [[*listed_value(cell, *place), ""][0] for cell, place in cells]
        fields[name] = pd.array(entries, dtype="str")
    old, new = (with_missing(fields[name]).replace("X", "*") for name in ("aaref", "aaalt"))
    is_start = (column(fields, "aapos", "str") == "1") & (old == "M")
    terms = np.select(
        [old.isna() | new.isna(), old == new, new == "*", old == "*", is_start],
        ["", "synonymous", "stop_gained", "stop_lost", "start_lost"],
        MISSENSE,
    )
    implied = pd.Series(terms, fields.index, "str")
    if not (stated := fields.columns.intersection(["terms", "Consequence", "consequence"])).size:
        return fields.assign(aaref=old, aaalt=new, terms=implied)
    # Beside a stated consequence, the residues count only if they tell the same story.
    own = by_distinct(with_missing(fields[stated[0]]), standard_terms)
    pairs = zip(by_distinct(implied, standard_terms).fillna("?"), own.fillna(""), strict=True)
    agrees = np.array([term in text for term, text in pairs], dtype=bool)
    residues = {"aaref": old, "aaalt": new, "aapos": column(fields, "aapos", "str")}
    return fields.assign(**{name: cells.where(agrees) for name, cells in residues.items()})


def _bcftools_terms(fields: pd.DataFrame) -> pd.Series:
    """bcftools calls a deletion-insertion in frame no more than a truncation or an elongation."""
    terms = fields["Consequence"]
    is_in_frame = (fields["amino_acid_change"] != "") & ~terms.str.contains("frameshift")
    named = terms.str.replace("feature_truncation", "inframe_deletion")
    return terms.mask(is_in_frame, named.str.replace("feature_elongation", "inframe_insertion"))
