"""Turn a mixed table into what experts learn from, remembering no single patient's value."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from phenotree.learning.tuning import Views
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.storage.archive import storable
from phenotree.tables.cells import count_levels, level_key
from phenotree.tables.kinds import infer_schema
from phenotree.tables.quantifier import Quantifier
from phenotree.tables.schema import Column, Schema


@storable("TableEncoder", "quantifier means")
@dataclass(frozen=True)
class TableEncoder:
    """Quantifies a table, and imputes each missing value with the training mean."""

    #: None for a table without columns.
    quantifier: Quantifier | None
    means: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame, labels: np.ndarray | None = None) -> Self:
        if table.columns.empty:
            return cls(None, np.empty(0))
        # In order of name, so that the order of a file's columns cannot affect any seeded step.
        inferred = infer_schema(table[sorted(table, key=level_key)], check_units=False)
        columns = [_impersonal(column, table[column.name]) for column in inferred.columns]
        if not (schema := Schema(list(filter(None, columns)), inferred.left_out)).columns:
            return cls(None, np.empty(0))
        codes = schema.encode(table)
        quantifier = Quantifier().fit_codes(schema, _microaggregated(codes, schema))
        return cls(quantifier, np.nanmean(quantifier.score_codes(codes), axis=0))

    @property
    def names(self) -> list[Hashable]:
        return list(self.quantifier.kinds_) if self.quantifier else []

    def transform(self, table: pd.DataFrame) -> Views:
        scores = self.quantifier.transform(table) if self.quantifier else table[[]]
        return {"features": np.nan_to_num(scores.to_numpy(dtype=float) - self.means)}


def _impersonal(column: Column, cells: pd.Series) -> Column | None:
    """Forget rare levels, and round the range outwards. None means that too little is left."""
    codes = column.encode(cells)
    if len(codes := codes[~np.isnan(codes)]) < 2 * FEWEST_PATIENTS:
        return None
    if column.kind == "continuous" and column.span:
        step = 10 ** np.floor(np.log10(np.ptp(column.span) / 2))
        low, high = np.divide(column.span, step)
        return replace(column, span=(float(step * np.floor(low)), float(step * np.ceil(high))))
    is_common = np.bincount(codes.astype(int), minlength=len(column.levels)) >= FEWEST_PATIENTS
    pooled = []
    if column.pooled:
        counts = count_levels(cells)
        pooled = [level for level in column.pooled if counts[level] >= FEWEST_PATIENTS]
        is_common[-1] = bool(pooled)
    if len(levels := list(compress(column.levels, is_common))) < 2:
        return None
    span = column.span and (float(levels[0]), float(levels[-1]))
    return replace(column, levels=levels, pooled=pooled, span=span)


def _microaggregated(codes: np.ndarray, schema: Schema) -> np.ndarray:
    """Replace each amount by the mean of a run of its neighbours, for a scale keeps quantiles."""
    codes = codes.copy(order="F")
    for column, values in zip(schema.columns, codes.T, strict=True):
        if column.kind == "continuous":
            order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
            runs = np.arange(len(order)) * max(len(order) // FEWEST_PATIENTS, 1) // len(order)
            values[order] = (np.bincount(runs, values[order]) / np.bincount(runs))[runs]
    return codes
