"""Associations, classes, curves and survival, against SciPy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.datasets import make_s_curve

import phenotree as pt
from phenotree.runner.studies import load_study
from phenotree.trajectories.associations import associations
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe import manifolds
from phenotree.trajectories.describe.classes import outcome_classes
from phenotree.trajectories.describe.curves import curves
from phenotree.trajectories.explorer.page import map_data
from phenotree.trajectories.narrative import segments as tables
from phenotree.trajectories.plots.metro import tile
from phenotree.trajectories.plots.pseudotime import across_trajectories
from phenotree.trajectories.study import Progress
from phenotree.trajectories.survival import hazard_ratios, survival_curves
from phenotree.trajectories.validate.complexity import accuracy_and_complexity


@pytest.fixture(scope="module")
def cohort(fork, fork_model):
    return PlacedCohort(fork_model, fork.table)


@pytest.fixture(scope="module")
def found(cohort):
    return associations(cohort)


def test_segment_tests_match_scipy(cohort, found):
    rows, inside = found.by_segment.set_index(["segment", "variable"]), cohort.segment == 2
    lab = cohort.table["lab_5"]
    expected = stats.mannwhitneyu(
        lab[inside], lab[~inside], nan_policy="omit", use_continuity=False
    )
    assert np.log(rows["p"][2, "lab_5"]) == pytest.approx(np.log(expected.pvalue))
    student = stats.ttest_ind(lab[inside], lab[~inside], nan_policy="omit").statistic
    assert rows["effect"][2, "lab_5"] == pytest.approx(
        student * np.sqrt(1 / lab[inside].count() + 1 / lab[~inside].count())
    )

    counts = pd.crosstab(inside, cohort.table["binary_2"])
    tails = [stats.fisher_exact(counts, side).pvalue for side in ("less", "greater")]
    assert np.log(rows["p"][2, "binary_2"]) == pytest.approx(np.log(2 * min(tails)))
    observed, by_chance = counts.iloc[1, 1], stats.contingency.expected_freq(counts)[1, 1]
    assert rows["enrichment"][2, "binary_2"] == pytest.approx(
        (observed - by_chance) / (observed + by_chance)
    )

    cramer = stats.contingency.association(pd.crosstab(cohort.segment, cohort.table["binary_2"]))
    assert found.overall.set_index("variable")["variance_explained"]["binary_2"] == pytest.approx(
        cramer**2
    )
    tested = found.by_segment.dropna(subset="p")
    np.testing.assert_allclose(tested["q"], sm.stats.multipletests(tested["p"], method="fdr_bh")[1])


def test_trends_match_scipy_and_statsmodels(cohort, found):
    rows = found.by_trajectory.set_index(["trajectory", "variable"]).loc["A"]
    on = cohort.table.assign(time=cohort.pseudotime)[cohort.on_trajectory["A"]]
    assert rows["rank_correlation"]["lab_1"] == pytest.approx(
        on["lab_1"].corr(on["time"], method="spearman")
    )
    on = on.dropna(subset="binary_2")
    fit = sm.Logit(on["binary_2"] == "yes", sm.add_constant(on["time"])).fit(disp=0)
    odds = rows.loc["binary_2", ["odds_ratio", "odds_ratio_low", "odds_ratio_high"]].to_numpy(float)
    np.testing.assert_allclose(
        np.log(odds), [fit.params["time"], *fit.conf_int().loc["time"]], rtol=1e-5
    )


def test_a_fork_is_explained_and_named_by_the_variable_that_was_planted():
    rng = np.random.default_rng(0)
    arm, along = rng.integers(3, size=900), rng.random(900)
    progress = {
        "age": np.where(arm == 0, along, 1),
        "creatinine": (arm == 1) * along,
        "bilirubin": (arm == 2) * along,
    }
    table = pd.DataFrame(
        {
            name + twin: value + rng.normal(0, 0.08, 900)
            for name, value in progress.items()
            for twin in ("", "_b")
        }
    )
    placed = PlacedCohort(pt.TrajectoryModel(root="lowest:age").fit(table), table)
    names = " ".join(placed.segment_names.values()).replace("_b", "").replace("low age", "younger")
    assert all(phrase in names for phrase in ("younger", "high creatinine", "high bilirubin"))
    effects = associations(placed).by_fork.groupby("variable")["effect"].max()
    assert effects["age"] < 0.3 < 1 < effects[["creatinine", "bilirubin"]].min()


def test_with_shuffled_outcomes_curves_are_flat_and_nothing_is_discovered(fork):
    rng = np.random.default_rng(0)
    outcomes = {f"y{index}": rng.random(600) < 0.3 for index in range(40)}
    table = fork.table.drop(columns=["died", "years"]).assign(**outcomes)
    placed = PlacedCohort(pt.TrajectoryModel(id="pid", outcomes=list(outcomes)).fit(table), table)
    band = curves(placed, placed.outcomes)["A"].estimate
    assert 0.92 < ((band.low < 0.3) & (band.high > 0.3)).mean() < 0.99
    assert (associations(placed).by_segment.query("not shaped_tree")["p"] < 0.05).mean() < 0.1


def test_a_plotted_curve_is_in_the_variables_own_units(fork, fork_model):
    table = fork.table.assign(extra=100 + 10 * fork_model.transform(fork.table)["pseudotime"])
    model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", describe=["extra"]).fit(
        table
    )
    x, y = across_trajectories(PlacedCohort(model, table), ["extra"]).axes[0].lines[0].get_data()
    np.testing.assert_allclose(y, 100 + 10 * x)


def test_survival_matches_statsmodels(cohort):
    times, events = cohort.table["years"].round(1), cohort.table["died"]
    tied = PlacedCohort(cohort.model, cohort.table.assign(years=times))
    cox = sm.PHReg(
        times, pd.get_dummies(tied.segment, drop_first=True, dtype=float), events, ties="efron"
    ).fit()
    ratios = hazard_ratios(tied)
    np.testing.assert_allclose(np.log(ratios["hazard_ratio"][1:]), cox.params, atol=1e-6)
    np.testing.assert_allclose(ratios["p"][1:], cox.pvalues, rtol=1e-4)

    ours, inside = survival_curves(tied), tied.segment == 1
    theirs = sm.SurvfuncRight(times[inside], events[inside])
    passed = theirs.surv_times <= ours.moments[30]
    assert 1 - ours.incidence.value[30, 0] == pytest.approx(theirs.surv_prob[passed][-1])
    assert ours.cumulative_hazard.value[30, 0] == pytest.approx(
        (theirs.n_events / theirs.n_risk)[passed].sum()
    )


def test_a_censored_outcome_gets_the_log_rank_test(cohort, found):
    label = cohort.outcomes[0].label
    expected = sm.duration.survdiff(
        cohort.table["years"], cohort.table["died"], cohort.segment == 2
    )[1]
    p = found.by_segment.set_index(["segment", "variable"])["p"][2, label]
    assert np.log(p) == pytest.approx(np.log(expected), rel=0.01)
    assert (found.by_trajectory.query("variable == @label")["p"] < 0.001).all()


def test_baseline_rows_follow_the_visits_and_not_the_file():
    table = pt.datasets.simulate_cohort(100, visits=3).table[::-1]
    model = pt.TrajectoryModel(id="pid", visit="visit", ignore=["died", "years"]).fit(table)
    assert table["visit"].iloc[PlacedCohort(model, table).first_rows].tolist() == [1] * 100


def test_a_segment_with_no_events_or_no_patients_is_not_estimable(cohort):
    spared = PlacedCohort(
        cohort.model, cohort.table.assign(died=cohort.table["died"] * (cohort.segment != 2))
    )
    assert tables.cox_table(spared).iloc[1, 1:3].tolist() == ["not estimable"] * 2
    emptied = PlacedCohort(cohort.model, cohort.table[cohort.segment != 3])
    assert associations(emptied).by_segment.query("segment == 3")["p"].isna().all()
    assert set(tables.baseline_table(emptied)["Subtype 3"]) == {"0", "not estimable"}


def test_tied_pseudotimes_give_no_curve(cohort):
    clones = PlacedCohort(cohort.model, cohort.table.iloc[[0] * 40].assign(pid=range(40)))
    assert all(len(each.pseudotime) == 0 for each in curves(clones, clones.variables).values())
    assert associations(clones).by_trajectory["p"].isna().all()


def test_pseudotime_is_never_used_as_follow_up(fork):
    model = pt.TrajectoryModel(id="pid", outcomes=["died"], ignore=["years"]).fit(fork.table)
    with pytest.raises(pt.InputError, match="real follow-up time"):
        survival_curves(PlacedCohort(model, fork.table))


@pytest.mark.parametrize("unrelated", [1, 4])
def test_outcome_classes_recover_planted_complications(fork, unrelated):
    far, arm = fork.truth["pseudotime"] > 1.3, fork.truth["arm"]
    rng = np.random.default_rng(0)
    outcomes = {"renal": far & (arm == 1), "hepatic": far & (arm == 2)}
    outcomes |= {f"other {index}": rng.random(600) < 0.06 for index in range(unrelated)}
    table = fork.table.drop(columns=["died", "years"]).assign(**outcomes)
    placed = PlacedCohort(pt.TrajectoryModel(id="pid", outcomes=list(outcomes)).fit(table), table)
    classes = outcome_classes(placed)
    assert {"no event", "renal", "hepatic"} <= set(classes.names)
    enriched = classes.by_segment(placed).query("q < 0.001 and enrichment > 0")
    assert enriched.groupby("class")["segment"].first()[["renal", "hepatic"]].nunique() == 2


def test_the_map_withholds_whatever_rests_on_under_five_patients(cohort):
    few = PlacedCohort(cohort.model, cohort.table[:80])
    data, sizes = map_data(few), np.bincount(few.placed["node"], minlength=len(few.layout))
    assert 0 < (sizes < 5).sum() < len(sizes)
    for node in np.flatnonzero((sizes > 0) & (sizes < 5)):
        assert "withheld" in data["nodes"][node]["about"]
        assert all(each["means"][node] is None for each in data["variables"])
    assert tile(few).patients.sum() == 80


def test_manifold_methods_are_scored_by_the_neighbours_that_they_keep():
    sheet = make_s_curve(300, random_state=0)[0]
    quick = [name for name in manifolds.METHODS if name not in manifolds.COMPILED]
    kept = {each.method: each.neighbours_kept for each in manifolds.flatten(sheet, quick, n_jobs=1)}
    assert len(manifolds.METHODS) == 12
    assert min(kept.values()) > 0.25
    assert kept["t-SNE"] > kept["PCA"] + 0.1
    assert manifolds.neighbours_kept(sheet, 2 * sheet) == 1


def test_the_compiled_manifold_methods_run():
    results = manifolds.flatten(make_s_curve(150, random_state=0)[0], manifolds.COMPILED, n_jobs=1)
    assert all(each.neighbours_kept > 0.4 for each in results)


def published(name):
    study = load_study(name)
    options = {key: value for key, value in study.parameters.items() if key != "min_support"}
    progress = Progress.start(study.table, **options)
    progress.model.fit(progress.source.table)
    return progress


def test_the_published_infarction_figures(real_data):
    real_data("infarction/figshare_v1_initial_table.csv")
    progress = published("infarction_figshare_published")
    placed = progress.cohort()
    assert 124 - len(progress.model.screening_.schema.left_out) == 117
    assert (~placed.placed["too_incomplete"]).sum() == 1_573
    assert accuracy_and_complexity(placed)["variance_explained"].iloc[-1] == pytest.approx(
        0.519, abs=0.02
    )


def test_the_published_diabetes_figures(real_data):
    real_data("diabetes/diabetic_data.csv.gz")
    progress = published("diabetes_published")
    codes = progress.model.screening_.schema.encode(progress.source.table)
    assert codes.shape == (99_343, 22)
    assert (~np.isnan(codes).any(axis=1)).sum() == 16_834
