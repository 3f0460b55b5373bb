"""The commands that reports hand to their readers work."""

import shlex

import numpy as np
import pandas as pd
from typer.main import get_command

import phenotree as pt
from phenotree.causal import narrative as audit_narrative
from phenotree.causal import open_audited, run_audit
from phenotree.cli import app
from phenotree.comparison import compare_methods, labelled_cohort, missingness_mechanisms, narrative
from phenotree.datasets import open_labelled
from phenotree.regression import open_regression


def planned(advice, file):
    words = shlex.split(advice.partition("run_all.py")[2])
    given = get_command(app).commands["run"].make_context("run", words).params
    return given, open_regression(
        file, outcomes=given["outcome"], predictors=given["predictor"]
    ).plan


def test_the_audit_says_how_to_allow_for_the_site(tmp_path):
    table = pt.causal.simulate_sites(tie=0.3, shift=1.0, features=6)
    table.rename(columns={"site": "ward; $(x)"}).to_csv(
        file := str(tmp_path / "a.csv"), index=False
    )
    opened = open_audited(file, outcomes="case", site="ward; $(x)")
    found = run_audit(opened.data, effort="quick", random_state=0, n_jobs=1)
    advice = audit_narrative.next_steps(opened, found)[1].replace("MARKER", table.columns[-1])
    assert planned(advice, file)[1].predictors[-1].name == "ward; $(x)"


def test_the_comparison_advises_on_prediction_and_on_inference(tmp_path):
    rng = np.random.default_rng(0)
    train = rows = pd.DataFrame({"age": rng.normal(size=400), "crp": rng.normal(size=400)})
    died = rng.random(400) < 0.3
    rows["crp"] = rows["crp"].mask(rng.random(400) < 0.1 + 0.7 * died)
    rows.assign(died=died).to_csv(file := str(tmp_path / "a.csv"), index=False)
    data = labelled_cohort(open_labelled(file, label="died"))
    assert "label" in missingness_mechanisms(data).loc["crp", "mechanism"]
    found = compare_methods(data, methods=["median", "maximum"], effort="quick", n_jobs=1)
    finding = " ".join(narrative.comparison_finding(found, data))
    assert "column's median" in finding
    assert "multiple imputation" in finding
    prediction, inference = narrative.next_steps(found, data)
    imputed = eval(prediction.partition(": ")[2], {"pt": pt, "train": train, "rows": rows})
    assert imputed.notna().all(axis=None)
    assert planned(inference.replace("COL", "crp"), file)[1].response.model == "logistic"
    costs = found.summary.groupby("method")["seconds"].unique().explode()
    assert costs.to_dict() == found.reconstruction.set_index("method")["seconds"].to_dict()
