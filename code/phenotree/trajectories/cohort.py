"""A table placed on a fitted tree: what every analysis and figure starts from."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from scipy import sparse

from phenotree.core.errors import unknown_name
from phenotree.stats.disclosure import Grouping, Membership
from phenotree.stats.estimates import Estimate, weighted_means
from phenotree.tables.cells import level_key
from phenotree.tables.cohort import Endpoint
from phenotree.tables.roles import Names, as_list
from phenotree.tables.schema import Column, Schema
from phenotree.trajectories.describe.adjusted import design_of
from phenotree.trajectories.describe.layout import (
    Stations,
    drawn_reach,
    flat_tree,
    separating_plane,
    shortened,
)
from phenotree.trajectories.describe.measures import Measure, measures_of
from phenotree.trajectories.describe.naming import defining_features, leading_features
from phenotree.trajectories.describe.paths import rows_along
from phenotree.trajectories.describe.subtypes import subtype_names
from phenotree.trajectories.model import Table, TrajectoryModel

_MOST_DEFINING = 4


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
        found = model.geometry_.subtypes
        self.has_subtypes = found is not None
        self.is_clustered = found is not None and found.topology == "clusters"
        #: What the groups in `segment` are called.
        self.part = "subtype" if found else "segment" if self.is_branched else "stage"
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

    def patient_table(self) -> pd.DataFrame:
        return self.with_ids(self.placed)

    @cached_property
    def reach(self) -> np.ndarray:
        return drawn_reach(self.routes.skeleton, self.projection)

    @cached_property
    def plane(self) -> np.ndarray:
        """The two directions among `points` that best tell the subtypes apart."""
        found = self.model.geometry_.subtypes
        assert found is not None
        weights = found.members * found.proportions
        return separating_plane(weights @ found.centres / weights.sum(axis=1, keepdims=True))

    @cached_property
    def layout(self) -> np.ndarray:
        """Each node's place on the page: on a metro map or, among clusters, in `plane`."""
        skeleton = shortened(self.routes.skeleton, self.reach)
        if self.is_clustered:
            return skeleton.nodes @ self.plane
        return flat_tree(skeleton, self.routes.root)

    @cached_property
    def is_drawn(self) -> np.ndarray:
        """Marks the edges that a map shows. None crosses a space without patients."""
        return self.routes.is_timed if self.is_clustered else ~self.routes.is_void

    @cached_property
    def stations(self) -> Stations:
        routes = self.routes
        if self.is_clustered:
            sizes = self.by_segment.sum(axis=1, keepdims=True).clip(1)
            centres = self.by_segment @ self.points @ self.plane / sizes
            return Stations(centres, self.segment - 1, [[each] for each in routes.segments])
        meeting = [
            np.unique(routes.edge_segments[(routes.skeleton.edges == node).any(axis=1)]).tolist()
            for node in range(len(self.layout))
        ]
        return Stations(self.layout, self.placed["node"].to_numpy(), meeting)

    def middle_of(self, edges: np.ndarray) -> tuple[float, float]:
        """Return the point on the page halfway between the two farthest ends of some edges."""
        skeleton = self.routes.skeleton
        nodes = np.unique(skeleton.edges[edges])
        ends = np.divmod(skeleton.distances()[np.ix_(nodes, nodes)].argmax(), len(nodes))
        path = self.layout[skeleton.path(*nodes[list(ends)].tolist())]
        along = np.cumsum([0, *np.linalg.norm(np.diff(path, axis=0), axis=1)])
        x, y = (float(np.interp(along[-1] / 2, along, axis)) for axis in path.T)
        return x, y

    @property
    def covariates(self) -> list[Column]:
        """The columns that the model adjusts for."""
        screening = self.model.screening_
        return [screening.schema.columns[index] for index in screening.covariates]

    @cached_property
    def covariate_terms(self) -> np.ndarray:
        """The same as the terms of a regression. Without `adjust` there are none."""
        return design_of(self.covariates, self.data.encode(Schema(self.covariates)))

    @cached_property
    def variables(self) -> list[Measure]:
        """The measures that shape the tree and those that are only described, in table order."""
        screening, measures = self.model.screening_, list[Measure]()
        position = {level_key(name): index for index, name in enumerate(self.table)}
        shaping = set(screening.schema.names) - {column.name for column in self.covariates}
        columns = [
            column
            for column in screening.usable.columns
            if level_key(column.name) in position and screening.roles.get(column.name) != "outcome"
        ]
        columns.sort(key=lambda column: position[level_key(column.name)])
        for column, codes in zip(columns, self.data.encode(Schema(columns)).T, strict=True):
            role = "variable" if column.name in shaping else "described"
            label = self.label(column.name)
            measures += measures_of(column, codes, label, role, self.patients, self.labels)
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

    def phrase(self, column: Hashable, is_high: bool) -> str:
        """Say that a variable is high or low, as in "older" or "no diabetes"."""
        measure = next(each for each in self.variables if each.column == column)
        return measure.phrases[not is_high]

    def measures_named(self, names: Names) -> list[Measure]:
        return [self.measure(name) for name in as_list(names)]

    @cached_property
    def on_trajectory(self) -> dict[str, np.ndarray]:
        """For each trajectory, the rows on it. Separate clusters have no trajectory."""
        return rows_along(self.routes, self.projection.edge, self.pseudotime)

    @property
    def by_trajectory(self) -> np.ndarray:
        return np.array(list(self.on_trajectory.values()), dtype=bool).reshape(-1, len(self))

    @cached_property
    def subtype_features(self) -> list[list[str]]:
        """The defining variables of each subtype, as in `subtypes_`, in the labels' words."""
        fits = ~self.placed["too_incomplete"].to_numpy()
        groups = self.by_segment & fits
        return defining_features(self._nameable, list(groups), list(~groups & fits), _MOST_DEFINING)

    @cached_property
    def segment_names(self) -> dict[int, str]:
        """Each segment's leading features, as in "older, high creatinine"."""
        if self.has_subtypes:
            has_core = self.model.geometry_.core is not None
            return dict(enumerate(subtype_names(self.subtype_features, has_core=has_core), 1))
        groups = [self.segment == segment for segment in self.routes.segments]
        names = leading_features(self._nameable, groups, [~group for group in groups])
        return dict(zip(self.routes.segments, names, strict=True))

    @cached_property
    def trajectory_names(self) -> dict[str, str]:
        """What sets the far third of each trajectory apart from everyone else."""
        if self.has_subtypes:
            lasts = [self.routes.segments_along(p)[-1] for p in self.routes.trajectories().values()]
            if len(set(lasts)) == len(lasts):
                names = [self.segment_names[segment] for segment in lasts]
                return dict(zip(self.on_trajectory, names, strict=True))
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

    @property
    def by_station(self) -> sparse.csr_array:
        return membership_of(self.stations.of_row, len(self.stations.positions))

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
    """Put in front of each row's results what joins them back to the table.

    That is the id and the visit and, where those do not tell rows apart, the row's number.
    """
    wanted = [level_key(name) for name in (model.id, model.visit) if name is not None]
    keys = table[[name for key in wanted for name in table if level_key(name) == key]]
    if keys.columns.empty or keys.duplicated().any():
        numbers = pd.Series(range(1, len(table) + 1), table.index, name="row")
        keys = pd.concat([keys.rename(columns={"row": "row (id)"}), numbers], axis="columns")
    keys = keys.rename(columns=lambda name: f"{name} (id)" if name in results else name)
    if not results.index.equals(table.index):
        keys = keys.loc[results.index]
    return pd.concat([keys, results], axis="columns")


def membership_of(groups: np.ndarray, count: int) -> sparse.csr_array:
    """Turn each row's group number into a (groups, rows) matrix."""
    rows = np.arange(len(groups))
    return sparse.csr_array((np.ones(len(groups)), (groups, rows)), shape=(count, len(groups)))
