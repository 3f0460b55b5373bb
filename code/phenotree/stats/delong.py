"""The one interval for an AUC (DeLong, DeLong and Clarke-Pearson 1988, Biometrics 44:837)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from phenotree.stats.estimates import Z95


@dataclass(frozen=True)
class AucEstimate:
    """An AUC, or one for each column. Subtracting two gives their paired difference."""

    value: Any
    #: How far each row moves it. The squares add up to its variance.
    influence: np.ndarray

    def __sub__(self, other: AucEstimate) -> AucEstimate:
        return AucEstimate(self.value - other.value, self.influence - other.influence)

    def margin(self, groups: np.ndarray | None = None) -> np.ndarray:
        """Return the half-width of a 95% interval. The rows of a numbered group count as one."""
        sums = self.influence if groups is None else indicators(groups) @ self.influence
        return Z95 * np.linalg.norm(sums, axis=0)

    def interval(self, groups: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends of the 95% interval of an AUC, clipped to 0 and 1."""
        margin = self.margin(groups)
        return np.maximum(self.value - margin, 0), np.minimum(self.value + margin, 1)


def estimate_auc(
    labels: np.ndarray,
    scores: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    strata: np.ndarray | None = None,
) -> AucEstimate:
    """Return the AUC of `scores`, or of each of its columns, for boolean `labels`.

    Missing scores are passed over, and without a case and a control the result is NaN. With
    `strata`, only pairs from one stratum count, weighted as in van Elteren's test.
    """
    columns = scores[:, None] if scores.ndim == 1 else scores
    mass = ~np.isnan(columns) * (1.0 if weights is None else weights[:, None])
    strata = np.zeros(len(labels)) if strata is None else strata
    gains, pairs = np.zeros((2, *columns.shape))
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        is_case, own = labels[rows, None], mass[rows]
        sides = np.array([own * ~is_case, own * is_case])
        (controls, cases), below = sides.sum(axis=1), _mass_below(columns[rows], sides)
        own = own / np.maximum(controls + cases, 1e-300)
        gains[rows] = own * np.where(is_case, below[0] - controls / 2, cases / 2 - below[1])
        pairs[rows] = own * np.where(is_case, controls, cases)
    total = np.where(pairs.any(axis=0), pairs[labels].sum(axis=0), np.nan)
    excess = gains[labels].sum(axis=0) / total
    influence = (gains - excess * pairs) / total
    for side in (labels, ~labels):
        count = np.count_nonzero(pairs[side], axis=0)
        influence[side] *= np.sqrt(count / np.maximum(count - 1, 1))
    if scores.ndim == 1:
        return AucEstimate(0.5 + excess[0], influence[:, 0])
    return AucEstimate(0.5 + excess, influence)


def indicators(levels: np.ndarray) -> sparse.csr_array:
    """Return the matrix that sums rows by their numbered level."""
    return sparse.csr_array((np.ones(len(levels)), (levels, np.arange(len(levels)))))


def _mass_below(columns: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """For each side and cell, add up the side's weight on lower cells, and half of that on ties."""
    order = np.argsort(columns, axis=0)
    ordered, below = np.take_along_axis(columns, order, axis=0), np.empty(sides.shape)
    is_step = np.ones((len(columns) + 1, columns.shape[1]), dtype=bool)
    is_step[1:-1] = ordered[1:] != ordered[:-1]
    for side, into in zip(sides, below, strict=True):
        own = np.take_along_axis(side, order, axis=0)
        running = own.cumsum(axis=0)
        before = np.maximum.accumulate(np.where(is_step[:-1], running - own, 0))
        after = np.minimum.accumulate(np.where(is_step[1:], running, np.inf)[::-1])[::-1]
        np.put_along_axis(into, order, (before + after) / 2, axis=0)
    return below
