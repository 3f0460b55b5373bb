"""Naive Bayes, and any scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import clone
from sklearn.naive_bayes import CategoricalNB

from phenotree.core.seeds import draw_seed
from phenotree.learning.experts.expert import bounded_logit
from phenotree.learning.forest import edges_after
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.storage.archive import storable

Generator = np.random.Generator
_BINS = 5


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
    edges = [_fifths(column) for column in rows.T]
    bins = np.column_stack([np.searchsorted(*pair) for pair in zip(edges, rows.T, strict=True)])
    # With the classes weighted alike, smoothing shrinks each likelihood ratio towards 1.
    weights = 1 / np.where(labels, labels.mean(), 1 - labels.mean())
    fits = [
        CategoricalNB(alpha=each, min_categories=_BINS).fit(bins, labels, weights)
        for each in smoothing
    ]
    ratios = np.dstack([np.diff(fit.feature_log_prob_, axis=1)[:, 0] for fit in fits])
    return NaiveBayesFit(edges, ratios, float(logit(labels.mean())))


def _fifths(column: np.ndarray) -> np.ndarray:
    """Return the edges between a column's levels or, if it has more than five, its fifths."""
    ordered = np.sort(column)
    if len(places := np.flatnonzero(np.diff(ordered))) >= _BINS:
        quantiles = ordered[np.arange(1, _BINS) * (len(ordered) - 1) // _BINS]
        places = np.searchsorted(ordered, quantiles, side="right") - 1
    return edges_after(ordered, places, FEWEST_PATIENTS)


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
