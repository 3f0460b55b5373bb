"""Encode the diabetes encounters of Strack et al. (2014) as in Golovenkin et al. (2020)."""

from pathlib import Path

import numpy as np
import pandas as pd

#: Death or hospice, after which nobody is readmitted.
FINAL_DISCHARGES = [11, 13, 14, 19, 20, 21]
_COUNTS = [
    "time_in_hospital", "num_lab_procedures", "num_procedures", "num_medications",
    "number_outpatient", "number_emergency", "number_inpatient", "number_diagnoses",
]  # fmt: skip
_DRUGS = ["metformin", "glipizide", "glyburide", "insulin"]
_READMISSION = {"NO": "none", ">30": "after 30 days", "<30": "within 30 days"}
_ADMISSION = {1: "emergency", 2: "urgent", 3: "elective", 4: "newborn", 7: "trauma"}
_DIAGNOSES = {
    "diabetes": [250],
    "circulatory": [*range(390, 460), 785],
    "respiratory": [*range(460, 520), 786],
    "digestive": [*range(520, 580), 787],
    "injury": list(range(800, 1000)),
}


def read_diabetes(path: str | Path) -> pd.DataFrame:
    """Read UCI's file, in which "?" is missing and "None" means that a test was not done.

    Parameters
    ----------
    path
        `diabetic_data.csv`, gzipped or not.

    Examples
    --------
    >>> from pathlib import Path
    >>> from phenotree.datasets import read_diabetes
    >>> _ = Path("stays.csv").write_text("race,A1Cresult\\n?,None\\n")
    >>> read_diabetes("stays.csv").to_dict("records")
    [{'race': nan, 'A1Cresult': 'None'}]
    """
    return pd.read_csv(path, na_values="?", keep_default_na=False, low_memory=False)


def encode_diabetes(raw: pd.DataFrame) -> pd.DataFrame:
    """Return the patient, 21 variables, readmission, and two columns for annotation.

    Parameters
    ----------
    raw
        As from `read_diabetes`. Stays that ended in death or hospice are dropped.

    Examples
    --------
    >>> from phenotree.datasets import CATALOGUE, encode_diabetes, read_diabetes
    >>> if (dataset := CATALOGUE["diabetes"]).is_present:  # After `phenotree fetch diabetes`.
    ...     stays = encode_diabetes(read_diabetes(dataset.path).head(1000))
    """
    raw = raw[~raw["discharge_disposition_id"].isin(FINAL_DISCHARGES)].reset_index(drop=True)
    encoded = {
        "patient": raw["patient_nbr"],
        **{name: raw[name] for name in _COUNTS},
        "age": raw["age"].str.extract(r"(\d+)", expand=False).astype(int) + 5,
        "hba1c_unmeasured": (raw["A1Cresult"] == "None").astype(int),
        "hba1c": raw["A1Cresult"].mask(raw["A1Cresult"] == "None"),
        "medication_changed": (raw["change"] == "Ch").astype(int),
        "any_medication": (raw["diabetesMed"] == "Yes").astype(int),
    }
    for drug in _DRUGS:
        encoded[drug] = (raw[drug] != "No").astype(int)
        encoded[f"{drug}_dose"] = (raw[drug] == "Up").astype(int) - (raw[drug] == "Down")
    chapter = np.floor(pd.to_numeric(raw["diag_1"], errors="coerce"))
    groups = {code: group for group, codes in _DIAGNOSES.items() for code in codes}
    return pd.DataFrame(encoded).assign(
        readmission=raw["readmitted"].map(_READMISSION),
        admission=raw["admission_type_id"].map(_ADMISSION),
        diagnosis=chapter.map(groups).fillna("other").mask(raw["diag_1"].isna()),
    )
