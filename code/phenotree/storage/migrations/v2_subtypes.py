"""Trajectory models gain subtypes, covariates and reference rows. Version 1's have none."""

import numpy as np
import pandas as pd

from phenotree.storage.migrations import Step
from phenotree.storage.records import Record

step = Step()
step.add("Screening", covariates=[])
step.add("Routes", void_edges=())
step.add("Geometry", subtypes=None, void_edges=(), core=None)
step.rename("Geometry", selection="shape")
step.add(
    "Embedding",
    normaliser=Record("Normaliser", {"columns": (), "knots": (), "shifts": ()}),
    adjustment=Record(
        "Adjustment",
        {"linear": [], "curved": [], "coefficients": np.empty(0), "stretches": np.empty(0)},
    ),
)
step.add("TrajectoryModel", adjust=(), reference=None)
step.add(
    "TrajectoryModel",
    if_has="routes_",
    subtypes_=pd.DataFrame(
        {
            "segment": 1,
            "share": 1.0,
            "defining_variables": "",
            "replication": np.nan,
            "p_value": np.nan,
        },
        pd.Index(["all patients"], dtype="str", name="subtype"),
    ),
)


@step.edit("Selection")
def _keep_the_chosen_shape(record: Record) -> Record:
    return record.fields["chosen"]
