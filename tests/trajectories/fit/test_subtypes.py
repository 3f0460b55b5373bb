"""Subtypes through the public model. Tables are simulated, unless `real_data` gives them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import phenotree as pt


def frame(values):
    return pd.DataFrame(values).add_prefix("x")


def noise(count, width, rng):
    """Normal columns with two common factors."""
    values = rng.normal(size=(count, 2)) @ rng.normal(0, 0.6, (2, width))
    values += rng.normal(size=values.shape)
    return values / values.std(axis=0)


def clusters(count, rng):
    labels = rng.integers(count, size=500)
    centres = 5 * np.linalg.qr(rng.normal(size=(10, count)))[0].T
    return frame(centres[labels] + rng.normal(size=(500, 10))), labels


@pytest.fixture(scope="module")
def arms():
    """A core, and two arms in which two variables each move away from it."""
    rng = np.random.default_rng(0)
    arm = rng.choice(3, 1500, p=[0.78, 0.14, 0.08])
    severity = rng.uniform(1.5, 6, 1500) * (arm > 0)
    directions = np.array([np.zeros(8), [1, -1, 0, 0, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0, 0, 0]])
    table = frame(rng.normal(size=(1500, 8)) + severity[:, None] * directions[arm])
    return table, arm, severity


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "record",
    [
        lambda z, rng: np.exp(z),
        lambda z, rng: z / np.sqrt(rng.chisquare(3, (len(z), 1)) / 3),
        lambda z, rng: (z > rng.uniform(0, 1.2, z.shape[1])).astype(int),
        lambda z, rng: np.where(rng.random(z.shape) < 0.08, np.nan, np.maximum(z, 0).round()),
    ],
    ids=["skewed", "heavy tails", "binary", "mostly zeros"],
)
def test_the_way_of_recording_makes_no_subtype(record, seed):
    rng = np.random.default_rng(seed)
    table = frame(record(noise(1500, 10, rng), rng))
    placed = pt.TrajectoryModel().fit_transform(table)
    assert placed["subtype"].nunique() == 1
    assert placed["subtype_probability"].eq(1).all()


def test_a_fact_that_is_recorded_several_times_makes_no_subtype():
    rng = np.random.default_rng(0)
    diagnosis = pd.Series(rng.choice(list("abcdef"), 1500))
    table = frame(noise(1500, 8, rng)).assign(
        diagnosis=diagnosis,
        organ=diagnosis.replace(list("bdf"), list("ace")),
        is_a=diagnosis == "a",
    )
    assert len(pt.TrajectoryModel().fit(table).subtypes_) == 1


@pytest.mark.parametrize("count", [3, 6])
def test_clusters_are_counted_and_have_no_pseudotime(count):
    table, labels = clusters(count, np.random.default_rng(count))
    model = pt.TrajectoryModel().fit(table)
    placed, test = model.transform(table), model.structure_test(table, n_null=19)
    assert (test.verdict, len(model.subtypes_)) == ("clusters", count)
    assert adjusted_rand_score(labels, placed["subtype"]) > 0.97
    assert placed["pseudotime"].isna().all()
    assert placed["trajectories"].eq("").all()
    shares = placed["subtype"].value_counts(normalize=True)
    assert model.subtypes_["share"].to_dict() == pytest.approx(shares.to_dict())
    assert model.stability(table, n_resamples=3, n_jobs=1).support.tolist() == [1] * count


def test_latent_classes_of_binary_findings_are_found():
    rng = np.random.default_rng(0)
    labels, rates = rng.integers(4, size=800), rng.choice([0.08, 0.92], (4, 20))
    placed = pt.TrajectoryModel().fit_transform(frame(rng.random((800, 20)) < rates[labels]))
    assert adjusted_rand_score(labels, placed["subtype"]) > 0.95


def test_arms_are_named_and_lead_away_from_the_core(arms):
    table, arm, severity = arms
    model = pt.TrajectoryModel().fit(table)
    placed = model.transform(table)
    names = [set(name.split(", ")) for name in model.subtypes_.index]
    assert names == [{"core"}, {"high x0", "low x1"}, {"high x2", "high x3"}]
    assert (placed["segment"] - 1 == arm).mean() > 0.94
    assert spearmanr(placed["pseudotime"][arm > 0], severity[arm > 0]).statistic > 0.75
    assert model.structure_test(table, n_null=19).verdict == "branching"


def test_a_far_cluster_gets_no_pseudotime_and_the_arms_keep_theirs(arms):
    table = arms[0].copy()
    table.loc[:99, ["x5", "x6", "x7"]] += 12
    placed = pt.TrajectoryModel().fit_transform(table)
    assert placed["pseudotime"].isna().tolist() == [True] * 100 + [False] * 1400


def test_probabilities_are_calibrated_and_fall_back_on_the_shares(arms):
    table, arm, _ = arms
    model = pt.TrajectoryModel().fit(table)
    placed = model.transform(table)
    is_right = placed["segment"] - 1 == arm
    assert placed["subtype_probability"].mean() == pytest.approx(is_right.mean(), abs=0.03)
    unknown = model.transform(table[:1] * np.nan).filter(like="p_segment")
    assert unknown.iloc[0].tolist() == pytest.approx(model.subtypes_["share"].tolist(), abs=0.03)


def test_the_seed_and_the_order_of_rows_change_nothing(arms):
    table = arms[0]
    shuffled = pt.TrajectoryModel(random_state=5).fit(table.sample(frac=1, random_state=0))
    expected = pt.TrajectoryModel().fit_transform(table)["subtype"]
    assert shuffled.transform(table)["subtype"].tolist() == expected.tolist()


def test_repeated_visits_are_no_evidence_for_subtypes():
    rng = np.random.default_rng(0)
    visits = noise(40, 6, rng).repeat(25, axis=0) + rng.normal(0, 0.1, (1000, 6))
    table = frame(visits).assign(pid=np.arange(1000) // 25)
    assert len(pt.TrajectoryModel(id="pid").fit(table).subtypes_) == 1


def test_the_root_of_a_v_is_its_healthy_tip():
    rng = np.random.default_rng(0)
    along = rng.uniform(-1, 1, 900)
    values = np.column_stack([along, np.abs(along)]) @ rng.normal(size=(2, 12))
    table = frame(values + rng.normal(0, 0.2, values.shape))
    table["died"] = rng.random(900) < 0.7 * np.abs(along)
    placed = pt.TrajectoryModel(outcomes=["died"]).fit_transform(table)
    assert spearmanr(placed["pseudotime"], np.abs(along)).statistic > 0.85


def test_the_root_lies_amid_the_reference_rows_which_shape_nothing(arms):
    table, arm, severity = arms
    is_control = (arm == 2) & (severity > 4)
    table = table.assign(group=np.where(is_control, "Control", "case"))
    model = pt.TrajectoryModel(reference={"group": "control"}).fit(table)
    times = model.transform(table.drop(columns="group"))["pseudotime"]
    assert times[is_control].median() < 0.4 * times[arm == 0].median()
    assert "group" not in model.screening_.schema.names
    with pytest.raises(pt.InputError, match="Did you mean 'Control'"):
        pt.TrajectoryModel(reference={"group": "controls"}).fit(table)


def test_adjustment_takes_out_sites_and_age_and_leaves_the_arms(arms):
    table, arm, _ = arms
    rng = np.random.default_rng(1)
    site, age = rng.integers(3, size=1500), rng.uniform(20, 90, 1500)
    table = table + rng.normal(0, 2.5, (3, 8))[site] + np.outer(age - 55, rng.normal(0, 0.06, 8))
    table = table.assign(site=np.array(["north", "south", "west"])[site], age=age)
    raw, adjusted = (
        pt.TrajectoryModel(adjust=names).fit_transform(table)["subtype"]
        for names in ([], ["site", "Age"])
    )
    assert adjusted_mutual_info_score(site, raw) > 0.6
    assert adjusted_mutual_info_score(site, adjusted) < 0.01
    assert adjusted_rand_score(arm, adjusted) > 0.75


def test_an_outcome_cannot_be_adjusted_for(fork):
    with pytest.raises(pt.InputError, match=r"'died' cannot be adjusted for.*outcome"):
        pt.TrajectoryModel(id="pid", outcomes=["died"], adjust=["died"]).fit(fork.table)


def test_the_thyroid_arms_of_the_textbook_are_rooted_in_normal_patients(real_data):
    table = pt.read_table(real_data("cohorts/thyroid_garvan.csv.gz"))
    placed = pt.TrajectoryModel(id="id", ignore=["label"]).fit_transform(table)
    leading = pd.crosstab(table["label"], placed["subtype"], normalize="index")
    assert leading.loc["normal", "core"] > 0.9
    arms = leading.drop(columns="core").idxmax(axis="columns")
    assert "high TSH" in arms["hypothyroid"]
    assert "high FTI" in arms["hyperthyroid"]
    assert "high T4U" in arms["binding_increased"]
    assert table["label"][placed["pseudotime"].nsmallest(500).index].eq("normal").mean() > 0.8


@pytest.mark.parametrize(
    ("name", "least"), [("dermatology", 0.88), ("guo2010", 0.81), ("wdbc", 0.6)]
)
def test_known_classes_are_recovered(real_data, name, least):
    table = pt.read_table(real_data(f"cohorts/{name}.csv.gz"))
    placed = pt.TrajectoryModel(id="id", ignore=["label"]).fit_transform(table)
    assert adjusted_mutual_info_score(table["label"].astype(str), placed["subtype"]) > least
