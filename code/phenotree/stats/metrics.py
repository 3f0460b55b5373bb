"""How good predicted probabilities of a yes/no label are."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from phenotree.stats.estimates import auc

METRICS = ("mcc", "auc", "precision", "recall", "f1", "brier")


def prevalence_threshold(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """Return the threshold that calls as many training rows positive as there are.

    At 0.5, a rare label is never called, and every method scores an MCC of 0.
    """
    values, counts = np.unique(probabilities, return_counts=True)
    cut = np.abs(np.cumsum(counts) - (len(labels) - labels.sum())).argmin()
    return float(values[cut : cut + 2].mean())


def mcc(labels: np.ndarray, calls: np.ndarray) -> float:
    """Return Matthews' correlation between two yes/no arrays, or 0 if either is constant."""
    actual, called = labels.mean(), calls.mean()
    spread = np.sqrt(actual * (1 - actual) * called * (1 - called))
    return float(((labels & calls).mean() - actual * called) / spread) if spread else 0.0


def classification_scores(
    labels: np.ndarray, probabilities: np.ndarray, threshold: float
) -> dict[str, float]:
    calls = probabilities > threshold
    hits = (labels & calls).sum()
    return {
        "mcc": mcc(labels, calls),
        "auc": auc(labels, probabilities),
        "precision": hits / max(calls.sum(), 1),
        "recall": hits / labels.sum(),
        "f1": 2 * hits / (labels.sum() + calls.sum()),
        "brier": float(np.mean((probabilities - labels) ** 2)),
    }


def reliability(labels: np.ndarray, chances: np.ndarray) -> pd.DataFrame:
    """Return the count, mean prediction and proportion of positives in ten equal ranges."""
    table = pd.DataFrame({"predicted": chances, "observed": labels.astype(float)})
    bins = table.groupby(np.minimum(chances * 10, 9).astype(int))
    return bins.mean().assign(count=bins.size())


def overlap_factor(splits: int, test_proportion: float) -> float:
    """Return the variance of a mean over random splits, as a multiple of one split's.

    Splits share rows, so more of them help less than fresh samples would (Nadeau and Bengio
    2003, Machine Learning 52:239).
    """
    return 1 / splits + test_proportion / (1 - test_proportion)


def resampled_margin(scores: np.ndarray, test_proportion: float) -> np.ndarray:
    """Return the half-width of a 95% interval for the mean over splits, which are the last axis."""
    count = scores.shape[-1]
    variance = scores.var(axis=-1, ddof=1) * overlap_factor(count, test_proportion)
    return stdtrit(count - 1, 0.975) * np.sqrt(variance)
