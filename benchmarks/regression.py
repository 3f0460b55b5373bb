"""pt.regress: bias and coverage in simulations, and agreement and speed beside R's mice.

python benchmarks/regression.py coverage [RUNS]
python benchmarks/regression.py mice [IMPUTATIONS]
"""

import io
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

import phenotree as pt
from phenotree.regression.analysis import fit_plan
from phenotree.regression.plan import METHODS, Plan
from phenotree.tables.cohort import Cohort

PATIENTS = 1000
TRUTH = pd.Series({"age": 0.3, "crp": 0.3, "smoker": 0.6, "admissions": 0.25, "stage=III": 0.7})
STAGE_II, FIRST = 0.35, {"stage": "I"}
# Fewer than the default, to save time. Rubin's rules allow for their number.
SIMULATED_COPIES = 10
SUPPORT2 = "num_age num_alb num_bili num_crea num_pafi fac_income"
MODELS = [
    ("pbc", "cox", "event", "age bili albumin chol copper ascites"),
    ("lung", "linear", "ph.karno", "age sex meal.cal wt.loss"),
    ("support2", "logistic", "event", SUPPORT2),
    ("support2", "cox", "event", SUPPORT2),
]
# The same variables, rounds and copies as ours. Starting R and reading the file are not timed.
MICE = """
suppressMessages({library(mice); library(survival)})
a <- commandArgs(TRUE); d <- read.csv(a[1], na.strings = "", stringsAsFactors = TRUE)
for (name in names(d)) if (length(unique(na.omit(d[[name]]))) == 2 && anyNA(d[[name]]))
  d[[name]] <- factor(d[[name]])
start <- proc.time()
if (a[2] == "cox") d$hazard <- nelsonaalen(d, time, event)
used <- make.predictorMatrix(d); used[, colnames(used) == "time"] <- 0
copies <- mice(d, as.integer(a[4]), maxit = 10, predictorMatrix = used, print = FALSE, seed = 1)
fit <- switch(a[2], cox = coxph, linear = lm, logistic = function(...) glm(..., family = binomial))
fits <- lapply(complete(copies, "all"), function(x) fit(as.formula(a[3]), data = x))
pooled <- pool(as.mira(fits))$pooled
write.csv(cbind(pooled, seconds = sum((proc.time() - start)[1:2])), row.names = FALSE)
"""


def simulate(model: str, rng: np.random.Generator, visits: int = 1) -> pd.DataFrame:
    """Return a simulated table with about 30% of four predictors missing at random.

    CRP is log-normal, admissions are Poisson, and smoking and stage are categories. Whether each
    is missing depends on the outcome and on age. Ferritin is outside the model, and follows CRP.
    """
    patients = PATIENTS // visits
    rows = patients * visits

    def lasting(values: np.ndarray) -> np.ndarray:
        return np.repeat(values, visits)

    age, frailty, level, bent = (lasting(rng.normal(size=patients)) for _ in range(4))
    inflammation = 0.3 * age + 0.3 * frailty + 0.64 * (level + rng.normal(size=rows))
    stage = np.digitize(0.5 * frailty + lasting(rng.normal(size=patients)), [-0.3, 0.7])
    table = pd.DataFrame({
        "pid": lasting(np.arange(patients)),
        "age": age,
        "crp": np.exp(0.75 * inflammation),
        "ferritin": np.exp(0.6 * inflammation + 0.8 * rng.normal(size=rows)),
        "smoker": 1.0 * (lasting(rng.random(patients)) < expit(0.5 * frailty - 0.8)),
        "admissions": 1.0 * rng.poisson(np.exp(0.3 * frailty + 0.2 * age)),
        "stage": np.array(["I", "II", "III"])[stage],
    })  # fmt: skip
    design = table.assign(**{"stage=III": stage == 2})[TRUTH.index].to_numpy(dtype=float)
    linear = design @ TRUTH.to_numpy() + STAGE_II * (stage == 1) - 1.2
    if model == "linear":
        table["y"] = linear + 0.7 * (bent + rng.normal(size=rows))
    elif model == "logistic":
        table["y"] = 1 * (rng.random(rows) < expit(linear - 0.5))
    else:
        death, censoring = rng.exponential(np.exp(-linear)), rng.uniform(0, 2, rows)
        table["y"], table["years"] = 1 * (death < censoring), np.minimum(death, censoring)
    push = 0.7 * (table["y"] - table["y"].mean()) / table["y"].std() + 0.5 * age - 1
    for name in ("crp", "smoker", "admissions", "stage"):
        table[name] = table[name].mask(rng.random(rows) < expit(push))
    return table


