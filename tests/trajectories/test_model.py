import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import phenotree as pt

ROLES = {"id": "pid", "outcomes": ["died"], "time": "years"}


def test_pseudotime_follows_the_planted_tree_from_its_healthy_end(fork, fork_model):
    placed = fork_model.transform(fork.table)
    assert spearmanr(placed["pseudotime"], fork.truth["pseudotime"]).statistic > 0.85
    assert pd.crosstab(placed["segment"], fork.truth["arm"]).max(axis=1).sum() > 0.8 * 600


def test_ids_outcomes_and_time_leave_the_tree_unchanged(fork, fork_model):
    changed = fork.table.copy()
    for name in ("pid", "died", "years"):
        changed[name] = np.random.default_rng(0).permutation(changed[name])
    changed.loc[:99, "died"] = np.nan
    other = pt.TrajectoryModel(**ROLES).fit(changed)
    np.testing.assert_array_equal(other.routes_.skeleton.nodes, fork_model.routes_.skeleton.nodes)
    shape = ["segment", "node", "distance"]
    pd.testing.assert_frame_equal(
        other.transform(changed)[shape], fork_model.transform(changed)[shape]
    )


def test_column_order_and_unusable_columns_leave_the_result_unchanged(fork, fork_model):
    table = fork.table.iloc[:, ::-1].assign(
        row=range(600), site="one", seen=pd.Timestamp(2020, 1, 1)
    )
    other = pt.TrajectoryModel(**ROLES).fit(table)
    pd.testing.assert_frame_equal(other.transform(table), fork_model.transform(table))


def test_a_missing_value_code_shapes_the_tree_no_more_than_a_missing_value(fork, fork_model):
    table = fork.table.fillna({"lab_1": -999})
    other = pt.TrajectoryModel(**ROLES).fit(table)
    np.testing.assert_array_equal(other.routes_.skeleton.nodes, fork_model.routes_.skeleton.nodes)


def test_one_new_row_is_placed_as_in_the_full_table(fork, fork_model):
    together = fork_model.transform(fork.table)
    for row in range(12):
        alone = pd.DataFrame(
            [fork.table.iloc[row].drop(["pid", "died", "years"])[::-1].to_dict()], [row]
        )
        pd.testing.assert_frame_equal(fork_model.transform(alone), together.iloc[[row]])


def test_odd_rows_are_placed_and_flagged(fork, fork_model):
    rows = fork.table.dropna().iloc[:4].reset_index(drop=True)
    rows.loc[1, "type_10"] = "type Z"
    rows.loc[2, rows.columns[2:]] = None
    rows.loc[3, ["lab_1", "lab_5", "lab_6"]] = [300, -100, 300]
    placed = fork_model.transform(rows)
    assert placed["pseudotime"].notna().all()
    flags = placed[["unrecognised_values", "too_incomplete", "far_from_tree"]].to_numpy()
    assert flags[0].tolist() == [False] * 3
    assert flags[1:].diagonal().all()


def test_a_more_extreme_patient_is_never_placed_as_more_ordinary():
    rng = np.random.default_rng(0)
    illness = rng.random(300)
    table = pd.DataFrame(
        {name: 0.5 + 1.5 * illness + 0.3 * rng.random(300) for name in ("creatinine", "urea")}
    )
    model = pt.TrajectoryModel(root="lowest:urea").fit(table)
    placed = model.transform(pd.DataFrame({"creatinine": [1, 2, 8.9, 9, 14], "urea": 1.0}))
    assert placed["pseudotime"].is_monotonic_increasing
    assert placed["far_from_tree"][2:].all()


def test_risk_allows_for_drop_out_that_differs_along_the_tree():
    rng = np.random.default_rng(0)
    is_ill = np.arange(4000) % 3 > 0
    death = rng.exponential(np.where(is_ill, 0.7, 4.5))
    lost = np.where(~is_ill & (rng.random(4000) < 0.8), rng.uniform(0.5, 1, 4000), 9)
    table = pd.DataFrame({name: is_ill + 0.1 * rng.normal(size=4000) for name in "abc"})
    table = table.assign(died=death < lost, time=np.minimum(death, lost))
    placed = pt.TrajectoryModel(outcomes=["died"], time="time", horizon=1).fit_transform(table)
    assert placed["risk"][~is_ill].mean() == pytest.approx(1 - np.exp(-1 / 4.5), abs=0.05)


