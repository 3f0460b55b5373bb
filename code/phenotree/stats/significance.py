"""Significance tests over many columns at once, fit for sparse tables."""

import numpy as np
from scipy.special import ndtr
from scipy.stats import false_discovery_control, hypergeom, rankdata


def exact_p(
    hits: np.ndarray, group: np.ndarray, all_hits: np.ndarray, total: np.ndarray
) -> np.ndarray:
    """Return Fisher's exact p, as twice the smaller tail, that `group` rows have `hits`."""
    lower = hypergeom.cdf(hits, total, all_hits, group)
    upper = hypergeom.sf(hits - 1, total, all_hits, group)
    return np.minimum(2 * np.minimum(lower, upper), 1)


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """Rank each column about 0, with ties averaged and missing values at 0."""
    seen = (~np.isnan(values)).sum(axis=0)
    return np.nan_to_num(rankdata(values, axis=0, nan_policy="omit") - (seen + 1) / 2)


def rank_sum_p(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return Mann–Whitney p for each group (a row of `groups`) against the rest, in each column."""
    seen, ranks = ~np.isnan(values), centred_ranks(values)
    total, inside = seen.sum(axis=0), groups.astype(float) @ seen
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = inside * (total - inside) / (total * (total - 1)) * (ranks**2).sum(axis=0)
        return np.where(variance > 0, 2 * ndtr(-np.abs(groups @ ranks) / np.sqrt(variance)), np.nan)


def q_values(p: np.ndarray) -> np.ndarray:
    """Control the false-discovery rate (Benjamini and Hochberg 1995) over the p that exist."""
    q, tested = np.full(np.shape(p), np.nan), ~np.isnan(p)
    if tested.any():
        q[tested] = false_discovery_control(np.asarray(p)[tested])
    return q


def combined_p(p: np.ndarray) -> float:
    """Return Simes's (1986) p that none of several null hypotheses is false."""
    return float(np.nanmin(q_values(p))) if not np.isnan(p).all() else np.nan
