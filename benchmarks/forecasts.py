"""Forecasts for held-out patients of real cohorts, beside the usual simple models.

    python benchmarks/forecasts.py FOLDER [COHORT ...] [--mixed-folds N]

FOLDER holds icu_a.csv.gz, pbcseq.csv.gz and covid_wuhan.csv.gz. The other cohorts are SurvSet's.
Patients fall into three folds. Every visit is forecast from the patient's earlier ones, by a
`TrajectoryModel` with default options. The peers take the logarithm of positive, skewed variables
when errors are measured that way ("log"), and work in the original units when they are not ("raw").
"""

import argparse
import time
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.model_selection import GroupKFold

import phenotree as pt
from phenotree.datasets.loaders import survset
from phenotree.stats.delong import estimate_auc
from phenotree.trajectories.progression.forecaster import Forecaster

N_FOLDS, FEWEST_CHANGING = 3, 20
TIMED = {"outcomes": ["status"], "events": {"status": "died"}, "time": "followup"}
FILES = {
    "pbcseq": TIMED | {"horizon": 1825},
    "covid_wuhan": TIMED | {"horizon": 7},
    "icu_a": {"outcomes": ["died_in_hospital"]},
}
SURVSET = ["heartvalve", "csl", "aids", "FRTCS", "epileptic"]


def load(folder, name):
    if name in FILES:
        table, roles = pd.read_csv(folder / f"{name}.csv.gz"), FILES[name]
    elif name == "csl":
        table = pt.datasets.load("csl").rename(columns={"year": "time"})
        roles = {"outcomes": ["died"], "time": "years_followed"}
    else:
        table = survset(name).rename(columns={"pid": "id"})
        roles = {"outcomes": ["event"], "time": "time2"}
    table = table.sort_values(["id", "time"]).drop_duplicates(["id", "time"])
    return table.reset_index(drop=True), roles | {"id": "id", "visit": "time"}


def forecast_from_each_visit(model, table, ahead):
    """Return a forecast for each row with a time `ahead`, from that row and the earlier ones."""
    number, parts = table.groupby("id").cumcount(), []
    for visit in range(number[ahead.notna()].max() + 1):
        origins = table[(number == visit) & ahead.notna()]
        seen = table[(number <= visit) & table["id"].isin(origins["id"])]
        forecast = model.forecast(seen, ahead=ahead[origins.index].set_axis(origins["id"]))
        parts.append(forecast.loc[origins["id"]].set_axis(origins.index))
    return pd.concat(parts).sort_index()


def scaler(training, scale):
    """Return a function that standardises variables as the training rows say."""
    is_logged = (training.min() > 0) & (training.skew() > 1) & (scale == "log")
    logged = training.columns[is_logged]

    def bend(values):
        floored = values[logged].clip(lower=training[logged].min(), axis="columns")
        return values.assign(**np.log(floored))

    mean, deviation = bend(training).mean(), bend(training).std().replace(0, 1)
    return lambda values: (bend(values) - mean[values.columns]) / deviation[values.columns]


def ridge(scores, table, names, is_test, ahead):
    """Regress on the latest values, the patient's means and the time ahead."""
    ids = table["id"]
    means = scores.fillna(0).groupby(ids).cumsum() / scores.notna().groupby(ids).cumsum()
    gaps = (ahead - ahead.mean()) / (ahead.std() or 1)
    terms = np.nan_to_num(np.column_stack([scores.groupby(ids).ffill(), means, gaps]))
    forecasts = {}
    for name, following in scores[names].groupby(ids).shift(-1).items():
        rows = ~is_test & following.notna()
        fit = RidgeCV(np.logspace(-1, 4, 11)).fit(terms[rows], following[rows])
        forecasts[name] = fit.predict(terms)
    return pd.DataFrame(forecasts)


def mixed_models(scores, table, is_test, ahead):
    """Fit a random intercept and slope to each variable, and forecast by their best predictions."""
    ids, unit = table["id"], table["time"].std()
    now, then = (
        np.column_stack([np.ones(len(table)), times / unit])
        for times in (table["time"], table["time"] + ahead)
    )
    forecasts, seconds = {}, 0
    for name, values in scores.items():
        rows, start = ~is_test & values.notna(), time.process_time()
        model = sm.MixedLM(values[rows].to_numpy(), now[rows], ids[rows].to_numpy(), now[rows])
        fit = model.fit()
        seconds += time.process_time() - start
        seen = now * values.notna().to_numpy()[:, None]
        errors = np.nan_to_num(values - now @ fit.fe_params)
        products = (seen[:, :, None] * seen[:, None]).reshape(-1, 4)
        gram = pd.DataFrame(products).groupby(ids).cumsum().to_numpy().reshape(-1, 2, 2)
        moments = pd.DataFrame(seen * errors[:, None]).groupby(ids).cumsum().to_numpy()
        spread = np.asarray(fit.cov_re)
        pulls = np.linalg.solve(gram @ spread + fit.scale * np.eye(2), moments[..., None])[..., 0]
        forecasts[name] = np.vecdot(then, fit.fe_params + pulls @ spread)
    return pd.DataFrame(forecasts), seconds


