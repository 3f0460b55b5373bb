"""Read each catalogued data set into a plain table."""

import re
from pathlib import Path

import pandas as pd
from SurvSet.data import SurvLoader

from phenotree.datasets.diabetes import encode_diabetes, read_diabetes
from phenotree.datasets.simulation import simulate_cohort

_PBC_NAMES = {
    "day": "time", "futime": "followup", "hepato": "hepatomegaly", "bili": "bilirubin",
    "chol": "cholesterol", "alk.phos": "alkaline_phosphatase", "platelet": "platelets",
    "protime": "prothrombin_time",
}  # fmt: skip
# By position, as in the archive's thyroid0387.names.
_THYROID_COLUMNS = {
    0: "age", 1: "sex", 6: "pregnant", 2: "on_thyroxine", 5: "sick",
    17: "TSH", 19: "T3", 21: "TT4", 23: "T4U", 25: "FTI", 29: "label",
}  # fmt: skip
_THYROID_DIAGNOSES = {
    "normal": "-", "hyperthyroid": "ABCD", "hypothyroid": "EFGH", "binding_increased": "I",
    "binding_decreased": "J", "illness": "K", "replacement": "LMN",
}  # fmt: skip


def survset(name: str) -> pd.DataFrame:
    """Return one of the cohorts that ship in SurvSet, whose factors spell out "missing"."""
    table = SurvLoader().load_dataset(name)["df"]
    for column in table.select_dtypes("category"):
        values = table[column].astype(object)
        table[column] = values.mask(values == "missing").infer_objects()
    return table


def support2() -> pd.DataFrame:
    return survset("support2")


def csl() -> pd.DataFrame:
    """Give each interval the prothrombin at its start. `num_prot` was measured at its end."""
    raw = survset("csl")
    return pd.DataFrame({
        "id": raw["pid"],
        "year": raw["time"],
        "treatment": raw["fac_treat"].map({0: "prednisone", 1: "placebo"}),
        "sex": raw["fac_sex"].map({0: "female", 1: "male"}),
        "age": raw["num_age"] + 60,
        "prothrombin": raw["num_prot_prev"],
        "prothrombin_at_entry": raw["num_prot_base"],
        "years_followed": raw.groupby("pid")["time2"].transform("max"),
        "died": raw.groupby("pid")["event"].transform("max"),
    })  # fmt: skip


def infarction(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, header=None, na_values="?")


def capice(path: Path) -> pd.DataFrame:
    """Keep annotations alone. `sample_weight`, for one, follows from how the label was reviewed."""
    raw = _read_variants(path)
    scores = raw.filter(
        regex="^(SIFT|PolyPhen|Grantham|phyloP|gnomAD_(AF|HN)|SpliceAI_pred_DS_..)$"
    )
    return scores.assign(
        consequence=raw["Consequence"].str.partition("&")[0],
        impact=raw["IMPACT"],
        gene=raw["SYMBOL"],
        pathogenic=raw["binarized_label"],
    )


def dbnsfp(path: Path) -> pd.DataFrame:
    """Keep frequency and rank scores, less the metapredictors, which learned from such labels."""
    raw = _read_variants(path)
    scores = raw.filter(regex="^(?!MetaSVM|MetaLR|M-CAP).*_rankscore$|^ExAC_AF$")
    scores = scores.rename(
        columns=lambda name: re.sub("(_converted|_score|.raw)?_rankscore", "", name)
    )
    return scores.assign(gene=raw["genename"], pathogenic=raw["label"])


def plain_csv(path: Path) -> pd.DataFrame:
    return pd.read_csv(path)


def pbcseq(path: Path) -> pd.DataFrame:
    """Spell out the names and the codes of R's `survival::pbcseq`."""
    table = pd.read_csv(path, index_col=0).reset_index(drop=True).rename(columns=_PBC_NAMES)
    table["status"] = table["status"].map({0: "censored", 1: "transplant", 2: "died"})
    first, last = ["id", "time"], ["followup", "status"]
    return table[[*first, *table.columns.drop(first + last), *last]]


def thyroid_garvan(path: Path) -> pd.DataFrame:
    """Keep five hormone assays and what bears on them, and group the diagnoses."""
    raw = pd.read_csv(path, header=None, usecols=list(_THYROID_COLUMNS), na_values="?")
    table = raw.rename(columns=_THYROID_COLUMNS)[list(_THYROID_COLUMNS.values())]
    # Letters, then the record's number in brackets. "X|Y" means that Y is the likelier.
    letter = table["label"].str.extract(r"^(?:\w+\|)?(.)", expand=False)
    groups = {code: group for group, codes in _THYROID_DIAGNOSES.items() for code in codes}
    table = table.assign(
        **{name: (table[name] == "t").astype(int) for name in ("pregnant", "on_thyroxine", "sick")},
        age=table["age"].where(table["age"] <= 120),
        label=letter.map(groups).fillna("other"),
    )
    table.insert(0, "id", range(1, len(table) + 1))
    return table


def diabetes(path: Path) -> pd.DataFrame:
    return encode_diabetes(read_diabetes(path))


def simulated() -> pd.DataFrame:
    return simulate_cohort(600, shape="double_fork", visits=3).table


def _read_variants(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", na_values=".", low_memory=False)
