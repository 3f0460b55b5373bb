"""Our ridge logistic regression beside scikit-learn's, inside the commands that use it.

Each command runs on one thread with ours, and again with scikit-learn's Newton solver in its place.

python benchmarks/learners.py
"""

import time
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import phenotree as pt
from phenotree.comparison import learners
from phenotree.learning.experts import linear, splines
from phenotree.stats.logistic import Logistic, fit_logistic


def their_ridge(rows, labels, *, ridge, start=None, tolerance=None):
    """To scale a column is to give it a penalty of its own."""
    scale = np.broadcast_to(ridge, rows.shape[1]) ** -0.5
    if not rows.size:
        return fit_logistic(rows, labels)
    model = LogisticRegression(solver="newton-cholesky", warm_start=True)
    if start:
        model.coef_, model.intercept_ = start.coefficients[None] / scale, start.intercept[None]
    model.fit(rows * scale, labels)
    return Logistic(model.intercept_[0], model.coef_[0] * scale)


def run(command, solver):
    """Return the CPU seconds of a command, and those that its solver took."""
    spent = []

    def timed(*arguments, **options):
        start = time.process_time()
        with config_context(assume_finite=True, skip_parameter_validation=True):
            model = solver(*arguments, **options)
        spent.append(time.process_time() - start)
        return model

    with ExitStack() as swaps:
        for module in (linear, splines, learners):
            swaps.enter_context(patch.object(module, "fit_logistic", timed))
        start = time.process_time()
        command()
        return time.process_time() - start, sum(spent)


def stack(table, labels, effort="standard"):
    return lambda: pt.StackedClassifier(effort=effort, n_jobs=1).fit(table, labels)


def commands():
    table = pt.datasets.load("infarction").sample(frac=1, random_state=0)
    variables, died = table.iloc[:, 1:112], table["LET_IS"] > 0
    stack(variables.iloc[:600, :9], died[:600], "quick")()  # Loads compiled kernels.
    yield "stack, 1,700 × 111", stack(variables, died)
    yield "stack, 500 × 30", stack(variables.iloc[:500, :30], died[:500])
    people = pt.genotypes.read_cohort(
        genoml2 := pt.datasets.CATALOGUE["genoml2"].path, genoml2.with_name("training_pheno.csv")
    )
    dosages = pd.DataFrame(people.genotypes()[:, :400])
    yield "stack, 500 × 400 SNPs", stack(dosages, people.status == 1)
    labelled = variables.copy().assign(died=died)
    yield (
        "compare_imputers, 1,700 × 111",
        lambda: pt.compare_imputers(labelled, label="died", methods=["mean", "reduced"], n_jobs=1),
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        for title, command in commands():
            (total, ours), (_, theirs) = run(command, fit_logistic), run(command, their_ridge)
            print(
                f"{title}: {total:.1f} CPU s, of which {ours:.2f} in the solver. scikit-learn's "
                f"takes {theirs:.2f}, so the command takes × {1 + (theirs - ours) / total:.2f}",
                flush=True,
            )
