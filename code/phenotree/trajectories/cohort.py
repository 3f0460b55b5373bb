"""A table placed on a fitted tree: what every analysis and figure starts from."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from scipy import sparse

from phenotree.core.errors import unknown_name
from phenotree.geometry.tree.layout import metro_layout
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.stats.disclosure import Grouping, Membership
from phenotree.stats.estimates import Estimate, weighted_means
from phenotree.tables.cells import level_key
from phenotree.tables.cohort import Endpoint
from phenotree.tables.roles import Names, as_list
from phenotree.tables.schema import Schema
from phenotree.trajectories.describe.measures import Measure, measures_of
from phenotree.trajectories.describe.naming import leading_features
from phenotree.trajectories.model import Table, TrajectoryModel
from phenotree.trajectories.validate.stability import Stability


class PlacedCohort:
    """The rows of a table, with their outcomes, on the tree of a fitted model.

    Summaries use observed values only. `means` withholds whatever would give a small count away.

    Parameters
    ----------
    model
        A fitted `TrajectoryModel`.
    table
        The rows to place. They may lack the id, the outcomes and the described columns.
    labels
        The names of columns, for readers.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort
    >>> table = pt.datasets.simulate_cohort(100).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> len(PlacedCohort(model, table, labels={"lab_1": "Sodium (mmol/L)"}).pseudotime)
    100
    """

    def __init__(
        self, model: TrajectoryModel, table: Table, labels: Mapping[str, str] | None = None
    ) -> None:
        self.model, self.data, self.labels = model, model.read(table), labels or {}
        self.placed = model.transform(self.data)
        codes = self.data.encode(model.screening_.schema)
        self.points = model.geometry_.embedding.embed(codes).points
        self.projection = model.routes_.project(self.points)
        #: An unbranched tree is one segment, so it is compared in stages instead.
        self.is_branched = len(model.routes_.segments) > 1
        self.part = "segment" if self.is_branched else "stage"
        self.routes = model.parts_
        self.segment = self.placed["segment" if self.is_branched else "stage"].to_numpy()
        self.pseudotime = self.placed["pseudotime"].to_numpy()
        #: Each row's patient. Copies of one patient are one.
        self.patients = self.data.groups
        #: The position of each patient's first visit, for tests that need independent rows.
        self.first_rows = self.data.first_rows

    def __len__(self) -> int:
        return len(self.data)

    @property
    def table(self) -> pd.DataFrame:
        return self.data.table

    def label(self, column: Hashable) -> str:
        return self.labels.get(str(column), str(column))

    @property
    def unit(self) -> str:
        """What a row is."""
        return "patient" if self.data.n_patients == len(self) else "record"

    @property
    def survival(self) -> Endpoint | None:
        """The first outcome, if it has follow-up time."""
        return next((each for each in self.data.endpoints if each.times is not None), None)

    def with_ids(self, results: pd.DataFrame) -> pd.DataFrame:
        return with_ids(self.model, self.table, results)

    def patient_table(self, stability: Stability | None = None) -> pd.DataFrame:
        """Return each row's place, with the uncertainty that refits showed beside it."""
        refits = [stability.patients.add_prefix("refit_")] if stability else []
        return self.with_ids(pd.concat([self.placed, *refits], axis="columns"))

    @cached_property
    def reach(self) -> np.ndarray:
        """The proportion of each edge that is drawn. An extension stops short of its outliers."""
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
        position = {level_key(name): index for index, name in enumerate(self.table)}
        shaping = set(screening.schema.names)
        columns = [
            column
            for column in screening.usable.columns
            if level_key(column.name) in position and screening.roles.get(column.name) != "outcome"
        ]
        columns.sort(key=lambda column: position[level_key(column.name)])
        for column, codes in zip(columns, self.data.encode(Schema(columns)).T, strict=True):
            role = "variable" if column.name in shaping else "described"
            measures += measures_of(column, codes, self.label(column.name), role, self.patients)
        return measures

    @cached_property
    def outcomes(self) -> list[Measure]:
        role, measures = "variable" if self.model.outcomes_in_tree else "outcome", []
        for endpoint in self.data.endpoints:
            values, weights = endpoint.observe(strata=self.segment)
            outcome, label = endpoint.outcome, endpoint.title(self.labels)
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

    def measures_named(self, names: Names) -> list[Measure]:
        return [self.measure(name) for name in as_list(names)]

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
        names = leading_features(self._nameable, groups, [~group for group in groups])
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
        names = leading_features(self._nameable, ends, [~end for end in ends])
        return dict(zip(self.on_trajectory, names, strict=True))

    @property
    def by_segment(self) -> np.ndarray:
        """The segments or stages, as a (groups, rows) matrix."""
        return np.equal.outer(self.routes.segments, self.segment)

    @property
    def by_node(self) -> sparse.csr_array:
        return membership_of(self.placed["node"].to_numpy(), len(self.routes.skeleton.nodes))

    def grouping(self, membership: Membership) -> Grouping:
        """Prepare any groups of rows for a report: their sizes, and which must be withheld."""
        return Grouping(membership, self.patients)

    def withheld(
        self, membership: Membership, measures: Sequence[Measure], rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Mark the (groups, measures) summaries that a report may not show.

        If they are of some `rows` only, `membership` has a column for each of those.
        """
        # The other levels of a variable count too, even if they are shown somewhere else.
        shown, columns = set(measures), {each.column for each in measures if each.role != "outcome"}
        judged = [*measures, *(m for m in self.variables if m.column in columns and m not in shown)]
        among = slice(None) if rows is None else rows
        hidden = Grouping(membership, self.patients[among]).hidden(
            np.column_stack([measure.values[among] for measure in judged]),
            [measure.is_proportion for measure in judged],
            [measure.column for measure in judged],
        )
        return hidden[:, : len(measures)]

    def means(self, membership: Membership, measures: Sequence[Measure]) -> Estimate:
        """Average measures over groups of rows, given as a (groups, rows) matrix, for a report."""
        return self.private_means(membership, measures).without(self.withheld(membership, measures))

    def private_means(self, membership: Membership, measures: Sequence[Measure]) -> Estimate:
        """Return `means` with nothing withheld. `membership` may be fractional."""
        weights = None
        if any(measure.weights is not None for measure in measures):
            ones = np.ones(len(self))
            weights = np.column_stack([ones if m.weights is None else m.weights for m in measures])
        return weighted_means(
            membership,
            np.column_stack([measure.values for measure in measures]),
            is_proportion=np.array([measure.is_proportion for measure in measures]),
            patients=self.patients,
            weights=weights,
        )

    @cached_property
    def _nameable(self) -> list[Measure]:
        """The variables that are common enough to name a group by."""
        is_rare = self.withheld(np.ones((1, len(self))), self.variables)[0]
        return list(compress(self.variables, ~is_rare))


def with_ids(model: TrajectoryModel, table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Put the id in front of each row's results, or else its number among the data rows."""
    matches = [
        name for name in table if model.id is not None and level_key(name) == level_key(model.id)
    ]
    ids = (
        table[matches[0]]
        if matches
        else pd.Series(range(1, len(table) + 1), table.index, name="row")
    )
    name = f"{ids.name} (id)" if ids.name in results else ids.name
    return pd.concat([ids.rename(name).loc[results.index], results], axis="columns")


def membership_of(groups: np.ndarray, count: int) -> sparse.csr_array:
    """Turn each row's group number into a (groups, rows) matrix."""
    rows = np.arange(len(groups))
    return sparse.csr_array((np.ones(len(groups)), (groups, rows)), shape=(count, len(groups)))
