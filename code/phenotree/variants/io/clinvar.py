"""ClinVar's classification, review status and gene, from the INFO fields of its VCF."""

import re
from urllib.parse import unquote

import numpy as np
import pandas as pd

from phenotree.variants.io.columns import by_distinct
from phenotree.variants.io.terms import most_severe, standard_terms

CLINVAR_KEYS = ["CLNSIG", "CLNREVSTAT", "CLNDN", "GENEINFO", "MC"]
#: ClinVar's own record, as opposed to what is computed about a variant.
RECORD = ["clinvar_id", "significance", "stars", "condition", "label"]
_STARS = {
    "practice guideline": 4,
    "reviewed by expert panel": 3,
    "criteria provided, multiple submitters": 2,
    "criteria provided": 1,
}
_LABELS = {"pathogenic": 1.0, "likely pathogenic": 1.0, "benign": 0.0, "likely benign": 0.0}


def read_clinvar(ids: pd.Series, info: pd.DataFrame) -> pd.DataFrame:
    # ClinVar pools the terms of all transcripts, so only the most severe is kept.
    term = by_distinct(info["MC"], lambda text: most_severe(standard_terms(text) or "") or None)
    return pd.DataFrame(
        {
            "gene": by_distinct(info["GENEINFO"], lambda genes: genes.partition(":")[0]),
            "consequence": term,
            "terms": term,
            "label": by_distinct(info["CLNSIG"], label_of, "float32"),
            "clinvar_id": ids.mask(ids == "."),
            "significance": by_distinct(info["CLNSIG"], _plain),
            "stars": by_distinct(info["CLNREVSTAT"], _stars, "float32"),
            "condition": by_distinct(info["CLNDN"], _plain),
        }
    )


def label_of(significance: str) -> float:
    """Return 1 or 0 if every classification says (likely) pathogenic or (likely) benign.

    What follows "|" or ",", such as "risk factor" or "low penetrance", changes nothing.
    """
    classes = re.split("[|,;]", _plain(significance).lower())[0].split("/")
    labels = {_LABELS.get(name.strip(), np.nan) for name in classes}
    return labels.pop() if len(labels) == 1 else np.nan


def _stars(status: str) -> int:
    return next((stars for name, stars in _STARS.items() if _plain(status).startswith(name)), 0)


def _plain(text: str) -> str:
    return unquote(text).replace("_", " ")
