"""Try one method on one split: the cell of the comparison's grid."""

import json
import time
import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from phenotree.comparison.learners import Fitted, best_forest, fit_forests, fit_regression
from phenotree.comparison.protocol import IMPUTED, PEERS, UNIMPUTED, WITH_INDICATORS, Protocol
from phenotree.comparison.reduced import fit_reduced
from phenotree.comparison.splitting import Side, Split
from phenotree.core.errors import InputError
from phenotree.core.imports import require
from phenotree.core.parallel import OutOfTime, cpu_limit
from phenotree.core.seeds import draw_seed, stream
from phenotree.impute.base import Imputer
from phenotree.impute.catalogue import make_imputer
from phenotree.stats.metrics import classification_scores, mcc

DONE = "done"
# The peers hold a distance for every pair of rows.
_MOST_PEER_ROWS = 5_000


class Cell(NamedTuple):
    method: str
    split: Split
    protocol: Protocol
    feature_sets: tuple[str, ...] = (IMPUTED, WITH_INDICATORS)


@dataclass
class Trial:
    """What one cell measured."""

    method: str
    split: int
    status: str = DONE
    #: A row for each feature set and learner.
    scores: list[dict[str, Any]] = field(default_factory=list)
    #: A row for each feature set and forest setting.
    tuning: list[dict[str, Any]] = field(default_factory=list)
    #: For the method's default setting.
    reconstruction: dict[str, float] = field(default_factory=dict)


class _Imputation(NamedTuple):
    options: dict[str, Any]
    imputer: Imputer
    train: np.ndarray
    #: One for each draw.
    tests: list[np.ndarray]
    seconds: float


def run_cell(cell: Cell) -> Trial:
    """Return the trial. A method that fails or overruns is recorded as such, and sinks nothing."""
    trial = Trial(cell.method, cell.split.number)
    special = {"native": _try_native, "reduced": _try_reduced, **dict.fromkeys(PEERS, _try_peer)}
    try:
        with cpu_limit(cell.protocol.time_budget):
            special.get(cell.method, _try_imputer)(cell, trial)
    except OutOfTime:
        return Trial(trial.method, trial.split, f"out of time ({cell.protocol.time_budget:g} s)")
    except Exception as error:
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return Trial(trial.method, trial.split, f"failed: {cause}")
    return trial


def _try_imputer(cell: Cell, trial: Trial) -> None:
    split = cell.split
    train, test = split.train, split.test
    imputations = [_impute(cell, options) for options in cell.protocol.grid(cell.method)]
    default = imputations[0]
    trial.reconstruction = {
        "reconstruction_error": split.reconstruction_error(
            test, default.imputer.impute_codes(test.probe)
        ),
        "train_reconstruction_error": split.reconstruction_error(
            train, default.imputer.impute_codes(train.probe)
        ),
        "seconds": default.seconds,
    }
    for feature_set in cell.feature_sets:
        indicated = feature_set == WITH_INDICATORS
        rows = [
            split.features(each.train, train.codes if indicated else None) for each in imputations
        ]
        forests = [_forests(cell, features) for features in rows]
        quality = [
            fits[best_forest(fits, train.labels)].training_mcc(train.labels) for fits in forests
        ]
        chosen = imputations[best := int(np.argmax(quality))]
        tests = [
            split.features(imputed, test.codes if indicated else None) for imputed in chosen.tests
        ]
        about = {
            "features": feature_set,
            "options": json.dumps(chosen.options),
            "seconds": chosen.seconds,
        }
        _record_forest(trial, split, forests[best], tests, about)
        _record(
            trial,
            split,
            fit_regression(rows[best], train.labels),
            tests,
            about | {"learner": "logistic"},
        )


def _impute(cell: Cell, options: dict[str, Any]) -> _Imputation:
    split, start = cell.split, time.process_time()
    imputer = make_imputer(cell.method, random_state=split.seed, **options)
    train = imputer.fit_codes(split.quantifier.schema_, split.train.codes).impute_codes(
        split.train.codes
    )
    tests = [imputer.impute_codes(split.test.codes)]
    seconds = time.process_time() - start
    rng = stream(split.seed, "draws")
    while imputer.is_stochastic and len(tests) < cell.protocol.draws:
        tests.append(imputer.set_params(random_state=draw_seed(rng)).impute_codes(split.test.codes))
    return _Imputation(options, imputer, train, tests, seconds)


