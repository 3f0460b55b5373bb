"""Respace ordinal levels so that the variables correlate as strongly as their order allows.

The criterion, the sum of squared correlations, is that of Golovenkin et al. (2020), GigaScience
9:giaa128. It is raised one variable at a time by isotonic regression.
"""

import numpy as np
from scipy.optimize import isotonic_regression

from phenotree.tables.scales import FARTHEST_SCORE, standardised

_MOST_SWEEPS = 20
_TOLERANCE = 1e-3
# Isotonic regression ties levels. A part of the univariate scores keeps every level recoverable.
_UNIVARIATE_WEIGHTS = np.linspace(0.1, 1, 10)


def scale_ordinals(
    scores: np.ndarray, ordinals: dict[int, tuple[np.ndarray, np.ndarray]]
) -> dict[int, np.ndarray]:
    """Return new level scores for ordinal columns, with the mean and variance of the old.

    `ordinals` maps a column of `scores` to its rows' codes and its levels' univariate scores.
    Missing values count as the column's mean, so they add nothing to any correlation.
    """
    unit = np.asfortranarray(_unit_columns(scores))
    best = {index: start for index, (_, start) in ordinals.items()}
    for _ in range(_MOST_SWEEPS):
        largest_change = 0.0
        for index, (codes, start) in ordinals.items():
            seen = ~np.isnan(codes)
            levels = np.rint(codes[seen]).astype(np.intp)
            correlations = unit.T @ unit[:, index]
            correlations[index] = 0
            respaced = _respace(start, levels, (unit @ correlations)[seen])
            largest_change = max(largest_change, np.abs(respaced - best[index]).max())
            best[index] = respaced
            centred = respaced[levels] - respaced[levels].sum() / max(len(levels), 1)
            unit[seen, index] = centred / max(np.sqrt(centred @ centred), 1e-12)
        if largest_change < _TOLERANCE:
            break
    return best


def _respace(start: np.ndarray, levels: np.ndarray, target: np.ndarray) -> np.ndarray:
    counts = np.maximum(np.bincount(levels, minlength=len(start)), 0.5)
    means = np.bincount(levels, weights=target, minlength=len(start)) / counts
    fitted = isotonic_regression(means, weights=counts).x
    if np.ptp(fitted) < 1e-12:
        return start
    mean = counts @ start / counts.sum()
    deviation = np.sqrt(counts @ (start - mean) ** 2 / counts.sum())
    fitted = standardised(fitted, counts)
    for weight in _UNIVARIATE_WEIGHTS:
        blend = (1 - weight) * fitted + weight * (start - mean) / deviation
        respaced = mean + deviation * standardised(blend, counts)
        # Two variables that share a rare level would otherwise push it out without limit.
        if np.abs(respaced - mean).max() <= FARTHEST_SCORE:
            return respaced
    return start


def _unit_columns(scores: np.ndarray) -> np.ndarray:
    seen = np.maximum((~np.isnan(scores)).sum(axis=0), 1)
    centred = np.nan_to_num(scores - np.nansum(scores, axis=0) / seen)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
