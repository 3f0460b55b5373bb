"""The two learners by which every way of handling missing values is judged."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from phenotree.core.seeds import stream
from phenotree.learning.forest import BinnedRows, Forest
from phenotree.stats.logistic import fit_logistic
from phenotree.stats.metrics import mcc, prevalence_threshold

NODE_SIZES = (5, 20, 80)
FEATURE_RULES: dict[str, Callable[[int], float]] = {
    "sqrt": np.sqrt,
    "third": lambda width: width / 3,
}


class Fitted(NamedTuple):
    """A learner's probabilities for its training rows, and its way to get them for others."""

    #: Out of bag, for a forest.
    training: np.ndarray
    predict: Callable[[np.ndarray], np.ndarray]

    def threshold(self, labels: np.ndarray) -> float:
        return prevalence_threshold(labels, self.training)

    def training_mcc(self, labels: np.ndarray) -> float:
        return mcc(labels, self.training > self.threshold(labels))


def fit_forests(
    rows: np.ndarray, labels: np.ndarray, groups: np.ndarray, *, trees: int, seed: int
) -> dict[tuple[str, int], Fitted]:
    """Fit every forest of the grid, keyed by its rule for features a split and its node size."""
    binned, fits = BinnedRows.of(rows), dict[tuple[str, int], Fitted]()

    def columns_of(forest: Forest) -> Iterator[Fitted]:
        answers: dict[bytes, np.ndarray] = {}  # One pass through the trees serves every node size.

        def predict(column: int, new: np.ndarray) -> np.ndarray:
            if (key := new.tobytes()) not in answers:
                answers.clear()
                answers[key] = forest.predict(binned.like(new))
            return answers[key][:, column]

        for column, training in enumerate(forest.out_of_bag.T):
            yield Fitted(training, partial(predict, column))

    for rule, count in FEATURE_RULES.items():
        # Every method draws the same bootstrap samples, which steadies their differences.
        forest = Forest(
            binned,
            labels,
            groups=groups,
            n_trees=trees,
            max_features=max(1, int(count(rows.shape[1]))),
            node_sizes=NODE_SIZES,
            rng=stream(seed, "forest"),
        )
        fits |= {
            (rule, size): fit for size, fit in zip(NODE_SIZES, columns_of(forest), strict=True)
        }
    return fits


def best_forest(fits: dict[tuple[str, int], Fitted], labels: np.ndarray) -> tuple[str, int]:
    return max(fits, key=lambda setting: fits[setting].training_mcc(labels))


def fit_regression(rows: np.ndarray, labels: np.ndarray) -> Fitted:
    mean, deviation = rows.mean(axis=0), np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1)
    model = fit_logistic((rows - mean) / deviation, labels, ridge=1.0)

    def predict(new: np.ndarray) -> np.ndarray:
        return model.predict((new - mean) / deviation)

    return Fitted(predict(rows), predict)
