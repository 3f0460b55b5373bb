"""Learners made of decision trees."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from phenotree.core.seeds import draw_seed
from phenotree.learning.boosting import REPEATABLE
from phenotree.learning.experts.expert import bounded_logit, whole
from phenotree.learning.forest import BinnedRows, Forest, Nodes, grow_tree, mean_vote
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.storage.archive import storable

if TYPE_CHECKING:
    from lightgbm import Booster

Generator = np.random.Generator
_TREES, _SMALLEST_SPLIT = 150, 20
_BOOSTING = {"objective": "binary", "min_data_in_leaf": 12, "lambda_l2": 3.0, **REPEATABLE}


@storable("TreesFit", "edges nodes starts node_sizes")
@dataclass(frozen=True)
class TreesFit:
    edges: list[np.ndarray]
    #: The fields of all trees' nodes, side by side, and where each tree after the first starts.
    nodes: np.ndarray
    starts: np.ndarray
    #: For a forest, whose trees vote. Without them, each tree is a fit of its own.
    node_sizes: np.ndarray | None = None

    @classmethod
    def of(
        cls, rows: BinnedRows, trees: list[Nodes], node_sizes: np.ndarray | None = None
    ) -> TreesFit:
        starts = np.cumsum([len(tree.left) for tree in trees[:-1]], dtype=int)
        return cls(rows.edges, np.hstack(trees), starts, node_sizes)

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        binned = BinnedRows(np.empty(0), self.edges).like(rows)
        trees = [Nodes(*fields) for fields in np.hsplit(self.nodes, self.starts)]
        if self.node_sizes is not None:
            return bounded_logit(mean_vote(trees, binned, self.node_sizes)[:, ::-1])
        unlimited = np.zeros(1, dtype=np.int64)
        return bounded_logit(np.hstack([mean_vote([tree], binned, unlimited) for tree in trees]))


@storable("BoostedFit", "stages")
@dataclass(frozen=True)
class BoostedFit:
    #: For each value of the knob, a booster and how many of its rounds to use.
    stages: list[tuple[Booster, int]]

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [
                np.asarray(model.predict(rows, num_iteration=rounds, raw_score=True, num_threads=1))
                for model, rounds in self.stages
            ]
        )


def random_forest(
    rows: np.ndarray, labels: np.ndarray, power: float, node_sizes: np.ndarray, rng: Generator
) -> TreesFit:
    """Try the number of columns to the given `power` at each split."""
    binned = BinnedRows.of(rows, FEWEST_PATIENTS)
    forest = Forest(
        binned,
        labels,
        groups=np.arange(len(rows)),
        n_trees=_TREES,
        max_features=max(1, round(rows.shape[1] ** power)),
        node_sizes=whole(node_sizes[::-1]).tolist(),
        rng=rng,
        smallest_leaf=FEWEST_PATIENTS,
    )
    return TreesFit.of(binned, forest.trees, forest.node_sizes)


def pruned_tree(
    rows: np.ndarray, labels: np.ndarray, _: None, costs: np.ndarray, rng: Generator
) -> TreesFit:
    """Grow one tree, and cut each branch that lowers the impurity by less than its leaves cost."""
    binned = BinnedRows.of(rows, FEWEST_PATIENTS)
    tree = grow_tree(
        binned, labels, np.ones(len(rows)), rows.shape[1], _SMALLEST_SPLIT, rng, FEWEST_PATIENTS
    )
    impurity = tree.positives * (1 - tree.positives / tree.size)
    best = impurity[:, None] + costs * impurity[0]
    left = np.tile(tree.left[:, None], len(costs))
    for node in np.flatnonzero(tree.left)[::-1]:
        below = best[tree.left[node]] + best[tree.left[node] + 1]
        left[node, below >= best[node]] = 0
        best[node] = np.minimum(best[node], below)
    return TreesFit.of(binned, [tree._replace(left=kept) for kept in left.T])


def boosted_trees(
    rows: np.ndarray,
    labels: np.ndarray,
    leaves: int,
    rounds: np.ndarray,
    rng: Generator,
    *,
    n_rising: int = 0,
) -> BoostedFit:
    """Boost so that the log-odds never fall as any of the first `n_rising` columns rises."""
    settings: dict[str, Any] = {
        "num_leaves": leaves,
        "learning_rate": 0.08,
        "feature_fraction": 0.7,
    }
    if n_rising:
        settings["monotone_constraints"] = [int(i < n_rising) for i in range(rows.shape[1])]
    [booster] = _boost(rows, labels, settings, [whole(rounds).max()], rng)
    return BoostedFit([(booster, count) for count in whole(rounds).tolist()])


def dart(
    rows: np.ndarray, labels: np.ndarray, leaves: int, rounds: np.ndarray, rng: Generator
) -> BoostedFit:
    """Boost with dropout. Later rounds rescale earlier trees, so each count keeps a copy."""
    settings = {"boosting": "dart", "num_leaves": leaves, "learning_rate": 0.25}
    settings |= {"feature_fraction": 0.5, "max_drop": 5}
    counts = whole(rounds).tolist()
    return BoostedFit(list(zip(_boost(rows, labels, settings, counts, rng), counts, strict=True)))


def _boost(
    rows: np.ndarray,
    labels: np.ndarray,
    settings: dict[str, Any],
    counts: list[int],
    rng: Generator,
) -> list[Booster]:
    """Return the booster as it stood after each of the rising `counts` of rounds."""
    import lightgbm  # Slow to import.

    settings = _BOOSTING | settings | {"seed": draw_seed(rng), "feature_pre_filter": False}
    booster, stages = (
        lightgbm.Booster(settings, lightgbm.Dataset(rows, labels, params=settings)),
        [],
    )
    for more in np.diff([0, *counts]):
        for _ in range(more):
            booster.update()
        stages.append(lightgbm.Booster(model_str=_without_ranges(booster.model_to_string())))
    return stages


def _without_ranges(model: str) -> str:
    """LightGBM notes each column's least and greatest value, though it predicts without them."""
    return re.sub(r"(?m)^feature_infos=.*", lambda line: re.sub(r"\[\S*\]", "none", line[0]), model)