def test_one_row_in_a_file_is_read_as_the_model_knows_its_columns(fork, cli):
    bands = pd.cut(fork.table["lab_1"], [0, 90, 110, 999], labels=["<50", "50-79", "80+"])
    table = fork.table.assign(
        band=bands.astype("str"), third=pd.qcut(fork.table["lab_5"], 3), flag=bands == "80+"
    )
    model = pt.TrajectoryModel(id="pid", ignore=table.columns[21:23]).fit(table)
    model.save("m.phenotree")
    row = table[table["band"] == "80+"][:1]
    row.astype({"flag": int}).to_csv("one.csv", index=False)
    placed = pd.read_csv(io.StringIO(cli("place", "m.phenotree", "one.csv")[1]))
    assert not placed["unrecognised_values"][0]
    assert placed["pseudotime"][0] == pytest.approx(model.transform(row)["pseudotime"].iloc[0])


def test_filters_hold_back_sparse_columns_and_rows(fork):
    table = fork.table.assign(
        sparse=np.where(np.arange(600) < 240, np.nan, fork.truth["pseudotime"])
    )
    model = pt.TrajectoryModel(**ROLES).fit(table)
    assert model.screening_.schema.left_out == {"sparse": "is 40% missing, over the limit of 30%"}
    too_incomplete = fork.table.iloc[:, 1:21].isna().sum(axis=1) > 4
    assert model.transform(table)["too_incomplete"].tolist() == too_incomplete.tolist()
    lenient = pt.TrajectoryModel(**ROLES, max_column_missing=0.5, max_row_missing=1).fit(table)
    assert "sparse" in lenient.screening_.schema.names
    assert not lenient.transform(table)["too_incomplete"].any()


def test_the_root_follows_its_rule(fork):
    table = fork.table.assign(truth=fork.truth["pseudotime"])
    model = pt.TrajectoryModel(id="pid", ignore=["died", "years", "truth"]).fit(table)
    assert "typical" in model.root_rule_

    def truth_at_root(root):
        placed = model.set_params(root=root).fit_root(table).transform(table)
        return table["truth"][placed["pseudotime"].nsmallest(20).index].mean()

    assert truth_at_root("lowest:truth") < 0.3
    assert 0.7 < truth_at_root("typical") < 1.3
    assert truth_at_root("highest:truth") > 1.7
    assert model.set_params(root=3).fit_root(table).routes_.root == 3


def test_every_segment_has_the_minimum_size():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 6)))
    model = pt.TrajectoryModel(n_nodes=50, n_components=6, min_segment_size=60).fit(noise)
    assert model.transform(noise)["segment"].value_counts().min() >= 60


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (600, {"outcomes": ["dead"]}, "no column 'dead'. Did you mean 'died'"),
        (8, {}, "Too few rows: the table has 8"),
        (600, {"id": "pid", "ignore": ["pid"]}, "both id and ignored"),
        (600, {"max_column_missing": 0}, "needs 2 usable variables"),
        (600, {"max_row_missing": 20}, "max_row_missing must be a number from 0 to 1"),
        (600, {"outcomes": ["died"], "time": "pid"}, "must be a duration"),
        (600, {"imputer": "sdv"}, "Did you mean 'svd'"),
        (600, {"imputer_options": 3}, "imputer_options must"),
        (600, {"kinds": {"lab_1": 3}}, "must be a name or a list"),
        (600, {"root": "youngest"}, "root must be"),
        (600, {"n_nodes": 1}, "n_nodes must be"),
    ],
)
def test_bad_input_names_its_cause(fork, rows, options, message):
    table = fork.table[:rows].drop(columns="years")
    with pytest.raises(pt.InputError, match=message):
        pt.TrajectoryModel(**options).fit(table)


def test_a_saved_model_gives_the_same_answers_and_holds_no_pickle_or_id(fork, fork_model, tmp_path):
    fork_model.save(tmp_path / "m.phenotree")
    placed = pt.load(tmp_path / "m.phenotree").transform(fork.table)
    pd.testing.assert_frame_equal(placed, fork_model.transform(fork.table), check_exact=True)
    with zipfile.ZipFile(tmp_path / "m.phenotree") as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".npy", ".parquet"}
        assert b"sim0" not in archive.read("model.json")


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"format_version": 99}, "format 99, which is newer"),
        ({"format_version": 1, "model": {"object": "Popen", "state": {}}}, "not a phenotree model"),
    ],
)
def test_a_foreign_or_newer_model_is_refused(tmp_path, document, message):
    with zipfile.ZipFile(tmp_path / "m.phenotree", "w") as archive:
        archive.writestr("model.json", json.dumps(document))
    with pytest.raises(pt.InputError, match=message):
        pt.load(tmp_path / "m.phenotree")


def test_a_truncated_model_is_refused(fork_model, tmp_path):
    fork_model.save(path := tmp_path / "m.phenotree")
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(pt.InputError, match="damaged"):
        pt.load(path)
