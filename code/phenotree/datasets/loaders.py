"""Read each catalogued data set into a plain table."""

import pandas as pd
from SurvSet.data import SurvLoader

from phenotree.datasets.catalogue import Dataset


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
