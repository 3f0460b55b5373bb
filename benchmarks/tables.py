"""Real mixed-type tables for the imputation benchmarks, without ids or outcomes."""

import numpy as np
import pandas as pd

import phenotree as pt
from phenotree.datasets.loaders import survset
from phenotree.tables.kinds import infer_schema
from phenotree.tables.schema import Schema
from phenotree.trajectories.study import Progress

TUNED_ON = ["infarction", "support2"]
NOT_TUNED_ON = ["smarto", "vlbw", "dbnsfp"]
# The forest IterativeImputer takes minutes on more.
MOST_ROWS = 2_000


def load(name: str) -> pd.DataFrame:
    if name in ("infarction", "support2"):
        progress = Progress.start(name)
        screening = progress.model.screening_
        fits = screening.fits(screening.schema.encode(progress.source.table))
        table = progress.source.table.loc[fits, screening.schema.names]
    elif name == "dbnsfp":
        table = pt.datasets.load(name).drop(columns=["gene", "pathogenic"])
    else:
        table = survset(name).filter(regex="^(num|fac)_")
    table = table.sample(min(len(table), MOST_ROWS), random_state=0)
    return table[infer_schema(table).names].reset_index(drop=True)


def errors(schema: Schema, truth: np.ndarray, filled: np.ndarray, hidden: np.ndarray) -> dict:
    """Score hidden cells: RMSE in standard deviations, share wrong, and distance in levels."""
    kinds = np.array([column.kind for column in schema.columns])
    cells = {kind: hidden & (kinds == kind) for kind in ("continuous", "binary", "ordinal")}
    miss = filled - truth
    scaled = miss / np.nanstd(truth, axis=0)
    scores = {
        "continuous": lambda at: np.sqrt(np.mean(scaled[at] ** 2)),
        "binary": lambda at: np.mean(miss[at] != 0),
        "ordinal": lambda at: np.mean(np.abs(miss[at])),
    }
    return {kind: scores[kind](at) if at.any() else np.nan for kind, at in cells.items()}
