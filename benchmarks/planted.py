"""Simulated tables whose subtypes are known: they were planted, or there are none."""

from functools import cache

import numpy as np
import pandas as pd
from labelled_cohorts import MAIN, labelled
from scipy import stats

import phenotree as pt

NULL_KINDS = [
    "normal",
    "skewed",
    "heavy-tailed",
    "jointly heavy-tailed",
    "discrete",
    "real margins",
]


@cache
def real_scores(name):
    table = pt.datasets.load(name) if name == "support2" else labelled(name)[0]
    scores = pt.Quantifier().fit_transform(table)
    return scores.loc[:, scores.notna().mean() > 0.7].iloc[:, :40]


def correlated(count, rng):
    """Draw normal columns with the rank correlations of a real cohort. Return its scores too."""
    real = real_scores(rng.choice([*MAIN, "support2"]))
    variances, axes = np.linalg.eigh(2 * np.sin(np.pi / 6 * real.corr("spearman").fillna(0)))
    normal = rng.normal(size=(count, len(axes))) @ (axes * np.sqrt(variances.clip(1e-3))).T
    return normal / normal.std(axis=0), real


def without_subtypes(kind, seed):
    rng = np.random.default_rng(seed)
    z, real = correlated(rng.choice([200, 500, 1500, 5000]), rng)
    width = z.shape[1]
    match kind:
        case "skewed":
            z = np.exp(z * rng.uniform(0.4, 1.3, width))
        case "heavy-tailed":
            z = stats.t.ppf(stats.norm.cdf(z), rng.integers(2, 6, width))
        case "jointly heavy-tailed":
            z /= np.sqrt(rng.chisquare(degrees := rng.integers(3, 7), (len(z), 1)) / degrees)
        case "discrete":
            z[:, 0::4] = z[:, 0::4] > rng.uniform(0, 1.6, width)[0::4]
            z[:, 1::4] = np.digitize(z[:, 1::4], [-0.3, 0.5, 1.2])
            z[:, 2::4] = z[:, 2::4] > 0
            z[:, 3::4] = np.exp(z[:, 3::4])
        case "real margins":
            for column, (_, values) in zip(z.T, real.items(), strict=True):
                column[:] = np.quantile(values.dropna(), stats.norm.cdf(column), method="nearest")
    return pd.DataFrame(z).add_prefix("x").mask(rng.random(z.shape) < rng.choice([0, 0.08]))


def clusters(count, seed):
    """Normal clusters of unequal size, whose centres are 5 to 9 noise SD apart."""
    rng = np.random.default_rng(seed)
    rows, width = rng.choice([300, 600, 1500]), rng.choice([6, 12, 25])
    centres = np.linalg.qr(rng.normal(size=(width, count)))[0].T * rng.uniform(3.6, 6.4)
    labels = rng.choice(count, rows, p=rng.dirichlet(np.full(count, 10)))
    return pd.DataFrame(centres[labels] + rng.normal(size=(rows, width))).add_prefix("x"), labels


def rare_arm(seed):
    """2% of 5,000 patients, in whom four variables move together by 1.5 to 4 SD each."""
    rng = np.random.default_rng(seed)
    z, _ = correlated(5000, rng)
    is_ill = np.arange(len(z)) < 100
    direction = np.zeros(z.shape[1])
    direction[rng.choice(len(direction), 4, replace=False)] = rng.choice([-1, 1], 4)
    z += np.outer(is_ill * rng.uniform(1.5, 4, len(z)), direction)
    return pd.DataFrame(z).add_prefix("x"), is_ill
