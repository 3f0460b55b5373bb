"""Means and proportions with 95% intervals, allowing for weights and repeat rows."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtrit

Z95 = float(ndtri(0.975))
#: No summary of fewer patients than this is computed, so none can reach a report.
FEWEST_PATIENTS = 5


class Estimate(NamedTuple):
    """Arrays of one shape. An entry that cannot be estimated is NaN."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def column(self, index: int) -> Estimate:
        return Estimate(*(field[:, index] for field in self))

    def without(self, hidden: np.ndarray) -> Estimate:
        return Estimate(*(np.where(hidden, np.nan, field) for field in self))


def wilson_interval(proportion: Any, count: Any) -> tuple[Any, Any]:
    """Return the score interval of Wilson (1927), which holds up for rare events."""
    pad = Z95**2 / count
    half = np.sqrt(pad * proportion * (1 - proportion) + pad**2 / 4)
    return (proportion + pad / 2 - half) / (1 + pad), (proportion + pad / 2 + half) / (1 + pad)


def auc(events: np.ndarray, scores: np.ndarray, weights: np.ndarray | float = 1.0) -> float:
    """Return the chance that a row with the event outscores one without, ties counting half."""
    position = np.unique(scores, return_inverse=True)[1]
    cases, others = (np.bincount(position, side * weights) for side in (events, ~events))
    return float(cases @ (np.cumsum(others) - others / 2) / (cases.sum() * others.sum()))


def weighted_means(
    membership: np.ndarray | sparse.csr_array,
    values: np.ndarray,
    *,
    is_proportion: np.ndarray,
    patients: np.ndarray,
    weights: np.ndarray | None = None,
) -> Estimate:
    """Average every column of `values` over every group, as (groups, columns) arrays.

    `membership` is (groups, rows) and may be fractional. `weights`, shaped like `values`, also
    weights single cells. A patient's rows are taken to be fully correlated, so repeat visits
    never narrow an interval.
    """
    membership = membership.astype(float, copy=False)
    seen = ~np.isnan(values)
    cell_weights = seen * (1.0 if weights is None else weights)
    offset = np.where(is_proportion, 0, np.nansum(values, axis=0) / np.maximum(seen.sum(axis=0), 1))
    centred = np.where(seen, values - offset, 0)
    by_patient = membership @ sparse.csr_array(
        (np.ones(len(patients)), (np.arange(len(patients)), patients)),
        shape=(len(patients), patients.max(initial=0) + 1),
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        total = membership @ cell_weights
        mean = membership @ (cell_weights * centred) / total
        variance = np.maximum(membership @ (cell_weights * centred**2) / total - mean**2, 0)
        # Kish's effective number, with each row weighed against all of its patient's in the group.
        count = total**2 / ((membership * by_patient[:, patients]) @ cell_weights**2)
        count = np.where(count >= FEWEST_PATIENTS - 1e-9, count, np.nan)
        mean = np.where(np.isnan(count), np.nan, mean + offset)
        mean[np.abs(mean) < 1e-12 * np.abs(offset)] = 0  # A mean of zeros, but for rounding.
        half = stdtrit(count - 1, 0.975) * np.sqrt(variance / (count - 1))
        low, high = wilson_interval(np.clip(mean, 0, 1), count)
    return Estimate(
        mean, np.where(is_proportion, low, mean - half), np.where(is_proportion, high, mean + half)
    )
