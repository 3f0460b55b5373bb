"""Combine the analyses of several completed tables."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from phenotree.core.errors import InputError


class Pooled(NamedTuple):
    estimate: np.ndarray
    standard_error: np.ndarray
    #: The ends of the 95% interval.
    low: np.ndarray
    high: np.ndarray


def pool(estimates: ArrayLike, variances: ArrayLike, *, residual_df: float = 1e9) -> Pooled:
    """Apply Rubin's rules, with the degrees of freedom of Barnard and Rubin (1999).

    Parameters
    ----------
    estimates, variances
        The estimates and their squared standard errors, with a row for each completed table.
    residual_df
        The degrees of freedom that the analysis would have had with complete data.

    Examples
    --------
    >>> import phenotree as pt
    >>> pooled = pt.pool([1.0, 1.2, 1.4], [0.04, 0.04, 0.04])
    >>> round(float(pooled.estimate), 2), round(float(pooled.standard_error), 2)
    (1.2, 0.31)
    """
    estimates, variances = np.asarray(estimates, dtype=float), np.asarray(variances, dtype=float)
    if estimates.shape != variances.shape or estimates.ndim == 0 or len(estimates) < 2:
        raise InputError("Pooling needs an estimate and a variance from each of 2 or more tables.")
    count = len(estimates)
    between = (1 + 1 / count) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    lost = between / total
    observed_df = (residual_df + 1) / (residual_df + 3) * residual_df * (1 - lost)
    half = stdtrit(1 / (lost**2 / (count - 1) + 1 / observed_df), 0.975) * np.sqrt(total)
    mean = estimates.mean(axis=0)
    return Pooled(mean, np.sqrt(total), mean - half, mean + half)
