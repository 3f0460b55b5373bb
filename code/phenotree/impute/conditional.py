"""A multivariate normal, fitted to incomplete rows by EM and conditioned on what each row has."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit

from phenotree.storage.archive import storable

_MOST_ROUNDS = 100

#: Turns the covariance of the completed rows into the precision that the model uses.
Regulariser = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Completion:
    """Rows with their missing values imputed, and how uncertain those are."""

    rows: np.ndarray
    #: For each cell, 0 if it was observed.
    variances: np.ndarray
    #: The sum over rows of the covariance of their missing values.
    covariance: np.ndarray


@storable("Normal", "mean precision")
@dataclass(frozen=True)
class Normal:
    mean: np.ndarray
    precision: np.ndarray

    def complete(self, rows: np.ndarray, rng: np.random.Generator | None = None) -> Completion:
        """Impute conditional means or, given `rng`, draws.

        Working from the precision matrix, a row costs a solve only the size of what it lacks.
        """
        missing = np.ascontiguousarray(np.isnan(rows))
        centred = np.subtract(rows, self.mean, order="C")
        np.copyto(centred, 0, where=missing)
        pulls = centred @ self.precision
        if rng is not None:
            centred[missing] = rng.standard_normal(np.count_nonzero(missing))
        covariance = np.zeros_like(self.precision, order="C")
        _condition(centred, missing, pulls, np.array(self.precision, order="C"), covariance)
        centred += self.mean
        return Completion(centred, pulls, covariance)


def independent_normal(rows: np.ndarray) -> Normal:
    """Return the model in which no column says anything about another, where EM starts."""
    seen = np.maximum((~np.isnan(rows)).sum(axis=0), 1)
    mean = np.nansum(rows, axis=0) / seen
    return Normal(mean, np.diag(1 / np.maximum(np.nansum((rows - mean) ** 2, axis=0) / seen, 1e-3)))


def fit_normal(
    rows: np.ndarray, start: Normal, regularise: Regulariser, tolerance: float
) -> Normal:
    """Run EM until imputations move by less than `tolerance` of their standard deviation."""
    model, previous = start, None
    for _ in range(_MOST_ROUNDS):
        completion = model.complete(rows)
        mean = completion.rows.mean(axis=0)
        scatter = completion.rows.T @ completion.rows + completion.covariance
        model = Normal(mean, regularise(scatter / len(rows) - np.outer(mean, mean)))
        if previous is not None:
            moved = np.linalg.norm(completion.rows - previous)
            if moved <= tolerance * np.sqrt(np.trace(completion.covariance)):
                break
        previous = completion.rows
    return model


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _condition(
    centred: np.ndarray,
    missing: np.ndarray,
    pulls: np.ndarray,
    precision: np.ndarray,
    covariance: np.ndarray,
) -> None:
    """Impute the missing cells of `centred`, which come in as standard normal noise or zeros.

    `pulls` comes in as observed cells times the precision, and leaves as each cell's variance.
    """
    width = centred.shape[1]
    where = np.empty(width, dtype=np.int64)
    factor, inverse = np.empty((width, width)), np.empty((width, width))
    whitened = np.empty(width)
    for row in range(len(centred)):
        count = 0
        for column in range(width):
            if missing[row, column]:
                where[count] = column
                count += 1
        _invert_cholesky(precision, where, count, factor, inverse)
        for i in range(count):
            whitened[i] = centred[row, where[i]]
            for k in range(i + 1):
                whitened[i] -= inverse[k, i] * pulls[row, where[k]]
        for column in range(width):
            pulls[row, column] = 0
        for i in range(count):
            estimate = 0.0
            for k in range(i, count):
                estimate += inverse[i, k] * whitened[k]
            centred[row, where[i]] = estimate
            for j in range(i + 1):
                total = 0.0
                for k in range(i, count):
                    total += inverse[i, k] * inverse[j, k]
                covariance[where[i], where[j]] += total
                if j == i:
                    pulls[row, where[i]] = total
    for i in range(width):
        for j in range(i):
            covariance[j, i] = covariance[i, j]


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _invert_cholesky(
    precision: np.ndarray, where: np.ndarray, count: int, factor: np.ndarray, inverse: np.ndarray
) -> None:
    """Factor the missing block of the precision as L·Lᵀ, and put L⁻¹, transposed, in `inverse`."""
    for i in range(count):
        for j in range(i + 1):
            rest = precision[where[i], where[j]]
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = rest * inverse[j, j]
            else:
                inverse[i, i] = 1 / np.sqrt(max(rest, 1e-12))
        for j in range(i):
            total = 0.0
            for k in range(j, i):
                total += factor[i, k] * inverse[j, k]
            inverse[j, i] = -total * inverse[i, i]
