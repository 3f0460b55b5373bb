"""Real matrices for the tree benchmark, built without any of phenotree's own preprocessing.

The engine was tuned on `infarction` and `diabetes` alone. Files are read from the folder that
the environment variable PHENOTREE_DATA names.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits
from SurvSet.data import SurvLoader


def data_file(relative_path: str) -> Path:
    return Path(os.environ.get("PHENOTREE_DATA", "data/raw")) / relative_path


def components(table: pd.DataFrame, n_components: int) -> np.ndarray:
    """Z-score the columns that vary, impute their means, and keep the leading components."""
    table = table.loc[:, table.nunique() > 1].astype(float)
    scores = ((table - table.mean()) / table.std(ddof=0)).fillna(0).to_numpy()
    left, singular_values, _ = np.linalg.svd(scores, full_matrices=False)
    return left[:, :n_components] * singular_values[:n_components]


def infarction() -> np.ndarray:
    table = pd.read_csv(data_file("infarction/MI_with_header.csv"), na_values="?", index_col="ID")
    table = table.loc[:, table.isna().mean() <= 0.3]
    table = table[table.isna().mean(axis=1) <= 0.2]
    return components(pd.get_dummies(table, columns=["LET_IS"]), 12)


def diabetes() -> np.ndarray:
    raw = pd.read_csv(data_file("diabetes/diabetic_data.csv.gz"), keep_default_na=False)
    table = raw.filter(regex="^(time_in_hospital|num_|number_)").assign(
        age=raw["age"].str[1].astype(int),
        hba1c_unmeasured=raw["A1Cresult"] == "None",
        hba1c=raw["A1Cresult"].map({"Norm": 0, ">7": 1, ">8": 2}),
        changed=raw["change"] == "Ch",
        medicated=raw["diabetesMed"] == "Yes",
        readmitted=raw["readmitted"].map({"NO": 0, ">30": 1, "<30": 2}),
    )
    for drug in ["metformin", "glipizide", "glyburide", "insulin"]:
        table[drug] = raw[drug] != "No"
        table[f"{drug}_dose"] = raw[drug].map({"Down": -1, "Steady": 0, "Up": 1})
    return components(table, 6)


def cohort(name: str, n_components: int) -> np.ndarray:
    table = SurvLoader().load_dataset(name)["df"].filter(regex="^(num|fac)_")
    return components(pd.get_dummies(table), n_components)


def variant_scores() -> np.ndarray:
    path = data_file("variants/labelled/derived_clinvar_x_dbnsfp.grch37.tsv.gz")
    table = pd.read_csv(path, sep="\t", na_values=".", usecols=lambda name: "rankscore" in name)
    return components(table, 8)


MATRICES: dict[str, Callable[[], np.ndarray]] = {
    "infarction": infarction,
    "diabetes": diabetes,
    "support2": partial(cohort, "support2", 10),
    "rotterdam": partial(cohort, "rott2", 5),
    "variants": variant_scores,
    "digits": lambda: components(load_digits(as_frame=True).data, 20),
    "breast-cancer": lambda: components(load_breast_cancer(as_frame=True).data, 10),
}
