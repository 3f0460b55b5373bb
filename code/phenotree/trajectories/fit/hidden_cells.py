"""How much a tree improves the prediction of hidden cells in held-out rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phenotree.geometry.tree.mixture import normalised
from phenotree.impute.low_rank import LowRankModel

_HALVINGS = 2


class _Hiding(NamedTuple):
    """What the linear model makes of the rows when one half of the variables is hidden."""

    factors: np.ndarray
    #: The covariance of the factors about those estimates.
    doubt: np.ndarray
    #: How each hidden column's prediction moves with a correction of the factors.
    reach: np.ndarray
    #: The linear prediction's errors, with 0 where the truth is itself missing.
    misses: np.ndarray
    #: 1 where it is not.
    is_known: np.ndarray


class HiddenCells:
    """Held-out rows, in which each half of the variables is predicted from the other half.

    The linear prediction takes the factors to be normal. A tree takes the leading ones to cluster
    about its own points instead, with the same overall covariance. All the work that grows with
    the number of variables is done once, so that each tree is scored in its few dimensions.
    """

    def __init__(
        self,
        linear: LowRankModel,
        scores: np.ndarray,
        widths: Sequence[int],
        rng: np.random.Generator,
    ) -> None:
        self.hidings = []
        for _ in range(_HALVINGS):
            half = np.repeat(rng.permutation(len(widths)) % 2 == 0, widths)
            for hidden in (half, ~half):
                shown = np.where(hidden, np.nan, scores)
                factors = linear.factors(shown)
                doubt = np.linalg.inv(linear.precision((~np.isnan(shown)).mean(axis=0)))
                predicted = linear.mean + factors @ linear.loadings.T
                misses = (scores - predicted).compress(hidden, axis=1)
                reach = linear.loadings[hidden] @ doubt
                self.hidings.append(
                    _Hiding(factors, doubt, reach, np.nan_to_num(misses), 1.0 - np.isnan(misses))
                )

    @property
    def linear_errors(self) -> np.ndarray:
        """Each row's sum of squared errors without a tree."""
        return np.sum([(hiding.misses**2).sum(axis=1) for hiding in self.hidings], axis=0)

    def gains(self, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the squared error that each row is spared by clusters at these factor values."""
        width = centres.shape[1]
        centres = centres - weights @ centres
        # The clusters must leave some of the factors' unit variance to their own spread.
        centres /= np.sqrt(max(1, np.linalg.eigvalsh((centres.T * weights) @ centres)[-1] / 0.98))
        between = (centres.T * weights) @ centres
        total = np.zeros(len(self.hidings[0].factors))
        for factors, doubt, reach, misses, is_known in self.hidings:
            known = np.eye(width) - doubt[:width, :width]
            sharpen = np.linalg.inv(np.eye(width) - known @ between)
            pulls = centres @ sharpen
            prior = np.log(weights) - 0.5 * (pulls @ known * centres).sum(axis=1)
            membership = normalised(factors[:, :width] @ pulls.T + prior)[0]
            surprise = membership @ centres - factors[:, :width] @ between
            change = surprise @ (sharpen @ reach[:, :width].T)
            total += 2 * np.vecdot(change, misses) - np.vecdot(change * change, is_known)
        return total
