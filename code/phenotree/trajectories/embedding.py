"""The space in which the tree grows: principal components of the imputed, quantified table."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from phenotree.impute.base import Imputer
from phenotree.learning.components import principal_axes
from phenotree.storage.archive import storable
from phenotree.tables.quantifier import Quantifier

_BLOCK_CELLS = 2_000_000


@storable
@dataclass(frozen=True)
class Embedding:
    """The way from a row's codes to its coordinates."""

    imputer: Imputer
    quantifier: Quantifier
    mean: np.ndarray
    #: One column for each component that is kept.
    axes: np.ndarray
    #: Of every component, kept or not.
    variances: np.ndarray

    @classmethod
    def fit(cls, imputer: Imputer, quantifier: Quantifier, codes: np.ndarray) -> Self:
        """Find all the components. `keeping` then picks the leading ones."""
        mean, variances, axes = principal_axes(quantifier.score_codes(imputer.fill_codes(codes)))
        return cls(imputer, quantifier, mean, axes, variances)

    def keeping(self, n_components: int) -> Self:
        axes = self.axes[:, :n_components].copy()
        return type(self)(self.imputer, self.quantifier, self.mean, axes, self.variances)

    @property
    def variance_kept(self) -> float:
        return float(self.variances[: self.axes.shape[1]].sum() / self.variances.sum())

    def embed(self, codes: np.ndarray) -> np.ndarray:
        points = np.empty((len(codes), self.axes.shape[1]))
        step = max(1, _BLOCK_CELLS // len(self.mean))
        for start in range(0, len(codes), step):
            scores = self.quantifier.score_codes(
                self.imputer.fill_codes(codes[start : start + step])
            )
            points[start : start + step] = (scores - self.mean) @ self.axes
        return points
