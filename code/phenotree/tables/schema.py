"""A table's columns as numeric codes, and the way back.

Codes are the common currency of quantifiers and imputers: a float matrix with a column for each
variable, holding the value of a continuous cell, the level number of any other, and NaN if it is
missing.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from phenotree.storage.archive import storable
from phenotree.tables.cells import (
    NO,
    YES,
    as_numbers,
    distinct,
    is_missing,
    level_key,
    without_sas_zeros,
)
from phenotree.tables.durations import as_minutes
from phenotree.tables.io.reading import as_table, find_column
from phenotree.tables.outliers import is_code, limits

Kind = Literal["binary", "ordinal", "continuous", "nominal"]


@storable(
    "Column",
    "name kind levels pooled span masks_strays=masks_outliers is_whole is_tick "
    "missing_codes is_duration",
)
@dataclass(frozen=True)
class Column:
    """One variable: its kind, and the values it took in the training rows."""

    name: Hashable
    kind: Kind
    #: In code order. A continuous column has none.
    levels: Sequence[Any] = ()
    #: Rare nominal levels, commonest first. They share the last code, named after the first.
    pooled: Sequence[Any] = ()
    #: Lowest and highest plausible value, for a column of quantities.
    span: tuple[float, float] | None = None
    #: Whether codes such as -999 count as missing, and extremes are clipped near `span`.
    masks_outliers: bool = False
    is_whole: bool = False
    #: Whether the column is a tick or a blank, so that a blank is its first level.
    is_tick: bool = False
    #: A survey's numbers for "refused", "don't know" and the like.
    missing_codes: Sequence[float] = ()
    #: Whether the cells are durations, which are counted in minutes.
    is_duration: bool = False

    def numbers(self, cells: pd.Series) -> np.ndarray:
        """Return the cells of a column of quantities as floats, with nothing masked or clipped."""
        return as_minutes(cells) if self.is_duration else as_numbers(cells)

    def encode(self, cells: pd.Series) -> np.ndarray:
        """Return the codes of `cells`. What this column cannot hold is missing."""
        if self.span is None:
            codes = self._encode_text(cells)
            return np.where(is_missing(cells), 0, codes) if self.is_tick else codes
        numbers = self.numbers(cells)
        if self.kind == "binary":  # A third value has no place between the two.
            low, high = without_sas_zeros(np.array(self.levels, dtype=float))
            return np.where((numbers == high) | (numbers == low), numbers == high, np.nan)
        if self.missing_codes:
            numbers[np.isin(numbers, self.missing_codes)] = np.nan
        if self.masks_outliers:
            numbers[is_code(numbers, self.span, is_whole=self.is_whole)] = np.nan
            np.clip(numbers, *limits(self.span), out=numbers)
        if self.kind == "continuous":
            return numbers
        # An unseen grade or count has a place among the known ones.
        return np.interp(numbers, self.levels, np.arange(len(self.levels)))

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Return the values, in original units, that `codes` stand for."""
        if self.kind == "continuous":
            return codes
        positions = np.where(np.isnan(codes), -1, np.rint(codes)).astype(np.intp)
        is_numeric = all(isinstance(level, Real | np.bool_) for level in self.levels)
        return take(
            np.array(self.levels, None if is_numeric else object), positions, allow_fill=True
        )

    def amounts(self, codes: np.ndarray) -> np.ndarray:
        """Return ordered codes in their own units, or as level numbers if the levels are text."""
        if self.kind == "continuous" or self.span is None:
            return codes
        return np.interp(codes, np.arange(len(self.levels)), self.levels)

    def snap(self, estimates: np.ndarray, *, clip: bool = True) -> np.ndarray:
        """Move estimated codes to the nearest that this column could really hold.

        Without `clip` an amount may leave the training range, but not turn negative if none was.
        """
        if self.kind != "continuous" or self.span is None:
            return np.clip(np.rint(estimates), 0, len(self.levels) - 1)
        low, high = self.span if clip else (0 if self.span[0] >= 0 else -np.inf, np.inf)
        return np.clip(np.rint(estimates) if self.is_whole else estimates, low, high)

    def _encode_text(self, cells: pd.Series) -> np.ndarray:
        code_of = dict.fromkeys(map(level_key, self.pooled), len(self.levels) - 1)
        for code, level in enumerate(self.levels if self.kind == "binary" else ()):
            for synonyms in (NO, YES):
                code_of |= dict.fromkeys(synonyms, code) if level_key(level) in synonyms else {}
        code_of |= {level_key(level): code for code, level in enumerate(self.levels)}
        positions, values = distinct(cells)
        codes = [code_of.get(level_key(value), np.nan) for value in values[:-1]]
        return np.array([*codes, np.nan])[positions]


@storable("Schema", "columns left_out")
@dataclass(frozen=True)
class Schema:
    """The usable columns of a table, and why each of the others is left out."""

    columns: Sequence[Column]
    left_out: dict[Hashable, str] = field(default_factory=dict)

    @property
    def names(self) -> list[Hashable]:
        return [column.name for column in self.columns]

    def __getitem__(self, name: Hashable) -> Column:
        return self.columns[self.names.index(name)]

    def encode(self, table: pd.DataFrame) -> np.ndarray:
        """Return the codes of a table that has these columns, in any order, among others."""
        table = as_table(table)
        codes = np.empty((len(table), len(self.columns)), order="F")
        for index, column in enumerate(self.columns):
            codes[:, index] = column.encode(table[find_column(table, column.name)])
        return codes

    def decode(self, codes: np.ndarray, index: pd.Index) -> pd.DataFrame:
        """Return the table that `codes` stand for."""
        decoded = {column.name: column.decode(codes[:, j]) for j, column in enumerate(self.columns)}
        return pd.DataFrame(decoded, index=index)

    def clipped(self, codes: np.ndarray) -> np.ndarray:
        """Mark the cells that were so extreme that `encode` clipped them."""
        marks = np.zeros(codes.shape, dtype=bool, order="F")
        for column, values, marked in zip(self.columns, codes.T, marks.T, strict=True):
            if column.kind == "continuous" and column.span and column.masks_outliers:
                low, high = limits(column.span)
                marked[:] = (values == low) | (values == high)
        return marks

    def unrecognised(self, table: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
        """Mark cells that hold something but were coded as missing: new levels, codes, words."""
        marks = np.isnan(codes)
        for column, marked in zip(self.columns, marks.T, strict=True):
            if len(rows := np.flatnonzero(marked)):
                marked[rows] = ~is_missing(table[find_column(table, column.name)].take(rows))
        return marks
