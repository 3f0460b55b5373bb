"""The features of a variant. Training and prediction both get them here, and only here."""

import re

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_choice, listing
from phenotree.variants.io.amino_acids import PROPERTIES, SUBSTITUTIONS
from phenotree.variants.io.columns import (
    COHORT_SOURCES,
    SEQUENCE_SOURCES,
    SOURCES,
    SPLICEAI,
    by_distinct,
    column,
)
from phenotree.variants.io.terms import MISSENSE, RANK, TERMS, most_severe, standard_terms

TIERS = {"sequence": SEQUENCE_SOURCES, "full": SOURCES}
_FLAGS = {
    "is_missense": "missense",
    "is_nonsense": "stop_gained",
    "is_frameshift": "frameshift",
    "is_silent": "^(synonymous|st.*_retained)|&synonymous",
    "is_noncoding": f"^({'|'.join(TERMS[RANK['5_prime_UTR_variant'] :])})",
    "is_inframe": "inframe|protein_altering",
    "is_splice_site": "splice_(donor|acceptor)_variant",
    "is_splice_region": "splice_(region|donor_5th|donor_region)",
    "is_intronic": "intron",
}
_THEMES = {
    "alleles": "ref_len|alt_len|indel_len|is_indel|is_snv|is_transition",
    "consequence": "|".join(["severity", *_FLAGS]),
    "amino-acid change": "aa_.*",
    "place in the protein": "protein_.*|exon.*",
    "distance to a splice site": "splice_distance",
    "conservation": "phylop|phastcons|gerp",
    "SpliceAI": "spliceai_.*",
    "gene constraint": "loeuf|pli|mis_z|syn_z",
    "regional constraint": "ccr_pct",
    "gnomAD": "gnomad_.*",
    "CADD": "cadd_.*",
    "missense scores": "sift|polyphen|revel|mpc.*",
    "AlphaMissense": "alphamissense",
}
# These learned from labels such as ClinVar's, or from other predictors.
_METAPREDICTORS = (
    "(?i)revel|cadd|mpc|meta(svm|lr|rnn)|m-cap|dann|eigen|clinpred|bayesdel|mvp|gmvp|varity|vest"
)
_AMINO_ACIDS = {letter: place for place, letter in enumerate(PROPERTIES.index)}
_BASE_KINDS = {"A": 1, "G": 1, "C": 2, "T": 2}


def features_of(variants: pd.DataFrame, tier: str) -> pd.DataFrame:
    """Return a tier's features. Each row's depend on that row alone."""
    return pd.DataFrame(_feature_arrays(variants, tier), variants.index, copy=False)


def feature_table(variants: pd.DataFrame, *, metapredictors: bool = False) -> pd.DataFrame:
    """Return gene, label and the features that vary, for the trajectory and comparison studies.

    Parameters
    ----------
    variants
        Annotated variants.
    metapredictors
        Whether to keep scores such as REVEL, which learned from labels like ClinVar's.

    Examples
    --------
    >>> import pandas as pd, phenotree as pt
    >>> variants = pd.DataFrame({"ref": "A", "alt": ["G", "T"], "consequence": "missense_variant"})
    >>> pt.variants.feature_table(variants).columns.tolist()
    ['gene', 'label', 'is_transition']
    """
    arrays = _feature_arrays(variants, "full", only_known=True)
    arrays |= {name: variants[name].to_numpy() for name in variants if name.endswith("_rankscore")}
    kept = {
        name: values
        for name, values in arrays.items()
        if (metapredictors or not re.match(_METAPREDICTORS, name)) and varies(values)
    }
    roles = {"gene": column(variants, "gene", "str"), "label": column(variants, "label")}
    return pd.DataFrame(roles | kept, variants.index, copy=False)


def varies(values: np.ndarray) -> bool:
    return bool(len(values) and np.fmin.reduce(values) < np.fmax.reduce(values))


def theme_of(feature: str) -> str:
    """Return the group of related features under which a reason or an importance is reported."""
    return next(theme for theme, names in _THEMES.items() if re.fullmatch(names, feature))