def logistic(scores, table, events, is_training):
    """Regress the outcome on the latest known values, with the penalty chosen by patient."""
    terms = scores.groupby(table["id"]).ffill().fillna(0).clip(-5, 5).to_numpy()
    folds = list(GroupKFold(5).split(terms[is_training], groups=table["id"][is_training]))
    model = LogisticRegressionCV(Cs=np.logspace(-3, 1, 9), cv=folds, scoring="neg_log_loss")
    return model.fit(terms[is_training], events[is_training]).decision_function(terms)


def measure(table, roles, mixed_folds):
    cohort = pt.TrajectoryModel(**roles).interpret(table)
    variables = pd.get_dummies(cohort.variables, dtype=float)
    numeric = cohort.variables.select_dtypes("number")
    names = numeric.columns[(numeric.groupby(table["id"]).nunique() > 1).sum() >= FEWEST_CHANGING]
    by_patient = table.groupby("id")
    ahead, following = by_patient["time"].shift(-1) - table["time"], by_patient[names].shift(-1)
    fold_of = np.random.default_rng(0).permutation(cohort.n_patients)[cohort.patients] % N_FOLDS
    events, weights = cohort.endpoints[0].observe()
    # Without follow-up time, risk is judged at the last visit alone.
    is_judged = ~np.isnan(events) & ("time" in roles or ahead.isna())
    errors, covered, seconds = defaultdict(list), defaultdict(list), defaultdict(float)
    risks = np.empty((len(table), 2))

    for fold in range(N_FOLDS):
        is_test, start = fold_of == fold, time.process_time()
        test, model = table[is_test], pt.TrajectoryModel(**roles).fit(table[~is_test])
        seconds["whole fit"] += time.process_time() - start
        training, start = model.read(table[~is_test]), time.process_time()
        Forecaster.fit(model, training)
        seconds["forecaster"] += time.process_time() - start

        truth = test[names].assign(pseudotime=model.transform(test)["pseudotime"])
        for lag in (3, 1):
            gaps = test.groupby("id")["time"].shift(-lag) - test["time"]
            if gaps.notna().any():
                ours = forecast_from_each_visit(model, test, gaps)
                later = truth.groupby(test["id"]).shift(-lag).loc[ours.index]
                low, high = (ours[later.columns + end].to_numpy() for end in ("_low", "_high"))
                covered[lag].append(((low <= later) & (later <= high)).where(later.notna()))
        for scale in ("raw", "log"):
            standardise = scaler(variables[~is_test], scale)
            scores = standardise(variables)
            forecasts = {
                "phenotree": standardise(ours[names].reindex(columns=variables.columns)),
                "last value": scores.groupby(table["id"]).ffill().fillna(0),
                "ridge": ridge(scores, table, names, is_test, ahead),
            }
            if fold < mixed_folds and scale == "log":
                forecasts["mixed model"], spent = mixed_models(scores[names], table, is_test, ahead)
                seconds["mixed models"] += spent * N_FOLDS / mixed_folds
                forecasts["phenotree, on its folds"] = forecasts["phenotree"]
            target = standardise(following.reindex(columns=variables.columns))
            for method, forecast in forecasts.items():
                errors[method, scale].append((forecast - target).loc[ours.index, names])
        risks[is_test, 0] = forecast_from_each_visit(model, test, 0.0 * test["time"])["risk"]
        risks[is_test, 1] = logistic(scores, table, events, ~is_test & is_judged)[is_test]

    squares = {key: pd.concat(each) ** 2 for key, each in errors.items()}
    print(f"RMSE in SDs over {len(names)} variables")
    summaries = {
        key: {"pooled": each.stack().mean() ** 0.5, "by variable": (each.mean() ** 0.5).mean()}
        for key, each in squares.items()
    }
    print(pd.DataFrame(summaries).T.unstack().round(3).to_string())
    continuous = [name for name in names if cohort.schema[name].kind == "continuous"]
    for lag, parts in sorted(covered.items()):
        inside = pd.concat(parts).astype(float)
        print(
            f"Coverage {lag} visit(s) ahead: {inside[names].stack().mean():.1%}; continuous "
            f"{inside[continuous].stack().mean():.1%}; pseudotime {inside.pseudotime.mean():.1%}"
        )
    ours, peer = (
        estimate_auc(
            events[is_judged] == 1, each, weights=weights[is_judged], strata=fold_of[is_judged]
        )
        for each in risks[is_judged].T
    )
    margin = (ours - peer).margin(cohort.patients[is_judged])
    expected = np.average(risks[is_judged, 0], weights=weights[is_judged])
    print(
        f"AUC {ours.value:.3f}, logistic {peer.value:.3f} (difference ± {margin:.3f}). Expected "
        f"over observed {expected / np.average(events[is_judged], weights=weights[is_judged]):.2f}"
    )
    print(
        "CPU a fit:", ", ".join(f"{k} {v / N_FOLDS:.2f} s" for k, v in seconds.items()), flush=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("cohorts", nargs="*", default=[*FILES, *SURVSET])
    parser.add_argument("--mixed-folds", type=int, default=1, help="Folds for the slowest peer.")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # Mixed models warn of every variance that is near 0.
    warm = pt.datasets.simulate_visits(100).table  # Load the compiled kernels before timing.
    pt.TrajectoryModel(id="pid", visit="year", outcomes=["died"], time="years").fit(warm)
    for name in arguments.cohorts:
        print(name)
        measure(*load(arguments.folder, name), arguments.mixed_folds)
