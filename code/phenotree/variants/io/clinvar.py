"""ClinVar's record of a variant, from its own VCF or from the fields that annotators copy."""

import re
from collections.abc import Collection
from urllib.parse import unquote

import numpy as np
import pandas as pd

from phenotree.variants.io.columns import by_distinct, column, extract
from phenotree.variants.io.scores import with_missing
from phenotree.variants.io.terms import most_severe, standard_terms

#: ClinVar's own record, as opposed to what is computed about a variant.
RECORD = ["clinvar_id", "significance", "stars", "condition", "label", "hgvs_g"]
# For each of ClinVar's fields: its spellings, best first. VEP's --custom adds a prefix.
_SPELLINGS = {
    "CLNSIG": ["(.*_)?clnsig", "clin_sig"],
    "CLNREVSTAT": ["(.*_)?clnrevstat", "clinvar_review"],
    "CLNDN": ["(.*_)?clndn", "clinvar_trait"],
    "CLNHGVS": ["(.*_)?clnhgvs"],
    "ID": ["clinvar(_id)?"],
    "GENEINFO": ["geneinfo"],
    "MC": ["mc"],
}
_STARS = {
    "practice guideline": 4,
    "reviewed by expert panel": 3,
    "criteria provided, multiple submitters": 2,
    "criteria provided": 1,
}
_LABELS = {"pathogenic": 1.0, "likely pathogenic": 1.0, "benign": 0.0, "likely benign": 0.0}
_CLASS = re.compile("pathogenic|benign|uncertain significance|conflicting|vus")


def clinvar_names(names: Collection[str]) -> dict[str, str]:
    """Map a file's names to ClinVar's own, if it has a classification."""
    found = {}
    for own, patterns in _SPELLINGS.items():
        matches = (n for pattern in patterns for n in names if re.fullmatch(pattern, n.lower()))
        if name := next(matches, None):
            found[name] = own
    return found if "CLNSIG" in found.values() else {}


def read_clinvar(fields: pd.DataFrame) -> pd.DataFrame:
    """Return the record in each row of fields that have ClinVar's own names."""
    cells = {name: with_missing(column(fields, name, "str")) for name in _SPELLINGS}
    record = {
        "label": by_distinct(cells["CLNSIG"], label_of, "float32"),
        "clinvar_id": cells["ID"].where(cells["ID"].str.isdigit()),
        "significance": by_distinct(cells["CLNSIG"], _plain),
        "stars": by_distinct(cells["CLNREVSTAT"], _stars, "float32"),
        "condition": by_distinct(cells["CLNDN"], _plain),
    }
    if "CLNHGVS" in fields:
        record["hgvs_g"] = cells["CLNHGVS"].str.replace("%3D", "=")
    if "GENEINFO" in fields or "MC" in fields:
        # ClinVar pools the terms of all transcripts, so only the most severe is kept.
        term = by_distinct(
            cells["MC"], lambda terms: most_severe(standard_terms(terms) or "") or None
        )
        gene = by_distinct(cells["GENEINFO"], lambda genes: genes.partition(":")[0])
        record |= {"gene": gene, "consequence": term, "terms": term}
    return pd.DataFrame(record)


def read_rsids(ids: pd.Series, numbers: pd.Series | None = None) -> pd.Series:
    """Return dbSNP's ids joined by ";": from ClinVar's bare `numbers`, or else from `ids`."""
    rsids = column(ids.to_frame(), "", "str")
    if ids.str.contains("rs", regex=False).any():
        rsids = extract(ids, r"(?:^|;)(?P<x>rs\d+(?:;rs\d+)*)")
    if numbers is None:
        return rsids
    listed = with_missing(numbers).str.removeprefix("rs")
    return ("rs" + listed.str.replace("|", ";rs").str.replace(",", ";rs")).fillna(rsids)


def label_of(significance: str) -> float:
    """Return 1 or 0 if every classification says (likely) pathogenic or (likely) benign.

    A remark beside them, such as "risk factor" or "low penetrance", changes nothing.
    """
    parts = [
        part for part in re.split("[|,;]", _plain(significance).lower()) if _CLASS.search(part)
    ]
    labels = {_LABELS.get(name.strip(), np.nan) for part in parts for name in part.split("/")}
    return labels.pop() if labels in ({0.0}, {1.0}) else np.nan


def _stars(status: str) -> int:
    return next((stars for name, stars in _STARS.items() if _plain(status).startswith(name)), 0)


def _plain(text: str) -> str:
    """VEP writes & for both "," and "|". Only the comma is followed by a space."""
    text = unquote(text).replace(r"\x2c", ",").replace("_", " ")
    return text.replace("& ", ", ").replace("&", "|")
