"""The contract that every imputer keeps."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from phenotree.tables.cells import as_numbers, holds_numbers, is_gap
from phenotree.tables.kinds import CONSTANT, KindSpec, infer_schema
from phenotree.tables.reading import as_table, find_column
from phenotree.tables.schema import Column, Schema


class Imputer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Raw mixed table in; the same table out, with its gaps filled in original units.

    Observed cells are untouched, fills are valid levels or lie in the training range, and new rows
    are filled from the training state alone. Columns that are no variables, such as dates and free
    text, pass through; `left_out_` gives the reasons.

    A subclass implements `_fit` and `_estimate` on codes (see `phenotree.tables.schema`).
    """

    kinds: Mapping[Any, KindSpec] | None

    def fit(self, table: pd.DataFrame, y: object = None) -> Self:
        table = as_table(table)
        schema = infer_schema(table, self.kinds)
        self.fit_codes(schema, schema.encode(table))
        self.constants_ = {
            name: table[name][~is_gap(table[name])].tolist()[0]
            for name, reason in schema.left_out.items()
            if reason == CONSTANT
        }
        return self

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self)
        table = as_table(table)
        return self.fill_table(table, self.fill_codes(self.schema_.encode(table)))

    @property
    def left_out_(self) -> dict[Hashable, str]:
        return self.schema_.left_out

    def fit_codes(self, schema: Schema, codes: np.ndarray) -> Self:
        """Fit on a table that `schema` has already encoded."""
        self.schema_ = schema
        self.constants_ = {}
        self._fit(codes)
        return self

    def fill_codes(self, codes: np.ndarray) -> np.ndarray:
        """Return a copy of `codes` without gaps."""
        filled = codes.copy(order="F")
        gaps = np.isnan(codes)
        rows = np.flatnonzero(gaps.any(axis=1))
        if len(rows):
            estimates = self._estimate(codes[rows])
            for index in np.flatnonzero(gaps.any(axis=0)).tolist():
                wanted = gaps[rows, index]
                column = self.schema_.columns[index]
                filled[rows[wanted], index] = column.snap(estimates[wanted, index])
        return filled

    def fill_table(self, table: pd.DataFrame, filled: np.ndarray) -> pd.DataFrame:
        """Return a copy of `table` whose gaps are read from the codes `filled`."""
        result = table.copy()
        for index, column in enumerate(self.schema_.columns):
            name = find_column(table, column.name)
            result[name] = _fill_column(table[name], column, filled[:, index])
        for name, value in self.constants_.items():
            if name in table:
                result[name] = _put(
                    table[name], is_gap(table[name]), pd.Series([value] * len(table))
                )
        return result

    def _fit(self, codes: np.ndarray) -> None:
        raise NotImplementedError

    def _estimate(self, codes: np.ndarray) -> np.ndarray:
        """Return estimated codes for rows with gaps. Only the entries at gaps are read."""
        raise NotImplementedError


def _fill_column(cells: pd.Series, column: Column, codes: np.ndarray) -> pd.Series:
    if column.span is not None and not holds_numbers(cells):
        cells = pd.Series(as_numbers(cells), index=cells.index)
    return _put(cells, is_gap(cells), column.decode(codes))


def _put(cells: pd.Series, gaps: np.ndarray, fills: pd.Series) -> pd.Series:
    """Write `fills` into the gaps, keeping the column's dtype if it can hold them."""
    if not gaps.any():
        return cells
    if isinstance(cells.dtype, pd.CategoricalDtype):
        new_levels = [level for level in fills[gaps].unique() if level not in cells.cat.categories]
        cells = cells.cat.add_categories(new_levels)
    elif gaps.all() and holds_numbers(fills):
        return fills.astype(float).set_axis(cells.index)
    elif gaps.all():
        return fills.set_axis(cells.index)
    elif cells.dtype.kind == "f":
        fills = fills.astype(cells.dtype)
    elif cells.dtype.kind in "iu" and (fills[gaps] % 1 != 0).any():
        cells = cells.astype("Float64")
    result = cells.copy()
    result.iloc[np.flatnonzero(gaps)] = fills[gaps].to_numpy()
    return result
