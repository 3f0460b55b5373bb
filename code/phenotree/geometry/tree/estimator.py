"""The elastic principal tree as a scikit-learn estimator."""

from typing import Self

import numba
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from phenotree.core.errors import InputError, check_choice, check_number, listing
from phenotree.core.frames import as_pandas
from phenotree.geometry.tree.elastic import Elasticity
from phenotree.geometry.tree.energy import elastic_energy, nearest_nodes
from phenotree.geometry.tree.native import fit_native
from phenotree.geometry.tree.reference import fit_elpigraph
from phenotree.storage.archive import storable

TOPOLOGIES = ("tree", "curve")
ENGINES = ("native", "elpigraph")

_LARGEST_VALUE = 1e140  # sums of squares must fit in a float


@storable(
    "PrincipalTree",
    "n_nodes stretch bend branch_penalty topology trimming_radius engine random_state n_jobs",
    fitted="path_ nodes_ edges_ energy_ n_features_in_",
    optional="feature_names_in_",
)
class PrincipalTree(BaseEstimator):
    """A tree that runs through the middle of the data (Albergante et al. 2020, Entropy 22:296).

    It minimises the elastic energy over node positions and over shapes.

    Parameters
    ----------
    n_nodes
        The size of the tree, 2 or more.
    stretch
        λ, the cost of squared edge length. Higher values give shorter trees.
    bend
        μ, the cost of a node leaving the mean of its neighbours. Higher values give straighter
        branches.
    branch_penalty
        α, added to `stretch` on the edges of a fork, once for each edge beyond its second.
    topology
        "tree", or "curve" for a principal curve without branches.
    trimming_radius
        Rows farther than this from every node do not pull on the tree, and cost its square.
    engine
        "native", or "elpigraph" for elpigraph-python.
    random_state
        Seeds the summary of a large table. The tree of a small one involves no chance.
    n_jobs
        Threads for passes over a large table; by default NUMBA_NUM_THREADS, or else every core.
        The result does not depend on it.

    Attributes
    ----------
    nodes_
        Positions, of shape (n_nodes, columns).
    edges_
        Pairs of node indices, of shape (n_nodes − 1, 2).
    energy_
        The energy of the tree on the rows it was fitted to.
    path_
        The (nodes, edges) of the best tree found at each size from 2 to `n_nodes`. The elpigraph
        engine gives only the last.

    Examples
    --------
    >>> import numpy as np
    >>> import phenotree as pt
    >>> points = np.random.default_rng(0).normal(size=(100, 3))
    >>> pt.PrincipalTree(n_nodes=6).fit(points).edges_.shape
    (5, 2)
    """

    def __init__(
        self,
        *,
        n_nodes: int = 50,
        stretch: float = 0.05,
        bend: float = 0.1,
        branch_penalty: float = 0.01,
        topology: str = "tree",
        trimming_radius: float | None = None,
        engine: str = "native",
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_nodes = n_nodes
        self.stretch = stretch
        self.bend = bend
        self.branch_penalty = branch_penalty
        self.topology = topology
        self.trimming_radius = trimming_radius
        self.engine = engine
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Fit the tree to the rows of `X`. `y` is ignored."""
        self.check_options()
        X = as_pandas(X)
        matrix = _as_matrix(X)
        if len(matrix) < 2:
            raise InputError(f"A tree needs at least 2 rows, but X has {len(matrix)}.")

        elasticity = Elasticity(float(self.stretch), float(self.bend), float(self.branch_penalty))
        self.path_ = self._fit_path(matrix, elasticity)
        self.nodes_, self.edges_ = self.path_[-1]
        self.energy_ = elastic_energy(
            matrix,
            self.nodes_,
            self.edges_,
            **elasticity._asdict(),
            trimming_radius=self.trimming_radius,
        )
        self.n_features_in_ = matrix.shape[1]
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = X.columns.to_numpy(dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The index of the node nearest to each row. A DataFrame's columns are matched by name."""
        if not hasattr(self, "nodes_"):
            raise InputError("This tree has not been fitted. Call fit first.")
        X = as_pandas(X)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            X = _select(X, list(self.feature_names_in_))
        matrix = _as_matrix(X)
        if matrix.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {matrix.shape[1]} columns, but the tree was fitted to "
                f"{self.n_features_in_}."
            )
        return nearest_nodes(matrix, self.nodes_)

    def _fit_path(
        self, X: np.ndarray, elasticity: Elasticity
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        n_nodes, branching = int(self.n_nodes), self.topology == "tree"
        radius = np.inf if self.trimming_radius is None else float(self.trimming_radius)
        if self.engine == "elpigraph":
            return [fit_elpigraph(X, n_nodes, elasticity, branching=branching, radius=radius)]
        return fit_native(
            X,
            n_nodes,
            elasticity,
            branching=branching,
            radius=radius,
            rng=np.random.default_rng(self.random_state),
            n_threads=self.n_jobs or numba.config.NUMBA_NUM_THREADS,  # type: ignore[attr-defined]
        )

    def check_options(self) -> None:
        """Raise the InputError that `fit` would for a bad option."""
        check_number("n_nodes", self.n_nodes, 2, whole=True)
        check_choice("topology", self.topology, TOPOLOGIES)
        check_choice("engine", self.engine, ENGINES)
        for name in Elasticity._fields:
            check_number(name, getattr(self, name), 0)
        if self.random_state is not None:
            check_number("random_state", self.random_state, 0, whole=True)
        if self.n_jobs is not None:
            check_number("n_jobs", self.n_jobs, 1, whole=True)
        if self.trimming_radius is not None:
            check_number("trimming_radius", self.trimming_radius, 1e-150)


def _select(table: pd.DataFrame, names: list[object]) -> pd.DataFrame:
    if absent := [name for name in names if name not in table.columns]:
        raise InputError(f"X lacks columns that the tree was fitted to: {listing(absent)}.")
    return table if list(table.columns) == names else table[names]


def _as_matrix(X: ArrayLike) -> np.ndarray:
    if isinstance(X, np.ndarray) and X.dtype.kind == "c":
        raise InputError("X must hold real numbers, and not complex ones.")
    try:
        if isinstance(X, pd.DataFrame):
            matrix = X.to_numpy(dtype=np.float64, na_value=np.nan)
        else:
            matrix = np.asarray(X, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold only numbers ({error}). Quantify it first.") from error
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise InputError(f"X must have rows and columns, but its shape is {matrix.shape}.")
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0].tolist()
        name = X.columns[column] if isinstance(X, pd.DataFrame) else column
        raise InputError(
            f"X holds {matrix[row, column]} in column {name!r}, row {row}. "
            "Impute or drop missing and infinite values first."
        )
    if max(matrix.max(initial=0), -matrix.min(initial=0)) > _LARGEST_VALUE:
        raise InputError(f"X holds values beyond ±{_LARGEST_VALUE:g}. Rescale it first.")
    return np.ascontiguousarray(matrix)
