"""What one repetition of an experiment gives: its scores, and what its model learned.

A simulation can ask a model what a real study cannot: how far its score moves when the very same
individuals are given the signal alone, or the confounder or batch (the nuisance) alone.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from phenotree.causal.experiments.lasso import Lasso
from phenotree.causal.graph import CausalGraph
from phenotree.stats.logistic import Matrix

CORRECTIONS = (None, "in_folds", "published")
_LARGEST = 30
#: A feature that an intervention moves by fewer standard deviations does not respond to it.
_FAINTEST = 0.1


class Trial(NamedTuple):
    scores: dict[str, float]
    #: The largest coefficients, for a change of one standard deviation, and what moves each.
    features: pd.DataFrame


class Scenario(Protocol):
    @property
    def source(self) -> CausalGraph: ...

    def run(self, seed: int) -> Trial: ...


class Responses(NamedTuple):
    """The mean change in each feature that the signal causes, and that the nuisance causes."""

    signal: np.ndarray
    nuisance: np.ndarray


def intervene(
    graph: CausalGraph,
    causes: Mapping[str, tuple[Hashable, Hashable]],
    encode: Callable[[dict[str, Any]], Matrix],
    count: int,
    seed: int,
) -> Responses:
    """Switch each cause, the signal and then any nuisance, from its first value to its second."""
    everyone, off = graph.without(*graph.selections), {n: pair[0] for n, pair in causes.items()}

    def means(values: dict[str, Hashable]) -> np.ndarray:
        drawn = everyone.do(**values).sample(count, random_state=seed)
        return np.full(count, 1 / count) @ encode(drawn)

    plain = means(off)
    signal, *others = (means(off | {name: on}) - plain for name, (_, on) in causes.items())
    return Responses(signal, others[0] if others else np.zeros_like(signal))


def scores_on_test(model: Lasso, rows: Matrix, labels: np.ndarray) -> dict[str, float]:
    return {f"test_{name}": value for name, value in model.scores(rows, labels).items()}


def judge(
    model: Lasso, scores: dict[str, float], names: Sequence[str], responses: Responses
) -> Trial:
    """Add to a model's scores how far each cause moves its logit, in standard deviations."""
    effects = model.coefficients * model.spreads
    used = int(np.count_nonzero(effects))
    learned = {
        f"{cause}_effect": float(model.coefficients @ response / (model.logit_spread or 1))
        for cause, response in responses._asdict().items()
    }
    largest = np.argsort(-np.abs(effects), kind="stable")[: min(_LARGEST, used)]
    moves = np.abs(responses)[:, largest] / model.spreads[largest]
    origins = np.array(Responses._fields)[moves.argmax(axis=0)]
    features = {
        "feature": [names[column] for column in largest],
        "origin": np.where(moves.max(axis=0) < _FAINTEST, "neither", origins),
        "coefficient": effects[largest],
    }
    return Trial(scores | learned | {"n_features": used}, pd.DataFrame(features))
