"""Clouds of patients, as smooth densities in which no single patient shows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from scipy.ndimage import gaussian_filter

# In units of the noise within a subtype.
_BANDWIDTH, _CELL = 0.6, 0.15
_MOST_CELLS = 400
# The proportions of a cloud within its outlines.
_ENCLOSED = [0.95, 0.75, 0.4]
# An outline is at least as high as this many patients in one spot.
_FEWEST_UNDER_OUTLINE = 1.5


def draw_density(axes: Axes, points: np.ndarray, tint: Any) -> None:
    if not len(points):
        return
    low, high = np.quantile(points, [0.002, 0.998], axis=0) + np.array([[-4], [4]]) * _BANDWIDTH
    cell = max(_CELL, (high - low).max() / _MOST_CELLS)
    xs, ys = (np.arange(start, end, cell) for start, end in zip(low, high, strict=True))
    blur = max(_BANDWIDTH / cell, 1)
    counts = np.histogram2d(points[:, 1], points[:, 0], [ys, xs])[0]
    heights = gaussian_filter(counts, blur) * 2 * np.pi * blur**2
    levels = np.quantile(heights, 1 - np.array(_ENCLOSED), weights=heights, method="inverted_cdf")
    for level in np.unique(levels.clip(_FEWEST_UNDER_OUTLINE)):
        if level < heights.max():
            axes.contourf(
                xs[1:] - cell / 2, ys[1:] - cell / 2, heights, [level, heights.max()],
                colors=[to_rgba(tint, 0.3)], antialiased=True,
            )  # fmt: skip
    axes.use_sticky_edges = False
