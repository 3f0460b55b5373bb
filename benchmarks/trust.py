"""How well the tree and its pseudotime match the truth. Data are simulated, except in `stages`.

python benchmarks/trust.py [unbranched] [planted] [visits] [stages]
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import phenotree as pt
from phenotree.core.parallel import parallel_map
from phenotree.datasets.loaders import survset
from phenotree.geometry.components import principal_axes
from phenotree.geometry.tree.placement import project
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.geometry.tree.tidying import extend, prune

ROLES = {"id": "pid", "outcomes": ["died"], "time": "years"}
# The fewest null tables that allow a test at the 5% level.
N_NULL = 19
# Cohort, its column of stages, and columns that restate the stage.
STAGED = [
    ("Pbc3", "fac_stage", []),
    ("prostate", "fac_stage", ["num_sg"]),
    ("hepatoCellular", "fac_TNM", ["fac_BCLC"]),
    ("stagec", "fac_grade", ["fac_gleason"]),
    ("GBSG2", "fac_tgrade", []),
    ("whas500", "fac_chf", []),
]


def published_pseudotime(model, cohort):
    """elpigraph with the published settings: 12 components, 50 nodes, edges counted from a root.

    It is given the best root that there is, the node nearest to the truly earliest patients.
    """
    variables = cohort.table[model.screening_.schema.names]
    filled = pt.SVDImputer(rank="eigenvalue").fit_transform(variables)
    scores = pt.Quantifier(standardise=True, optimal_scaling=True).fit_transform(filled).to_numpy()
    points = principal_axes(scores).project(scores, 12)
    tree = pt.PrincipalTree(n_nodes=50, engine="elpigraph").fit(points)
    skeleton = extend(prune(Skeleton(tree.nodes_, tree.edges_), points), points)
    start = points[cohort.truth["pseudotime"].nsmallest(30).index].mean(axis=0)
    root = int(np.linalg.norm(skeleton.nodes - start, axis=1).argmin())
    steps = np.array([len(skeleton.path(node, root)) for node in range(len(skeleton.nodes))], float)
    return project(points, skeleton).interpolate(skeleton, steps)


def simulated_case(case, with_peer):
    shape, seed = case
    cohort = pt.datasets.simulate_cohort(1000, shape=shape, missing=0.2, random_state=seed)
    model = pt.TrajectoryModel(**ROLES).fit(cohort.table)
    truth = cohort.truth["pseudotime"]
    row = {
        "shape": shape,
        "called branching": model.structure_test(cohort.table, n_null=N_NULL, n_jobs=1).verdict
        == "branching",
        "right leaves": len(model.routes_.skeleton.leaves) == cohort.n_leaves,
        "ρ": spearmanr(model.transform(cohort.table)["pseudotime"], truth).statistic,
    }
    if with_peer:
        row["ρ, elpigraph"] = spearmanr(published_pseudotime(model, cohort), truth).statistic
    return row


def simulated(shapes, count, with_peer):
    cases = [(shape, seed) for shape in shapes for seed in range(1000, 1000 + count)]
    rows = pd.DataFrame(parallel_map(partial(simulated_case, with_peer=with_peer), cases))
    return rows.groupby("shape", sort=False).mean().assign(tables=count)


def unbranched():
    return simulated(["gradient", "curve", "fan"], 30, with_peer=False)


def planted():
    return simulated(["fork", "star", "double_fork"], 10, with_peer=True)


def stages():
    rng, rows = np.random.default_rng(0), []
    for name, stage, restating in STAGED:
        table = survset(name)
        model = pt.TrajectoryModel(
            id="pid", outcomes=["event"], time="time", ignore=[stage, *restating]
        )
        ours = model.fit(table).transform(table)["pseudotime"].to_numpy()
        first = model.geometry_.embedding.embed(model.screening_.schema.encode(table)).points[:, 0]
        known = table[stage].notna().to_numpy()
        truth = pd.factorize(table[stage][known], sort=True)[0]
        scores = np.array(
            [ours[known], first[known] * np.sign(spearmanr(first[known], truth).statistic)]
        )

        def rho(chosen, scores=scores, truth=truth):
            return [spearmanr(score[chosen], truth[chosen]).statistic for score in scores]

        differences = [
            np.subtract(*rho(rng.integers(len(truth), size=len(truth)))) for _ in range(500)
        ]
        rows.append(
            [
                name,
                stage,
                model.geometry_.shape.topology,
                *rho(slice(None)),
                *np.quantile(differences, [0.025, 0.975]),
            ]
        )
    return pd.DataFrame(
        rows,
        columns=["cohort", "stage", "shape", "ρ", "ρ, first component", "difference from", "to"],
    )


def visits():
    """How often a score rises from a patient's first visit to their last."""
    rows = []
    for shape in ("gradient", "curve", "fork", "double_fork"):
        for seed in range(1000, 1005):
            table = pt.datasets.simulate_cohort(
                400, shape=shape, visits=4, noise=0.4, random_state=seed
            ).table
            model = pt.TrajectoryModel(**ROLES, visit="visit").fit(table)
            first = model.geometry_.embedding.embed(model.screening_.schema.encode(table)).points[
                :, 0
            ]
            ours, theirs = (
                np.mean(score[3::4] > score[::4])
                for score in (model.transform(table)["pseudotime"].to_numpy(), first)
            )
            rows.append(
                {"shape": shape, "pseudotime": ours, "first component": max(theirs, 1 - theirs)}
            )
    return pd.DataFrame(rows).groupby("shape", sort=False).mean()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (unbranched, planted, visits, stages)}
    for name in sys.argv[1:] or parts:
        print(f"{name}\n{parts[name]().round(3).to_string()}\n", flush=True)
