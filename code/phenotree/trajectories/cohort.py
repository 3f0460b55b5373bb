"""A table placed on a fitted tree: what every analysis and figure starts from."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from phenotree.core.errors import unknown_name
from phenotree.geometry.tree.layout import metro_layout
from phenotree.geometry.tree.placement import project
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.learning.splits import one_row_each
from phenotree.stats.estimates import Estimate, weighted_means
from phenotree.tables.cells import level_key
from phenotree.tables.io.reading import find_column
from phenotree.tables.roles import group_numbers, visit_order
from phenotree.trajectories.describe.measures import Measure, measures_of
from phenotree.trajectories.describe.naming import leading_features
from phenotree.trajectories.model import TrajectoryModel


class PlacedCohort:
    """The rows of `table`, with their outcomes, on the tree of `model`.

    `labels` gives columns their names for readers. Summaries use observed values only.
    """

    def __init__(
        self, model: TrajectoryModel, table: pd.DataFrame, labels: Mapping[str, str] | None = None
    ) -> None:
        self.model, self.table, self.labels = model, table, labels or {}
        self._columns = {level_key(name): index for index, name in enumerate(table)}
        self.placed = model.transform(table)
        self.points = model.geometry_.embedding.embed(model.screening_.schema.encode(table)).points
        self.projection = project(self.points, model.routes_.skeleton)
        #: An unbranched tree is one segment, so it is compared in stages instead.
        self.is_branched = len(model.routes_.segments) > 1
        self.part = "segment" if self.is_branched else "stage"
        self.routes = model.parts_
        self.segment = self.routes.edge_segments[self.projection.edge]
        self.pseudotime = self.placed["pseudotime"].to_numpy()
        self.patients = group_numbers(table, model.id if self.has(model.id) else None)

    def label(self, column: Hashable) -> str:
        return self.labels.get(str(column), str(column))

    def has(self, column: Hashable | None) -> bool:
        return column is not None and level_key(column) in self._columns

    @property
    def unit(self) -> str:
        """What a row is."""
        return "patient" if self.patients.max() + 1 == len(self.table) else "record"

    @cached_property
    def visits(self) -> np.ndarray:
        """A number that rises with each row's visit."""
        return visit_order(self.table, self.model.visit if self.has(self.model.visit) else None)

    @cached_property
    def first_rows(self) -> np.ndarray:
        """The position of each patient's first row, for tests that need independent rows."""
        in_time = np.argsort(self.visits, kind="stable")
        return np.sort(in_time[one_row_each(self.patients[in_time])])

    @cached_property
    def reach(self) -> np.ndarray:
        """The share of each edge that is drawn. An extension stops short of its outliers."""
        skeleton = self.routes.skeleton
        reach = np.ones(len(skeleton.edges))
        for edge in np.flatnonzero(skeleton.degrees[skeleton.edges[:, 1]] == 1):
            fractions = self.projection.fraction[self.projection.edge == edge]
            reach[edge] = max(np.quantile(fractions, 0.9), 0.1) if len(fractions) else 1
        return reach

    @cached_property
    def layout(self) -> np.ndarray:
        """Each node's place on the page, with the root to the left."""
        skeleton = self.routes.skeleton
        nodes = skeleton.nodes.copy()
        for (start, end), reach in zip(skeleton.edges, self.reach, strict=True):
            nodes[end] = nodes[start] + reach * (nodes[end] - nodes[start])
        positions = metro_layout(Skeleton(nodes, skeleton.edges))
        return positions * [-1 if positions[self.routes.root, 0] > 0 else 1, 1]

    def middle_of(self, edges: np.ndarray) -> tuple[float, float]:
        """Return the point on the page halfway along an unbranched run of edges."""
        skeleton = self.routes.skeleton
        start, end = np.flatnonzero(np.bincount(skeleton.edges[edges].ravel()) == 1).tolist()
        path = self.layout[skeleton.path(start, end)]
        along = np.cumsum([0, *np.linalg.norm(np.diff(path, axis=0), axis=1)])
        x, y = (float(np.interp(along[-1] / 2, along, axis)) for axis in path.T)
        return x, y

    @cached_property
    def variables(self) -> list[Measure]:
        """The measures that shape the tree and those that are only described, in table order."""
        screening, measures = self.model.screening_, list[Measure]()
        for schema, role in ((screening.schema, "variable"), (screening.described, "described")):
            for column in schema.columns:
                if self.has(column.name) and screening.roles.get(column.name) != "outcome":
                    codes = column.encode(self.table[find_column(self.table, column.name)])
                    measures += measures_of(
                        column, codes, self.label(column.name), role, self.patients
                    )
        return sorted(measures, key=lambda measure: self._columns[level_key(measure.column)])

    @cached_property
    def outcomes(self) -> list[Measure]:
        follow_up, measures = self.model.follow_up_, []
        for which, outcome in enumerate(follow_up.outcomes):
            needs_time = which == 0 and follow_up.time is not None
            if not self.has(outcome.name) or (needs_time and not self.has(follow_up.time)):
                continue
            values, weights = follow_up.observe(self.table, which, strata=self.segment)
            label = follow_up.title(which, self.labels)
            role = "variable" if self.model.outcomes_in_tree else "outcome"
            measures.append(
                Measure(outcome.name, label, values, outcome.is_event, role, weights=weights)
            )
        return measures

    @property
    def measures(self) -> list[Measure]:
        return self.outcomes + self.variables

    def measure(self, name: Hashable | Measure) -> Measure:
        """Find a measure by its label or its column. "pseudotime" is one too."""
        if isinstance(name, Measure):
            return name
        pseudotime = Measure("pseudotime", "Pseudotime", self.pseudotime, False, "described")
        for measure in [*self.measures, pseudotime]:
            if level_key(name) in (level_key(measure.label), level_key(measure.column)):
                return measure
        raise unknown_name("variable", name, [measure.column for measure in self.measures])

    @cached_property
    def on_trajectory(self) -> dict[str, np.ndarray]:
        """For each trajectory, the rows whose nearest edge lies on it."""
        return {
            name: np.isin(self.projection.edge, self.routes.skeleton.edges_along(path))
            for name, path in self.routes.trajectories().items()
        }

    @cached_property
    def segment_names(self) -> dict[int, str]:
        """Each segment's leading features, as in "older, high creatinine"."""
        groups = [self.segment == segment for segment in self.routes.segments]
        names = leading_features(self.variables, groups, [~group for group in groups])
        return dict(zip(self.routes.segments, names, strict=True))

    @cached_property
    def trajectory_names(self) -> dict[str, str]:
        """What sets the far third of each trajectory apart from everyone else."""
        ends = [
            rows & (self.pseudotime >= np.quantile(self.pseudotime[rows], 2 / 3))
            if rows.any()
            else rows
            for rows in self.on_trajectory.values()
        ]
        names = leading_features(self.variables, ends, [~end for end in ends])
        return dict(zip(self.on_trajectory, names, strict=True))

    def means(
        self, membership: np.ndarray | sparse.csr_array, measures: Sequence[Measure]
    ) -> Estimate:
        """Average measures over groups of rows, given as a (groups, rows) matrix."""
        weights = None
        if any(measure.weights is not None for measure in measures):
            ones = np.ones(len(self.table))
            weights = np.column_stack([ones if m.weights is None else m.weights for m in measures])
        return weighted_means(
            membership,
            np.column_stack([measure.values for measure in measures]),
            is_share=np.array([measure.is_share for measure in measures]),
            patients=self.patients,
            weights=weights,
        )

    def means_by_segment(self, measures: Sequence[Measure]) -> Estimate:
        return self.means(np.equal.outer(self.routes.segments, self.segment), measures)

    def means_by_node(self, measures: Sequence[Measure]) -> Estimate:
        nodes = membership_of(self.placed["node"].to_numpy(), len(self.routes.skeleton.nodes))
        return self.means(nodes, measures)


def membership_of(groups: np.ndarray, count: int) -> sparse.csr_array:
    """Turn each row's group number into a (groups, rows) matrix."""
    rows = np.arange(len(groups))
    return sparse.csr_array((np.ones(len(groups)), (groups, rows)), shape=(count, len(groups)))
