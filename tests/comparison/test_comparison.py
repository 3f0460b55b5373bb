import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import phenotree as pt
from phenotree.comparison import grid, missingness
from phenotree.comparison.narrative import peers_statement
from phenotree.comparison.splitting import Split
from phenotree.core.imports import is_installed
from phenotree.datasets.labelling import read_labelled
from phenotree.stats.metrics import classification_scores, resampled_margin

FEW = ["median", "gaussian", "mice_pmm", "native", "reduced"]


def make_table(rows=500, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, 1)) + 0.7 * rng.normal(size=(rows, 5))
    table = pd.DataFrame(z[:, :4], columns=list("abcd")).mask(rng.random((rows, 4)) < 0.15)
    return table.assign(y=(z[:, 4] > 0).astype(int))


def compare(table, **options):
    return pt.compare_imputers(table, **{"label": "y", "methods": FEW, "n_jobs": 1} | options)


@pytest.fixture(scope="module")
def comparison():
    table = make_table()
    table.loc[:6, "y"] = np.nan
    return compare(table)


def test_every_candidate_is_scored_and_a_real_signal_is_found(comparison):
    summary = comparison.summary
    assert len(summary) == 3 * 2 * 2 + 1 + 2
    assert summary["mcc"].is_monotonic_decreasing
    assert summary["mcc"].between(0.35, 0.7).all()
    assert comparison.verdict.is_predictable
    assert comparison.verdict.cheapest.method in ("median", "native")
    assert (comparison.n_rows, comparison.n_unlabelled) == (493, 7)
    assert set(summary.loc[summary["mcc_draw_variance"] > 0, "method"]) == {"mice_pmm"}
    errors = comparison.reconstruction.set_index("method")["reconstruction_error"]
    assert errors["gaussian"] < 0.8 < errors["median"]
    assert comparison.missingness_p_value > 0.05


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_labels_give_no_skill_and_no_winner(seed):
    table = make_table(1000, seed)
    result = compare(table.assign(y=np.random.default_rng(99).permutation(table["y"])))
    assert result.summary["mcc"].abs().max() < 0.12
    assert (result.verdict.is_predictable, result.verdict.winner) == (False, None)
    assert result.summary["is_tied"].all()


def test_informative_missingness_is_detected_and_indicators_gain():
    table = make_table()
    table["e"] = np.where(table["y"] == 1, np.nan, np.random.default_rng(1).normal(size=500))
    result = compare(table, methods=["median", "mice_bayes"])
    assert result.missingness_p_value < 1e-10
    assert result.verdict.indicator_gain["logistic"].low > 0.2
    assert ("median", "imputed", "logistic") not in result.verdict.tied


def test_a_group_never_spans_a_split():
    rng = np.random.default_rng(0)
    genes = make_table(150).assign(y=rng.integers(2, size=150), gene=[f"G{i}" for i in range(150)])
    table = genes.loc[genes.index.repeat(6)]
    table = table.assign(e=rng.normal(size=900))  # So that rows are no exact copies.
    assert compare(table, ignore="gene", methods=["median"]).summary["mcc"].max() > 0.8
    assert compare(table, group="gene", methods=["median"]).summary["mcc"].max() < 0.2


def test_a_death_is_not_lent_to_the_rest_of_its_hospital():
    table = make_table(200).rename(columns={"y": "died"}).assign(hospital=np.arange(200) % 20)
    result = compare(table, label="died", group="hospital", methods=["native"])
    assert result.reading.startswith(f"Event: died ({table['died'].sum()}).")


def test_copies_of_a_patient_never_span_a_split():
    table = make_table(150).fillna(0).assign(y=np.random.default_rng(1).integers(2, size=150))
    result = compare(pd.concat([table] * 4), methods=["median"])
    assert result.summary["mcc"].max() < 0.2
    assert "copies of others" in result.reading


