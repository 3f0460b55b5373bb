import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score

import phenotree as pt
from phenotree.trajectories import Progress, find_routes, narrative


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


@pytest.mark.parametrize("seed", range(2))
def test_a_shuffled_outcome_has_no_routes(planted, seed):
    table = planted[0].assign(died=np.random.default_rng(seed).permutation(planted[0]["died"]))
    model = pt.TrajectoryModel(outcomes=["died"], guide="outcome").fit(table)
    assert len(model.subtypes_) == 1
    assert model.structure_test(table, n_null=19).verdict == "no structure"
    routes = find_routes(model, table)
    assert routes.areas["auc"].between(0.4, 0.6).all()
    assert narrative.routes_finding(routes)[0].startswith("There are no routes")


def test_routes_are_judged_on_a_third_of_the_patients(planted):
    routes = find_routes(
        pt.TrajectoryModel(outcomes=["died"], n_nodes=3).fit(planted[0]), planted[0]
    )
    assert routes.groups["patients"].sum() == 500
    assert routes.groups["is_route"].tolist() == [False, True, True]


def test_a_route_on_which_nearly_all_die_is_still_named(planted):
    table, route = planted
    table = table.assign(died=np.where(route == 1, table.index % 40 > 0, table["died"]))
    routes = find_routes(pt.TrajectoryModel(outcomes=["died"], n_nodes=3).fit(table), table)
    assert routes.groups.query("is_route")["value"].isna().any()
    assert "lead" in narrative.routes_finding(routes)[0]


def test_a_guided_study_describes_no_outcome_that_its_map_has_seen(planted, tmp_path):
    planted[0][:300].to_csv(file := tmp_path / "cohort.csv", index=False)
    progress = Progress.start(str(file), outcomes=["died"], guide="outcome", n_nodes=3)
    progress.model.fit_imputer(progress.data).fit_tree(progress.mapped).fit_root(progress.mapped)
    described = progress.data.table.index[~np.isnan(progress.cohort().outcomes[0].values)]
    assert sorted([*described, *progress.mapped.table.index]) == list(range(300))


def test_a_guided_model_adjusts_and_resamples(planted):
    model = pt.TrajectoryModel(outcomes=["died"], guide="outcome", adjust=["x7"]).fit(planted[0])
    assert model.stability(planted[0], n_resamples=2, n_jobs=1).support.min() >= 0.5


def test_a_guide_is_the_outcome_and_needs_one(planted):
    with pytest.raises(pt.InputError, match="needs an outcome"):
        pt.TrajectoryModel(guide="outcome").fit(planted[0])
    with pytest.raises(pt.InputError, match="guide"):
        pt.TrajectoryModel(outcomes=["died"], guide="died").fit(planted[0])
