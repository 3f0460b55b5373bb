"""From a likelihood ratio and a prior to a call, and why an ambiguous one is so."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from phenotree.variants.io.columns import SOURCES, has_any
from phenotree.variants.model.support import kinds_of

BENIGN_BELOW, PATHOGENIC_ABOVE = 0.25, 0.75
CALLS = ["benign", "ambiguous", "pathogenic"]
_OPTIONS = {
    "protein": "gene models (--reference, --genes)",
    "conservation": "conservation (--conservation)",
    "alphamissense": "AlphaMissense (--alphamissense)",
    "missense scores": "REVEL and other missense scores (--dbnsfp)",
    "spliceai": "SpliceAI (--spliceai)",
    "gnomad": "gnomAD (--gnomad)",
}
# The sources that say most about each kind of consequence, best first.
_OF_SPLICING = ["spliceai", "conservation", "gnomad"]
_HELPFUL = {
    "missense": ["protein", "conservation", "alphamissense", "missense scores", "gnomad"],
    **dict.fromkeys(["splice-site", "splice-region", "synonymous", "intronic"], _OF_SPLICING),
}
_HELPFUL_ELSEWHERE = ["gnomad", "conservation"]


def calls_of(chances: np.ndarray) -> np.ndarray:
    calls = np.where(np.isnan(chances), None, "ambiguous")  # type: ignore[call-overload]
    calls[chances > PATHOGENIC_ABOVE], calls[chances < BENIGN_BELOW] = "pathogenic", "benign"
    return calls


def supported_calls(log_ratio: np.ndarray, supported: np.ndarray, prior: float) -> pd.Series:
    """Call a variant only if the model's ratio and the supported one would each do so."""
    is_harmful, is_harmless = np.ones((2, len(log_ratio)), dtype=bool)
    for ratio in (log_ratio, supported):
        chance = expit(ratio + logit(prior))
        is_harmful &= (chance > PATHOGENIC_ABOVE) & (ratio > 0)
        is_harmless &= (chance < BENIGN_BELOW) & (ratio < 0)
    codes = np.where(np.isnan(log_ratio), -1, 1 + is_harmful - is_harmless.astype(int))
    return pd.Series(pd.array(CALLS, dtype="str").take(codes, allow_fill=True))


def why_ambiguous(variants: pd.DataFrame, learned: Collection[str]) -> pd.Series:
    """Name the sources that each variant lacks and that would help, those `learned` first."""
    lacks = {name: ~has_any(variants, SOURCES[name]) for name in _OPTIONS}
    cases = pd.DataFrame({"kind": kinds_of(variants).array, **lacks}).groupby(["kind", *lacks])
    texts = []
    for kind, *absent in cases.size().index:
        lacking = [name for name, is_absent in zip(lacks, absent, strict=True) if is_absent]
        helpful = [name for name in _HELPFUL.get(kind, _HELPFUL_ELSEWHERE) if name in lacking]
        known = [name for name in helpful if name in learned]
        text = f"Held-out genes support no call on this evidence for {kind} variants."
        if helpful:
            names = " or ".join(_OPTIONS[name] for name in (known or helpful)[:2])
            text += f" It would help to add {names}{'' if known else ', and to train again'}."
        texts.append(text)
    return pd.Series(pd.array(texts, dtype="str").take(cases.ngroup()), variants.index)
