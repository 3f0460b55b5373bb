"""Splits and samples of rows that keep each group whole."""

import numpy as np

from phenotree.core.errors import InputError

_ATTEMPTS = 50


def holdout(
    labels: np.ndarray, groups: np.ndarray, proportion: float, rng: np.random.Generator
) -> np.ndarray:
    """Mark about `proportion` of the rows for testing, with both classes on either side."""
    sizes = np.bincount(groups)
    is_positive = np.bincount(groups, labels) > sizes / 2
    for _ in range(_ATTEMPTS):
        chosen = np.zeros(len(sizes), dtype=bool)
        for stratum in (is_positive, ~is_positive):
            order = rng.permutation(np.flatnonzero(stratum))
            reached = np.cumsum(sizes[order]) - sizes[order] / 2
            chosen[order[reached < proportion * sizes[order].sum()]] = True
        is_test = chosen[groups]
        if all(len(np.unique(labels[side])) == 2 for side in (is_test, ~is_test)):
            return is_test
    raise InputError(
        f"No split of the {np.count_nonzero(sizes)} groups has both classes on both sides. "
        "There are too few groups, or one group holds all of a class."
    )


def folds(groups: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Give each row a fold's number."""
    return (rng.permutation(groups.max() + 1) % count)[groups]


def stratified_folds(
    labels: np.ndarray, groups: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Give each row a fold's number, so that each label, or numbered stratum, is spread evenly."""
    sizes = np.bincount(groups)
    typical = np.bincount(groups, labels) / np.maximum(sizes, 1)
    order = np.lexsort([rng.random(len(sizes)), sizes, typical, sizes == 0])
    return (np.argsort(order) % count)[groups]


def sample_groups(groups: np.ndarray, most_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Return the positions of at most `most_rows` rows, drawn a whole group at a time.

    Only the last group drawn may be cut short.
    """
    order = np.argsort(rng.permutation(groups.max() + 1)[groups], kind="stable")
    return np.sort(order[:most_rows])


def resample_groups(groups: np.ndarray, most_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Return the rows of a bootstrap sample of groups, with about `most_rows` rows at most."""
    groups = np.unique(groups, return_inverse=True)[1]
    count = groups.max() + 1
    drawn = rng.integers(count, size=max(2, round(count * min(1, most_rows / len(groups)))))
    return np.repeat(np.arange(len(groups)), np.bincount(drawn, minlength=count)[groups])


def one_row_each(groups: np.ndarray) -> np.ndarray:
    """Return the position of each group's first row, for tests that need independent rows."""
    return np.sort(np.unique(groups, return_index=True)[1])