def test_nothing_is_fitted_on_test_rows():
    table = make_table()
    split = Split.of(read_labelled(table, outcomes="y"), 0, 0)
    is_test = np.isin(np.arange(500), split.test.groups)
    changed = table.copy()
    changed.loc[is_test, list("abcd")] = 2 * changed.loc[is_test, list("abcd")] + 1
    before, after = (compare(each).scores.query("split == 0") for each in (table, changed))
    pd.testing.assert_frame_equal(before.filter(like="train_"), after.filter(like="train_"))
    assert (before["brier"] != after["brier"]).all()


def test_a_method_that_fails_or_overruns_is_shown_and_sinks_nothing(monkeypatch):
    def spin(self, codes):
        while True:
            pass

    monkeypatch.setattr(pt.KNNImputer, "_fit", spin)
    table = make_table(200).mask(np.arange(5) == np.arange(200)[:, None] % 4)
    result = compare(table, methods=["knn", "svd_complete", "mean"], time_budget=1.5)
    status = result.summary.groupby("method")["status"].first()
    assert status["knn"] == "out of time (1.5 s)"
    assert status["svd_complete"].startswith("failed: The 'complete' SVD method needs")
    assert result.verdict.best.method == "mean"


def test_finished_cells_survive_an_interruption(comparison, tmp_path, monkeypatch):
    table, ran, run_cell = make_table(), [], grid.run_cell
    table.loc[:6, "y"] = np.nan

    def interrupted(cell):
        ran.append(cell)
        if len(ran) == 9:
            raise KeyboardInterrupt
        return run_cell(cell)

    monkeypatch.setattr(grid, "run_cell", interrupted)
    with pytest.raises(KeyboardInterrupt):
        compare(table, checkpoint=tmp_path)
    resumed = compare(table, checkpoint=tmp_path)
    assert len(ran) == 25 + 1
    assert resumed.summary["mcc"].tolist() == comparison.summary["mcc"].tolist()


def test_the_report_says_how_to_add_fancyimpute_only_where_it_is_absent():
    assert ("pip install" in peers_statement()) != is_installed("fancyimpute")


@pytest.mark.skipif(not is_installed("fancyimpute"), reason="needs the fancyimpute extra")
def test_peers_enter_the_reconstruction_only():
    result = compare(make_table(200), methods=["mean", "fancy_svd", "fancy_soft", "fancy_knn"])
    assert set(result.summary["method"]) == {"mean"}
    assert result.reconstruction["reconstruction_error"].notna().sum() == 4


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": 1}, {}, "'y' has one value only"),
        ({"y": np.arange(500) % 3}, {}, "'y' is not binary"),
        ({"y": np.resize(["home", "ward"], 500)}, {}, "Which level of the outcome 'y'"),
        ({"y": np.arange(500) < 4}, {}, "one class has only 4"),
        ({"blank": np.nan}, {}, "empty column: 'blank'"),
        ({}, {"methods": ["meen"]}, "no method 'meen'. Did you mean 'mean'"),
        ({}, {"label": "Y2"}, "no column 'Y2'"),
        ({}, {"effort": "huge"}, "no effort 'huge'"),
        ({"site": lambda table: table["y"]}, {"group": "site"}, "No split of the 2 groups"),
    ],
)
def test_bad_input_is_named(change, options, message):
    with pytest.raises(pt.InputError, match=message):
        compare(make_table().assign(**change), **options)


def test_scores_match_scikit_learn():
    rng = np.random.default_rng(0)
    labels = rng.random(200) < 0.3
    chances = (labels + 2 * rng.random(200)) / 3
    calls = chances > 0.55
    assert classification_scores(labels, chances, 0.55) == pytest.approx({
        "mcc": metrics.matthews_corrcoef(labels, calls),
        "auc": metrics.roc_auc_score(labels, chances),
        "precision": metrics.precision_score(labels, calls),
        "recall": metrics.recall_score(labels, calls),
        "f1": metrics.f1_score(labels, calls),
        "brier": metrics.brier_score_loss(labels, chances),
    })  # fmt: skip


