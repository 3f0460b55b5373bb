"""The whole chain, from a raw table to positions on a rooted tree, as one fitted object."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from phenotree.errors import InputError, check_choice, check_number
from phenotree.impute.catalogue import make_imputer
from phenotree.learning.components import elbow
from phenotree.learning.sampling import sample_rows
from phenotree.learning.seeds import stream
from phenotree.storage.archive import storable, write_archive
from phenotree.tables.kinds import KindSpec, describe_column
from phenotree.tables.quantifier import Quantifier
from phenotree.tables.reading import as_table, find_column
from phenotree.tables.roles import assign_roles
from phenotree.tables.schema import Column
from phenotree.trajectories.embedding import Embedding
from phenotree.trajectories.follow_up import FollowUp
from phenotree.trajectories.roots import lowest_end, most_typical
from phenotree.trajectories.routes import Routes, number_segments
from phenotree.trajectories.screening import screen
from phenotree.tree.estimator import PrincipalTree
from phenotree.tree.placement import place_softly, project
from phenotree.tree.skeleton import Skeleton
from phenotree.tree.tidying import tidy

# Scores and components have settled long before this many rows.
_SCALING_ROWS = 200_000


@storable
class TrajectoryModel(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Screen, quantify and impute a table, grow a principal tree through it, and root the tree.

    The id, the outcomes and the follow-up time never shape the imputation or the tree. The first
    outcome only picks the root. `docs/api.md` describes every option.

    Attributes
    ----------
    screening_
        Which columns shape the tree, and why the others do not.
    quantifier_, imputer_, embedding_
        The fitted steps from raw rows to principal components.
    tree_
        The `PrincipalTree`, before pruning and extension.
    skeleton_, routes_
        The tree that patients are placed on, and its root, segments and trajectories.
    root_rule_
        How the root was chosen, in words.
    """

    def __init__(
        self,
        *,
        id: Hashable | None = None,
        outcomes: Sequence[Hashable] = (),
        time: Hashable | None = None,
        ignore: Sequence[Hashable] = (),
        describe: Sequence[Hashable] = (),
        events: Mapping[Any, Any] | None = None,
        horizon: float | None = None,
        kinds: Mapping[Any, KindSpec] | None = None,
        max_column_missing: float = 0.3,
        max_row_missing: float = 0.2,
        optimal_scaling: bool = True,
        standardise: bool = False,
        imputer: str = "svd",
        imputer_options: Mapping[str, Any] | None = None,
        n_components: int | None = None,
        n_nodes: int | None = None,
        stretch: float = 0.05,
        bend: float = 0.1,
        branch_penalty: float = 0.01,
        topology: str = "tree",
        trimming_radius: float | None = None,
        engine: str = "native",
        min_segment_size: int | None = None,
        root: int | str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.id = id
        self.outcomes = outcomes
        self.time = time
        self.ignore = ignore
        self.describe = describe
        self.events = events
        self.horizon = horizon
        self.kinds = kinds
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

    def fit(self, table: pd.DataFrame, y: object = None) -> Self:
        """Run the four steps below. The notebooks call them one at a time."""
        return self.fit_quantifier(table).fit_imputer(table).fit_tree(table).fit_root(table)

    def fit_quantifier(self, table: pd.DataFrame) -> Self:
        """Check the options and the table, screen its columns and rows, and learn their scores."""
        self._check_options()
        table = as_table(table)
        roles = assign_roles(
            table,
            id=self.id,
            outcome=self.outcomes,
            time=self.time,
            ignored=self.ignore,
            described=self.describe,
        )
        self.follow_up_ = FollowUp.of(table, self.outcomes, self.events, self.time, self.horizon)
        self.screening_, codes = screen(
            table,
            roles,
            kinds=self.kinds,
            max_column_missing=self.max_column_missing,
            max_row_missing=self.max_row_missing,
        )
        self._root_values(table)
        codes = self._sample(codes[self.screening_.fits(codes)])
        quantifier = Quantifier(optimal_scaling=self.optimal_scaling, standardise=self.standardise)
        self.quantifier_ = quantifier.fit_codes(self.screening_.schema, codes)
        return self

    def fit_imputer(self, table: pd.DataFrame) -> Self:
        """Learn to fill the gaps."""
        codes, _ = self._fitting_rows(table)
        imputer = make_imputer(
            self.imputer, random_state=self.random_state, **(self.imputer_options or {})
        )
        self.imputer_ = imputer.fit_codes(self.screening_.schema, self._sample(codes))
        return self

    def fit_tree(self, table: pd.DataFrame) -> Self:
        """Find the principal components, grow the tree in them, and prune and extend it."""
        codes, _ = self._fitting_rows(table)
        embedding = Embedding.fit(self.imputer_, self.quantifier_, self._sample(codes))
        self.embedding_ = embedding.keeping(self.n_components or max(2, elbow(embedding.variances)))
        points = self.embedding_.embed(codes)
        self.tree_ = self._tree(self.n_nodes or int(np.clip(len(points) // 10, 6, 25))).fit(points)
        smallest = self.min_segment_size or max(10, round(0.02 * len(points)))
        self.skeleton_ = tidy(Skeleton(self.tree_.nodes_, self.tree_.edges_), points, smallest)
        projection = project(points, self.skeleton_)
        self.edge_segments_ = number_segments(self.skeleton_, projection.edge)
        self.residual_variance_ = float(np.mean(projection.distance**2))
        lower, upper = np.quantile(projection.distance, [0.25, 0.75])
        self.far_distance_ = float(
            max(upper + 3 * (upper - lower), np.quantile(projection.distance, 0.99))
        )
        return self

    def fit_root(self, table: pd.DataFrame) -> Self:
        """Choose where pseudotime starts."""
        if not isinstance(self.root, str | None):
            check_number("root", self.root, 0, len(self.skeleton_.nodes) - 1, whole=True)
            root, self.root_rule_ = int(self.root), "the node that was asked for"
        else:
            codes, fits = self._fitting_rows(table)
            points = self.embedding_.embed(codes)
            values, weights, quantity = self._root_values(table)
            if len(np.unique(values[fits & ~np.isnan(values)])) > 1:
                projection = project(points, self.skeleton_)
                root = lowest_end(self.skeleton_, projection, values[fits], weights[fits])
                self.root_rule_ = f"the leaf or fork whose patients have {quantity}"
            else:
                root = most_typical(self.skeleton_, points)
                self.root_rule_ = "the node nearest to the most typical patients"
        self.routes_ = Routes(self.skeleton_, self.edge_segments_, root)
        return self

    def transform(self, table: pd.DataFrame) -> pd.DataFrame:
        """Place raw rows on the tree. They need no id, outcome or time.

        Returns, on the table's index: `segment`, `trajectories`, the nearest `node`, `pseudotime`,
        `distance` from the tree, the `missing` share of the variables, and the flags
        `too_incomplete`, `unrecognised_values` and `far_from_tree`.
        """
        if not hasattr(self, "routes_"):
            raise InputError("This model has not been fitted. Call fit first.")
        table = as_table(table)
        schema, routes = self.screening_.schema, self.routes_
        codes = schema.encode(table)
        depths = routes.depths[self.skeleton_.edges][:, :, None]
        projection, soft = place_softly(
            self.embedding_.embed(codes), self.skeleton_, depths, self.residual_variance_
        )
        placed = {
            "segment": routes.edge_segments[projection.edge],
            "trajectories": pd.array(routes.edge_trajectories(), dtype="str")[projection.edge],
            "node": projection.nodes(self.skeleton_),
            "pseudotime": soft[:, 0],
            "distance": projection.distance,
            "missing": np.isnan(codes).mean(axis=1),
            "too_incomplete": ~self.screening_.fits(codes),
            "unrecognised_values": schema.unrecognised(table, codes).any(axis=1),
            "far_from_tree": projection.distance > self.far_distance_,
        }
        return pd.DataFrame(placed, index=table.index)

    def save(self, path: str | Path) -> None:
        """Write the model as one file, which `phenotree.load` reads back."""
        write_archive(path, self)

    def _fitting_rows(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        codes = self.screening_.schema.encode(table)
        fits = self.screening_.fits(codes)
        return codes[fits], fits

    def _sample(self, codes: np.ndarray) -> np.ndarray:
        return sample_rows(codes, _SCALING_ROWS, stream(self.random_state, "scaling rows"))

    def _tree(self, n_nodes: int) -> PrincipalTree:
        return PrincipalTree(
            n_nodes=n_nodes,
            stretch=self.stretch,
            bend=self.bend,
            branch_penalty=self.branch_penalty,
            topology=self.topology,
            trimming_radius=self.trimming_radius,
            engine=self.engine,
            random_state=self.random_state,
        )

    def _root_values(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, str]:
        """Return the quantity that should be lowest at the root, row weights, and its name."""
        ones = np.ones(len(table))
        if self.root is None and self.follow_up_.outcomes:
            quantity = "risk" if self.follow_up_.outcomes[0].is_event else "mean outcome"
            return *self.follow_up_.observe(table), f"the lowest {quantity}"
        if self.root == "typical" or not isinstance(self.root, str):
            return np.full(len(table), np.nan), ones, ""
        direction, _, name = self.root.partition(":")
        if direction not in ("lowest", "highest") or not name:
            raise InputError(
                "root must be a node's number, 'typical', 'lowest:COLUMN' or 'highest:COLUMN', "
                f"not {self.root!r}."
            )
        column = describe_column(table[find_column(table, name.strip())])
        if not isinstance(column, Column) or column.kind == "nominal":
            raise InputError(f"Column {name!r} has no order, so it cannot choose the root.")
        values = column.amounts(column.encode(table[column.name]))
        return values if direction == "lowest" else -values, ones, f"the {direction} {column.name}"

    def _check_options(self) -> None:
        check_number("max_column_missing", self.max_column_missing, 0, 1)
        check_number("max_row_missing", self.max_row_missing, 0, 1)
        check_choice("setting of optimal_scaling called", self.optimal_scaling, [True, False])
        check_choice("setting of standardise called", self.standardise, [True, False])
        for name in ("n_components", "min_segment_size"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 1, whole=True)
        if not isinstance(self.root, str | None):
            check_number("root", self.root, 0, whole=True)
        make_imputer(self.imputer, **(self.imputer_options or {}))
        self._tree(2 if self.n_nodes is None else self.n_nodes).check_options()
