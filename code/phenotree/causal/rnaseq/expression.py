"""Differential expression between two groups, by the model of DESeq2.

Dispersions are shrunk toward their trend with the mean, and fold changes get a Wald test (Love,
Huber and Anders 2014, Genome Biol 15:550). Unlike DESeq2, this filters no outlier or weak gene.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import ndtr, polygamma
from scipy.stats import median_abs_deviation

from phenotree.causal.rnaseq import negative_binomial as nb
from phenotree.causal.rnaseq.counts import design_of, sample_levels, whole_counts
from phenotree.core.errors import InputError, listing
from phenotree.stats.significance import q_values
from phenotree.tables.io.reading import as_table

_LOG_DISPERSIONS = np.linspace(np.log(1e-4), np.log(20), 19)


def differential_expression(
    counts: pd.DataFrame | np.ndarray, group: Any, *, batch: Any = None
) -> pd.DataFrame:
    """Test each gene, allowing for `batch` if given. Samples are the rows of `counts`.

    The fold change is of the group that sorts last over the other. A gene with no read has none.

    Parameters
    ----------
    counts
        Raw read counts, with a column for each gene.
    group, batch
        A label for each sample. A Series is matched to named samples by its index.

    Examples
    --------
    >>> import phenotree as pt
    >>> drawn = pt.causal.SCENARIOS["rnaseq_uncorrected"](genes=100).source.sample(20)
    >>> counts, batch, group = drawn["counts"], drawn["batch"], drawn["group"]
    >>> pt.causal.differential_expression(counts, group, batch=batch).columns.tolist()
    ['mean', 'dispersion', 'log2_fold_change', 'p', 'q']
    """
    reads, groups = whole_counts(counts), sample_levels("group", group, counts)
    if len(groups.categories) != 2:
        raise InputError(f"group must have two levels, not {listing(groups.categories)}.")
    design = design_of(
        sample_levels("batch", np.zeros(len(reads)) if batch is None else batch, counts), groups
    )
    is_seen, sizes = reads.any(axis=0), size_factors(reads)
    genes, cells = reads[:, is_seen].T, np.unique(design, axis=0, return_inverse=True)[1]
    dispersions = shrunken_dispersions(genes, sizes, cells)
    coefficients, information = nb.fit_log_means(genes, sizes, design, dispersions[:, None])
    errors = np.sqrt(np.linalg.inv(information)[:, -1, -1])
    p = 2 * ndtr(-np.abs(coefficients[:, -1]) / errors)
    found = {
        "mean": (genes / sizes).mean(axis=1),
        "dispersion": dispersions,
        "log2_fold_change": coefficients[:, -1] / np.log(2),
        "p": p,
        "q": q_values(p),
    }
    tested = pd.DataFrame(found, index=np.flatnonzero(is_seen)).reindex(range(reads.shape[1]))
    return tested.set_axis(as_table(counts).columns)


def size_factors(reads: np.ndarray) -> np.ndarray:
    """Return each sample's median ratio to the typical one or else its relative depth."""
    if not (is_everywhere := reads.all(axis=0)).any():
        return reads.sum(axis=1) / reads.sum(axis=1).mean()
    logs = np.log(reads[:, is_everywhere])
    return np.exp(np.median(logs - logs.mean(axis=0), axis=1))


def shrunken_dispersions(genes: np.ndarray, sizes: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Return each gene's most probable dispersion, under a log-normal prior around the trend."""
    if (freedom := len(cells) - len(set(cells))) < 1:
        raise InputError("Dispersions need replicates, but every sample is in a group of its own.")
    heights = nb.profile_likelihood(genes, sizes, cells, np.exp(_LOG_DISPERSIONS))
    own, means = nb.peaks(_LOG_DISPERSIONS, heights), (genes / sizes).mean(axis=1)
    is_inside = own > _LOG_DISPERSIONS[1]  # The others look Poisson, and say nothing of the trend.
    if not is_inside.any():
        return np.exp(own)
    floor, excess = dispersion_trend(means[is_inside], np.exp(own[is_inside]))
    trend = np.log(floor + excess / means)
    scatter = median_abs_deviation((own - trend)[is_inside], scale="normal")
    variance = max(scatter**2 - polygamma(1, freedom / 2), 0.25)
    prior = -((_LOG_DISPERSIONS - trend[:, None]) ** 2) / (2 * variance)
    is_outlier = own > trend + 2 * scatter
    return np.exp(np.where(is_outlier, own, nb.peaks(_LOG_DISPERSIONS, heights + prior)))


def dispersion_trend(means: np.ndarray, dispersions: np.ndarray) -> tuple[float, float]:
    """Fit dispersion = a + b / mean by gamma regression, leaving out genes far above it."""
    terms = np.column_stack([np.ones(len(means)), 1 / means])
    fitted = np.array([dispersions.mean(), 1])
    for _ in range(20):
        trend = terms @ fitted
        near = dispersions < 15 * trend
        fitted = nnls((terms / trend[:, None])[near], (dispersions / trend)[near])[0]
    return float(fitted[0]), float(fitted[1])