def _try_native(cell: Cell, trial: Trial) -> None:
    split = cell.split
    forests = _forests(cell, split.features(split.train.codes))
    about = {"features": UNIMPUTED, "options": "{}", "seconds": 0.0}
    _record_forest(trial, split, forests, [split.features(split.test.codes)], about)


def _try_reduced(cell: Cell, trial: Trial) -> None:
    split, labels = cell.split, cell.split.train.labels

    def forest(rows: np.ndarray, having: np.ndarray) -> Fitted:
        fits = _forests(cell, rows, having)
        return fits[best_forest(fits, labels[having])]

    def logistic(rows: np.ndarray, having: np.ndarray) -> Fitted:
        return fit_regression(rows, labels[having])

    for learn in (forest, logistic):
        start = time.process_time()
        fitted = fit_reduced(
            split.features(split.train.codes), labels, cell.protocol.patterns, learn
        )
        about = {"features": UNIMPUTED, "options": "{}", "seconds": time.process_time() - start}
        _record(
            trial,
            split,
            fitted,
            [split.features(split.test.codes)],
            about | {"learner": learn.__name__},
        )


def _try_peer(cell: Cell, trial: Trial) -> None:
    """Score a peer on cells hidden among the training rows, so that it never sees a test row."""
    fancyimpute = require("fancyimpute")
    split, quantifier = cell.split, cell.split.yardstick
    side = Side(*(field[:_MOST_PEER_ROWS] for field in split.train))
    scores, start = quantifier.score_codes(side.probe), time.process_time()
    options = {"rank": min(10, scores.shape[1] - 1)} if cell.method == "fancy_svd" else {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It calls what scikit-learn has deprecated.
        np.random.seed(split.seed)  # noqa: NPY002  It takes no seed of its own.
        completed = getattr(fancyimpute, PEERS[cell.method])(
            verbose=False, **options
        ).fit_transform(scores)
    estimates = quantifier.unscore(completed).T
    imputed = np.column_stack(
        [
            column.snap(codes)
            for column, codes in zip(quantifier.schema_.columns, estimates, strict=True)
        ]
    )
    seconds = time.process_time() - start
    trial.reconstruction = {
        "reconstruction_error": split.reconstruction_error(side, imputed),
        "seconds": seconds,
    }


def _forests(
    cell: Cell, rows: np.ndarray, having: np.ndarray | None = None
) -> dict[tuple[str, int], Fitted]:
    train, chosen = cell.split.train, slice(None) if having is None else having
    return fit_forests(
        rows,
        train.labels[chosen],
        train.groups[chosen],
        trees=cell.protocol.trees,
        seed=cell.split.seed,
    )


def _record_forest(
    trial: Trial,
    split: Split,
    fits: dict[tuple[str, int], Fitted],
    tests: list[np.ndarray],
    about: dict[str, Any],
) -> None:
    labels = split.train.labels
    best = best_forest(fits, labels)
    _record(trial, split, fits[best], tests, about | {"learner": "forest"})
    for (rule, node_size), fitted in fits.items():
        trial.tuning.append({
            "features": about["features"],
            "max_features": rule,
            "node_size": node_size,
            "is_chosen": (rule, node_size) == best,
            "out_of_bag_mcc": fitted.training_mcc(labels),
            "mcc": mcc(split.test.labels, fitted.predict(tests[0]) > fitted.threshold(labels)),
        })  # fmt: skip


def _record(
    trial: Trial, split: Split, fitted: Fitted, tests: list[np.ndarray], about: dict[str, Any]
) -> None:
    threshold = fitted.threshold(split.train.labels)
    draws = pd.DataFrame(
        classification_scores(split.test.labels, fitted.predict(rows), threshold) for rows in tests
    )
    training = classification_scores(split.train.labels, fitted.training, threshold)
    trial.scores.append(
        about
        | draws.mean().to_dict()
        | {"mcc_draw_variance": draws["mcc"].var() if len(draws) > 1 else 0.0}
        | {f"train_{metric}": value for metric, value in training.items()}
    )
