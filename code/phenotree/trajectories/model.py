"""The whole chain, from a raw table to positions on a rooted tree, as one fitted object."""

from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from phenotree.core.errors import InputError, check_choice, check_number
from phenotree.core.seeds import stream
from phenotree.geometry.tree.placement import project
from phenotree.learning.splits import one_row_each
from phenotree.stats.estimates import Z95
from phenotree.storage.archive import read_archive, storable, write_archive
from phenotree.tables.cohort import Cohort
from phenotree.tables.io.reading import as_table
from phenotree.tables.kinds import KindSpec
from phenotree.tables.roles import as_list
from phenotree.trajectories.fit.chain import Chain
from phenotree.trajectories.fit.roots import RootRule, node_means
from phenotree.trajectories.fit.routes import Routes
from phenotree.trajectories.fit.screening import FEWEST_ROWS, screen
from phenotree.trajectories.validate.stability import (
    RefitInputs,
    Stability,
    drop_unsupported,
    refit_many,
    summarise,
)
from phenotree.trajectories.validate.structure import MOST_PATIENTS, StructureTest, structure_test

ROLES = ("id", "outcomes", "time", "visit", "ignore", "describe", "events", "horizon", "kinds")

#: A raw table, or one that has been read already.
type Table = pd.DataFrame | Cohort


