"""What a report shows of small cohorts, rare levels and copied patients."""

import numpy as np
import pandas as pd

import phenotree as pt
from phenotree.datasets import Source
from phenotree.trajectories import PlacedCohort, Progress, narrative, plots
from phenotree.trajectories.associations import associations
from phenotree.trajectories.explorer.page import map_data


def test_a_small_segment_and_a_rare_finding_cannot_be_worked_out(fork):
    table = fork.table.assign(hiv=np.where(np.arange(600) == 0, "yes", "no"))
    model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", describe="hiv").fit(table)
    segment = model.transform(table)["segment"]
    few = pd.concat(
        [table[segment == number][:size] for number, size in {1: 11, 2: 5, 3: 2}.items()]
    )
    cohort = PlacedCohort(model, few)
    assert (few["hiv"] == "yes").sum() == 1

    baseline = narrative.baseline_table(cohort).set_index("Variable")
    assert baseline.loc["Patients, n"].tolist() == ["", "18", "11", "withheld", "withheld", ""]
    assert set(baseline.loc["hiv, n (%)"][1:-1]) == set(baseline["Subtype 2"]) == {"withheld"}
    assert narrative.segment_table(cohort)["Patients"].tolist() == ["11", "withheld", "withheld"]
    assert set(narrative.trajectory_table(cohort)["Patients"]) == {"withheld"}
    assert associations(cohort).by_segment.query("variable == 'hiv'")["withheld"].all()
    (hiv,) = (each for each in map_data(cohort)["variables"] if each["label"] == "hiv")
    assert set(hiv["means"]) == {None}
    assert "too few to draw" in plots.survival_by_segment(cohort).axes[0].texts[0].get_text()


def test_a_few_missing_values_are_not_counted_out(fork):
    table = fork.table.dropna()[:40].copy()
    table.iloc[0, 1] = np.nan
    model = pt.TrajectoryModel(id="pid").fit_quantifier(table)
    assert set(narrative.column_table(Progress(model, Source(table, {}, {})))["Missing"]) == {
        "0%",
        "under 5",
    }


def test_copied_patients_prove_nothing(fork):
    table = pd.concat([fork.table[:12]] * 10, ignore_index=True).assign(pid=range(120))
    model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years").fit(table)
    progress = Progress(model, Source(table, {}, {}))
    assert progress.assess("quick", None, 0, 0.5) == (None, None)
    assert progress.held_out_auc().empty
    assert "copied patients" in narrative.concerns(progress)["Concern"].tolist()
