"""The choice of shape, the structure test and the refits, on simulated cohorts."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import phenotree as pt
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.progression.visits import forward_proportions, movements
from phenotree.trajectories.validate.prognosis import held_out_auc

ROLES = {"id": "pid", "outcomes": ["died"], "time": "years"}


def fitted(shape, seed=0, **options):
    cohort = pt.datasets.simulate_cohort(shape=shape, missing=0.2, random_state=seed)
    return cohort, pt.TrajectoryModel(**ROLES, **options).fit(cohort.table)


@pytest.mark.parametrize("shape", ["gradient", "curve", "fork", "star", "double_fork"])
def test_the_planted_shape_and_pseudotime_are_found_with_no_options(shape):
    cohort, model = fitted(shape)
    assert len(model.routes_.skeleton.leaves) == cohort.n_leaves
    assert (
        spearmanr(model.transform(cohort.table)["pseudotime"], cohort.truth["pseudotime"]).statistic
        > 0.9
    )


def test_correlated_normal_data_give_the_first_component():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.normal(size=(800, 3)) @ rng.normal(size=(3, 10)) + rng.normal(size=(800, 10))
    )
    z = (table - table.mean()) / table.std()
    first = np.linalg.svd(z, full_matrices=False)[0][:, 0]
    placed = pt.TrajectoryModel(outcomes=["y"]).fit_transform(table.assign(y=first > 0))
    assert spearmanr(placed["pseudotime"], first).statistic > 0.9999


@pytest.mark.parametrize(
    ("shape", "verdict"),
    [
        ("noise", "no structure"),
        *((shape, "single gradient") for shape in ("gradient", "curve", "fan")),
        ("clusters", "clusters"),
        ("fork", "branching"),
    ],
)
def test_the_verdict(shape, verdict):
    cohort, model = fitted(shape)
    test = model.structure_test(cohort.table, n_null=19, n_jobs=1)
    assert test.verdict == verdict
    assert (test.p_value <= 0.05) == (verdict == "branching")
    assert (test.subtypes_p_value <= 0.01) == (len(model.subtypes_) > 1)
    assert (len(model.subtypes_) > 1) == (verdict in ("branching", "clusters"))


def test_real_branches_are_supported_whatever_the_number_of_workers(fork, fork_model):
    stability = fork_model.stability(fork.table, n_resamples=8, n_jobs=1)
    assert (stability.support.tolist(), stability.removed) == ([1, 1, 1], [])
    chances, placed = stability.patients.filter(like="p_segment"), fork_model.transform(fork.table)
    np.testing.assert_allclose(chances.sum(axis="columns"), 1)
    near_fork = (fork.truth["pseudotime"] - 1).abs() < 0.1
    assert chances[near_fork].max(axis=1).mean() < 0.85 < chances[~near_fork].max(axis=1).mean()
    assert (
        placed["pseudotime"]
        .between(*stability.patients.filter(like="pseudotime").to_numpy().T)
        .all()
    )
    again = fork_model.stability(fork.table, n_resamples=8, n_jobs=2)
    pd.testing.assert_frame_equal(again.patients, stability.patients)


def test_branches_drawn_through_noise_are_removed_from_a_copy():
    cohort, model = fitted("noise", n_nodes=40, n_components=8)
    stability = model.stability(cohort.table, n_resamples=10, n_jobs=1)
    assert len(model.routes_.segments) > 5
    assert stability.model.routes_.segments == [1]
    assert max(stability.removed) < 0.5


def test_missing_values_widen_a_new_patients_interval(fork, fork_model):
    row = fork.table.dropna().iloc[[0]]
    placed = fork_model.transform(pd.concat([row, row.mask(np.arange(row.size)[None] > 6)]))
    widths = (placed["pseudotime_high"] - placed["pseudotime_low"]).tolist()
    assert widths[1] > 1.3 * widths[0]
    np.testing.assert_allclose(placed.filter(like="p_segment").sum(axis=1), 1)


def test_the_tree_predicts_a_real_outcome_and_not_a_shuffled_one(fork, fork_model):
    real = held_out_auc(fork_model, fork.table, n_jobs=1)
    assert real["low"][0] > 0.6
    shuffled = fork.table.copy()
    shuffled[["died", "years"]] = (
        shuffled[["died", "years"]].sample(frac=1, random_state=0).to_numpy()
    )
    assert held_out_auc(fork_model, shuffled, n_jobs=1)["auc"].between(0.42, 0.58).all()


def test_patients_move_forward_in_the_order_of_their_visits():
    table = pt.datasets.simulate_cohort(300, visits=3).table.sample(frac=1, random_state=0)
    table["visit"] = table["visit"].map("202{}-01-01".format)
    cohort = PlacedCohort(pt.TrajectoryModel(**ROLES, visit="visit").fit(table), table)
    moves = movements(cohort)
    assert moves["visits"].tolist() == [3] * 300
    assert table.loc[moves.index, "visit"].unique().tolist() == ["2023-01-01"]
    assert forward_proportions(cohort, moves)["low"].iloc[0] > 0.85


def test_the_simulator_is_seeded_and_marked():
    first, again, other = (
        pt.datasets.simulate_cohort(50, random_state=seed).table for seed in (3, 3, 4)
    )
    assert first.equals(again)
    assert not first.equals(other)
    assert "simulated" in first.attrs["notes"][0]
