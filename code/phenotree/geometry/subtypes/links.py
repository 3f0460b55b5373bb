"""What lies between two nodes of a mixture: a continuum, a shoulder, a dip or empty space.

Rows are counted in three equal windows along the line from one mean to the other. Any smooth
spread of severity, be it uniform, normal or exponential, has a log-concave density, so its middle
window holds at least the geometric mean of the outer two (Walther 2002, JASA 97:508).
"""

from enum import IntEnum

import numpy as np
from scipy.special import ndtr

from phenotree.geometry.subtypes.mixture import Mixture, Node

# The log of the outer windows' mean over the middle one, for each unit of noise between the means.
# A bend alone gives up to about this.
_SHOULDER, _NEAR, _FAR = 0.12, 3.5, 6.0
# The middle window as a proportion of the emptier outer one.
_DIP, _EMPTY = 0.6, 1 / 3
_SURE, _BLUR = 1.64, 1.5
# Eighths of the way from one mean to the other, from a quarter before it to a quarter beyond.
_CUTS = np.arange(-2, 11)[:, None] / 8


class Link(IntEnum):
    CONTINUUM = 0
    SHOULDER = 1
    DIP = 2
    EMPTY = 3


class Links:
    """Judges pairs of nodes, each pair once. `weight` is what one row counts for."""

    def __init__(
        self, mixture: Mixture, points: np.ndarray, floor: np.ndarray, weight: float
    ) -> None:
        self._mixture, self._weight = mixture, weight
        self._white = points @ mixture.whitening.T
        self._floor = mixture.whitening @ floor @ mixture.whitening.T
        self._memberships = mixture.expect(points)[0]
        self._judged: dict[frozenset[Node], Link] = {}

    def between(self, first: Node, second: Node) -> Link:
        if (pair := frozenset([first, second])) not in self._judged:
            distance = np.linalg.norm(np.subtract(*self._mixture.centres_of([first, second])))
            self._judged[pair] = _judge(self._counts(first, second), float(distance))
        return self._judged[pair]

    def _counts(self, *nodes: Node) -> np.ndarray:
        centres = self._mixture.centres_of(nodes)
        step = centres[1] - centres[0]
        axis, counts = step / max(step @ step, 1e-12), np.zeros(len(_CUTS) - 1)
        # Discrete levels are blurred, or the space between two would pass for a dip.
        blur = np.sqrt(_BLUR * axis @ self._floor @ axis) + 1e-12
        for end, node in enumerate(nodes):
            memberships = self._memberships[list(node)].sum(axis=0)
            offsets = self._white[memberships > 0.01] - centres[end]
            memberships = memberships[memberships > 0.01]
            # A row has drawn its own mean towards itself, which would empty the middle.
            pulls = np.vecdot(offsets, offsets) * (axis @ axis) / (memberships.sum() + 1)
            positions = end + offsets @ axis + (1 - 2 * end) * pulls * memberships
            counts += np.diff(ndtr((_CUTS - positions) / blur) @ memberships)
        return counts * self._weight


def _judge(counts: np.ndarray, distance: float) -> Link:
    # Beside a large core, empty space can be narrower than the middle window.
    narrow = np.convolve(counts, [1, 1], "valid") + 0.5
    emptiest, end = narrow[3:-3].min(), min(narrow[1], narrow[-2])
    if np.log(_EMPTY * end / emptiest) > np.sqrt(1 / emptiest + 1 / end):
        return Link.EMPTY
    first, middle, last = counts.reshape(3, -1).sum(axis=1) + 0.5
    hollow = np.log(np.sqrt(first * last) / middle)
    error = np.sqrt(1 / middle + 0.25 / first + 0.25 / last)
    if hollow < max(_SHOULDER * np.clip(distance, _NEAR, _FAR), _SURE * error):
        return Link.CONTINUUM
    depth = middle / min(first, last)
    return Link.EMPTY if depth < _EMPTY else Link.DIP if depth < _DIP else Link.SHOULDER
