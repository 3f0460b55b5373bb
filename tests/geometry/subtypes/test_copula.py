import numpy as np
import pytest

from phenotree.geometry.subtypes.copula import Copula

CORRELATIONS = np.array(
    [[1, 0.7, -0.5, 0.3], [0.7, 1, -0.3, 0.5], [-0.5, -0.3, 1, 0], [0.3, 0.5, 0, 1]]
)


def recorded(latent):
    first, second, third, fourth = latent.T
    return np.column_stack(
        [first > 1, second > -0.3, np.digitize(third, [-1, 0.5]), np.exp(fourth)]
    )


def test_the_correlations_are_those_of_the_latent_variables():
    rng = np.random.default_rng(0)
    copula = Copula(recorded(rng.multivariate_normal(np.zeros(4), CORRELATIONS, 20_000)), [], rng)
    assert copula.root @ copula.root.T == pytest.approx(CORRELATIONS, abs=0.025)


@pytest.mark.parametrize("degrees", [4, 8, 1e6])
def test_the_tails_are_as_heavy_as_the_real_ones(degrees):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 12)) / np.sqrt(rng.chisquare(degrees, (3000, 1)) / degrees)
    assert Copula(rows, [], rng).tails == pytest.approx(1 / degrees, abs=0.035)


@pytest.mark.parametrize("seed", range(5))
def test_each_table_has_the_real_values_and_missing_cells(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(20, 200)
    codes = recorded(rng.multivariate_normal(np.zeros(4), CORRELATIONS, count))
    codes = np.column_stack([codes, rng.integers(4, size=count), np.ones(count)])
    codes[rng.random(codes.shape) < 0.15] = np.nan
    for table in np.split(Copula(codes, [4], rng).draw(3, rng), 3):
        np.testing.assert_array_equal(np.isnan(table), np.isnan(codes))
        np.testing.assert_array_equal(np.sort(table, axis=0), np.sort(codes, axis=0))
