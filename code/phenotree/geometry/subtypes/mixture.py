"""Student-t mixtures with one full covariance, grown a component at a time.

One covariance for all lets the noise be correlated, and leaves the means to say what differs. The
heavy tails keep outliers from claiming components (Peel and McLachlan 2000, Stat Comput 10:339).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import ward

from phenotree.geometry.subtypes import kernels

MOST_COMPONENTS = 14
# BIC asks too much of a mixture of discrete variables, and every subtype is tested afterwards.
_LENIENCE = 0.8
_WARD_ROWS, _CANDIDATES = 500, 16
# EM stops once a step gains less log-likelihood than this, for each row.
_TOLERANCE = 3e-4

#: Components that count as one.
type Node = tuple[int, ...]


@dataclass(frozen=True)
class Mixture:
    means: np.ndarray
    #: Turns a point into one whose noise is round, with unit scale.
    whitening: np.ndarray
    proportions: np.ndarray
    #: What the floor under the noise adds to every squared distance.
    blur: float
    log_likelihood: float

    @property
    def centres(self) -> np.ndarray:
        """The whitened means."""
        return self.means @ self.whitening.T

    def directions(self) -> np.ndarray:
        """Return whitened axes as rows, in the order of how far the centres spread along them."""
        return np.linalg.svd(self.centres - self.centres.mean(axis=0))[2]

    def sizes_of(self, nodes: Sequence[Node]) -> np.ndarray:
        return np.array([self.proportions[list(node)].sum() for node in nodes])

    def means_of(self, nodes: Sequence[Node]) -> np.ndarray:
        sums = [self.proportions[list(node)] @ self.means[list(node)] for node in nodes]
        return sums / self.sizes_of(nodes)[:, None]

    def centres_of(self, nodes: Sequence[Node]) -> np.ndarray:
        return self.means_of(nodes) @ self.whitening.T

    def expect(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a row of memberships for each component, and each point's log-density."""
        memberships, _, densities = kernels.expect(
            self.whitening @ points.T, self.centres, self.proportions, self.blur
        )
        return memberships, np.log(densities) + np.log(np.diag(self.whitening)).sum()


def grow(points: np.ndarray, floor: np.ndarray) -> Iterator[Mixture]:
    """Yield the best mixture found with 1, 2, 3, … components. Nothing in the search is random.

    Each size has two starts. Ward's clusters find subtypes of like size, and a new component among
    the worst fitted rows finds rare ones.
    """
    columns = np.ascontiguousarray(points.T)

    def converge(memberships: np.ndarray, weights: np.ndarray) -> Mixture:
        tolerance = _TOLERANCE * len(points)
        return Mixture(*kernels.converge(columns, memberships, weights, floor, tolerance))

    yield (best := converge(np.ones((1, len(points))), np.ones((1, len(points)))))
    for centres in _ward_centres(points):
        nearest = kernels.squared_distances(columns, centres).argmin(axis=0)
        clusters = (nearest == np.arange(len(centres))[:, None]).astype(float)
        starts = [(clusters, np.ones_like(clusters)), _with_one_more(best, columns)]
        best = max((converge(*start) for start in starts), key=lambda each: each.log_likelihood)
        yield best


def by_bic(points: np.ndarray, floor: np.ndarray, n_patients: int) -> Mixture:
    """Return the mixture with the best BIC, in which a patient's rows count for less."""
    penalty = (
        _LENIENCE
        * (points.shape[1] + 1)
        / 2
        * np.log(n_patients)
        * np.sqrt(len(points) / n_patients)
    )
    best_size, best_score = 0, -np.inf
    for size, mixture in enumerate(grow(points, floor)):
        if (score := mixture.log_likelihood - penalty * size) > best_score:
            best, best_size, best_score = mixture, size, score
        elif size - best_size >= 2:
            break
    return best


def _ward_centres(points: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the centres of 2, 3, … clusters, by undoing Ward's last merges."""
    sample = points[:: -(-len(points) // _WARD_ROWS)]
    count, merges = len(sample), ward(sample)
    sums = np.vstack([sample, np.empty_like(sample[1:])])
    children = merges[:, :2].astype(int).tolist()
    for node, (left, right) in enumerate(children, start=count):
        sums[node] = sums[left] + sums[right]
    centres = sums / np.append(np.ones(count), merges[:, 3])[:, None]
    clusters = {2 * count - 2}
    for node in range(2 * count - 2, max(2 * count - 1 - MOST_COMPONENTS, count - 1), -1):
        clusters = clusters - {node} | set(children[node - count])
        yield centres[sorted(clusters)]


def _with_one_more(mixture: Mixture, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    white, centres = mixture.whitening @ columns, mixture.centres
    memberships, _, densities = kernels.expect(white, centres, mixture.proportions, mixture.blur)
    ranks = np.unique(((len(densities) / 2) ** np.linspace(0, 1, _CANDIDATES)).astype(int))
    rows = np.argsort(densities)[ranks]
    # Part of what sets a row apart is its own noise.
    candidates = 0.7 * white[:, rows].T + 0.3 * memberships[:, rows].T @ centres
    centre, proportion = kernels.best_addition(white, densities, candidates, mixture.blur, 4)
    proportions = np.append(mixture.proportions * (1 - proportion), proportion)
    return kernels.expect(white, np.vstack([centres, centre]), proportions, mixture.blur)[:2]