def collinear_pairs(features: pd.DataFrame, threshold: float = 0.9) -> pd.DataFrame:
    """Return the pairs of features that are strongly rank-correlated where both are known.

    Parameters
    ----------
    features
        A table of numbers.
    threshold
        The least absolute correlation to report.

    Examples
    --------
    >>> import pandas as pd, phenotree as pt
    >>> features = pd.DataFrame({"loeuf": range(40), "pli": range(40, 0, -1)})
    >>> pt.variants.collinear_pairs(features).round(2).to_numpy().tolist()
    [['loeuf', 'pli', -1.0]]
    """
    sample = features.iloc[:: 1 + len(features) // 20_000]
    matrix = sample.rank().corr(min_periods=30)
    first, second = np.nonzero(np.triu(matrix.abs().to_numpy() >= threshold, k=1))
    pairs = {
        "feature": matrix.index[first],
        "other": matrix.index[second],
        "correlation": matrix.to_numpy()[first, second],
    }
    return pd.DataFrame(pairs).sort_values("correlation", key=abs, ascending=False)


def terms_of(variants: pd.DataFrame) -> pd.Series:
    """Return every consequence term of each variant, or a missing value if it has no known one."""
    if missing := [name for name in ("ref", "alt", "consequence") if name not in variants]:
        raise InputError(
            f"The variants lack {listing(missing)}. Read them with read_variants, and call "
            "consequences with annotate(variants, reference=..., genes=...)."
        )
    terms = column(variants, "terms", "str")
    if (terms.isna() != variants["consequence"].isna()).any():
        consequences = column(variants, "consequence", "str")
        terms = terms.fillna(consequences).mask(consequences.isna())
    return by_distinct(terms, standard_terms)


def is_missense(variants: pd.DataFrame) -> np.ndarray:
    return (by_distinct(terms_of(variants), most_severe) == MISSENSE).to_numpy()


def cohort_features(features: list[str]) -> list[str]:
    """Return those of the features that come straight from cohorts or precomputed scores."""
    return [name for names in COHORT_SOURCES.values() for name in names if name in features]


def _feature_arrays(
    variants: pd.DataFrame, tier: str, *, only_known: bool = False
) -> dict[str, np.ndarray]:
    """With `only_known`, spare the memory of features whose source columns are absent."""
    check_choice("tier", tier, TIERS)
    features = _consequence_features(terms_of(variants)) | _allele_features(variants)
    missense = features["severity"] == RANK[MISSENSE]
    for source, names in TIERS[tier].items():
        if only_known and not variants.columns.isin(names).any():
            continue
        if source == "protein":
            features |= _protein_features(variants, missense)
        else:
            features |= {name: column(variants, name).to_numpy() for name in names}
    if SPLICEAI[0] in features:
        features["spliceai_max"] = np.fmax.reduce([features[name] for name in SPLICEAI])
    if "mpc" in features:
        features["mpc_filled"] = np.where(missense, features["mpc"], -1)
        features["mpc_is_missing"] = np.where(missense, np.isnan(features["mpc"]), np.nan)
    return {name: values.astype("float32", copy=False) for name, values in features.items()}


def _consequence_features(terms: pd.Series) -> dict[str, np.ndarray]:
    codes, distinct = pd.factorize(terms)
    columns = {"severity": [RANK[most_severe(text)] for text in distinct]}
    for name, pattern in _FLAGS.items():
        columns[name] = [bool(re.search(pattern, text)) for text in distinct]
    # The code of a missing value, -1, takes the last entry.
    return {name: np.array([*values, np.nan], "float32")[codes] for name, values in columns.items()}


def _allele_features(variants: pd.DataFrame) -> dict[str, np.ndarray]:
    alleles = [variants[name].astype("str") for name in ("ref", "alt")]
    ref_len, alt_len = (cells.str.len().to_numpy("float32") for cells in alleles)
    old, new = (
        by_distinct(cells, lambda base: _BASE_KINDS.get(base.upper(), 0), "float32").to_numpy()
        for cells in alleles
    )
    is_snv = (ref_len == 1) & (alt_len == 1)
    return {
        "ref_len": ref_len,
        "alt_len": alt_len,
        "indel_len": np.abs(alt_len - ref_len),
        "is_indel": ~is_snv,
        "is_snv": is_snv,
        "is_transition": np.where(is_snv, old == new, -1),
    }


def _protein_features(variants: pd.DataFrame, missense: np.ndarray) -> dict[str, np.ndarray]:
    # Annotators spell other changes in different ways, so only a substitution's residues count.
    old, new = (
        by_distinct(
            column(variants, name, "str"), lambda aa: _AMINO_ACIDS.get(aa, np.nan), "float32"
        )
        for name in ("aa_ref", "aa_alt")
    )
    pair = (old * len(_AMINO_ACIDS) + new).where(missense).fillna(-1).to_numpy(int)
    features = {
        str(name): np.append(values, np.float32("nan"))[pair]
        for name, values in SUBSTITUTIONS.items()
    }
    place, exon, exon_count = (
        column(variants, name).to_numpy() for name in ("protein_pos", "exon", "exon_count")
    )
    length = column(variants, "protein_length").to_numpy()
    length = np.where(np.isnan(place) | (length <= 0), np.nan, length)
    return features | {
        "protein_pos": place,
        "protein_length": length,
        "protein_share": place / length,
        "protein_left": length - place,
        "exons_left": exon_count - exon,
        "exon_count": exon_count,
        "splice_distance": column(variants, "splice_distance").to_numpy(),
    }