def test_intervals_allow_for_overlapping_splits():
    expected = stats.t.ppf(0.975, 2) * np.sqrt((1 / 3 + 3 / 7) * 0.01)
    assert resampled_margin(np.array([0.4, 0.5, 0.6]), 0.3) == pytest.approx(expected)


def test_planted_mechanisms_are_told_apart():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1500, 4)), columns=["age", "random", "driven", "psa"])
    table = table.assign(
        sex=rng.choice(["f", "m"], 1500),
        gnomAD_AF=rng.beta(0.3, 30, 1500),
        y=rng.integers(2, size=1500),
    )
    table = table.mask(pd.DataFrame({
        "random": rng.random(1500) < 0.2,
        "driven": table["age"] + rng.normal(size=1500) > 1,
        "psa": table["sex"] == "f",
        "gnomAD_AF": table["gnomAD_AF"] < 1e-4,
    }).reindex(columns=table.columns, fill_value=False))  # fmt: skip
    data = read_labelled(table, outcomes="y")
    found = missingness.missingness_mechanisms(data)
    assert found["mechanism"].to_dict() == {
        "random": missingness.NO_SIGN,
        "driven": missingness.DEPENDS,
        "psa": missingness.STRUCTURAL,
        "gnomAD_AF": missingness.NEVER_SEEN,
    }
    assert found.loc[["driven", "psa"], "goes_with"].tolist() == ["age", "sex"]
    correlations = missingness.correlations(data, np.ones(1500, dtype=bool))
    assert correlations.with_values.loc["random", "driven"] == pytest.approx(
        table["random"].corr(table["driven"].isna())
    )
    assert (
        read_labelled(table, outcomes="y", gap_means={"gnomAD_AF": 0})
        .cohort.column("gnomAD_AF")
        .notna()
        .all()
    )


@pytest.mark.parametrize("name", ["capice", "dbnsfp"])
def test_variant_presets_hold_nothing_that_restates_the_label(real_data, name):
    real_data(pt.datasets.CATALOGUE[name].file)
    table = pt.datasets.load(name)
    assert table.filter(regex="weight|class|stars|label|source|Meta|M-CAP").columns.empty
    result = compare(table, label="pathogenic", group="gene", methods=["mean"])
    assert 0.85 < result.summary["mcc"].max() < 0.995


def test_the_notebooks_run_on_a_users_table(run_all, tmp_path):
    table = make_table(300).assign(
        pid=[f"secret{i // 2}" for i in range(300)], later=lambda t: t["y"]
    )
    table.assign(y=table["y"].map({0: "home", 1: "ward"})).to_csv(tmp_path / "t.csv", index=False)
    result = run_all(
        *["--table", "t.csv", "--analysis", "comparison", "--id", "pid", "--effort", "quick"],
        *[
            "--outcome",
            "y=ward",
            "--outcome",
            "later",
            "--set",
            f"methods={FEW}",
            "--set",
            "rates=[0.2, 0.6]",
        ],
        cwd=tmp_path,
    )
    assert result.returncode == 0, result.stderr
    results = tmp_path / "data/derived/t_comparison"
    expected = compare(table, group="pid", ignore="later").summary
    np.testing.assert_allclose(
        pd.read_csv(results / "summary.csv")["mcc"], expected["mcc"], atol=0.01
    )
    by_rate = pd.read_csv(results / "simulation.csv").groupby("rate")["mcc"].mean()
    assert by_rate[0.6] < by_rate[0]
    assert "Event: ward (" in result.stdout
    assert "Event: ward (" in (tmp_path / "reports/t_comparison/index.html").read_text()
    assert (
        "The published finding"
        in (tmp_path / "reports/t_comparison/02_comparison.html").read_text()
    )
    assert not any("secret" in path.read_text() for path in tmp_path.glob("reports/**/*.*"))
