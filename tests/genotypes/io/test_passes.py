import numpy as np
import pytest

from phenotree.genotypes.io import passes


@pytest.mark.parametrize("seed", range(12))
def test_sums_by_lookup_are_plain_products(cohort, seed, monkeypatch):
    monkeypatch.setattr(passes, "_BLOCK_BYTES", 2000)
    rng = np.random.default_rng(seed)
    people, snps = (rng.permutation(n)[: rng.integers(1, n + 1)] for n in (123, 300))
    part = cohort.take(people).take_snps(snps)
    values, weights = rng.normal(size=(len(snps), 4)), rng.normal(size=(len(snps), 1 + 2 * seed))
    weights[rng.random(weights.shape) < rng.random()] = 0
    copies = part.genotypes()
    codes = np.select([copies == 2, copies == 1, copies == 0], [0, 2, 3], 1)
    expected = values[np.arange(len(snps)), codes] @ weights
    assert passes.weighted_sums(part, values, weights) == pytest.approx(expected)
