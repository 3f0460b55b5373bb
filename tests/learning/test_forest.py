import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import brier_score_loss, roc_auc_score

from phenotree.learning.forest import BinnedRows, Forest


def grow(rows, labels, groups=None, node_sizes=(2,)):
    binned = BinnedRows.of(rows)
    groups = np.arange(len(rows)) if groups is None else groups
    rng = np.random.default_rng(0)
    return binned, Forest(
        binned, labels, groups=groups, n_trees=100, max_features=3, node_sizes=node_sizes, rng=rng
    )


def test_it_is_as_accurate_as_scikit_learns_forest_at_each_node_size():
    rows, labels = make_classification(3000, 12, n_informative=6, flip_y=0.1, random_state=0)
    binned, forest = grow(rows[:1500], labels[:1500], node_sizes=(2, 200))
    for column, distinct_rows in enumerate([2, 126]):  # A bootstrap sample holds 63% of the rows.
        peer = RandomForestClassifier(
            max_features=3, min_samples_split=distinct_rows, random_state=0
        )
        expected = peer.fit(rows[:1500], labels[:1500]).predict_proba(rows[1500:])[:, 1]
        ours = forest.predict(binned.like(rows[1500:]))[:, column]
        loss = brier_score_loss(labels[1500:], ours)
        assert np.corrcoef(ours, expected)[0, 1] > 0.98
        assert loss == pytest.approx(brier_score_loss(labels[1500:], expected), abs=0.004)
        assert loss == pytest.approx(
            brier_score_loss(labels[:1500], forest.out_of_bag[:, column]), abs=0.015
        )


def test_a_gap_can_itself_be_the_signal():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(400, 3)), rng.random(400) < 0.5
    rows[labels, 0] = np.nan
    assert roc_auc_score(labels, grow(rows, labels)[1].out_of_bag[:, 0]) == 1


def test_out_of_bag_rows_are_not_given_away_by_their_group():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 4)
    rows, labels = rng.normal(size=(200, 5))[groups], (rng.random(200) < 0.5)[groups]
    assert roc_auc_score(labels, grow(rows, labels)[1].out_of_bag[:, 0]) > 0.95
    assert roc_auc_score(labels, grow(rows, labels, groups)[1].out_of_bag[:, 0]) < 0.62
