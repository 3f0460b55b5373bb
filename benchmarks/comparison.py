"""`compare_imputers` beside the same grid as a scikit-learn Pipeline under GridSearchCV.

Both get the same rows, the same number of 70/30 splits, three imputers with and without
indicators, six forests and a logistic regression, on one thread.

python benchmarks/comparison.py
"""

import time
import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupShuffleSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import phenotree as pt
from phenotree.comparison.compare import compare_methods
from phenotree.comparison.learners import NODE_SIZES
from phenotree.comparison.protocol import Protocol
from phenotree.comparison.splitting import sample_of
from phenotree.comparison.study import labelled_cohort
from phenotree.datasets.labelling import open_labelled

PROTOCOL = Protocol.of("quick")


def with_scikit_learn(data):
    imputers = [
        SimpleImputer(strategy="median"),
        KNNImputer(n_neighbors=10),
        IterativeImputer(max_iter=3, sample_posterior=True, skip_complete=True, random_state=0),
    ]
    shared = {"impute": imputers, "impute__add_indicator": [False, True]}
    forests = {
        "learn": [RandomForestClassifier(PROTOCOL.trees, random_state=0)],
        "learn__max_features": ["sqrt", 1 / 3],
        "learn__min_samples_split": NODE_SIZES,
    }
    search = GridSearchCV(
        Pipeline(
            [("impute", imputers[0]), ("scale", StandardScaler()), ("learn", LogisticRegression())]
        ),
        [shared | forests, shared],
        scoring="matthews_corrcoef",
        cv=GroupShuffleSplit(PROTOCOL.splits, test_size=0.3, random_state=0),
        refit=False,
    )
    return search.fit(
        pt.Quantifier(kinds=data.cohort.kinds).fit_transform(data.cohort.variables).to_numpy(),
        data.labels,
        groups=data.groups,
    ).best_score_


def with_phenotree(data):
    return (
        compare_methods(data, methods=["median", "knn", "mice_bayes"], n_jobs=1)
        .summary["mcc"]
        .max()
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for name in ("support2", "dbnsfp"):
            data = labelled_cohort(open_labelled(name))
            data = sample_of(data, PROTOCOL.rows, np.random.default_rng(0))
            with_phenotree(
                sample_of(data, 200, np.random.default_rng(0))
            )  # Loads compiled kernels.
            for search in (with_scikit_learn, with_phenotree):
                start = time.process_time()
                best = search(data)
                print(
                    f"{name}, {search.__name__}: {time.process_time() - start:.1f} CPU s, best MCC "
                    f"{best:.3f}",
                    flush=True,
                )
