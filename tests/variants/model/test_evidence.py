"""What held-out genes support."""

import numpy as np
from scipy.special import expit, logit

from phenotree.variants.model.evidence import HeldOut, evidence_thresholds


def test_evidence_thresholds_lie_just_beyond_the_exact_ones():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 3, 60_000)
    labels = rng.random(len(scores)) < expit(scores)  # So the likelihood ratio is exp(score).
    genes, weights = rng.integers(500, size=len(scores)), np.ones(len(scores))
    found = evidence_thresholds(HeldOut(scores, labels, weights, genes), rng)
    for strength, ratio in {"supporting": 2.41, "moderate": 5.79, "strong": 33.5}.items():
        assert 0 < found[f"PP3 {strength}"] - np.log(ratio) + logit(labels.mean()) < 0.6
        assert 0 < -found[f"BP4 {strength}"] - np.log(ratio) - logit(labels.mean()) < 0.6
    assert evidence_thresholds(HeldOut(scores, rng.permutation(labels), weights, genes), rng) == {}
