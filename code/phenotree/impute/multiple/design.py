"""Variables, and the matrix of their current values from which each is predicted."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from phenotree.tables.schema import Column


@dataclass(frozen=True)
class Variable:
    """Amounts, or the numbers of unordered levels. NaN is missing."""

    values: np.ndarray
    #: 0 for amounts.
    n_levels: int = 0

    @classmethod
    def of(cls, column: Column, codes: np.ndarray) -> Self:
        return cls(codes, len(column.levels) * (column.kind in ("binary", "nominal")))

    @property
    def missing(self) -> np.ndarray:
        return np.isnan(self.values)

    @property
    def width(self) -> int:
        return max(1, self.n_levels - 1)

    def columns(self, values: np.ndarray) -> np.ndarray:
        """Return `values` as a regression takes them: an indicator for each level but the first."""
        return values[:, None] == np.arange(1, self.n_levels) if self.n_levels else values[:, None]

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.values[rows], self.n_levels)


@dataclass(frozen=True)
class Target:
    """An incomplete variable, and the rows that its model learns from and draws for."""

    index: int
    donors: np.ndarray
    #: Every row that is no donor.
    others: np.ndarray
    recipients: np.ndarray
    #: The rows to impute, and the row whose value each takes: its own, or its patient's.
    missing: np.ndarray
    sources: np.ndarray
    #: The design's columns that predict it, the intercept first.
    predictors: np.ndarray


class Design:
    """An intercept, then a block of standardised columns for each variable.

    A variable that differs between a patient's rows also has its mean over the other rows.
    """

    def __init__(self, variables: Sequence[Variable], patients: np.ndarray | None) -> None:
        n_rows = len(variables[0].values)
        self.variables = variables
        self._patients = np.arange(n_rows) if patients is None else patients
        self._siblings = np.bincount(self._patients)[self._patients] - 1
        self._varies = [self._varies_within_patients(each) for each in variables]
        widths = [each.width * (1 + v) for each, v in zip(variables, self._varies, strict=True)]
        ends = np.cumsum([1, *widths]).tolist()
        self.blocks = [slice(*pair) for pair in pairwise(ends)]
        self.scales = [_mean_and_spread(each) for each in variables]
        self.matrix = np.ones((n_rows, ends[-1]), order="F")
        #: The matrix's cross-products, which `put` keeps current.
        self.products = np.full((ends[-1], ends[-1]), float(n_rows))
        for index, each in enumerate(variables):
            self.put(index, np.nan_to_num(each.values))

    def put(self, index: int, values: np.ndarray) -> None:
        (mean, spread), block = self.scales[index], self.blocks[index]
        columns = (self.variables[index].columns(values) - mean) / spread
        if self._varies[index]:
            sums = np.column_stack([np.bincount(self._patients, each) for each in columns.T])
            elsewhere = (sums[self._patients] - columns) / np.maximum(self._siblings, 1)[:, None]
            columns = np.hstack([columns, elsewhere])
        self.matrix[:, block] = columns
        self.products[block] = self.matrix[:, block].T @ self.matrix
        self.products[:, block] = self.products[block].T

    def own_columns(self, index: int) -> np.ndarray:
        return self.blocks[index].start + np.arange(self.variables[index].width)

    def is_by_row(self, index: int) -> bool:
        """Say whether each row has a value of its own, and not its patient's."""
        return self._varies[index] or not self._siblings.any()

    def target(self, index: int) -> Target:
        is_missing = self.variables[index].missing
        sources = rows = np.arange(len(is_missing))
        if not self.is_by_row(index):  # One row stands for the patient: an observed one, if any.
            order = np.argsort(is_missing, kind="stable")
            first = np.unique(self._patients[order], return_index=True)[1]
            sources = order[first][self._patients]
        stands = sources == rows
        return Target(
            index, rows[stands & ~is_missing], rows[~stands | is_missing],
            rows[stands & is_missing], rows[is_missing], sources[is_missing],
            np.delete(np.arange(len(self.products)), self.own_columns(index)),
        )  # fmt: skip

    def _varies_within_patients(self, variable: Variable) -> bool:
        """Say whether a patient's rows differ. If none is seen twice, they are taken to."""
        if not self._siblings.any():
            return False
        seen = ~variable.missing
        patients, values = self._patients[seen], variable.values[seen]
        _, first, which = np.unique(patients, return_index=True, return_inverse=True)
        return len(first) == len(values) or bool((values != values[first][which]).any())


def _mean_and_spread(variable: Variable) -> tuple[np.ndarray, np.ndarray]:
    seen = variable.columns(variable.values[~variable.missing]).astype(float)
    return seen.mean(axis=0), np.where(np.ptp(seen, axis=0), seen.std(axis=0), 1)
