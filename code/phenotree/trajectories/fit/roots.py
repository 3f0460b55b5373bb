"""Choose the node at which pseudotime starts, and spread risk over the tree."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from phenotree.core.errors import InputError, check_number, unknown_name
from phenotree.geometry.tree.placement import Projection, project
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.tables.cells import distinct, level_key
from phenotree.tables.cohort import Cohort
from phenotree.tables.kinds import describe_column
from phenotree.tables.roles import as_list
from phenotree.tables.schema import Column, Schema
from phenotree.trajectories.fit.geometry import Geometry

# A candidate is judged on enough patients that a few lucky ones cannot make it the root.
# This is a proportion of the rows for each end of the tree.
_NEIGHBOURHOOD, _FEWEST_NEIGHBOURS = 0.7, 30


class RootRule(NamedTuple):
    """For each row, a quantity that should be lowest at the root, or NaN.

    If it does not vary, the root is amid the rows that have it: the controls, or else everyone.
    """

    values: np.ndarray
    weights: np.ndarray
    description: str

    @classmethod
    def of(cls, root: int | str | None, cohort: Cohort, is_control: np.ndarray) -> RootRule:
        nothing, ones = np.full(len(cohort), np.nan), np.ones(len(cohort))
        if root is None and is_control.any():
            return cls(np.where(is_control, 0, nothing), ones, "")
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

    def choose(self, geometry: Geometry, points: np.ndarray, *, anywhere: bool) -> tuple[int, str]:
        """Return the root and the reason for it. Unless `anywhere`, the lowest is an end."""
        skeleton, known = geometry.skeleton, ~np.isnan(self.values)
        if len(np.unique(self.values[known])) > 1:
            projection = geometry.rooted(0).project(points[known])
            root = _lowest(geometry, projection, self.values[known], self.weights[known], anywhere)
            ends = "leaf or fork" if len(skeleton.forks) else "end"
            place = (
                "core"
                if root == geometry.core
                else "place"
                if skeleton.degrees[root] == 2
                else ends
            )
            return root, f"the {place} whose patients have {self.description}"
        if known.any() and not self.description:
            return _amid(skeleton, points[known]), "the node amid the reference patients"
        if geometry.core is not None:
            return geometry.core, "the middle of the core"
        if geometry.void_edges:
            points = points[geometry.edge_segments[project(points, skeleton).edge] == 1]
        return _amid(skeleton, points), "the node nearest to the most typical patients"


def find_controls(cohort: Cohort, reference: Mapping[Any, Any] | None) -> np.ndarray:
    """Mark the rows that have, in each column of `reference`, its level or one of its levels."""
    if not isinstance(reference, Mapping | None):
        raise InputError('reference must pair a column with a level, as in {"group": "control"}.')
    is_control = np.full(len(cohort), bool(reference))
    for name, wanted in (reference or {}).items():
        positions, values = distinct(cohort.column(name))
        keys = [level_key(value) for value in values]
        for level in as_list(wanted):
            if level_key(level) not in keys[:-1]:
                raise unknown_name(f"level, in column {name!r}, called", level, values[:-1])
        is_control &= np.isin(keys, [level_key(level) for level in as_list(wanted)])[positions]
    if reference and (count := len(np.unique(cohort.groups[is_control]))) < FEWEST_PATIENTS:
        raise InputError(f"reference needs {FEWEST_PATIENTS} patients, and it matches {count}.")
    return is_control


def _amid(skeleton: Skeleton, points: np.ndarray) -> int:
    return int(np.linalg.norm(skeleton.nodes - np.median(points, axis=0), axis=1).argmin())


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


def _lowest(
    geometry: Geometry,
    projection: Projection,
    values: np.ndarray,
    weights: np.ndarray,
    anywhere: bool,
) -> int:
    """Return the node whose nearest rows, along the tree, have the lowest mean value.

    Risk is nearly level around a healthy leaf, so its fork must be lower by a standard error, and
    any other node by three. A core is taken for health unless a leaf is lower by two.
    """
    skeleton, distances = geometry.skeleton, geometry.skeleton.distances()
    ends = np.flatnonzero(skeleton.degrees != 2)
    handicaps = {int(end): float(skeleton.degrees[end] > 2) for end in ends}
    if anywhere:
        handicaps = dict.fromkeys(range(len(skeleton.nodes)), 3.0) | handicaps
    if geometry.core is not None:
        handicaps[geometry.core] = -2.0
    count = min(max(_NEIGHBOURHOOD * len(values) / len(ends), _FEWEST_NEIGHBOURS), len(values) / 2)

    def mean_near(node: int) -> tuple[float, float]:
        away = projection.interpolate(skeleton, distances[node])
        near = away <= np.quantile(away, count / len(values))
        spread = values.std() if skeleton.degrees[node] == 2 else values[near].std()
        handicap = handicaps[node] * spread * np.sqrt(2 / count)
        # Several ends may have no event at all. The one that is farthest from events wins.
        nearness = np.average(values, weights=weights * np.exp(-away / (away.mean() + 1e-12)))
        return round(np.average(values[near], weights=weights[near]) + handicap, 12), nearness

    return min(handicaps, key=mean_near)
