from itertools import islice

import numpy as np
import pytest
from scipy.stats import multivariate_t

from phenotree.geometry.subtypes.links import Link, Links
from phenotree.geometry.subtypes.mixture import Criterion, by_bic, grow

MEANS = np.array([[0.0, 0, 0, 0], [6, 0, 3, 0], [0, 7, 0, -3]])
SCATTER = 0.5 + 0.5 * np.eye(4)
NO_FLOOR = Criterion(np.zeros((4, 4)))


@pytest.fixture(scope="module")
def points():
    sizes = [2400, 540, 60]
    noise = multivariate_t(shape=SCATTER, df=8, seed=0).rvs(sum(sizes))
    return MEANS.repeat(sizes, axis=0) + noise


def test_the_planted_parameters_are_recovered(points):
    mixture = by_bic(points, NO_FLOOR, len(points))
    order = np.argsort(-mixture.proportions)
    assert mixture.proportions[order] == pytest.approx([0.8, 0.18, 0.02], abs=0.005)
    assert mixture.means[order] == pytest.approx(MEANS, abs=0.3)
    assert np.linalg.inv(mixture.whitening.T @ mixture.whitening) == pytest.approx(SCATTER, abs=0.1)


def test_memberships_and_densities_match_scipy(points):
    mixture = by_bic(points, NO_FLOOR, len(points))
    shape = np.linalg.inv(mixture.whitening.T @ mixture.whitening)
    joint = np.array([multivariate_t(mean, shape, df=8).pdf(points) for mean in mixture.means])
    joint *= mixture.proportions[:, None]
    memberships, log_densities = mixture.expect(points)
    np.testing.assert_allclose(memberships, joint / joint.sum(axis=0), atol=1e-9)
    assert np.ptp(log_densities - np.log(joint.sum(axis=0))) < 1e-9


@pytest.mark.parametrize(
    ("positions", "link"),
    [
        (np.linspace(0, 8, 2000), Link.CONTINUUM),
        (np.random.default_rng(1).exponential(2, 2000), Link.CONTINUUM),
        (np.repeat([0, 4.5], [1700, 300]), Link.SHOULDER),
        (np.repeat([0, 3.7], 1000), Link.DIP),
        (np.repeat([0, 8], 1000), Link.EMPTY),
    ],
)
def test_what_lies_between_two_components(positions, link):
    points = np.random.default_rng(0).normal(size=(2000, 4)) + positions[:, None] / 2
    _, mixture = islice(grow(points, NO_FLOOR), 2)
    assert Links(mixture, points, NO_FLOOR.floor, 1).between((0,), (1,)) == link
