"""Student-t mixtures with one full covariance, grown a component at a time.

One covariance for all lets the noise be correlated, and leaves the means to say what differs. The
heavy tails keep outliers from claiming components (Peel and McLachlan 2000, Stat Comput 10:339).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import ward

from phenotree.geometry.subtypes import kernels

MOST_COMPONENTS = 14
# BIC's penalty stops growing at this many patients, since each subtype is tested anyway.
_MANY = 600
_WARD_ROWS, _CANDIDATES = 500, (16, 48)
# How many candidates for a new component go on, and for how many steps.
_ROUNDS = ((None, 3), (6, 6))
# EM stops once a step gains less log-likelihood than this for each row, or than 1.
_TOLERANCE = 3e-4

#: Components that count as one.
type Node = tuple[int, ...]


class Criterion(NamedTuple):
    """How a mixture is scored."""

    #: A covariance by which every row is taken to be blurred, so that no noise is less.
    floor: np.ndarray
    #: The weight of ICL's entropy (Biernacki et al. 2000, IEEE TPAMI 22:719). It keeps the
    #: components from being spent on cutting up a large core.
    crispness: float = 0.0
    #: The weight of BIC's penalty.
    parsimony: float = 1.0


@dataclass(frozen=True)
class Mixture:
    means: np.ndarray
    #: Turns a point into one whose noise is round, with unit scale.
    whitening: np.ndarray
    proportions: np.ndarray
    #: What the floor under the noise adds to every squared distance.
    blur: float
    #: The log-likelihood, less a little for the components' overlap.
    score: float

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


def grow(points: np.ndarray, criterion: Criterion) -> Iterator[Mixture]:
    """Yield the best mixture found with 1, 2, 3, … components. Nothing in the search is random.

    Each size has two starts. Ward's clusters find subtypes of like size, and a new component among
    the worst fitted rows finds rare ones.
    """
    columns = np.ascontiguousarray(points.T)

    floor, crispness, _ = criterion

    def converge(memberships: np.ndarray, weights: np.ndarray) -> Mixture:
        tolerance = min(_TOLERANCE * len(points), 1.0)
        return Mixture(
            *kernels.converge(columns, memberships, weights, floor, tolerance, crispness)
        )

    yield (best := converge(np.ones((1, len(points))), np.ones((1, len(points)))))
    for centres in _ward_centres(points):
        nearest = kernels.squared_distances(columns, centres).argmin(axis=0)
        clusters = (nearest == np.arange(len(centres))[:, None]).astype(float)
        starts = [(clusters, np.ones_like(clusters)), _with_one_more(best, columns)]
        best = max((converge(*start) for start in starts), key=lambda each: each.score)
        yield best


def by_bic(points: np.ndarray, criterion: Criterion, n_patients: int) -> Mixture:
    """Return the mixture with the best BIC, in which a patient's rows count for less."""
    penalty = (
        criterion.parsimony
        * (points.shape[1] + 1)
        / 2
        * np.log(min(n_patients, _MANY))
        * np.sqrt(len(points) / n_patients)
    )
    best_size, best_score = 0, -np.inf
    for size, mixture in enumerate(grow(points, criterion)):
        if (score := mixture.score - penalty * size) > best_score:
            best, best_size, best_score = mixture, size, score
        # Clusters in a row gain nothing until each has a component of its own.
        elif size - best_size >= 2 and not (best_size and size < 5):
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
    n_candidates = int(np.clip(len(densities) / 100, *_CANDIDATES))
    ranks = np.unique(((len(densities) / 2) ** np.linspace(0, 1, n_candidates)).astype(int))
    rows = np.argsort(densities)[ranks]
    # Part of what sets a row apart is its own noise.
    candidates = 0.7 * white[:, rows].T + 0.3 * memberships[:, rows].T @ centres
    sizes = np.full(len(candidates), 0.03)
    for kept, steps in _ROUNDS:
        candidates, sizes = kernels.try_additions(
            white, densities, candidates[:kept], sizes[:kept], mixture.blur, steps
        )
    centre, proportion = candidates[0], sizes[0]
    proportions = np.append(mixture.proportions * (1 - proportion), proportion)
    return kernels.expect(white, np.vstack([centres, centre]), proportions, mixture.blur)[:2]
