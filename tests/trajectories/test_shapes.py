"""What the report draws and says for each shape of cohort. All the tables are simulated."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection

import phenotree as pt
from phenotree.trajectories import Explorer, PlacedCohort, narrative, plots
from phenotree.trajectories.associations import associations
from phenotree.trajectories.explorer.lab import profile_of
from phenotree.trajectories.explorer.page import map_data
from phenotree.trajectories.study import Assessment

UNTESTED = Assessment(None, pd.DataFrame())


def placed(values, risk, **options):
    rng = np.random.default_rng(0)
    mixed = values @ np.linalg.qr(rng.normal(size=(values.shape[1],) * 2)).Q
    death, loss = rng.exponential(np.exp(-risk)), rng.exponential(1, len(values))
    table = pd.DataFrame(mixed).add_prefix("x").assign(
        pid=[f"{number:04}" for number in range(len(values))],
        died=(death < loss) * 1,
        years=np.minimum(death, loss),
    )  # fmt: skip
    model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", **options).fit(table)
    return PlacedCohort(model, table, {f"x{index}": f"Marker {index}" for index in range(6)})


@pytest.fixture(scope="module")
def clusters():
    group = np.arange(360) % 3
    return placed(np.random.default_rng(1).normal(size=(360, 6)) + 10 * np.eye(6)[group], group / 2)


@pytest.fixture(scope="module")
def gradient():
    values = np.random.default_rng(1).normal(size=(360, 6)) * [3, 1, 1, 1, 1, 1]
    return placed(values, values[:, 0] / 4)


def test_clusters_get_no_path_and_no_pseudotime(clusters):
    axes = plots.metro_map(clusters).axes[0]
    assert not any(isinstance(each, LineCollection) for each in axes.collections)
    assert sorted(text.get_text() for text in axes.texts) == ["1", "2", "3"]
    data = map_data(clusters)
    assert (data["edges"], len(data["nodes"])) == ([], 3)
    assert "Pseudotime" not in [each["label"] for each in data["variables"]]
    assert associations(clusters).by_trajectory.empty
    assert "no trajectory" in narrative.pseudotime_finding(clusters, UNTESTED)[0]
    with pytest.raises(pt.InputError, match="no trajectory"):
        plots.across_trajectories(clusters, ["x1"])


def test_each_subtype_is_explained_in_the_users_words(clusters):
    finding, table = narrative.map_finding(clusters, UNTESTED), narrative.subtype_results(clusters)
    assert "The 360 patients form 3 separate clusters." in finding
    assert table["label"].tolist() == [name.replace("x", "marker ") for name in table["subtype"]]
    counts = clusters.patient_table().groupby(["segment", "subtype"]).size()
    assert counts.to_dict() == table.set_index(["segment", "subtype"])["patients"].to_dict()
    panel = next(
        a for a in plots.subtype_overview(clusters).axes if "Marker" in a.get_title("left")
    )
    medians = clusters.table.groupby(clusters.segment)[f"x{panel.get_title('left')[-1]}"].median()
    np.testing.assert_allclose(panel.collections[1].get_offsets()[:, 0], medians)


def test_a_gradient_is_not_tested_for_branches_nor_called_severity_without_cause(gradient):
    test = gradient.model.structure_test(gradient.table, n_null=19)
    assert "(p ≤ 0.05). Branching was not tested, because" in narrative.verdict(test)
    for low, is_warned in ((0.46, True), (0.6, False)):
        areas = pd.DataFrame({"auc": [low + 0.04], "low": [low], "high": [low + 0.08]})
        finding = " ".join(narrative.map_finding(gradient, Assessment(test, areas)))
        assert ("shows no relation to the outcome" in finding) == is_warned
        assert ("ranges from" in finding) != is_warned


def test_crossing_curves_are_not_left_to_one_ratio(gradient):
    shape = np.where(gradient.segment == 1, 0.5, 3)
    crossing = gradient.table.assign(died=1, years=np.random.default_rng(0).weibull(shape))
    assert "not proportional" in narrative.hazard_note(PlacedCohort(gradient.model, crossing))
    assert "no sign" in narrative.hazard_note(gradient)


def test_the_explorers_give_the_reports_censored_risk(gradient):
    reported = narrative.segment_table(gradient).iloc[2, -1]
    assert map_data(gradient)["variables"][0]["segmentTexts"][2] == reported
    rows = gradient.segment == 3
    profile = profile_of(gradient, rows).set_index("Variable")
    assert profile["The selected"].iloc[0] == reported.split()[0]
    name = profile.index[1]
    assert profile["Everyone else"][name] == f"{gradient.measure(name).values[~rows].mean():.3g}"


def test_a_selection_follows_its_patients_when_the_root_moves(gradient):
    explorer = Explorer(gradient)
    explorer.map.choice = explorer.map.choice | {"segment": 1}
    before = explorer.selected
    explorer.root.value = dict(explorer.root.options)["A"]
    assert explorer.selected["pid"].tolist() == before["pid"].tolist()
    assert set(explorer.selected["stage"]) == {3}
    assert explorer.map.data["segments"][2]["name"] == f"3  {gradient.segment_names[1]}"


@pytest.mark.parametrize(
    ("typed", "found", "unknown"),
    [
        ("0005, 9999", ["0005"], "9999"),
        ("5, 7", [], "5 and 7"),
        ("0005 0007", ["0005", "0007"], ""),
    ],
)
def test_ids_that_match_nobody_are_named(gradient, typed, found, unknown):
    explorer = Explorer(gradient)
    explorer.ids.value = typed
    assert explorer.selected["pid"].tolist() == found
    assert (f"Not in the table: {unknown}." in explorer.profile.value) == bool(unknown)
    explorer.map.choice = explorer.map.choice | {"segment": 2, "selected": []}
    assert (explorer.ids.value, set(explorer.selected["stage"])) == ("", {2})


def test_patients_rows_join_back_to_the_table():
    table = pt.datasets.simulate_cohort(40, visits=3).table
    for roles, keys in (({"visit": "visit"}, ["pid", "visit"]), ({}, ["pid", "row"])):
        model = pt.TrajectoryModel(id="pid", n_nodes=4, **roles).fit(table)
        assert list(PlacedCohort(model, table).patient_table())[:2] == keys
