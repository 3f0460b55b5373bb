"""Choose the node at which pseudotime starts."""

import numpy as np

from phenotree.tree.placement import Projection
from phenotree.tree.skeleton import Skeleton

# A candidate is judged on enough patients that a few lucky ones cannot make it the root.
_NEIGHBOURHOOD_SHARE, _FEWEST_NEIGHBOURS = 0.1, 30


def lowest_end(
    skeleton: Skeleton, projection: Projection, values: np.ndarray, weights: np.ndarray
) -> int:
    """Return the leaf or fork whose nearest rows, along the tree, have the lowest mean value."""
    known = ~np.isnan(values)
    projection = Projection(*(field[known] for field in projection))
    values, weights = values[known], weights[known]
    count = min(max(_NEIGHBOURHOOD_SHARE * len(values), _FEWEST_NEIGHBOURS), len(values) / 2)
    distances = skeleton.distances()

    def mean_near(node: int) -> tuple[float, float]:
        away = projection.interpolate(skeleton, distances[node])
        near = away <= np.quantile(away, count / len(values))
        # Several ends may have no event at all. The one that is farthest from events wins.
        nearness = np.average(values, weights=weights * np.exp(-away / (away.mean() + 1e-12)))
        return round(np.average(values[near], weights=weights[near]), 12), nearness

    return min(np.flatnonzero(skeleton.degrees != 2).tolist(), key=mean_near)


def most_typical(skeleton: Skeleton, points: np.ndarray) -> int:
    """Return the node nearest to the median patient."""
    return int(np.linalg.norm(skeleton.nodes - np.median(points, axis=0), axis=1).argmin())
