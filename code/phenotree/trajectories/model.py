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
from phenotree.storage.archive import read_archive, storable, write_archive
from phenotree.tables.cohort import Cohort
from phenotree.tables.kinds import KindSpec
from phenotree.trajectories.describe.event_order import event_order
from phenotree.trajectories.describe.subtypes import subtype_table
from phenotree.trajectories.fit.chain import Chain
from phenotree.trajectories.fit.roots import RootRule, find_controls, node_means
from phenotree.trajectories.fit.screening import Rows, screen
from phenotree.trajectories.placing import far_distance, placed_rows, text_columns
from phenotree.trajectories.progression.forecaster import Ahead, Forecaster
from phenotree.trajectories.risk.guide import guiding_outcome
from phenotree.trajectories.risk.model import RiskModel, risk_variables
from phenotree.trajectories.validate.stability import (
    RefitInputs,
    Stability,
    drop_unsupported,
    refit_many,
    summarise,
)
from phenotree.trajectories.validate.structure import StructureTest, structure_test

ROLES = ("id", "outcomes", "time", "visit", "ignore", "describe", "events", "horizon", "kinds")

#: A raw table, or one that has been read already.
type Table = pd.DataFrame | Cohort


@storable(
    "TrajectoryModel",
    """id outcomes time visit ignore describe events horizon kinds adjust reference guide
    outcomes_in_tree max_column_missing max_row_missing optimal_scaling standardise imputer
    imputer_options n_components n_nodes stretch bend branch_penalty topology trimming_radius
    engine min_segment_size root random_state""",
    fitted=[
        "follow_up_ screening_ quantifier_",
        "imputer_ risk_",
        "geometry_",
        "root_rule_ routes_ far_distance_ edge_shares_=edge_proportions_ parts_ node_risks_"
        " subtypes_ forecaster_",
    ],
    optional="labels_",
)
class TrajectoryModel(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Find the subtypes of a cohort, and run a rooted principal tree through it.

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
    adjust
        Columns, such as age, sex or site, to take out of every variable before structure is sought.
    reference
        The rows that define normal, as in {"group": "control"}. The root lies amid them.
    guide
        "outcome" seeks structure among the variables' contributions to the first outcome's risk.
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
        The tree's space, size, elasticity and shape. Each None is chosen from the data. With
        `n_nodes` or a curve, the tree is drawn as asked and no subtypes are sought.
    branch_penalty, trimming_radius, engine
        As for `PrincipalTree`.
    min_segment_size
        A segment with fewer rows is removed.
    root
        None for the reference rows or else the lowest risk. Otherwise "typical",
        "lowest:COLUMN", "highest:COLUMN" or a node's number.
    random_state
        Seeds every random step.

    Attributes
    ----------
    subtypes_
        A row for each subtype: its segment, share, defining variables, replication and p-value.
    screening_
        Which columns shape the tree, and why the others do not.
    quantifier_, imputer_
        The fitted steps from raw rows to complete scores.
    risk_
        The model behind `risk`, or None without an outcome.
    geometry_
        The space, the subtypes in it, and the tree before it is rooted.
    routes_
        The tree that patients are placed on, with its root, segments and trajectories.
    parts_
        The same, or for an unbranched tree the same cut into three stages.
    forecaster_
        The model behind `forecast`, or the reason that there is none.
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
        adjust: Sequence[Hashable] = (),
        reference: Mapping[Any, Any] | None = None,
        guide: str | None = None,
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
        self.adjust = adjust
        self.reference = reference
        self.guide = guide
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
        self._root_rule(cohort)
        guiding_outcome(self.guide, cohort)
        screening, codes = screen(
            cohort,
            with_outcomes=self.outcomes_in_tree,
            adjust=self.adjust,
            described=list(self.reference or ()),
            max_column_missing=self.max_column_missing,
            max_row_missing=self.max_row_missing,
        )
        self.quantifier_ = self._chain.quantify(screening.schema, codes[screening.fits(codes)])
        self.follow_up_, self.screening_ = cohort.follow_up, screening
        return self

    def fit_imputer(self, table: Table) -> Self:
        """Learn what needs no tree: to impute the missing values, and the risk."""
        cohort = self.read(table)
        codes = self.fitting_rows(cohort)[0]
        self.imputer_ = self._chain.impute(self.screening_.schema, codes).fit_skips(codes)
        self.risk_ = RiskModel.fit(cohort, risk_variables(self.screening_), self.random_state)
        return self

    def fit_tree(self, table: Table) -> Self:
        """Seek subtypes, and run a tree through them or else through the principal components."""
        rows = self._rows(self.read(table))
        rows = rows.take(self.screening_.fits(rows.codes))
        self.geometry_ = self._chain.grow(self.screening_, self.quantifier_, self.imputer_, rows)
        return self

    def fit_root(self, table: Table) -> Self:
        """Choose where pseudotime starts, and learn what is usual at each place on the tree."""
        cohort, geometry, skeleton = self.read(table), self.geometry_, self.geometry_.skeleton
        rows = self._rows(cohort)
        rows = rows.take(fits := self.screening_.fits(rows.codes))
        points, left_over = geometry.embedding.embed(rows.codes)
        if isinstance(self.root, str | None):
            rule = self._root_rule(cohort).among(fits)
            root, self.root_rule_ = rule.choose(geometry, points, anywhere=self.n_nodes is None)
        else:
            check_number("root", self.root, 0, len(skeleton.nodes) - 1, whole=True)
            root, self.root_rule_ = int(self.root), "the node that was asked for"
        self.routes_ = geometry.rooted(root)

        position = geometry.place(self.routes_, points, np.isnan(rows.codes))
        self.subtypes_ = subtype_table(self.screening_, geometry, rows, position.segment)
        projection = position.projection
        self.far_distance_ = far_distance(np.sqrt(projection.distance**2 + left_over))
        counts = np.bincount(projection.edge, minlength=len(skeleton.edges))
        self.edge_proportions_ = counts / len(points)
        self.parts_ = self.routes_
        if len(self.routes_.segments) == 1:
            self.parts_ = self.routes_.in_stages(self.edge_proportions_)
        self.node_risks_ = None
        for endpoint in cohort.endpoints[:1]:
            # Drop-out may differ along the tree, so it is allowed for within each part.
            parts = self.parts_.edge_segments[projection.edge]
            values, weights = endpoint.take(fits).observe(strata=parts)
            self.node_risks_ = node_means(skeleton, projection, values, weights)
        self.forecaster_ = Forecaster.fit(self, cohort)
        return self

    def transform(self, table: Table) -> pd.DataFrame:
        """Place raw rows on the tree. They need no id, outcome or time.

        The result has the table's index. `docs/api.md` describes its columns.
        """
        self._check_fitted()
        return placed_rows(self, table)

    def explain_risk(self, table: Table) -> pd.DataFrame:
        """Return what each variable adds to each row's log-odds. See `docs/risk.md`."""
        self._check_fitted()
        if self.risk_ is None:
            raise InputError("This model has no risk from its variables. Refit it with an outcome.")
        return self.risk_.explain(table)

    def forecast(self, visits: pd.DataFrame, *, ahead: Ahead) -> pd.DataFrame:
        """Forecast each patient's variables, pseudotime and risk from all their rows in `visits`.

        `ahead` counts from the patient's last row: a number, or a Series by id. The result has a
        row for each id, with 95% intervals. See `docs/progression.md`.
        """
        self._check_fitted()
        return self.forecaster_.forecast(self, visits, ahead)

    def structure_test(
        self, table: Table, *, n_null: int = 99, n_jobs: int | None = None
    ) -> StructureTest:
        """Ask whether the cohort forms clusters, branches, a single gradient, or no structure.

        Subtypes are tested as `fit` tests them. `n_null` permuted tables test the gradient.
        """
        self._check_fitted()
        rows = self._rows(self.read(table))
        rows = rows.take(self.screening_.fits(rows.codes))
        return structure_test(self._chain, self.screening_, rows, n_null, n_jobs)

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
        cohort = self.read(table)
        rows = self._rows(cohort)
        # A node's number means nothing on another tree, but the patients nearest to it do.
        rule = self._root_rule(cohort)
        if not isinstance(self.root, str | None):
            rule = rule._replace(values=self.transform(cohort)["pseudotime"].to_numpy())
        inputs = RefitInputs(self.screening_, rows, self.screening_.fits(rows.codes), rule)
        refits = refit_many(self._chain, inputs, n_resamples, n_jobs)
        points = self.geometry_.embedding.embed(rows.codes).points
        pruned = copy(self)
        pruned.geometry_, removed = drop_unsupported(self.geometry_, points, refits, min_support)
        if removed:
            if not isinstance(self.root, str | None):
                away = pruned.geometry_.skeleton.nodes - self.routes_.skeleton.nodes[self.root]
                pruned.root = int(np.linalg.norm(away, axis=1).argmin())
            pruned.fit_root(cohort)
        count = len(pruned.routes_.segments)
        return summarise(pruned, placed_rows(pruned, cohort, rows.codes), count, refits, removed)

    def event_order(self, table: Table, *, n_resamples: int = 200) -> pd.DataFrame:
        """Order the markers that become abnormal along each trajectory, with a row for each.

        Normal is the `reference` rows, or else the patients at the root. The uncertainty comes
        from resampling patients on this tree. `docs/trajectories.md` describes the columns.
        """
        self._check_fitted()
        fitted = self.screening_, self.geometry_, self.routes_
        return event_order(*fitted, self._rows(self.read(table)), n_resamples, self.random_state)

    @property
    def text_columns(self) -> list[Hashable]:
        """What to read as text in a new file, where "80+" alone would pass for a number."""
        return text_columns(self)

    def save(self, path: str | Path) -> None:
        """Write the model as one file, which `phenotree.load` reads back."""
        write_archive(path, self)

    @property
    def _chain(self) -> Chain:
        return Chain(**{option.name: getattr(self, option.name) for option in fields(Chain)})

    def fitting_rows(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """Return the codes of the rows that pass the row filter, and the mask that marks them."""
        codes = self.screening_.codes(self.read(table))
        fits = self.screening_.fits(codes)
        return codes[fits], fits

    def _rows(self, cohort: Cohort) -> Rows:
        controls, guide = find_controls(cohort, self.reference), guiding_outcome(self.guide, cohort)
        return Rows(self.screening_.codes(cohort), cohort.groups, controls, guide)

    def _root_rule(self, cohort: Cohort) -> RootRule:
        return RootRule.of(self.root, cohort, find_controls(cohort, self.reference))

    def _check_fitted(self) -> None:
        if not hasattr(self, "routes_"):
            raise InputError("This model has not been fitted. Call fit first.")


def load_tree(path: str | Path) -> TrajectoryModel:
    return read_archive(path, TrajectoryModel, "a trajectory model, so it has no tree")
