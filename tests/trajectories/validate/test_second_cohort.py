import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import phenotree as pt
from phenotree.trajectories import PlacedCohort, Progress, narrative, place_cohort, validate_cohort
from phenotree.trajectories.validate.prognosis import SUBTYPE, WITH_PLACE, held_out_auc


def hospital(seed, shift=0.0, effect=1.0, apart=4.0, count=900):
    """Two clusters, and deaths that follow the cluster and age."""
    rng = np.random.default_rng(seed)
    is_ill, age = rng.random(count) < 0.4, rng.normal(60, 10, count)
    table = pd.DataFrame(rng.normal(size=(count, 4)) + apart * is_ill[:, None]).add_prefix("lab_")
    odds = shift - 1.5 + effect * (2 * is_ill + (age - 60) / 15)
    return table.assign(age=age, died=(rng.random(count) < expit(odds)).astype(int))


@pytest.fixture(scope="module")
def model():
    return pt.TrajectoryModel(outcomes=["died"]).fit(hospital(0))


@pytest.mark.parametrize(
    ("table", "verdict"),
    [
        (hospital(1), "The model carries over: .* 2 of its 2 subtypes recur"),
        (hospital(1, shift=-1.5), "in part: .* its risks are too high"),
        (hospital(1, effect=0), "does not carry over"),
        (hospital(1, apart=0), "does not carry over|in part: .* none of its"),
        (hospital(1).drop(columns="died"), "Without its outcome, .* 2 subtypes recur"),
        (hospital(1, count=30), "too few outcomes"),
        (hospital(0), "the cohort that the model was fitted to"),
    ],
)
def test_the_verdict_names_what_differs(model, table, verdict):
    finding = narrative.validation_finding(validate_cohort(PlacedCohort(model, table)))
    assert pd.Series(finding[0]).str.contains(verdict).item(), finding[0]


def test_the_figures_are_the_textbooks(model):
    table = hospital(2, shift=0.5, effect=0.6)
    risks, accuracy = (
        model.transform(table)["risk"],
        validate_cohort(PlacedCohort(model, table)).accuracy,
    )
    assert list(accuracy.index) == [
        "The saved model",
        "Age",
        "Logistic regression on all variables",
    ]
    saved = accuracy.iloc[0]
    assert saved["auc"] == pytest.approx(roc_auc_score(table["died"], risks))
    assert saved["ratio"] == pytest.approx(risks.sum() / table["died"].sum())
    line = sm.Logit(table["died"], sm.add_constant(logit(risks))).fit(disp=0, cov_type="HC0")
    np.testing.assert_allclose(saved[["slope_low", "slope_high"]], line.conf_int().iloc[1], 1e-3)


def test_subtypes_are_shown_to_add_to_age(model):
    areas = held_out_auc(model, hospital(0), n_jobs=1).set_index("predictor")
    assert areas.loc[SUBTYPE, "low"] > 0.65
    assert areas.loc["Age" + WITH_PLACE, "gain_low"] > 0.05


def test_a_saved_model_brings_its_labels(tmp_path):
    hospital(0, count=100).to_csv(file := str(tmp_path / "first.csv"), index=False)
    progress = Progress.start(file, outcomes=["died"], labels={"lab_1": "Sodium"}, n_nodes=3)
    progress.model.fit(progress.data).save(saved := str(tmp_path / "model.phenotree"))
    assert place_cohort(saved, file).label("lab_1") == "Sodium"
