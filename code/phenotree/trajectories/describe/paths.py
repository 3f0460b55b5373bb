"""The rows along each trajectory, and how to space windows among them."""

import numpy as np
from scipy.stats import rankdata

from phenotree.trajectories.fit.routes import Routes


def rows_along(routes: Routes, edges: np.ndarray, pseudotime: np.ndarray) -> dict[str, np.ndarray]:
    """Mark each trajectory's rows: those with a pseudotime, whose nearest edge is on it."""
    return {
        name: np.isin(edges, routes.skeleton.edges_along(path)) & ~np.isnan(pseudotime)
        for name, path in routes.trajectories().items()
    }


def stretched_ranks(times: np.ndarray) -> np.ndarray:
    """Return positions from 1 to the number of rows, halfway between rank and pseudotime.

    By rank alone, a thin arm would be lost in the last window of the crowd that it leaves.
    """
    return (rankdata(times) + np.interp(times, [times.min(), times.max()], [1, len(times)])) / 2
