"""A tree as a probability model: rows scatter normally about points along it."""

from typing import NamedTuple, Self

import numpy as np

from phenotree.geometry.tree.skeleton import Skeleton

_ROUNDS = 3


class TreeMixture(NamedTuple):
    """Normal components that share one covariance, with their centres fixed on a tree.

    On a straight line it is close to one multivariate normal. So it credits a tree only with what
    correlations alone cannot explain.
    """

    centres: np.ndarray
    weights: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, skeleton: Skeleton) -> Self:
        centres = np.vstack([skeleton.nodes, skeleton.nodes[skeleton.edges].mean(axis=1)])
        floor = 1e-3 * np.diag(rows.var(axis=0) + 1e-12)
        nearest = (rows @ centres.T - 0.5 * (centres**2).sum(axis=1)).argmax(axis=1)
        shares = (nearest[:, None] == np.arange(len(centres))).astype(float)
        for round in range(_ROUNDS + 1):
            counts, cross = shares.sum(axis=0), rows.T @ shares @ centres
            scatter = rows.T @ rows - cross - cross.T + (centres.T * counts) @ centres
            mixture = cls(
                centres, (counts + 0.5) / (counts + 0.5).sum(), scatter / len(rows) + floor
            )
            if round < _ROUNDS:
                shares = normalised(mixture.affinities(rows))[0]
        return mixture

    def affinities(self, rows: np.ndarray) -> np.ndarray:
        """Return log(weight × density) for each row and centre, up to a constant for each row."""
        pulls = np.linalg.solve(self.covariance, self.centres.T)
        return rows @ pulls + (np.log(self.weights) - 0.5 * (self.centres.T * pulls).sum(axis=0))

    def log_density(self, rows: np.ndarray) -> np.ndarray:
        spread = (rows @ np.linalg.inv(self.covariance) * rows).sum(axis=1)
        volume = np.linalg.slogdet(2 * np.pi * self.covariance)[1]
        return normalised(self.affinities(rows))[1] - 0.5 * (spread + volume)


def normalised(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's exponentials as shares, and the logarithm of their sum."""
    shares = np.array(logs, order="F")  # Sums over a few columns are far faster this way.
    peak = shares.max(axis=1, keepdims=True)
    np.exp(np.subtract(shares, peak, out=shares), out=shares)
    total = shares.sum(axis=1, keepdims=True)
    return np.divide(shares, total, out=shares), (peak + np.log(total))[:, 0]
