"""A low-rank model of rows, and what it infers from the cells that a row has."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from phenotree.geometry.components import Components
from phenotree.storage.archive import storable


@storable("LowRankModel", "mean loadings noise")
@dataclass(frozen=True)
class LowRankModel:
    """Rows as mean + loadings · factors + noise, with standard normal factors."""

    mean: np.ndarray
    loadings: np.ndarray
    #: A variance for each column.
    noise: np.ndarray

    @classmethod
    def of(cls, components: Components, rank: int, observed_proportions: np.ndarray) -> Self:
        """Keep the leading components of imputed rows, in which only observed cells carry noise."""
        mean, variances, axes = components
        # Weighted by size, since dummies and rare findings add many directions of no variance.
        rest = variances[rank:]
        discarded = (rest**2).sum() / max(rest.sum(), 1e-300)
        loadings = axes[:, :rank] * np.sqrt(np.maximum(variances[:rank] - discarded, 0))
        unexplained = axes**2 @ variances - (loadings**2).sum(axis=1)
        noise = unexplained / np.maximum(observed_proportions, 0.01)
        return cls(mean, loadings, np.maximum(noise, max(0.1 * discarded, 1e-8)))

    def factors(self, rows: np.ndarray) -> np.ndarray:
        """Return each row's expected factors: the ridge projection of its observed cells."""
        missing = np.ascontiguousarray(np.isnan(rows))
        whitened = np.ascontiguousarray(self.loadings / np.sqrt(self.noise)[:, None])
        centred = np.subtract(rows, self.mean, order="C")
        np.putmask(centred, missing, 0)
        factors = centred @ (self.loadings / self.noise[:, None])
        _solve_rows(factors, missing, whitened, self.precision(np.ones(len(self.mean))))
        return factors

    def precision(self, observed_proportions: np.ndarray) -> np.ndarray:
        """Return the precision of the factors of a row that has so much of each column."""
        weighted = self.loadings.T * (observed_proportions / self.noise)
        return weighted @ self.loadings + np.eye(self.loadings.shape[1])

    def impute(self, rows: np.ndarray) -> np.ndarray:
        imputed = np.array(rows, order="C")
        incomplete = np.flatnonzero(np.isnan(imputed.sum(axis=1)))
        factors = self.factors(imputed[incomplete])
        _put_estimates(imputed, incomplete, factors @ self.loadings.T, self.mean)
        return imputed


@njit(cache=True, nogil=True)
def _put_estimates(
    rows: np.ndarray, chosen: np.ndarray, offsets: np.ndarray, mean: np.ndarray
) -> None:
    for index, row in enumerate(chosen):
        for column in range(len(mean)):
            value, estimate = rows[row, column], mean[column] + offsets[index, column]
            rows[row, column] = estimate if np.isnan(value) else value


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _solve_rows(
    pulls: np.ndarray, missing: np.ndarray, whitened: np.ndarray, complete: np.ndarray
) -> None:
    """Overwrite each row of `pulls` with its solve by `complete`, less its missing terms."""
    rank = np.uint64(len(complete))
    one = np.uint64(1)  # Unsigned indices need no wrap-around check, which lets loops vectorise.
    factor = np.empty_like(complete)
    for row in range(len(pulls)):
        for i in range(rank):
            for j in range(rank):
                factor[i, j] = complete[i, j]
        for column in range(missing.shape[1]):
            if missing[row, column]:
                for i in range(rank):
                    weight = whitened[column, i]
                    for j in range(i + one):
                        factor[i, j] -= weight * whitened[column, j]
        # Cholesky's factor, with reciprocals on its diagonal, and the forward solve as it goes.
        for i in range(rank):
            solved = pulls[row, i]
            for j in range(i + one):
                rest = factor[i, j]
                for k in range(j):
                    rest -= factor[i, k] * factor[j, k]
                if j < i:
                    factor[i, j] = rest * factor[j, j]
                    solved -= factor[i, j] * pulls[row, j]
                else:
                    factor[i, i] = 1 / np.sqrt(max(rest, 1e-3))
            pulls[row, i] = solved * factor[i, i]
        for back in range(rank):
            last = rank - one - back
            solved = pulls[row, last] * factor[last, last]
            pulls[row, last] = solved
            for j in range(last):
                pulls[row, j] -= factor[last, j] * solved
