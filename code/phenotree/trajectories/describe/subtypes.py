"""Name a fit's subtypes, and set out the evidence for each."""

from collections import Counter

import numpy as np
import pandas as pd

from phenotree.trajectories.describe.measures import measures_of
from phenotree.trajectories.describe.naming import defining_features
from phenotree.trajectories.fit.geometry import Geometry
from phenotree.trajectories.fit.screening import Rows, Screening

CORE, EVERYONE = "core", "all patients"
_MOST_DEFINING = 4


def subtype_table(
    screening: Screening, geometry: Geometry, rows: Rows, segments: np.ndarray
) -> pd.DataFrame:
    """Return a row for each subtype, indexed by its name. Without subtypes there is one row."""
    if (found := geometry.subtypes) is None:
        return _table([EVERYONE], [1.0], [""], [np.nan], [np.nan])
    measures = [
        measure
        for index, column in enumerate(screening.schema.columns)
        if index not in screening.covariates
        for measure in measures_of(
            column, rows.codes[:, index], str(column.name), "variable", rows.patients
        )
    ]
    groups = [segments == number for number in range(1, len(found.members) + 1)]
    features = defining_features(measures, groups, [~group for group in groups], _MOST_DEFINING)
    names = subtype_names(features, has_core=geometry.core is not None)
    proportions = [float(group.mean()) for group in groups]
    return _table(
        names, proportions, list(map(", ".join, features)), found.replication, found.p_values
    )


def subtype_names(features: list[list[str]], *, has_core: bool) -> list[str]:
    """Name each subtype by two features, and by more where that does not tell two apart."""
    names = [", ".join(each[:2]) or "unremarkable" for each in features]
    if has_core:
        names[0] = CORE
    for last_resort in (False, True):
        counts = Counter(names)
        for number, name in enumerate(names):
            if counts[name] > 1:
                longer = ", ".join(features[number][:3]) or name
                names[number] = f"{name} ({number + 1})" if last_resort else longer
    return names


def _table(names: list[str], *columns: object) -> pd.DataFrame:
    headers = ["share", "defining_variables", "replication", "p_value"]
    numbered = {"segment": range(1, len(names) + 1)} | dict(zip(headers, columns, strict=True))
    return pd.DataFrame(numbered, pd.Index(names, dtype="str", name="subtype"))
