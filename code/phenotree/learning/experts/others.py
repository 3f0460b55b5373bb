"""Naive Bayes, the support vector machine, and any scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import clone

from phenotree.core.seeds import draw_seed
from phenotree.learning.experts.expert import bounded_logit
from phenotree.storage.archive import storable

Generator = np.random.Generator
_BINS = 5
#: A kernel's cost grows with the square of its rows.
_MOST_KERNEL_ROWS = 2000


@storable("NaiveBayesFit", "edges ratios prior")
@dataclass(frozen=True)
class NaiveBayesFit:
    edges: list[np.ndarray]
    #: The log likelihood ratio of each bin, as (columns, bins, values of the knob).
    ratios: np.ndarray
    prior: float

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        each = zip(self.ratios, self.edges, rows.T, strict=True)
        ratios = (ratio[np.searchsorted(edges, column)] for ratio, edges, column in each)
        return sum(ratios, start=np.array(self.prior))


@storable("KernelFit", "support gamma weights intercepts")
@dataclass(frozen=True)
class KernelFit:
    #: Training rows.
    support: np.ndarray
    gamma: float
    #: As (support rows, values of the knob).
    weights: np.ndarray
    intercepts: np.ndarray

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        """Return twice the distance from the boundary, which is near to log-odds in scale."""
        blocks = np.array_split(rows, 1 + len(rows) // _MOST_KERNEL_ROWS)
        sums = [_kernel(block, self.support, self.gamma) @ self.weights for block in blocks]
        return 2 * (np.vstack(sums) + self.intercepts)


@storable("ClassifierFit", "classifier")
@dataclass(frozen=True)
class ClassifierFit:
    classifier: Any

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        if hasattr(self.classifier, "predict_proba"):
            return bounded_logit(self.classifier.predict_proba(rows)[:, 1:])
        return self.classifier.decision_function(rows)[:, None]


def naive_bayes(
    rows: np.ndarray, labels: np.ndarray, _: None, smoothing: np.ndarray, rng: Generator
) -> NaiveBayesFit:
    """Count each class in each column's levels, or fifths, plus `smoothing` rows of no class."""
    all_edges, ratios = [], np.zeros((rows.shape[1], _BINS, len(smoothing)))
    for ratio, column in zip(ratios, rows.T, strict=True):
        levels = np.unique(column)
        edges = (levels[1:] + levels[:-1]) / 2
        if len(levels) > _BINS:
            edges = np.quantile(column, np.arange(1, _BINS) / _BINS)
        bins = np.searchsorted(edges, column)
        cases, everyone = (
            np.bincount(part, minlength=_BINS)[:, None] for part in (bins[labels], bins)
        )
        ratio[:] = logit((cases + smoothing * labels.mean()) / (everyone + smoothing))
        all_edges.append(edges)
    prior = float(logit(labels.mean()))
    return NaiveBayesFit(all_edges, ratios - prior, prior)


def support_vectors(
    rows: np.ndarray, labels: np.ndarray, width: float, costs: np.ndarray, rng: Generator
) -> KernelFit:
    """Fit with a radial kernel on a sample, in which the rarer class comes first."""
    from sklearn.svm import SVC  # Slow to import.

    rarity = np.where(labels, labels.mean(), 1 - labels.mean())
    sample = np.sort(np.argsort(rng.random(len(rows)) * rarity)[:_MOST_KERNEL_ROWS])
    rows, labels, gamma = rows[sample], labels[sample], 1 / (width * rows.shape[1])
    kernel, intercepts = _kernel(rows, rows, gamma), np.empty(len(costs))
    weights = np.zeros((len(rows), len(costs)))
    for index, cost in enumerate(costs):
        model = SVC(C=cost, kernel="precomputed", class_weight="balanced").fit(kernel, labels)
        weights[model.support_, index], intercepts[index] = model.dual_coef_[0], model.intercept_[0]
    used = weights.any(axis=1)
    return KernelFit(rows[used], gamma, weights[used], intercepts)


def classifier(
    rows: np.ndarray, labels: np.ndarray, template: Any, _: np.ndarray, rng: Generator
) -> ClassifierFit:
    model = clone(template)
    unseeded = [
        name
        for name, value in model.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    model.set_params(**dict.fromkeys(unseeded, draw_seed(rng)))
    return ClassifierFit(model.fit(rows, labels.astype(int)))


def _kernel(rows: np.ndarray, support: np.ndarray, gamma: float) -> np.ndarray:
    distances = (rows**2).sum(axis=1)[:, None] + (support**2).sum(axis=1) - 2 * rows @ support.T
    return np.exp(-gamma * distances)
