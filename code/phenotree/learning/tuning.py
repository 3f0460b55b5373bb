"""Tune experts on shared folds, with every step that learns from rows inside those folds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from phenotree.core.effort import for_effort
from phenotree.core.errors import InputError
from phenotree.core.parallel import parallel_map
from phenotree.core.seeds import stream
from phenotree.learning.cross_validation import CrossValidation, Fold, cross_validate
from phenotree.learning.experts.expert import Expert, Fit
from phenotree.learning.splits import stratified_folds
from phenotree.stats.estimates import auc
from phenotree.stats.logistic import log_loss
from phenotree.storage.archive import storable

#: Matrices by name, scaled and complete, with a row for each row of the data.
Views = dict[str, np.ndarray]
N_FOLDS, FEWEST_IN_CLASS = 5, 10
# Below these, starting worker processes costs more than it saves.
_CELLS_FOR_WORKERS, _ROWS_FOR_WORKERS = 200_000_000, 8_000


class Encoder(Protocol):
    """Everything that is learned before the experts are: scales, means and chosen columns."""

    def transform(self, data: Any) -> Views: ...


#: Learns an encoder from training data and their labels.
FitEncoder = Callable[[Any, np.ndarray], Encoder]


@storable("Member", "fit view setting embeds_rows aucs losses")
@dataclass(frozen=True)
class Member:
    """An expert at its best setting, fitted on all training rows."""

    fit: Fit
    view: str
    setting: str
    embeds_rows: bool
    #: On each fold's test rows.
    aucs: np.ndarray
    losses: np.ndarray

    def log_odds(self, views: Views) -> np.ndarray:
        return self.fit.log_odds(views[self.view])[:, 0]


class Tuned(NamedTuple):
    member: Member
    #: Each row's log-odds from fits that did not see it, averaged over the repeats.
    out_of_fold: np.ndarray
    #: The mean AUC of each setting of the grid.
    curve: np.ndarray


@storable("Folds", "labels tests fold_views encoder views grid_size seed n_jobs")
@dataclass(frozen=True)
class Folds:
    """Labelled data, encoded once for each fold and once whole."""

    labels: np.ndarray
    #: For each fold, which rows it tests, and all rows as seen by an encoder of its training rows.
    tests: list[np.ndarray]
    fold_views: list[Views]
    encoder: Any
    views: Views
    grid_size: int
    seed: int | None
    n_jobs: int | None

    @classmethod
    def of(
        cls,
        data: Any,
        labels: np.ndarray,
        groups: np.ndarray,
        fit_encoder: FitEncoder,
        *,
        effort: str,
        seed: int | None,
        n_jobs: int | None,
    ) -> Self:
        """`data` needs only `take` and `size`, as a DataFrame has them."""
        repeats, grid_size = for_effort(effort, quick=(1, 6), standard=(2, 12), full=(3, 30))
        tests = [
            numbers == fold
            for repeat in range(repeats)
            for numbers in [
                stratified_folds(labels, groups, N_FOLDS, stream(seed, "folds", repeat))
            ]
            for fold in range(N_FOLDS)
        ]
        _check_classes(labels, tests)
        is_large = data.size * len(tests) > _CELLS_FOR_WORKERS
        *encoded, (fitted, views) = parallel_map(
            partial(_encode, data, labels, fit_encoder),
            [*tests, np.zeros(len(labels), dtype=bool)],
            n_jobs if is_large else 1,
        )
        n_jobs = n_jobs if len(labels) * len(tests) > _ROWS_FOR_WORKERS else 1
        return cls(
            labels, tests, [own for _, own in encoded], fitted, views, grid_size, seed, n_jobs
        )

    def seen_through(self, change: Callable[[Views], Views]) -> Self:
        """Return the same folds with other views, which `change` makes from each one's own."""
        fold_views = [change(views) for views in self.fold_views]
        return replace(self, fold_views=fold_views, views=change(self.views))

    def tune(self, experts: Mapping[str, Expert], *, by_loss: bool = False) -> dict[str, Tuned]:
        """Find each expert's best setting, by AUC or else by log loss, and fit it on all rows."""
        trial = partial(_try_grids, experts, self.labels, self.grid_size, self.seed)
        folds = [Fold(*numbered) for numbered in enumerate(self.tests)]
        trials = cross_validate(trial, folds, self.fold_views, n_jobs=self.n_jobs)
        return {name: self._best(name, expert, trials, by_loss) for name, expert in experts.items()}

    def _best(self, name: str, expert: Expert, trials: CrossValidation, by_loss: bool) -> Tuned:
        pairs = [
            (self.labels[is_test], tried[name])
            for is_test, tried in zip(self.tests, trials.results, strict=True)
        ]
        aucs = np.array([[auc(truth, column) for column in each.T] for truth, each in pairs])
        losses = np.array([log_loss(truth[:, None], each).mean(axis=0) for truth, each in pairs])
        best = np.argmin(losses.mean(axis=0) if by_loss else -aucs.mean(axis=0))
        grid = expert.grid(self.grid_size)
        variant, value = [(kind, value) for kind, values in grid for value in values][best]
        rows, rng = self.views[expert.view].astype(float), stream(self.seed, name, len(self.tests))
        member = Member(
            expert.fit(rows, self.labels, variant, np.array([value]), rng),
            expert.view,
            expert.wording.format(variant, value),
            expert.embeds_rows,
            aucs[:, best],
            losses[:, best],
        )
        out_of_fold = trials.out_of_fold(lambda tried: tried[name][:, best])
        return Tuned(member, out_of_fold, aucs.mean(axis=0))


def _check_classes(labels: np.ndarray, tests: list[np.ndarray]) -> None:
    cases, others = int(labels.sum()), int((~labels).sum())
    if min(cases, others) < FEWEST_IN_CLASS:
        raise InputError(
            f"Too few to learn from: {cases:,} cases and {others:,} controls. "
            f"Each class needs {FEWEST_IN_CLASS}."
        )
    if any(len(np.unique(labels[is_test])) < 2 for is_test in tests):
        raise InputError(
            f"The {cases:,} cases or the {others:,} controls fall in too few groups or families "
            f"to fill {N_FOLDS} folds."
        )


def _encode(
    data: Any, labels: np.ndarray, fit_encoder: FitEncoder, is_test: np.ndarray
) -> tuple[Encoder | None, Views]:
    fitted = fit_encoder(data.take(np.flatnonzero(~is_test)), labels[~is_test])
    return None if is_test.any() else fitted, fitted.transform(data)


def _try_grids(
    experts: Mapping[str, Expert],
    labels: np.ndarray,
    grid_size: int,
    seed: int | None,
    fold: Fold,
    views: Views,
) -> dict[str, np.ndarray]:
    """Return each expert's log-odds for one fold's test rows, with a column for each setting."""
    (number, is_test, _), tried = fold, {}
    for name, expert in experts.items():
        training, test = (views[expert.view][side].astype(float) for side in (~is_test, is_test))
        fits = [
            expert.fit(training, labels[~is_test], variant, values, stream(seed, name, number))
            for variant, values in expert.grid(grid_size)
        ]
        tried[name] = np.hstack([fit.log_odds(test) for fit in fits])
    return tried
