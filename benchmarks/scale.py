"""Coverage of multiple imputation, and time and memory on small and very large tables.

python benchmarks/scale.py [preparation] [coverage] [gaussian_million] [model_million]
"""

import resource
import sys
import time

import numpy as np
import pandas as pd
from scipy.special import expit

import phenotree as pt
from phenotree.trajectories.associations import associations
from phenotree.trajectories.study import Progress


def preparation():
    """CPU seconds to quantify, impute and optimally scale the infarction table, warm."""
    progress = Progress.start("infarction")
    model, table, seconds = progress.model, progress.source.table, []
    for _ in range(4):
        start = time.process_time()
        model.fit_quantifier(table).fit_imputer(table)
        model.quantifier_.transform(progress.imputed())
        seconds.append(time.process_time() - start)
    model.set_params(n_nodes=50, n_components=12).fit(table)
    start = time.perf_counter()
    associations(progress.cohort())
    return f"{np.median(seconds[1:]):.2f} CPU s; associations {time.perf_counter() - start:.2f} s"


def coverage(repetitions=1000, rows=300):
    """Simulated: x and y each go missing at random, the more often the higher z is."""
    truth, covered = np.array([1, 0.5, 0.5]), []
    for seed in range(repetitions):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=rows)
        x = 0.5 * z + rng.normal(size=rows)
        table = pd.DataFrame({"z": z, "x": x, "y": 1 + 0.5 * x + 0.5 * z + rng.normal(size=rows)})
        for name in "xy":
            table.loc[rng.random(rows) < expit(z - 1), name] = np.nan
        estimates, variances = [], []
        for copy in pt.GaussianImputer(random_state=seed).multiple_imputations(table, 20):
            design = np.column_stack([np.ones(rows), copy["x"], copy["z"]])
            slopes, (squares,), *_ = np.linalg.lstsq(design, copy["y"])
            errors = squares / (rows - 3) * np.diag(np.linalg.inv(design.T @ design))
            estimates.append([copy["y"].mean(), *slopes[1:]])
            variances.append([copy["y"].var() / rows, *errors[1:]])
        pooled = pt.pool(estimates, variances, residual_df=rows - 3)
        covered.append((pooled.low < truth) & (truth < pooled.high))
    return dict(
        zip(
            ["mean of y", "slope on x", "slope on z"],
            np.mean(covered, axis=0).tolist(),
            strict=True,
        )
    )


def on_a_million_rows(work):
    """Simulated, with a tenth missing. Run these one at a time: the peak is the process's."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(1_000_000, 5))
    table = pd.DataFrame(
        {
            f"v{index}": np.where(
                rng.random(len(factors)) < 0.1,
                np.nan,
                factors @ rng.normal(size=5) + rng.normal(size=len(factors)),
            )
            for index in range(50)
        }
    )
    start = time.perf_counter()
    work(table)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{time.perf_counter() - start:.1f} s, {peak:.1f} GB"


def gaussian_million():
    return on_a_million_rows(pt.GaussianImputer().fit_transform)


def model_million():
    return on_a_million_rows(pt.TrajectoryModel().fit)


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (preparation, coverage, gaussian_million, model_million)
    }
    for name in sys.argv[1:] or parts:
        print(f"{name}: {parts[name]()}", flush=True)
