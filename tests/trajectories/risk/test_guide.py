import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score

import phenotree as pt


@pytest.fixture(scope="module")
def planted():
    """Two routes to death, beside larger clusters that have nothing to do with it."""
    rng, count = np.random.default_rng(0), 1500
    route, values = rng.choice(3, count, p=[0.7, 0.15, 0.15]), rng.normal(size=(count, 20))
    values[:, :6] += (route[:, None] == [1, 1, 1, 2, 2, 2]) * rng.uniform(2, 4, (count, 1))
    values[:, 6:] += 2 * rng.normal(size=(3, 14))[rng.integers(3, size=count)]
    died = rng.random(count) < expit(0.35 * values[:, :6].sum(axis=1) - 2.5)
    return pd.DataFrame(values).add_prefix("x").assign(died=died), route


def test_the_guide_finds_the_routes_that_larger_clusters_hide(planted):
    table, route = planted
    model = pt.TrajectoryModel(outcomes=["died"], guide="outcome").fit(table)
    assert adjusted_rand_score(route, model.transform(table)["subtype"]) > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_outcome_has_no_routes(planted, seed):
    table = planted[0].assign(died=np.random.default_rng(seed).permutation(planted[0]["died"]))
    model = pt.TrajectoryModel(outcomes=["died"], guide="outcome").fit(table)
    assert len(model.subtypes_) == 1
    assert model.structure_test(table, n_null=19).verdict == "no structure"


def test_a_guided_model_adjusts_and_resamples(planted):
    model = pt.TrajectoryModel(outcomes=["died"], guide="outcome", adjust=["x7"]).fit(planted[0])
    assert model.stability(planted[0], n_resamples=2, n_jobs=1).support.min() >= 0.5


def test_a_guide_is_the_outcome_and_needs_one(planted):
    with pytest.raises(pt.InputError, match="needs an outcome"):
        pt.TrajectoryModel(guide="outcome").fit(planted[0])
    with pytest.raises(pt.InputError, match="guide"):
        pt.TrajectoryModel(outcomes=["died"], guide="died").fit(planted[0])
