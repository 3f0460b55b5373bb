"""A risk score that is a sum of curves, one for each column."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from phenotree.geometry.components import principal_axes
from phenotree.storage.archive import storable
from phenotree.trajectories.risk.response import Response
from phenotree.trajectories.risk.shrinkage import Prior, Regression

#: Where curves may bend, on the common scale of the scores. Beyond these they are level.
KNOTS = np.linspace(-4, 4, 17)
_MOST_BENDS, _MOST_COLUMNS = 4, 500
# A family with more columns than this, or than there are rows, enters by its principal components.
_WIDE, _MOST_COMPONENTS = 300, 800


class Family(IntEnum):
    """Effects that are expected to be of like size."""

    AMOUNT = 0
    YES_OR_NO = 1
    MISSINGNESS = 2
    BEND = 3


# Guesses at the variance that each family adds to the log-odds, and at the most that one term does.
_GUESSES, _LARGEST_GUESSES = np.array([0.5, 0.5, 0.1, 0.05]), np.array([0.05, 0.05, 0.01, 0.005])


def bends(values: np.ndarray, count: int = _MOST_BENDS) -> np.ndarray:
    """Return the smoothest departures from a straight line, as a column each."""
    return np.column_stack([np.interp(values, KNOTS, shape) for shape in _SHAPES[:count]])


def _smooth_shapes() -> np.ndarray:
    """Return the leading modes of a line whose slope wanders at random, at the knots."""
    root = np.exp(-(KNOTS**2) / 6)[:, None]
    root /= np.linalg.norm(root)
    line = np.vander(KNOTS, 2)
    hinges = np.abs(KNOTS[:, None] - KNOTS[np.abs(KNOTS) <= 2])
    hinges -= line @ np.linalg.lstsq(root * line, root * hinges)[0]
    _, sizes, mixtures = np.linalg.svd(root * hinges, full_matrices=False)
    return (hinges @ mixtures.T / np.sqrt(sizes * sizes[0])).T[:_MOST_BENDS]


_SHAPES = _smooth_shapes()


@storable("Curves", "heights")
@dataclass(frozen=True)
class Curves:
    #: A row for each column, with its contribution at each knot. The average patient's is 0.
    heights: np.ndarray

    def contributions(self, columns: np.ndarray) -> np.ndarray:
        pairs = zip(columns.T, self.heights, strict=True)
        return np.array([np.interp(column, KNOTS, heights) for column, heights in pairs]).T


class AdditiveFit(NamedTuple):
    curves: Curves
    #: For each period of the response.
    intercepts: np.ndarray
    #: Each row's score by a fit that left its patient out.
    held_out: np.ndarray
    #: As `Regression.information`.
    information: float


def fit_additive(
    columns: np.ndarray,
    families: np.ndarray,
    response: Response,
    patients: np.ndarray,
    *,
    is_plain: bool = False,
) -> AdditiveFit:
    """Fit a line to each column, and a smooth curve to each amount as far as the data ask.

    A fit that `is_plain` is ordinary ridge regression, for comparison.
    """
    columns = np.clip(columns, KNOTS[0], KNOTS[-1])
    curved = np.flatnonzero((families == Family.AMOUNT) & (not is_plain))
    n_bends = int(np.clip((_MOST_COLUMNS - len(families)) // max(len(curved), 1), 0, _MOST_BENDS))
    curved = curved if n_bends else curved[:0]

    blocks, terms, term_families = [], list[int](), list[int]()

    def add(block: np.ndarray, family: Family, *, is_one_term: bool) -> None:
        count = 1 if is_one_term else block.shape[1]
        blocks.append(block - block.mean(axis=0))
        terms.extend(len(term_families) + np.arange(block.shape[1]) % max(count, 1))
        term_families.extend([family] * count)

    rotations = {}
    for family in map(Family, np.unique(families)):
        block = columns[:, families == family]
        if is_wide := block.shape[1] > np.clip(len(block), _WIDE, _MOST_COMPONENTS):
            rotations[family] = principal_axes(block).axes[:, :_MOST_COMPONENTS]
        add(
            block @ rotations[family] if is_wide else block, family, is_one_term=is_wide or is_plain
        )
    for index in curved:
        add(bends(columns[:, index], n_bends), Family.BEND, is_one_term=True)

    counts = np.bincount(np.append(families, [Family.BEND] * len(curved)).astype(int), None, 4)
    guesses = np.minimum(_GUESSES / np.maximum(counts, 1), _LARGEST_GUESSES)
    ends = np.cumsum([block.shape[1] for block in blocks])
    regression = Regression(np.hstack(blocks), response, patients)
    blocks.clear()
    regression.fit(Prior(np.array(terms), np.array(term_families), guesses))

    parts, heights = (
        iter(np.split(regression.coefficients, ends)),
        np.empty((len(families), len(KNOTS))),
    )
    for family in map(Family, np.unique(families)):
        slopes = rotations[family] @ next(parts) if family in rotations else next(parts)
        heights[families == family] = np.outer(slopes, KNOTS)
    for index in curved:
        heights[index] += next(parts) @ _SHAPES[:n_bends]
    heights -= Curves(heights).contributions(columns).mean(axis=0)[:, None]
    return AdditiveFit(
        Curves(heights), regression.intercepts, regression.held_out_scores(), regression.information
    )
