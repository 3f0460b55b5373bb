"""Reduced-feature models (Saar-Tsechansky and Provost 2007): one for each missingness pattern."""

from collections.abc import Callable

import numpy as np

from phenotree.comparison.learners import Fitted

_FEWEST_IN_CLASS = 15


def fit_reduced(
    rows: np.ndarray,
    labels: np.ndarray,
    most_patterns: int,
    learn: Callable[[np.ndarray, np.ndarray], Fitted],
) -> Fitted:
    """Fit a model to the columns of each common pattern, on the training rows that have them all.

    `learn` takes the features of some training rows, and the mask that marks those rows. A row is
    predicted by the richest model that needs nothing that it lacks. Where there is none, as when
    missing values are scattered everywhere, they are imputed with means.
    """
    seen = ~np.isnan(rows)
    patterns, counts = np.unique(seen, axis=0, return_counts=True)
    common = patterns[np.argsort(-counts, kind="stable")[:most_patterns]]
    # What all of those have, and what no row lacks, serve the rarer patterns.
    candidates = np.unique([*common, common.all(axis=0), seen.all(axis=0)], axis=0)
    models = []
    for columns in sorted(candidates, key=np.count_nonzero):
        having = seen[:, columns].all(axis=1)
        if columns.any() and np.bincount(labels[having], minlength=2).min() >= _FEWEST_IN_CLASS:
            models.append((columns, having, learn(rows[having][:, columns], having)))
    means = np.nanmean(rows, axis=0)
    fallback = learn(np.where(seen, rows, means), np.ones(len(rows), dtype=bool))

    def predict(new: np.ndarray) -> np.ndarray:
        probabilities = fallback.predict(np.where(np.isnan(new), means, new))
        for columns, _, model in models:
            served = ~np.isnan(new[:, columns]).any(axis=1)
            probabilities[served] = model.predict(new[served][:, columns])
        return probabilities

    training = fallback.training.copy()
    for _, having, model in models:
        training[having] = model.training
    return Fitted(training, predict)
