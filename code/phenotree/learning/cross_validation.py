"""The one cross-validation loop. `splits` decides which rows go in which fold."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phenotree.core.parallel import parallel_map


class Fold(NamedTuple):
    number: int
    is_test: np.ndarray
    #: Tells apart several ways of splitting, or several models, that are run together.
    scheme: Any = None


def folds_from(numbers: np.ndarray, scheme: Hashable = None) -> list[Fold]:
    """Return a fold for each distinct number that the rows have been given."""
    return [Fold(number, numbers == number, scheme) for number in np.unique(numbers).tolist()]


@dataclass(frozen=True)
class CrossValidation[Result]:
    folds: list[Fold]
    results: list[Result]

    def of(self, scheme: Hashable) -> CrossValidation[Result]:
        kept = [index for index, fold in enumerate(self.folds) if fold.scheme == scheme]
        return CrossValidation([self.folds[i] for i in kept], [self.results[i] for i in kept])

    def out_of_fold(self, pick: Callable[[Any], ArrayLike] = np.asarray) -> np.ndarray:
        """Put what `pick` takes from each fold's result at the fold's test rows.

        A row that several folds tested gets their mean, and one that none did gets NaN.
        """
        parts = [np.asarray(pick(result)) for result in self.results]
        times = np.sum([fold.is_test for fold in self.folds], axis=0)
        dtype = object if parts[0].dtype.hasobject else float
        joined = np.zeros((len(times), *parts[0].shape[1:]), dtype)
        for fold, part in zip(self.folds, parts, strict=True):
            joined[fold.is_test] = part if dtype is object else joined[fold.is_test] + part
        joined[times == 0] = np.nan
        return joined if dtype is object else (joined.T / np.maximum(times, 1)).T


def cross_validate[Result](
    fit_and_predict: Callable[..., Result],
    folds: Sequence[Fold],
    *for_each: Iterable[Any],
    n_jobs: int | Literal["inline"] | None = "inline",
) -> CrossValidation[Result]:
    """Call `fit_and_predict` with each fold, and with that fold's item of each of `for_each`.

    `n_jobs` is that of `parallel_map`. "inline" stays in this process with all its threads, which
    suits a loop inside a fit.
    """
    call, calls = partial(_call, fit_and_predict), list(zip(folds, *for_each, strict=True))
    results = map(call, calls) if n_jobs == "inline" else parallel_map(call, calls, n_jobs)
    return CrossValidation(list(folds), list(results))


def _call[Result](function: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    return function(*arguments)
