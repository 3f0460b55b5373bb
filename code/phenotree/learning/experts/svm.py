"""A support vector machine with a radial kernel, which keeps no support vectors.

It is a least-squares SVM (Suykens and Vandewalle 1999, Neural Processing Letters 9:293) on random
Fourier features (Rahimi and Recht 2007, NIPS 20), which are drawn without looking at any row.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from phenotree.storage.archive import storable

_FREQUENCIES, _BLOCK = 256, 2000


@storable("FourierFit", "frequencies weights")
@dataclass(frozen=True)
class FourierFit:
    #: As (columns, frequencies).
    frequencies: np.ndarray
    #: A column for each cost: the intercept, then the features' weights.
    weights: np.ndarray

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        """Return twice the distance from the boundary, which is near to log-odds in scale."""
        sums = [_features(rows[b], self.frequencies) @ self.weights for b in _blocks(len(rows))]
        return 2 * np.vstack(sums)


@storable("KernelFit", "support gamma weights intercepts")
@dataclass(frozen=True)
class KernelFit:
    """The exact machine that models of format 1 hold."""

    #: Training rows.
    support: np.ndarray
    gamma: float
    #: As (support rows, costs).
    weights: np.ndarray
    intercepts: np.ndarray

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        distances = (cdist(rows[b], self.support, "sqeuclidean") for b in _blocks(len(rows)))
        sums = [np.exp(-self.gamma * block) @ self.weights for block in distances]
        return 2 * (np.vstack(sums) + self.intercepts)


def fourier_svm(
    rows: np.ndarray, labels: np.ndarray, width: float, costs: np.ndarray, rng: np.random.Generator
) -> FourierFit:
    """Fit with the kernel exp(−distance² / (width × columns)). Both classes weigh the same."""
    spread = np.sqrt(2 / (width * rows.shape[1]))
    frequencies = (spread * _orthogonal_normals(rows.shape[1], rng)).astype(np.float32)
    roots = np.sqrt(0.5 / np.where(labels, labels.mean(), 1 - labels.mean()))
    size = 1 + 2 * _FREQUENCIES
    products, pulls = np.zeros((size, size)), np.zeros(size)
    for block in _blocks(len(rows)):
        features = roots[block, None] * _features(rows[block], frequencies)
        products += features.T @ features
        pulls += np.where(labels, roots, -roots)[block] @ features
    ridge = np.diag(np.arange(size) > 0)
    weights = [np.linalg.solve(products + ridge / cost, pulls) for cost in costs]
    return FourierFit(frequencies, np.column_stack(weights))


def _orthogonal_normals(columns: int, rng: np.random.Generator) -> np.ndarray:
    """Frequencies at right angles approximate the kernel far better (Yu et al. 2016, NIPS 29)."""
    shape = -(-_FREQUENCIES // columns), columns, min(columns, _FREQUENCIES)
    directions = np.hstack(list(np.linalg.qr(rng.normal(size=shape)).Q))[:, :_FREQUENCIES]
    return directions * np.sqrt(rng.chisquare(columns, _FREQUENCIES))


def _features(rows: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    angles, scale = rows @ frequencies, frequencies.shape[1] ** -0.5
    return np.hstack([np.ones((len(rows), 1)), scale * np.cos(angles), scale * np.sin(angles)])


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, max(count, 1), _BLOCK)]
