"""Take covariates such as age, sex or site out of every variable."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from phenotree.storage.archive import storable
from phenotree.tables.quantifier import Quantifier

# Scores are clipped here before they are squared, so that a curve is never extrapolated far.
_FARTHEST = 3.0
# Below this proportion of its spread, what is left of a variable is little but rounding.
_LEAST_LEFT = 0.2


@storable("Adjustment", "linear curved coefficients stretches")
@dataclass(frozen=True)
class Adjustment:
    """A regression of every score on the covariates, and on the squares of continuous ones."""

    #: The covariates' columns among the scores.
    linear: Sequence[int]
    curved: Sequence[int]
    #: A row for each term, and a column for each score.
    coefficients: np.ndarray
    #: Give each score's residuals the spread that the score had.
    stretches: np.ndarray

    @classmethod
    def fit(
        cls,
        quantifier: Quantifier,
        covariates: Sequence[int],
        scores: np.ndarray,
        is_control: np.ndarray,
    ) -> Self:
        blocks = [quantifier.blocks[index] for index in covariates]
        kinds = [quantifier.schema_.columns[index].kind for index in covariates]
        linear = [column for block in blocks for column in range(block.start, block.stop)]
        curved = [b.start for b, kind in zip(blocks, kinds, strict=True) if kind == "continuous"]
        return cls(linear, curved, np.empty(0), np.empty(0)).refitted(scores, is_control)

    def refitted(self, scores: np.ndarray, is_control: np.ndarray) -> Self:
        """Controls get their own intercept, or older cases would make disease pass for age."""
        if not self.linear:
            return self
        terms = self._terms(scores)
        for group in (is_control, ~is_control):
            terms[group] -= terms[group].sum(axis=0) / max(group.sum(), 1)
        coefficients = np.linalg.lstsq(terms, scores, rcond=1e-8)[0]
        left = (scores - terms @ coefficients).std(axis=0) / (scores.std(axis=0) + 1e-12)
        return replace(self, coefficients=coefficients, stretches=1 / np.maximum(left, _LEAST_LEFT))

    def residuals(self, scores: np.ndarray) -> np.ndarray:
        if not self.linear:
            return scores
        residuals = (scores - self._terms(scores) @ self.coefficients) * self.stretches
        residuals[:, self.linear] = 0
        return residuals

    def _terms(self, scores: np.ndarray) -> np.ndarray:
        squares = np.clip(scores[:, self.curved], -_FARTHEST, _FARTHEST) ** 2
        return np.hstack([scores[:, self.linear], squares])
