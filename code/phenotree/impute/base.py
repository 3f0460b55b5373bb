"""The contract that every imputer keeps."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from phenotree.tables.cells import as_numbers, holds_numbers, is_missing
from phenotree.tables.io.reading import as_table, find_column
from phenotree.tables.kinds import CONSTANT, KindSpec, infer_schema
from phenotree.tables.schema import Schema

_BLOCK_CELLS = 2_000_000


class Imputer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Raw mixed table in; the same table out, with its gaps filled in original units.

    Observed cells are untouched, fills are valid levels in original units, and new rows are
    filled from the training state alone. Columns that are no variables, such as dates and free
    text, pass through; `left_out_` gives the reasons.

    A subclass implements `_fit` and `_estimate` on codes (see `phenotree.tables.schema`).
    """

    kinds: Mapping[Any, KindSpec] | None
    #: Whether fills are random draws, which `random_state` seeds afresh at every transform.
    is_stochastic = False
    _stays_in_range = True

    def fit(self, table: pd.DataFrame, y: object = None) -> Self:
        self._fit_table(as_table(table))
        return self

    def fit_transform(self, table: pd.DataFrame, y: object = None) -> pd.DataFrame:
        table = as_table(table)
        return self.impute_table(table, self.impute_codes(self._fit_table(table)))

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self)
        table = as_table(table)
        return self.impute_table(table, self.impute_codes(self.schema_.encode(table)))

    @property
    def left_out_(self) -> dict[Hashable, str]:
        return self.schema_.left_out

    def fit_codes(self, schema: Schema, codes: np.ndarray) -> Self:
        """Fit on a table that `schema` has already encoded."""
        self.schema_ = schema
        self.constants_: dict[Hashable, Any] = {}
        self._fit(codes)
        return self

    def impute_codes(self, codes: np.ndarray) -> np.ndarray:
        """Return a copy of `codes` without gaps."""
        return self._fill(codes, self._estimate, clip=self._stays_in_range)

    def impute_table(self, table: pd.DataFrame, filled: np.ndarray) -> pd.DataFrame:
        """Return a copy of `table` whose gaps are read from the codes `filled`."""
        columns = dict(table.items())
        for column, codes in zip(self.schema_.columns, filled.T, strict=True):
            cells = columns[name := find_column(table, column.name)]
            if column.span is not None and not holds_numbers(cells):
                cells = pd.Series(as_numbers(cells))
            gaps = is_missing(cells)
            columns[name] = _put(cells, gaps, column.decode(codes[gaps]))
        for name in self.constants_.keys() & columns.keys():
            gaps = is_missing(columns[name])
            columns[name] = _put(columns[name], gaps, [self.constants_[name]] * gaps.sum())
        arrays = {name: getattr(values, "array", values) for name, values in columns.items()}
        return pd.DataFrame(arrays, index=table.index).set_axis(table.columns, axis="columns")

    def _fit_table(self, table: pd.DataFrame) -> np.ndarray:
        schema = infer_schema(table, self.kinds)
        self.fit_codes(schema, codes := schema.encode(table))
        self.constants_ = {
            name: table[name][~is_missing(table[name])].tolist()[0]
            for name, reason in schema.left_out.items()
            if reason == CONSTANT
        }
        return codes

    def _fill(
        self, codes: np.ndarray, estimate: Callable[[np.ndarray], np.ndarray], *, clip: bool
    ) -> np.ndarray:
        filled = codes.copy(order="F")
        incomplete = np.flatnonzero(np.isnan(codes).any(axis=1))
        step = max(1, _BLOCK_CELLS // codes.shape[1])
        for start in range(0, len(incomplete), step):
            rows = incomplete[start : start + step]
            block = codes.T.take(rows, axis=1).T  # Keeps each column contiguous.
            gaps, estimates = np.isnan(block), estimate(block)
            for index in np.flatnonzero(gaps.any(axis=0)).tolist():
                wanted, column = gaps[:, index], self.schema_.columns[index]
                filled[rows[wanted], index] = column.snap(estimates[wanted, index], clip=clip)
        return filled

    def _fit(self, codes: np.ndarray) -> None:
        raise NotImplementedError

    def _estimate(self, codes: np.ndarray) -> np.ndarray:
        """Return estimated codes for rows with gaps. Only the entries at gaps are read."""
        raise NotImplementedError


def _put(cells: pd.Series, gaps: np.ndarray, fills: Any) -> Any:
    """Return a column with `fills` in its gaps, in its own dtype if that can hold them."""
    if not gaps.any():
        return cells
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    fills, values = np.asarray(fills), cells.array
    are_numbers = fills.dtype.kind in "iuf"
    if isinstance(values, pd.Categorical):
        values = values.add_categories(pd.Index(fills).unique().difference(values.categories))
    elif isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "f" and are_numbers:
        values = cells.to_numpy()
    elif gaps.all():  # Such a column's dtype says nothing: one new row's None makes it "object".
        return fills.astype(float) if are_numbers else pd.Series(fills.tolist())
    elif cells.dtype.kind in "iu" and (fills % 1 != 0).any():
        values = values.astype("Float64")
    values = values.copy()
    values[gaps] = fills
    return values
