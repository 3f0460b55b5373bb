"""Choose the node at which pseudotime starts, and spread risk over the tree."""

from typing import NamedTuple

import numpy as np

from phenotree.core.errors import InputError, check_number
from phenotree.geometry.tree.placement import Projection, project
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.tables.cohort import Cohort
from phenotree.tables.kinds import describe_column
from phenotree.tables.schema import Column, Schema

# A candidate is judged on enough patients that a few lucky ones cannot make it the root.
# This is a proportion of the rows for each end of the tree.
_NEIGHBOURHOOD, _FEWEST_NEIGHBOURS = 0.7, 30


class RootRule(NamedTuple):
    """For each row, a quantity that should be lowest at the root. All NaN means there is none."""

    values: np.ndarray
    weights: np.ndarray
    description: str

    @classmethod
    def of(cls, root: int | str | None, cohort: Cohort) -> RootRule:
        nothing, ones = np.full(len(cohort), np.nan), np.ones(len(cohort))
        if root is None and cohort.endpoints:
            quantity = "risk" if cohort.endpoints[0].outcome.is_event else "mean outcome"
            return cls(*cohort.endpoints[0].observe(), f"the lowest {quantity}")
        if not isinstance(root, str) or root == "typical":
            if not isinstance(root, str | None):
                check_number("root", root, 0, whole=True)
            return cls(nothing, ones, "")
        direction, _, name = root.partition(":")
        if direction not in ("lowest", "highest") or not name:
            raise InputError(
                "root must be a node's number, 'typical', 'lowest:COLUMN' or 'highest:COLUMN', "
                f"not {root!r}."
            )
        column = describe_column(cohort.column(name.strip()))
        if not isinstance(column, Column) or column.kind == "nominal":
            raise InputError(f"Column {name!r} has no order, so it cannot choose the root.")
        values = column.amounts(cohort.encode(Schema([column]))[:, 0])
        return cls(
            values if direction == "lowest" else -values, ones, f"the {direction} {column.name}"
        )

    def among(self, rows: np.ndarray) -> RootRule:
        return RootRule(self.values[rows], self.weights[rows], self.description)

    def choose(self, skeleton: Skeleton, points: np.ndarray) -> tuple[int, str]:
        """Return the root, and the reason for it in words."""
        known = ~np.isnan(self.values)
        if len(np.unique(self.values[known])) < 2:
            nearest = np.linalg.norm(skeleton.nodes - np.median(points, axis=0), axis=1).argmin()
            return int(nearest), "the node nearest to the most typical patients"
        root = _lowest_end(
            skeleton, project(points[known], skeleton), self.values[known], self.weights[known]
        )
        place = "leaf or fork" if len(skeleton.forks) else "end"
        return root, f"the {place} whose patients have {self.description}"


def node_means(
    skeleton: Skeleton, projection: Projection, values: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Smooth a quantity along the tree, by a kernel that narrows as the rows grow in number."""
    known, count = ~np.isnan(values), len(skeleton.nodes)
    if not known.any():
        return np.full(count, np.nan)
    nodes = projection.nodes(skeleton)[known]
    mass, totals = (np.bincount(nodes, each[known], count) for each in (weights, weights * values))
    distances, proportions = skeleton.distances(), mass / mass.sum()
    reach = 0.5 * (proportions @ distances @ proportions) * known.sum() ** -0.2 + 1e-9
    # Each node's nearest rows count fully, however far off they are.
    distances -= np.where(mass > 0, distances, np.inf).min(axis=1, keepdims=True)
    kernel = np.exp(-np.abs(distances) / reach)
    return (kernel @ totals + totals.sum() / mass.sum()) / (kernel @ mass + 1)


def _lowest_end(
    skeleton: Skeleton, projection: Projection, values: np.ndarray, weights: np.ndarray
) -> int:
    """Return the leaf or fork whose nearest rows, along the tree, have the lowest mean value.

    Risk is nearly level around a healthy leaf, so its fork must be lower by a standard error.
    """
    ends, distances = np.flatnonzero(skeleton.degrees != 2).tolist(), skeleton.distances()
    count = min(max(_NEIGHBOURHOOD * len(values) / len(ends), _FEWEST_NEIGHBOURS), len(values) / 2)

    def mean_near(node: int) -> tuple[float, float]:
        away = projection.interpolate(skeleton, distances[node])
        near = away <= np.quantile(away, count / len(values))
        handicap = (skeleton.degrees[node] > 2) * values[near].std() * np.sqrt(2 / count)
        # Several ends may have no event at all. The one that is farthest from events wins.
        nearness = np.average(values, weights=weights * np.exp(-away / (away.mean() + 1e-12)))
        return round(np.average(values[near], weights=weights[near]) + handicap, 12), nearness

    return min(ends, key=mean_near)
