"""Hand-written learners beside scikit-learn's, inside the commands that use them.

Each command runs on one thread with our learners, and again with scikit-learn's in their place.
The time in each learner is kept apart, so that one run shows what each swap alone would cost.

python benchmarks/learners.py
"""

import time
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from sklearn import config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB
from threadpoolctl import threadpool_limits

import phenotree as pt
from phenotree.comparison import learners
from phenotree.learning.experts import linear, others, splines
from phenotree.learning.experts.pool import POOL
from phenotree.stats.logistic import Logistic, fit_logistic

SPENT = Counter()


def their_lda(rows, labels, _, shrinkages, rng):
    fits = [LinearDiscriminantAnalysis("lsqr", each).fit(rows, labels) for each in shrinkages]
    return linear.LinearFit(np.array([[*fit.intercept_, *fit.coef_[0]] for fit in fits]))


def their_naive_bayes(rows, labels, _, smoothing, rng):
    edges = [others.fifths(column) for column in rows.T]
    bins = np.column_stack([np.searchsorted(*pair) for pair in zip(edges, rows.T, strict=True)])
    weights = 1 / np.where(labels, labels.mean(), 1 - labels.mean())
    fits = [CategoricalNB(alpha=a, min_categories=5).fit(bins, labels, weights) for a in smoothing]
    ratios = np.dstack([np.diff(fit.feature_log_prob_, axis=1)[:, 0] for fit in fits])
    return others.NaiveBayesFit(edges, ratios, np.log(labels.mean() / (1 - labels.mean())))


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


OURS = {"lda": POOL["lda"].fit, "naive_bayes": POOL["naive_bayes"].fit, "ridge": fit_logistic}
THEIRS = {"lda": their_lda, "naive_bayes": their_naive_bayes, "ridge": their_ridge}


def timed(name, function):
    def call(*arguments, **options):
        start = time.process_time()
        with config_context(assume_finite=True, skip_parameter_validation=True):
            result = function(*arguments, **options)
        SPENT[name] += time.process_time() - start
        return result

    return call


def run(command, pieces):
    """Return the CPU seconds of a command, and of each learner within it."""
    SPENT.clear()
    calls = {name: timed(name, function) for name, function in pieces.items()}
    experts = {name: POOL[name]._replace(fit=calls[name]) for name in calls if name in POOL}
    with ExitStack() as swaps:
        swaps.enter_context(patch.dict(POOL, experts))
        for module in (linear, splines, learners):
            swaps.enter_context(patch.object(module, "fit_logistic", calls["ridge"]))
        start = time.process_time()
        command()
        return time.process_time() - start, dict(SPENT)


def stack(table, labels, effort="standard"):
    return lambda: pt.StackedClassifier(effort=effort, n_jobs=1).fit(table, labels)


def commands():
    table = pt.datasets.load("infarction")
    variables, died = table.iloc[:, 1:112], table["LET_IS"] > 0
    stack(variables.iloc[:600, :9], died[:600], "quick")()  # Loads compiled kernels.
    yield "stack, 1,700 × 111", stack(variables, died)
    yield "stack, 500 × 30", stack(variables.iloc[::3, :30][:500], died[::3][:500])
    labelled = variables.assign(died=died)
    yield (
        "compare_imputers, 1,700 × 111",
        lambda: pt.compare_imputers(labelled, label="died", methods=["mean", "reduced"], n_jobs=1),
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        for title, command in commands():
            (total, ours), (_, theirs) = run(command, OURS), run(command, THEIRS)
            print(f"{title}: {total:.1f} CPU s")
            for name, seconds in ours.items():
                print(
                    f"  {name}: {seconds:.2f} s, and scikit-learn's {theirs[name]:.2f} s, with "
                    f"which it takes {1 + (theirs[name] - seconds) / total:.2f} times as long",
                    flush=True,
                )
