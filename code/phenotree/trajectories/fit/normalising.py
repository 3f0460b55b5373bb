"""Make light-tailed scores normal, and leave the long tails, in which disease shows, alone.

A large cohort's ages or heart rates are flat or two-humped enough that a mixture would spend its
components on cutting them up. Such cuts never pass as subtypes, but they hide those that would.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from phenotree.storage.archive import storable
from phenotree.tables.quantifier import Quantifier

_CUTS = np.linspace(-2, 2, 13)
# From none to all of the correction. In a small cohort, a variable's humps are needed as evidence.
_ROWS, _KURTOSIS = (1_000, 3_000), (2.8, 3.0)


@storable("Normaliser", "columns knots shifts")
@dataclass(frozen=True)
class Normaliser:
    #: Among the scores.
    columns: Sequence[int] = ()
    #: For each column, the means of bands of its scores, and how far each lies from a normal's.
    knots: Sequence[np.ndarray] = ()
    shifts: Sequence[np.ndarray] = ()

    @classmethod
    def fit(cls, quantifier: Quantifier, codes: np.ndarray) -> Self:
        columns, knots, shifts = [], [], []
        for index, (column, block) in enumerate(
            zip(quantifier.schema_.columns, quantifier.blocks, strict=True)
        ):
            values = codes[~np.isnan(codes[:, index]), index]
            if column.kind != "continuous" or len(values) <= _ROWS[0]:
                continue
            scores = quantifier.scales_[index].score(values)[:, 0]
            kurtosis = np.mean((scores - scores.mean()) ** 4) / (scores.var() ** 2 + 1e-12)
            if weight := np.interp(kurtosis, _KURTOSIS, [1, 0]) * np.interp(
                len(values), _ROWS, [0, 1]
            ):
                normal = ndtri((rankdata(scores) - 0.5) / len(scores))
                bands = np.unique(np.digitize(normal, _CUTS), return_inverse=True)[1]
                columns.append(block.start)
                knots.append(np.bincount(bands, scores) / np.bincount(bands))
                shifts.append(weight * np.bincount(bands, normal - scores) / np.bincount(bands))
        return cls(columns, knots, shifts)

    def normalise(self, scores: np.ndarray) -> np.ndarray:
        """Change `scores` in place, and return them."""
        for column, knots, shifts in zip(self.columns, self.knots, self.shifts, strict=True):
            scores[:, column] += np.interp(scores[:, column], knots, shifts)
        return scores
