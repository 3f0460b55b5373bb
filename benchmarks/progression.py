"""Whether speeds, and treatment effects on them, are right when the fastest patients leave first.

    python benchmarks/progression.py [N_TRIALS]

All data are simulated. One tree is fitted, and then places many trials of 400 other patients, of
whom about half die or drop out. The truth is the mean slope of pseudotime in all those patients,
had none of them left.
"""

import sys
import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm

import phenotree as pt
from phenotree.trajectories import PlacedCohort, Progression

N_PATIENTS, N_MIXED = 400, 10
ROLES = {"id": "pid", "visit": "year", "outcomes": ["died"], "time": "years"}


def slopes(table):
    """Return each patient's least-squares slope."""
    centred = table[["year", "y"]] - table.groupby("pid")[["year", "y"]].transform("mean")
    sums = centred.mul(centred["year"], axis="index").groupby(table["pid"]).sum()
    return sums["y"] / sums["year"]


def measure(effect, n_trials):
    seen, whole = (
        pt.datasets.simulate_visits(
            (n_trials + 1) * N_PATIENTS, treatment_effect=effect, attrition=attrition
        ).table
        for attrition in (1, 0)
    )
    (_, training), *trials = seen.groupby(pd.factorize(seen["pid"])[0] // N_PATIENTS)
    model = pt.TrajectoryModel(**ROLES, describe=["treated"], topology="curve").fit(training)
    whole["y"] = model.transform(whole)["pseudotime"]
    control, treated = slopes(whole).groupby(whole.groupby("pid")["treated"].first()).mean()

    found, peers = [], []
    for number, trial in trials:
        cohort = PlacedCohort(model, trial)
        arms = Progression(cohort).speed_by("treated")
        found.append([*arms.loc["no", "speed":"high"], *arms.loc["yes", "difference":]])
        if number <= N_MIXED:
            rows = trial.assign(y=cohort.pseudotime).query("treated == 'no'")
            design = sm.add_constant(rows["year"].to_numpy())
            mixed = sm.MixedLM(rows["y"].to_numpy(), design, rows["pid"].to_numpy(), design).fit()
            pooled = np.polyfit(rows["year"], rows["y"], 1)[0]
            peers.append([found[-1][0], mixed.fe_params[1], pooled])

    print(
        f"Treatment changes speed by {effect:.0%}; {1 - len(seen) / len(whole):.0%} of visits lost"
    )
    truths = {"untreated speed": control, "difference": (treated - control) * (effect != 0)}
    for (name, truth), (value, low, high) in zip(
        truths.items(), np.transpose(found).reshape(2, 3, -1), strict=True
    ):
        covered = np.mean((low < truth) & (truth < high))
        print(f"  {name}: truth {truth:.3f}, mean {value.mean():.3f}, covered in {covered:.1%}")
    ours, mixed, pooled = np.mean(peers, axis=0) / control
    print(
        f"  Of the true speed, in {N_MIXED} trials: phenotree {ours:.0%}, a mixed model "
        f"{mixed:.0%}, one line through all visits {pooled:.0%}",
        flush=True,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Mixed models warn of every variance that is near 0.
    for effect in (-0.3, 0):
        measure(effect, int(sys.argv[1]) if sys.argv[1:] else 100)