def coverage(runs: int = 500) -> None:
    for model, visits in [("cox", 1), ("logistic", 1), ("linear", 1), ("linear", 3)]:
        rng, found = np.random.default_rng(visits), defaultdict(list)
        roles = {"outcomes": "y", "id": "pid", "time": "years" if model == "cox" else None}
        for seed in range(runs):
            cohort = Cohort.of(simulate(model, rng, visits), **roles)
            plan = Plan.of(cohort, ["age", "crp", "smoker", "admissions", "stage"], reference=FIRST)
            ours = fit_plan(plan, n_imputations=SIMULATED_COPIES, random_state=seed)
            found["compatible"].append(ours.table)
            found["complete cases"].append(ours.complete_cases)
            found["pmm"].append(
                fit_plan(plan, method="pmm", n_imputations=2, random_state=seed).table
            )
        summary = {}
        for name, tables in found.items():
            results = [table.loc[TRUTH.index, ["estimate", "low", "high"]] for table in tables]
            estimate, low, high = np.array(results).transpose(2, 0, 1) / TRUTH.to_numpy()
            summary[name, "bias"] = estimate.mean(axis=0) - 1
            summary[name, "±"] = estimate.std(axis=0) / np.sqrt(runs)
            summary[name, "coverage"] = ((low < 1) & (high > 1)).mean(axis=0)
        print(f"\nSimulated: {model}, {visits} row(s) a patient, {runs} runs, in percent")
        print((100 * pd.DataFrame(summary, TRUTH.index)).round(1).to_string(), flush=True)


def real_table(name: str) -> pd.DataFrame:
    """Return SUPPORT2, or a table of R's survival, with death as `event`."""
    if name == "support2":
        outcomes = ["pid", "fac_sfdm2", "num_surv2m", "num_surv6m", "fac_dnr", "fac_num_co"]
        return pt.datasets.load(name).drop(columns=outcomes)
    written = subprocess.check_output(["Rscript", "-e", f"write.csv(survival::{name})"], text=True)
    table = pd.read_csv(io.StringIO(written), index_col=0)
    table["event"] = 1 * (table["status"] == 2)
    return table.drop(columns=["status", "id", "inst"], errors="ignore")


def run_mice(table: pd.DataFrame, model: str, formula: str, copies: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(file := Path(folder, "table.csv"), index=False)
        (script := Path(folder, "mice.R")).write_text(MICE)
        printed = subprocess.check_output(["Rscript", script, file, model, formula, str(copies)])
    return pd.read_csv(io.BytesIO(printed))


def beside_mice(copies: int = 20) -> None:
    for name, model, outcome, listed in MODELS:
        predictors, follow_up = listed.split(), ["time"] * (model == "cox")
        table = real_table(name).dropna(subset=outcome)
        table = table.drop(columns=list({"time", "event"} - {outcome, *follow_up}))
        levels = {c: min(table[c].dropna().astype(str)) for c in predictors if c.startswith("fac_")}
        regress = partial(
            pt.regress, table, outcome=outcome, time=follow_up, predictors=predictors,
            reference=levels, kinds=dict.fromkeys(levels, "nominal"),
        )  # fmt: skip
        auxiliary = regress(n_imputations=2).attrs["auxiliary"]  # So that imports are not timed.
        used = [outcome, *follow_up, *predictors, *auxiliary]
        left = f"Surv(time, {outcome})" if model == "cox" else outcome
        theirs = run_mice(table[used], model, f"{left} ~ {' + '.join(predictors)}", copies)
        their_seconds, summary = theirs["seconds"].iloc[0], {}
        print(f"\n{name}, {model}: {len(table):,} x {len(used)}. mice: {their_seconds:.1f} CPU s")
        for method in METHODS:
            start = time.process_time()
            ours = regress(method=method, n_imputations=copies)
            seconds, theirs = time.process_time() - start, theirs.set_axis(ours.index)
            print(f"{method}: {seconds:.2f} CPU s, {their_seconds / seconds:.1f} times as fast")
            # The variance between copies, from the fraction of missing information.
            lost = (ours["fmi"] * (ours["df"] + 3) - 2) / (ours["df"] + 1)
            between = lost * ours["standard_error"] ** 2 / (1 + 1 / copies) + theirs["b"]
            difference = ours["estimate"] - theirs["estimate"]
            summary["mice", "estimate"] = theirs["estimate"]
            summary[method, "estimate"] = ours["estimate"]
            summary[method, "off, Monte Carlo errors"] = difference / np.sqrt(between / copies)
            summary[method, "off, errors"] = difference / ours["standard_error"]
            summary[method, "ratio of errors"] = ours["standard_error"] / np.sqrt(theirs["t"])
        print(pd.DataFrame(summary).to_string(float_format="{:.3g}".format), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        {"coverage": coverage, "mice": beside_mice}[sys.argv[1]](*map(int, sys.argv[2:]))
