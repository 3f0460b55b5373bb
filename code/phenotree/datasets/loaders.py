"""Read each catalogued data set into a plain table."""

import re

import pandas as pd
from SurvSet.data import SurvLoader

from phenotree.core.errors import InputError
from phenotree.datasets.catalogue import Dataset
from phenotree.datasets.diabetes import encode_diabetes, read_diabetes
from phenotree.datasets.simulation import simulate_cohort


def survset(name: str) -> pd.DataFrame:
    """Return one of the cohorts that ship in SurvSet, whose factors spell a gap "missing"."""
    table = SurvLoader().load_dataset(name)["df"]
    for column in table.select_dtypes("category"):
        values = table[column].astype(object)
        table[column] = values.mask(values == "missing").infer_objects()
    return table


def support2(dataset: Dataset) -> pd.DataFrame:
    return survset("support2")


def infarction(dataset: Dataset) -> pd.DataFrame:
    # The file has no header. The preset's labels are in the order of its columns.
    return pd.read_csv(dataset.path, names=list(dataset.labels), na_values="?")


def capice(dataset: Dataset) -> pd.DataFrame:
    """Keep annotations alone. `sample_weight`, for one, follows from how the label was reviewed."""
    raw = _read_variants(dataset)
    scores = raw.filter(
        regex="^(SIFT|PolyPhen|Grantham|phyloP|gnomAD_(AF|HN)|SpliceAI_pred_DS_..)$"
    )
    return scores.assign(
        consequence=raw["Consequence"].str.partition("&")[0],
        impact=raw["IMPACT"],
        gene=raw["SYMBOL"],
        pathogenic=raw["binarized_label"],
    )


def dbnsfp(dataset: Dataset) -> pd.DataFrame:
    """Keep frequency and rank scores, less the metapredictors, which learned from such labels."""
    raw = _read_variants(dataset)
    scores = raw.filter(regex="^(?!MetaSVM|MetaLR|M-CAP).*_rankscore$|^ExAC_AF$")
    scores = scores.rename(
        columns=lambda name: re.sub("(_converted|_score|.raw)?_rankscore", "", name)
    )
    return scores.assign(gene=raw["genename"], pathogenic=raw["label"])


def not_a_table(dataset: Dataset) -> pd.DataFrame:
    raise InputError(
        f"The data set {dataset.name!r} is not a plain table. It is read by a study of its own."
    )


def infarction_figshare(dataset: Dataset) -> pd.DataFrame:
    return pd.read_csv(dataset.path)


def diabetes(dataset: Dataset) -> pd.DataFrame:
    return encode_diabetes(read_diabetes(dataset.require()))


def simulated(dataset: Dataset) -> pd.DataFrame:
    return simulate_cohort(600, shape="double_fork", visits=3).table


def _read_variants(dataset: Dataset) -> pd.DataFrame:
    return pd.read_csv(dataset.path, sep="\t", na_values=".", low_memory=False)
