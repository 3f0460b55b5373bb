import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from phenotree.stats.delong import estimate_auc
from phenotree.stats.estimates import Z95

RNG = np.random.default_rng(0)
LABELS, STRATA = RNG.random(80) < 0.4, np.repeat([0, 1], 40)
SCORES = RNG.integers(6, size=(80, 2)) + 1.0 * LABELS[:, None]


def wins(scores):
    return np.sign(scores[LABELS][:, None] - scores[~LABELS]) / 2 + 0.5


def delong_margin(pairs):
    return Z95 * np.sqrt(sum(pairs.mean(a).var(ddof=1) / pairs.shape[1 - a] for a in (0, 1)))


def test_the_interval_and_the_paired_difference_are_delongs():
    first, second = (estimate_auc(LABELS, column) for column in SCORES.T)
    assert first.value == pytest.approx(wins(SCORES[:, 0]).mean())
    assert first.margin() == pytest.approx(delong_margin(wins(SCORES[:, 0])))
    expected = delong_margin(wins(SCORES[:, 0]) - wins(SCORES[:, 1]))
    assert (first - second).margin() == pytest.approx(expected)


def test_weights_and_missing_scores_match_scikit_learn():
    weights, scores = np.linspace(1, 3, 80), SCORES.copy()
    scores[:9, 1] = np.nan
    expected = [
        roc_auc_score(LABELS[first:], SCORES[first:, column], sample_weight=weights[first:])
        for column, first in enumerate([0, 9])
    ]
    assert estimate_auc(LABELS, scores, weights=weights).value == pytest.approx(expected)


def test_strata_of_one_size_are_weighted_by_their_pairs():
    parts = [STRATA == 0, STRATA == 1]
    within = [roc_auc_score(LABELS[part], SCORES[part, 0]) for part in parts]
    expected = np.average(within, weights=[LABELS[part].var() for part in parts])
    assert estimate_auc(LABELS, SCORES[:, 0], strata=STRATA).value == pytest.approx(expected)


def test_repeating_each_patient_does_not_narrow_the_interval():
    rows = np.repeat(np.arange(80), 4)
    repeated = estimate_auc(LABELS[rows], SCORES[rows]).margin(rows)
    assert repeated == pytest.approx(estimate_auc(LABELS, SCORES).margin(), rel=0.02)


def test_one_class_gives_no_estimate():
    assert np.isnan(estimate_auc(np.ones(80, bool), SCORES[:, 0]).interval()).all()