@storable(
    "TrajectoryModel",
    """id outcomes time visit ignore describe events horizon kinds outcomes_in_tree
    max_column_missing max_row_missing optimal_scaling standardise imputer imputer_options
    n_components n_nodes stretch bend branch_penalty topology trimming_radius engine
    min_segment_size root random_state""",
    fitted=[
        "follow_up_ screening_ quantifier_",
        "imputer_",
        "geometry_",
        "root_rule_ routes_ far_distance_ edge_shares_=edge_proportions_ parts_ node_risks_",
    ],
)
class TrajectoryModel(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Screen, quantify and impute a table, grow a principal tree through it, and root the tree.

    The id, the outcomes and the follow-up time never shape the imputation or the tree. The first
    outcome picks the root and gives the risk. `docs/api.md` has the details of every option.

    Parameters
    ----------
    id, visit
        The columns that say whose a row is, and when it was recorded: a number or a date.
    outcomes, events
        The outcome columns, and for any of them the level that is its event.
    time, horizon
        Follow-up for the first outcome, as a duration on the clock of `visit` or as two date
        columns; and how far beyond each row's visit `risk` looks. The default is the median.
    ignore, describe
        Columns to leave out, and columns to report on that do not shape the tree.
    kinds
        Overrides the inferred kind of a column.
    outcomes_in_tree
        Lets the outcomes shape the tree, only to reproduce the published analysis.
    max_column_missing, max_row_missing
        The proportions missing past which a column, or a row, does not shape the tree.
    optimal_scaling, standardise
        As for `Quantifier`.
    imputer, imputer_options
        The name of an imputer, and its options.
    n_components, n_nodes, stretch, bend, topology
        The tree's space, size, elasticity and shape. Each None is chosen from the data.
    branch_penalty, trimming_radius, engine
        As for `PrincipalTree`.
    min_segment_size
        A segment with fewer rows is removed.
    root
        None for the lowest risk, "typical", "lowest:COLUMN", "highest:COLUMN" or a node's number.
    random_state
        Seeds every random step.

    Attributes
    ----------
    screening_
        Which columns shape the tree, and why the others do not.
    quantifier_, imputer_
        The fitted steps from raw rows to complete scores.
    geometry_
        The components, the choice of shape, and the `PrincipalTree` before and after tidying.
    routes_
        The tree that patients are placed on, with its root, segments and trajectories.
    parts_
        The same, or for an unbranched tree the same cut into three stages.
    root_rule_
        How the root was chosen, in words.
    follow_up_
        How the outcomes were read, and the horizon.

    Examples
    --------
    >>> import phenotree as pt
    >>> table = pt.datasets.simulate_cohort(100).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> model.transform(table)[["pseudotime", "risk"]].shape
    (100, 2)
    """

    def __init__(
        self,
        *,
        id: Hashable | None = None,
        outcomes: Sequence[Hashable] = (),
        time: Hashable | Sequence[Hashable] | None = None,
        visit: Hashable | None = None,
        ignore: Sequence[Hashable] = (),
        describe: Sequence[Hashable] = (),
        events: Mapping[Any, Any] | None = None,
        horizon: float | None = None,
        kinds: Mapping[Any, KindSpec] | None = None,
        outcomes_in_tree: bool = False,
        max_column_missing: float = 0.3,
        max_row_missing: float = 0.2,
        optimal_scaling: bool = True,
        standardise: bool = False,
        imputer: str = "svd",
        imputer_options: Mapping[str, Any] | None = None,
        n_components: int | None = None,
        n_nodes: int | None = None,
        stretch: float | None = None,
        bend: float | None = None,
        branch_penalty: float = 0.01,
        topology: str | None = None,
        trimming_radius: float | None = None,
        engine: str = "native",
        min_segment_size: int | None = None,
        root: int | str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.id = id
        self.outcomes = outcomes
        self.time = time
        self.visit = visit
        self.ignore = ignore
        self.describe = describe
        self.events = events
        self.horizon = horizon
        self.kinds = kinds
        self.outcomes_in_tree = outcomes_in_tree
        self.max_column_missing = max_column_missing
        self.max_row_missing = max_row_missing
        self.optimal_scaling = optimal_scaling
        self.standardise = standardise
        self.imputer = imputer
        self.imputer_options = imputer_options
        self.n_components = n_components
        self.n_nodes = n_nodes
        self.stretch = stretch
        self.bend = bend
        self.branch_penalty = branch_penalty
        self.topology = topology
        self.trimming_radius = trimming_radius
        self.engine = engine
        self.min_segment_size = min_segment_size
        self.root = root
        self.random_state = random_state

    def fit(self, table: Table, y: object = None) -> Self:
        """Run the four steps below. The notebooks call them one at a time."""
        cohort = self.interpret(table)
        return self.fit_quantifier(cohort).fit_imputer(cohort).fit_tree(cohort).fit_root(cohort)

    def interpret(self, table: Table) -> Cohort:
        """Read a table afresh, by this model's column roles."""
        if isinstance(table, Cohort):
            return table
        return Cohort.of(table, **{role: getattr(self, role) for role in ROLES})

    def read(self, table: Table) -> Cohort:
        """Read a table as the one that this model was fitted to. It may lack any role's column."""
        if isinstance(table, Cohort):
            return table
        screening = self.screening_
        return Cohort.like(table, screening.roles, screening.usable, self.follow_up_, self.kinds)

    def fit_quantifier(self, table: Table) -> Self:
        """Check the options and the table, screen its columns and rows, and learn their scores."""
        check_number("max_column_missing", self.max_column_missing, 0, 1)
        check_number("max_row_missing", self.max_row_missing, 0, 1)
        check_choice("setting of outcomes_in_tree called", self.outcomes_in_tree, [True, False])
        self._chain.check()
        cohort = self.interpret(table)
        screening, codes = screen(
            cohort,
            with_outcomes=self.outcomes_in_tree,
            max_column_missing=self.max_column_missing,
            max_row_missing=self.max_row_missing,
        )
        RootRule.of(self.root, cohort)
        self.quantifier_ = self._chain.quantify(screening.schema, codes[screening.fits(codes)])
        self.follow_up_, self.screening_ = cohort.follow_up, screening
        return self

    def fit_imputer(self, table: Table) -> Self:
        """Learn to impute the missing values."""
        codes = self.fitting_rows(table)[0]
        self.imputer_ = self._chain.impute(self.screening_.schema, codes).fit_skips(codes)
        return self

    def fit_tree(self, table: Table) -> Self:
        """Choose the tree's shape, grow it in the principal components, and tidy it."""
        cohort = self.read(table)
        codes, fits = self.fitting_rows(cohort)
        self.geometry_ = self._chain.grow(
            self.quantifier_, self.imputer_, codes, cohort.groups[fits]
        )
        return self

    def fit_root(self, table: Table) -> Self:
        """Choose where pseudotime starts, and learn what is usual at each place on the tree."""
        cohort, skeleton = self.read(table), self.geometry_.skeleton
        codes, fits = self.fitting_rows(cohort)
        points, left_over = self.geometry_.embedding.embed(codes)
        if isinstance(self.root, str | None):
            rule = RootRule.of(self.root, cohort).among(fits)
            root, self.root_rule_ = rule.choose(skeleton, points)
        else:
            check_number("root", self.root, 0, len(skeleton.nodes) - 1, whole=True)
            root, self.root_rule_ = int(self.root), "the node that was asked for"
        self.routes_ = Routes(skeleton, self.geometry_.edge_segments, root)

        projection = project(points, skeleton)
        lower, upper, extreme = np.quantile(
            np.sqrt(projection.distance**2 + left_over), [0.25, 0.75, 0.99]
        )
        self.far_distance_ = float(max(upper + 3 * (upper - lower), extreme))
        self.edge_proportions_ = np.bincount(projection.edge, minlength=len(skeleton.edges)) / len(
            points
        )
        self.parts_ = (
            self.routes_ if len(skeleton.forks) else self.routes_.in_stages(self.edge_proportions_)
        )
        self.node_risks_ = None
        for endpoint in cohort.endpoints[:1]:
            # Drop-out may differ along the tree, so it is allowed for within each part.
            parts = self.parts_.edge_segments[projection.edge]
            values, weights = endpoint.take(fits).observe(strata=parts)
            self.node_risks_ = node_means(skeleton, projection, values, weights)
        return self

    def transform(self, table: Table) -> pd.DataFrame:
        """Place raw rows on the tree. They need no id, outcome or time.

        The result has the table's index. `docs/api.md` describes its columns.
        """
        self._check_fitted()
        routes = self.routes_
        schema, embedding = self.screening_.schema, self.geometry_.embedding
        codes = self._encode(table)
        table = table.table if isinstance(table, Cohort) else as_table(table)
        missing = np.isnan(codes)
        points, left_over = embedding.embed(codes)
        position = routes.place(points, self.geometry_.variance)
        projection = position.projection
        margin = Z95 * np.sqrt(
            position.pseudotime_variance
            + np.einsum("ij,j->i", missing, embedding.missing_variances)
        )
        distance = np.sqrt(projection.distance**2 + left_over)
        placed = {
            "segment": position.segment,
            "trajectories": pd.array(routes.edge_trajectories(), dtype="str")[projection.edge],
            "node": projection.nodes(routes.skeleton),
            "pseudotime": position.pseudotime,
            "pseudotime_low": np.maximum(position.pseudotime - margin, 0),
            "pseudotime_high": np.minimum(position.pseudotime + margin, routes.depths.max()),
            "distance": distance,
        }
        if len(routes.segments) == 1:
            placed["stage"] = self.parts_.edge_segments[projection.edge]
        if self.node_risks_ is not None:
            placed["risk"] = projection.interpolate(routes.skeleton, self.node_risks_)
        placed |= {
            f"p_segment_{number}": position.chances[:, number - 1] for number in routes.segments
        }
        placed |= {
            "missing": missing.mean(axis=1),
            "too_incomplete": ~self.screening_.fits(codes),
            "unrecognised_values": schema.unrecognised(table, codes).any(axis=1),
            "far_from_tree": (distance > self.far_distance_) | schema.clipped(codes).any(axis=1),
        }
        return pd.DataFrame(placed, index=table.index)

    def structure_test(
        self, table: Table, *, n_null: int = 99, n_jobs: int | None = None
    ) -> StructureTest:
        """Ask whether the cohort branches, forms a single gradient, or has no structure.

        It uses one random row of each patient, and at most 5,000 patients.
        """
        self._check_fitted()
        cohort = self.read(table)
        codes, fits = self.fitting_rows(cohort)
        order = stream(self.random_state, "tested rows").permutation(len(codes))
        patients = cohort.groups[fits][order]
        rows = order[one_row_each(patients)][:MOST_PATIENTS]
        if len(rows) < FEWEST_ROWS:
            raise InputError(
                f"The test needs {FEWEST_ROWS} distinct patients, and the table has {len(rows)}."
            )
        return structure_test(
            self._chain, self.screening_.schema, codes[np.sort(rows)], n_null, n_jobs
        )

    def stability(
        self,
        table: Table,
        *,
        n_resamples: int = 100,
        min_support: float = 0.5,
        n_jobs: int | None = None,
    ) -> Stability[Self]:
        """Refit the whole chain on bootstrap samples of patients, each imputed afresh.

        The result's `model` is a copy of this one without the segments whose support is below
        `min_support`. This model is not changed.
        """
        self._check_fitted()
        check_number("min_support", min_support, 0, 1)
        cohort, schema = self.read(table), self.screening_.schema
        codes = cohort.encode(schema)
        # A node's number means nothing on another tree, but the patients nearest to it do.
        rule = RootRule.of(self.root, cohort)
        if not isinstance(self.root, str | None):
            rule = rule._replace(values=self.transform(cohort)["pseudotime"].to_numpy())
        inputs = RefitInputs(schema, codes, self.screening_.fits(codes), cohort.groups, rule)
        refits = refit_many(self._chain, inputs, n_resamples, n_jobs)
        points = self.geometry_.embedding.embed(codes).points
        pruned = copy(self)
        pruned.geometry_, removed = drop_unsupported(self.geometry_, points, refits, min_support)
        if removed:
            if not isinstance(self.root, str | None):
                away = pruned.geometry_.skeleton.nodes - self.routes_.skeleton.nodes[self.root]
                pruned.root = int(np.linalg.norm(away, axis=1).argmin())
            pruned.fit_root(cohort)
        count = len(pruned.routes_.segments)
        return summarise(pruned, pruned.transform(cohort), count, refits, removed)

    @property
    def text_columns(self) -> list[Hashable]:
        """What to read as text in a new file, where "80+" alone would pass for a number."""
        columns = [
            *self.screening_.usable.columns,
            *(each.column for each in self.follow_up_.outcomes),
        ]
        named = [
            each.name
            for each in columns
            if each.levels and all(isinstance(level, str) for level in each.levels)
        ]
        return [*as_list(self.id), *named]

    def save(self, path: str | Path) -> None:
        """Write the model as one file, which `phenotree.load` reads back."""
        write_archive(path, self)

    @property
    def _chain(self) -> Chain:
        return Chain(**{option.name: getattr(self, option.name) for option in fields(Chain)})

    def fitting_rows(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """Return the codes of the rows that pass the row filter, and the mask that marks them."""
        codes = self._encode(table)
        fits = self.screening_.fits(codes)
        return codes[fits], fits

    def _encode(self, table: Table) -> np.ndarray:
        schema = self.screening_.schema
        return table.encode(schema) if isinstance(table, Cohort) else schema.encode(table)

    def _check_fitted(self) -> None:
        if not hasattr(self, "routes_"):
            raise InputError("This model has not been fitted. Call fit first.")


def load_tree(path: str | Path) -> TrajectoryModel:
    return read_archive(path, TrajectoryModel, "a trajectory model, so it has no tree")
