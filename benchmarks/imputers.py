"""Accuracy and CPU time of the imputers beside their peers, with a tenth of the cells hidden.

python benchmarks/imputers.py [TABLE...] [--masks N]
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
import tables
from sklearn.ensemble import RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from threadpoolctl import threadpool_limits

import phenotree as pt
from phenotree.impute.evaluation import hide_at_random
from phenotree.tables.kinds import infer_schema
from phenotree.tables.quantifier import Quantifier


def on_scores(complete):
    """Give a numeric peer z-scores with dummies, and snap its answers to valid levels."""

    def impute(schema, codes):
        quantifier = Quantifier(standardise=True).fit_codes(schema, codes)
        estimates = quantifier.unscore(complete(quantifier.score_codes(codes)))
        return np.column_stack([c.snap(estimates[:, j]) for j, c in enumerate(schema.columns)])

    return impute


def forest_iterative(scores):
    forest = RandomForestRegressor(50, random_state=0)
    return IterativeImputer(forest, max_iter=3, random_state=0).fit_transform(scores)


def fancy(name):
    def complete(scores):
        import fancyimpute

        return getattr(fancyimpute, name)(verbose=False).fit_transform(scores)

    return on_scores(complete)


def miceforest(schema, codes):
    import miceforest

    frame = pd.DataFrame(codes).add_prefix("v")
    for name, column in zip(frame, schema.columns, strict=True):
        # It refuses a category with too few rows, so such a column stays numeric.
        counts = frame[name].value_counts()
        if column.kind in ("binary", "nominal") and len(counts) > 1 and counts.min() > 5:
            frame[name] = frame[name].astype("category")
    kernel = miceforest.ImputationKernel(frame, mean_match_candidates=0, random_state=0)
    kernel.mice(3, num_threads=1)
    estimates = kernel.complete_data().astype(float).to_numpy()
    return np.column_stack([c.snap(estimates[:, j]) for j, c in enumerate(schema.columns)])


PEERS = {
    "IterativeImputer": on_scores(lambda s: IterativeImputer(random_state=0).fit_transform(s)),
    "IterativeImputer, forest": on_scores(forest_iterative),
    "miceforest": miceforest,
    "fancyimpute IterativeSVD": fancy("IterativeSVD"),
    "fancyimpute SoftImpute": fancy("SoftImpute"),
    "fancyimpute KNN": fancy("KNN"),
}
OURS = ["SVDImputer", "GaussianImputer", "BoostedImputer"]


def measure(name, masks, methods):
    table = tables.load(name)
    schema = infer_schema(table)
    truth = schema.encode(table)
    for mask in range(masks):
        hidden = hide_at_random(truth, 0.1, np.random.default_rng(mask))
        shown, gappy = np.where(hidden, np.nan, truth), table.mask(hidden)
        for method in methods:
            if method in OURS and mask == 0:
                getattr(pt, method)().fit_transform(gappy[:100])  # Loads compiled kernels.
            start = time.process_time()
            # Ours are timed from the raw table, and peers from a matrix made ready for them.
            if method in OURS:
                result = getattr(pt, method)().fit_transform(gappy)
            else:
                result = PEERS[method](schema, shown)
            seconds = time.process_time() - start
            filled = schema.encode(result) if method in OURS else result
            scores = tables.errors(schema, truth, filled, hidden)
            yield {"table": f"{name} {table.shape}", "method": method, **scores, "CPU s": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=tables.TUNED_ON + tables.NOT_TUNED_ON)
    parser.add_argument("--masks", type=int, default=3)
    parser.add_argument("--methods", nargs="*", default=[*PEERS, *OURS])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for name in arguments.tables:
            rows = pd.DataFrame(measure(name, arguments.masks, arguments.methods))
            means = rows.groupby(["table", "method"], sort=False).mean()
            print(means.to_string(float_format="{:.4f}".format), flush=True)


if __name__ == "__main__":
    main()
