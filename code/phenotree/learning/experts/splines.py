"""Adaptive regression splines (Friedman 1991, Annals of Statistics 19:1).

Terms are added one at a time by least squares, then refitted as a logistic regression. The folds
choose how many to keep, in place of the original's backward pass.
"""

from dataclasses import dataclass

import numpy as np

from phenotree.learning.experts.expert import whole
from phenotree.learning.experts.linear import LinearFit
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.stats.logistic import fit_logistic
from phenotree.storage.archive import storable

_KNOTS = (0, 0.2, 0.5, 0.8, 1)
_FEWEST_ROWS = 10


@storable("SplineFit", "terms linear")
@dataclass(frozen=True)
class SplineFit:
    #: A row for each term: the term that it multiplies (0 for none), a column, a knot and a side.
    terms: np.ndarray
    linear: LinearFit

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        return self.linear.log_odds(_basis(rows, self.terms))


def splines(
    rows: np.ndarray, labels: np.ndarray, degree: int, sizes: np.ndarray, rng: np.random.Generator
) -> SplineFit:
    terms = _choose_terms(rows, labels, degree, whole(sizes).max())
    basis, weights = _basis(rows, terms), np.zeros((len(sizes), len(terms) + 1))
    for fit, size in zip(weights, whole(sizes), strict=True):
        kept = basis[:, :size]
        fit[: size + 1] = fit_logistic(kept, labels, ridge=4 * kept.var(axis=0)).parameters
    return SplineFit(terms, LinearFit(weights))


def _basis(rows: np.ndarray, terms: np.ndarray) -> np.ndarray:
    basis = np.ones((len(terms) + 1, len(rows)))
    for index, (parent, column, knot, side) in enumerate(terms, start=1):
        basis[index] = basis[int(parent)] * np.maximum(side * (rows[:, int(column)] - knot), 0)
    return basis[1:].T


def _knots(rows: np.ndarray) -> np.ndarray:
    """Return each column's quantiles, each the mean of a few rows so that it is nobody's value."""
    starts = np.rint(np.multiply(_KNOTS, len(rows) - FEWEST_PATIENTS)).astype(int)
    runs = np.sort(rows, axis=0)[np.arange(FEWEST_PATIENTS)[:, None] + starts]
    return (runs[0] + (runs - runs[0]).mean(axis=0)).T  # Exact, where a run is of one level.


def _choose_terms(rows: np.ndarray, labels: np.ndarray, degree: int, count: int) -> np.ndarray:
    hinges = np.array(
        [
            (column, knot, side)
            for column, knots in enumerate(_knots(rows))
            for side, usable in ((1, np.unique(knots)[:-1]), (-1, np.unique(knots)[1:]))
            for knot in usable
        ]
    ).reshape(-1, 3)
    columns = hinges[:, 0].astype(int)
    values = np.maximum(hinges[:, 2] * (rows[:, columns] - hinges[:, 1]), 0).astype(np.float32)
    squares, is_positive = values**2, (values > 0).astype(np.float32)
    residuals = (labels - labels.mean()).astype(np.float32)
    # Unit directions that span the terms so far, and for each parent and hinge, the product's
    # sum with the residuals and its squared length outside that span.
    directions = np.full((1, len(rows)), len(rows) ** -0.5, dtype=np.float32)
    parents, numbers = np.empty((0, len(rows)), dtype=np.float32), list[int]()
    pulls, lengths, floors = np.empty((3, 0, len(hinges)))
    terms: list[tuple[float, ...]] = []
    new_parent: np.ndarray | None = np.ones(len(rows), dtype=np.float32)
    own_column = -1
    while len(terms) < count and len(hinges):
        if new_parent is not None:
            total = new_parent**2 @ squares
            allowed = (columns != own_column) & ((new_parent > 0) @ is_positive >= _FEWEST_ROWS)
            inside = (((directions * new_parent) @ values) ** 2).sum(axis=0)
            pulls = np.vstack([pulls, (residuals * new_parent) @ values])
            lengths = np.vstack([lengths, np.where(allowed, total - inside, 0)])
            floors = np.vstack([floors, 1e-3 * total + 1e-9])
            parents, numbers = np.vstack([parents, new_parent]), [*numbers, len(terms)]
        gains = np.where(lengths > floors, pulls**2 / np.maximum(lengths, floors), 0)
        # Far more products than plain hinges compete, so a product must do better to enter.
        gains[1:] *= 0.8
        parent, hinge = np.unravel_index(gains.argmax(), gains.shape)
        if gains[parent, hinge] <= 1e-9:
            break
        terms.append((numbers[parent], *hinges[hinge]))
        term = parents[parent] * values[:, hinge]
        direction = term - (directions @ term) @ directions
        direction /= np.linalg.norm(direction)
        along, explained = (parents * direction) @ values, direction @ residuals
        pulls, lengths = pulls - explained * along, lengths - along**2
        residuals -= explained * direction
        directions = np.vstack([directions, direction])
        new_parent, own_column = term if degree > 1 and parent == 0 else None, columns[hinge]
    return np.array(terms).reshape(-1, 4)
