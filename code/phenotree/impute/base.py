"""The contract that every imputer keeps."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from phenotree.core.errors import check_choice
from phenotree.impute.by_design.search import find_skips
from phenotree.impute.by_design.skips import Skip, skipped_cells
from phenotree.tables.cells import holds_numbers, is_missing
from phenotree.tables.io.reading import as_table, find_column
from phenotree.tables.kinds import CONSTANT, KindSpec, infer_schema
from phenotree.tables.schema import Schema
from phenotree.tables.transformer import TableTransformer

_BLOCK_CELLS = 2_000_000


class Imputer(TableTransformer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A raw mixed table in; the same table out, with its missing values imputed.

    Observed cells are untouched, imputed values are valid levels in original units, and new rows
    are imputed from the training state alone. Values that are missing by design stay missing, and
    `skipped_` says where. Columns that are no variables, such as dates and free text, pass
    through, and `left_out_` says why.

    A subclass implements `_fit` and `_estimate` on codes (see `phenotree.tables.schema`).
    """

    kinds: Mapping[Any, KindSpec] | None
    impute_skipped: bool
    #: Whether imputations are random draws, which `random_state` seeds afresh at every transform.
    is_stochastic = False
    _stays_in_range = True

    def fit(self, table: pd.DataFrame, y: object = None) -> Self:
        """Learn from a raw table. `y` is ignored."""
        self._fit_table(as_table(table))
        return self

    def fit_transform(self, table: pd.DataFrame, y: object = None) -> pd.DataFrame:
        """Learn from a raw table, and return it imputed."""
        table = as_table(table)
        codes = self._fit_table(table)
        return self.impute_table(table, codes, self.impute_codes(codes))

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a copy of a table that has the training columns, with missing values imputed."""
        check_is_fitted(self)
        table = as_table(table)
        codes = self.schema_.encode(table)
        return self.impute_table(table, codes, self.impute_codes(codes))

    @property
    def skipped_(self) -> dict[Hashable, str]:
        """For each column that is sometimes missing by design, where it is left so."""
        reasons = defaultdict[Hashable, list[str]](list)
        for skip in self.skips_:
            reasons[self.schema_.names[skip.column]].append(skip.reason(self.schema_))
        return {name: "; ".join(dict.fromkeys(each)) for name, each in reasons.items()}

    def fit_codes(self, schema: Schema, codes: np.ndarray) -> Self:
        """Fit on a table that `schema` has already encoded."""
        self.schema_ = schema
        self.constants_: dict[Hashable, Any] = {}
        self.skips_: list[Skip] = []
        self._fit(codes)
        return self

    def fit_skips(self, codes: np.ndarray) -> Self:
        """Learn what `transform` should leave missing. `impute_codes` imputes it regardless."""
        check_choice("setting of impute_skipped called", self.impute_skipped, [True, False])
        self.skips_ = [] if self.impute_skipped else find_skips(self.schema_, codes)
        return self

    def impute_codes(self, codes: np.ndarray) -> np.ndarray:
        """Return a copy of `codes` in which nothing is missing."""
        return self._impute(codes, self._estimate, clip=self._stays_in_range)

    def impute_table(
        self, table: pd.DataFrame, codes: np.ndarray, imputed: np.ndarray
    ) -> pd.DataFrame:
        """Return a copy of `table`, which `codes` encode, with its blanks taken from `imputed`."""
        columns = dict(table.items())
        skipped = skipped_cells(self.skips_, self.schema_, codes, imputed)
        for column, estimates, by_design in zip(
            self.schema_.columns, imputed.T, skipped.T, strict=True
        ):
            cells = columns[name := find_column(table, column.name)]
            if column.span is not None and not holds_numbers(cells) and cells.dtype.kind != "m":
                cells = pd.Series(column.numbers(cells))
            wanted = is_missing(cells) & ~by_design
            values = column.decode(estimates[wanted])
            if cells.dtype.kind == "m":
                values = pd.to_timedelta(np.rint(60 * values), unit="s")
            columns[name] = _put(cells, wanted, values)
        for name in self.constants_.keys() & columns.keys():
            wanted = is_missing(columns[name])
            columns[name] = _put(columns[name], wanted, [self.constants_[name]] * wanted.sum())
        arrays = {name: getattr(values, "array", values) for name, values in columns.items()}
        return pd.DataFrame(arrays, index=table.index).set_axis(table.columns, axis="columns")

    def _fit_table(self, table: pd.DataFrame) -> np.ndarray:
        schema = infer_schema(table, self.kinds)
        self.fit_codes(schema, codes := schema.encode(table)).fit_skips(codes)
        self.constants_ = {
            name: table[name][~is_missing(table[name])].tolist()[0]
            for name, reason in schema.left_out.items()
            if reason == CONSTANT
        }
        return codes

    def _impute(
        self, codes: np.ndarray, estimate: Callable[[np.ndarray], np.ndarray], *, clip: bool
    ) -> np.ndarray:
        imputed = codes.copy(order="F")
        incomplete = np.flatnonzero(np.isnan(codes).any(axis=1))
        step = max(1, _BLOCK_CELLS // codes.shape[1])
        for start in range(0, len(incomplete), step):
            rows = incomplete[start : start + step]
            block = codes.T.take(rows, axis=1).T  # Keeps each column contiguous.
            missing, estimates = np.isnan(block), estimate(block)
            for index in np.flatnonzero(missing.any(axis=0)).tolist():
                wanted, column = missing[:, index], self.schema_.columns[index]
                imputed[rows[wanted], index] = column.snap(estimates[wanted, index], clip=clip)
        return imputed

    def _fit(self, codes: np.ndarray) -> None:
        raise NotImplementedError

    def _estimate(self, codes: np.ndarray) -> np.ndarray:
        """Return estimated codes for incomplete rows. Only the missing entries are read."""
        raise NotImplementedError


def _put(cells: pd.Series, missing: np.ndarray, imputed: Any) -> Any:
    """Put `imputed` in the cells that `missing` marks, keeping the dtype if it can hold them."""
    if not missing.any():
        return cells
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    imputed, values = np.asarray(imputed), cells.array
    are_numbers = imputed.dtype.kind in "iuf"
    if isinstance(values, pd.Categorical):
        values = values.add_categories(pd.Index(imputed).unique().difference(values.categories))
    elif isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "f" and are_numbers:
        values = cells.to_numpy()
    elif (
        missing.all() and cells.dtype.kind != "m"
    ):  # Such a column's dtype says nothing: one new row's None makes it "object".
        return imputed.astype(float) if are_numbers else pd.Series(imputed.tolist())
    elif cells.dtype.kind in "iu" and (imputed % 1 != 0).any():
        values = values.astype("Float64")
    values = values.copy()
    values[missing] = imputed
    return values
