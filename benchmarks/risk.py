"""Held-out AUC and calibration of `risk` on real cohorts, beside penalised regressions.

    python benchmarks/risk.py FOLDER [COHORT ...]

The peers are glmnet's ridge and lasso, logistic and Cox (Debian's r-cran-glmnet), with the penalty
chosen by cross-validation. They get the same variables: skewed ones logged, levels as dummies, and
missing values as medians with indicators. FOLDER keeps their scores, which are slow to compute.
"""

import subprocess
import sys
import time
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from SurvSet.data import SurvLoader

from phenotree import InputError
from phenotree.datasets.sources import open_source
from phenotree.learning.splits import folds
from phenotree.stats.delong import estimate_auc
from phenotree.tables.cohort import Cohort
from phenotree.trajectories.model import ROLES
from phenotree.trajectories.risk.calibration import risk_groups
from phenotree.trajectories.risk.model import RiskModel
from phenotree.trajectories.validate.accuracy import expected_over_observed

CATALOGUED = ["support2", "infarction", "diabetes", "pbcseq"]
FOLDS, LARGE, WIDEST = 3, 1_000, 600


def load(name):
    if name in CATALOGUED:
        source = open_source(name, dict.fromkeys(ROLES))
        return Cohort.of(source.table, **source.roles)
    table = SurvLoader().load_dataset(name)["df"]
    # A cause of death. `risk` leaves it out by itself, and the peers would reach an AUC of 0.99.
    table = table.drop(columns="fac_chapter") if name == "flchain" else table
    clock = {"time": "time2", "visit": "time"} if "time2" in table else {"time": "time"}
    return Cohort.of(table, id="pid", outcomes=["event"], events={"event": 1}, **clock)


def variables(cohort):
    return [name for name in cohort.schema.names if name not in cohort.named("described")]


def designs(train, test):
    """Return the peers' columns for both sides, as learned from the training side."""
    schema, columns = train.schema, []
    codes = np.vstack([train.codes, test.encode(schema)])
    for column, values in zip(schema.columns, codes.T, strict=True):
        if column.name not in variables(train):
            continue
        missing = np.isnan(values)
        if column.kind == "nominal":
            columns += [values == level for level in range(len(column.levels))]
        else:
            values = column.amounts(values)
            seen = pd.Series(values[: len(train)]).dropna()
            if column.kind != "binary" and seen.min() >= 0 and seen.skew() > 1:
                values = np.log(np.maximum(values, 0) + seen[seen > 0].min())
            columns.append(np.where(missing, np.nanmedian(values[: len(train)]), values))
        if missing[: len(train)].any():
            columns.append(missing)
    return np.split(np.column_stack(columns), [len(train)])


@cache
def glmnet():
    """R takes longer to start than to fit most cohorts, so one process serves them all."""
    command = ["Rscript", Path(__file__).with_name("risk_peers.R")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def peer_scores(train, test, file):
    if not file.exists():
        seen, new = designs(train, test)
        endpoint, inner = train.endpoints[0], folds(train.groups, 5, np.random.default_rng(1)) + 1
        times = np.full(len(train), np.nan) if endpoint.times is None else endpoint.times
        inputs = [file.with_name("train.csv"), file.with_name("test.csv")]
        labelled = np.column_stack([*endpoint.observe(), times, endpoint.status == 1, inner, seen])
        for path, rows in zip(inputs, [labelled, new], strict=True):
            np.savetxt(path, rows, "%.7g", ",")
        print(*inputs, file, sep="\t", file=glmnet().stdin, flush=True)
        glmnet().stdout.readline()
    return pd.read_csv(file)


def drop_out_strata(cohort):
    """Group rows by their chance of being censored before the horizon.

    With one set of weights for all, a variable such as the year of entry seems to predict the
    event, since recent patients are known by the horizon only if they had it.
    """
    endpoint = cohort.endpoints[0]
    if endpoint.times is None or not np.isnan(endpoint.observe()[0][endpoint.times > 0]).any():
        return None
    censoring = replace(endpoint, status=np.where(endpoint.status == 0, 1, 0 * endpoint.status))
    chances = RiskModel.fit(replace(cohort, endpoints=[censoring]), variables(cohort), 0)
    return risk_groups(chances.predict(cohort), int(np.clip(cohort.n_patients // 200, 1, 10)))


def areas(cohort, scores, fold_of, strata):
    events, weights = cohort.endpoints[0].observe(strata)
    known = ~np.isnan(events)
    found = estimate_auc(
        events[known] == 1,
        scores[known].to_numpy(float),
        weights=weights[known],
        strata=fold_of[known],
    )
    return pd.Series(found.value, scores.columns).where(scores.notna().all())


def measure(name, folder):
    cohort, parts, seconds = load(name), [], 0
    fold_of = folds(cohort.groups, FOLDS, np.random.default_rng(0))
    for fold in range(FOLDS):
        train, test = cohort.take(fold_of != fold), cohort.take(fold_of == fold)
        names, start = variables(train), time.process_time()
        risks = RiskModel.fit(train, names, random_state=0).predict(test)
        seconds += (time.process_time() - start) / FOLDS
        scores = peer_scores(train, test, folder / f"{name}_{fold}.csv").assign(risk=risks)
        parts.append(scores.set_axis(np.flatnonzero(fold_of == fold)))
    scores = pd.concat(parts).sort_index()
    pooled = areas(cohort, scores, fold_of, None)
    ratios = expected_over_observed(cohort.endpoints[0], scores["risk"].to_numpy(), cohort.groups)
    covers = ratios["ratio_low"].le(1) & ratios["ratio_high"].ge(1)
    return {
        "patients": cohort.n_patients,
        **areas(cohort, scores, fold_of, drop_out_strata(cohort)),
        "lead, with pooled weights": pooled["risk"] - pooled.drop("risk").max(),
        "E/O": ratios["ratio"].iloc[0],
        "covers 1": covers.iloc[0],
        "fifths that do": covers.iloc[1:].sum(),
        "fifths": ratios["ratio"].iloc[1:].count(),
        "CPU s": seconds,
    }


def summarise(results):
    peers = results.filter(regex="logistic|Cox")
    behind = (results["risk"] - peers.max(axis=1)).rename("risk less the best peer")
    is_large = results["patients"] >= LARGE
    print(results.join(behind).round(3).to_string())
    gains = peers.rsub(results["risk"], axis="index")
    print("\nMean gain in AUC over each peer")
    print(pd.DataFrame({"all": gains.mean(), "large": gains[is_large].mean()}).round(4))
    print(f"Over each best peer: {behind.mean():.4f}, large {behind[is_large].mean():.4f}")
    print(f"Worst of {is_large.sum()} large cohorts: {behind[is_large].min():.4f}")
    print(f"Intervals of E/O that cover 1: {results['covers 1'].sum()} of {len(results)} overall,")
    print(f"and {results['fifths that do'].sum()} of {results['fifths'].sum()} by fifth of risk")


if __name__ == "__main__":
    warnings.simplefilter("ignore", DeprecationWarning)  # The cohorts were pickled under NumPy 1.
    listed = SurvLoader().df_ds.query("n_num <= @WIDEST").sort_values("n", ascending=False)["ds"]
    folder, results = Path(sys.argv[1]), {}
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or dict.fromkeys([*CATALOGUED, *listed]):
        try:
            results[name] = measure(name, folder)
        except InputError as error:
            print(f"{name} is refused: {error}")
    summarise(pd.DataFrame.from_dict(results, orient="index"))
