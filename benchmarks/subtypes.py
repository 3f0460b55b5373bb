"""How well subtypes are found in real cohorts, and how seldom in tables that have none.

python benchmarks/subtypes.py [main] [development] [held_out] [seeds] [nulls] [clusters] [faint]
    [gradients] [speed]

The first four and `speed` use real cohorts. The rest are simulated.
"""

import sys
import time
import warnings
from functools import partial
from itertools import combinations, product

import numpy as np
import pandas as pd
import planted
from labelled_cohorts import DEVELOPMENT, HELD_OUT, MAIN, labelled
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import phenotree as pt
from phenotree.core.parallel import parallel_map

ROLES = {"id": "pid", "outcomes": ["died"], "time": "years"}


def shown_groups(model, table):
    """The groups that a report shows: subtypes, or stages for a gradient."""
    placed = model.transform(table)
    return placed["stage" if "stage" in placed else "subtype"]


def ours(table, seed=0):
    return shown_groups(pt.TrajectoryModel(random_state=seed).fit(table), table)


def z_scores(table):
    numbers = pd.get_dummies(table, drop_first=True).astype(float)
    numbers = numbers.loc[:, numbers.std() > 0]
    return (numbers - numbers.mean()) / numbers.std()


def mixture(table, seed=0):
    """scikit-learn's, with 1 to 9 components and three kinds of covariance, chosen by BIC."""
    scores = z_scores(table)
    points = scores.fillna(scores.median()).to_numpy()
    if points.shape[1] > 20:
        points = PCA(20, random_state=0).fit_transform(points)
    fits = (
        GaussianMixture(count, covariance_type=kind, random_state=seed).fit(points)
        for count, kind in product(range(1, 10), ["full", "tied", "diag"])
    )
    return min(fits, key=lambda fit: fit.bic(points)).predict(points)


def latent_classes(table, seed=0):
    """StepMix, with each column's own kind and its missing values, and 1 to 9 classes by BIC."""
    from stepmix.stepmix import StepMix
    from stepmix.utils import get_mixed_descriptor

    kinds = pt.Quantifier().fit(table).kinds_
    discrete = [name for name, kind in kinds.items() if kind != "continuous"]
    continuous = [name for name in kinds if name not in discrete]
    codes = table[discrete].apply(lambda column: pd.factorize(column)[0]).replace(-1, np.nan)
    frame = pd.concat([codes, *([z_scores(table[continuous])] if continuous else [])], axis=1)
    suffix = "_nan" if frame.isna().any(axis=None) else ""
    columns = {f"categorical{suffix}": discrete, f"continuous{suffix}": continuous}
    data, descriptor = get_mixed_descriptor(frame, **{k: v for k, v in columns.items() if v})
    fits = (
        StepMix(count, measurement=descriptor, random_state=seed, progress_bar=0, abs_tol=1e-4).fit(
            data
        )
        for count in range(1, 10)
    )
    return min(fits, key=lambda fit: fit.bic(data)).predict(data)


METHODS = {"phenotree": ours, "mixture": mixture, "StepMix": latent_classes}
SEEDS = {"phenotree": 3, "mixture": 3, "StepMix": 1}


def recovery(names):
    """Adjusted mutual information with the known classes: the mean over seeds."""
    rows = {}
    for name in names:
        table, classes = labelled(name)
        rows[name] = {
            method: np.mean(
                [
                    adjusted_mutual_info_score(classes, find(table, seed))
                    for seed in range(SEEDS[method])
                ]
            )
            for method, find in METHODS.items()
        }
    scores = pd.DataFrame(rows).T
    return pd.concat([scores, scores.mean().to_frame("mean").T])


def seeds():
    """The lowest adjusted Rand index between five seeds, and between five samples of 90%."""
    tables = {name: labelled(name)[0] for name in MAIN}
    for name in ("support2", "infarction"):
        progress = pt.trajectories.Progress.start(name)
        tables[name] = progress.data.table[progress.model.screening_.schema.names]
    rows = {}
    for name, table in tables.items():
        samples = (table.sample(frac=0.9, random_state=seed) for seed in range(5))
        runs = {
            "seeds": [ours(table, seed) for seed in range(5)],
            "samples": [shown_groups(pt.TrajectoryModel().fit(each), table) for each in samples],
        }
        rows[name] = {
            kind: min(adjusted_rand_score(*pair) for pair in combinations(groups, 2))
            for kind, groups in runs.items()
        }
    return pd.DataFrame(rows).T


def rates(trial, kinds, count):
    """The proportion of `count` simulated tables of each kind in which `trial` is true."""
    cases = list(product(kinds, range(1000, 1000 + count)))
    results = pd.Series(parallel_map(trial, cases), [str(kind) for kind, _ in cases])
    return results.groupby(level=0, sort=False).agg(["mean", "size"])


def has_subtypes(case):
    kind, seed = case
    table = planted.without_subtypes(kind, [planted.NULL_KINDS.index(kind), seed])
    return len(pt.TrajectoryModel().fit(table).subtypes_) > 1


def has_right_clusters(case):
    table, _ = planted.clusters(*case)
    model = pt.TrajectoryModel().fit(table)
    return model.geometry_.shape.topology == "clusters" and len(model.subtypes_) == case[0]


def finds_faint(case):
    """A fork is found as three or more joined subtypes. An arm must match by Jaccard's 0.5."""
    kind, seed = case
    if kind == "arm of 2%":
        table, is_ill = planted.rare_arm(seed)
        groups = ours(table)
        found = [groups == name for name in groups.unique()]
        return max((rows & is_ill).sum() / (rows | is_ill).sum() for rows in found) >= 0.5
    table = pt.datasets.simulate_cohort(1000, noise=1.0, random_state=seed).table
    model = pt.TrajectoryModel(**ROLES).fit(table)
    return model.geometry_.shape.topology != "clusters" and len(model.subtypes_) >= 3


def splits_gradient(case):
    (shape, noise), seed = case
    table = pt.datasets.simulate_cohort(1000, shape=shape, noise=noise, random_state=seed).table
    return len(pt.TrajectoryModel(**ROLES).fit(table).subtypes_) > 1


def speed():
    """CPU seconds from the table to a fitted model, on one thread: the best of three."""
    methods = METHODS | {"phenotree": lambda table: pt.TrajectoryModel().fit(table)}

    def seconds(find, table):
        start = time.process_time()
        find(table)
        return time.process_time() - start

    rows = {}
    with threadpool_limits(1):
        for name in MAIN:
            table = labelled(name)[0]
            rows[name] = {
                method: min(seconds(find, table) for _ in range(3))
                for method, find in methods.items()
            }
    return pd.DataFrame(rows).T


PARTS = {
    "main": partial(recovery, MAIN),
    "development": partial(recovery, DEVELOPMENT),
    "held_out": partial(recovery, HELD_OUT),
    "seeds": seeds,
    "nulls": partial(rates, has_subtypes, planted.NULL_KINDS, 40),
    "clusters": partial(rates, has_right_clusters, range(3, 7), 25),
    "faint": partial(rates, finds_faint, ["fork at noise 1", "arm of 2%"], 50),
    "gradients": partial(
        rates, splits_gradient, list(product(["gradient", "curve", "fan"], [0.25, 0.75])), 20
    ),
    "speed": speed,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or PARTS:
        print(f"{name}\n{PARTS[name]().round(3).to_string()}\n", flush=True)
