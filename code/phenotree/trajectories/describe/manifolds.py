"""Twelve other ways to lay the cohort flat, each scored by how well it keeps neighbours."""

import logging
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import decomposition, manifold
from sklearn.neighbors import NearestNeighbors
from sklearn.neural_network import MLPRegressor

from phenotree.core.effort import for_effort
from phenotree.core.errors import check_choice
from phenotree.core.parallel import parallel_map
from phenotree.core.sampling import sample_rows
from phenotree.core.seeds import draw_seed, stream
from phenotree.geometry.components import elbow, principal_axes
from phenotree.geometry.tree.elastic_map import elastic_map
from phenotree.tables.roles import as_list
from phenotree.trajectories.cohort import PlacedCohort

NEIGHBOURS = 15
#: These compile for many seconds in every new process.
COMPILED = ("UMAP", "PaCMAP", "LocalMAP")
#: Published methods that need a deep-learning framework or an unmaintained package.
STANDS_IN_FOR = {"PaCMAP": "TriMap", "LocalMAP": "the variational autoencoder"}


class Flattening(NamedTuple):
    method: str
    #: None if the method failed, and `status` says why.
    positions: np.ndarray | None
    #: The proportion of each row's nearest neighbours that are still its nearest on the page.
    neighbours_kept: float
    seconds: float
    status: str = "done"


def _neighbours(points: np.ndarray) -> int:
    return min(NEIGHBOURS, len(points) // 3)


def _lle(points: np.ndarray, seed: int, method: str) -> np.ndarray:
    count = min(max(2 * _neighbours(points), points.shape[1] + 1), len(points) - 1)
    return manifold.LocallyLinearEmbedding(
        n_neighbors=count, method=method, eigen_solver="dense", random_state=seed
    ).fit_transform(points)


def _mds(points: np.ndarray, seed: int) -> np.ndarray:
    apart = np.linalg.norm(points[:, None] - points, axis=2)
    return manifold.smacof(
        apart, init=points[:, :2].copy(), n_init=1, max_iter=60, random_state=seed
    )[0]


def _umap(points: np.ndarray, seed: int) -> np.ndarray:
    import umap

    return umap.UMAP(n_neighbors=_neighbours(points), random_state=seed).fit_transform(points)


def _pacmap(points: np.ndarray, seed: int, variant: str) -> np.ndarray:
    import pacmap

    logging.getLogger("pacmap").setLevel(logging.ERROR)  # It warns of being given a seed.
    return getattr(pacmap, variant)(random_state=seed).fit_transform(points)


def _autoencoder(points: np.ndarray, seed: int) -> np.ndarray:
    points = points / points.std()
    network = MLPRegressor(
        hidden_layer_sizes=(32, 2, 32),
        activation="tanh",
        learning_rate_init=0.005,
        max_iter=200,
        tol=0,
        batch_size=min(100, len(points)),
        random_state=seed,
    ).fit(points, points)
    for weights, offsets in zip(network.coefs_[:2], network.intercepts_, strict=False):
        points = np.tanh(points @ weights + offsets)
    return points


METHODS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "PCA": lambda points, seed: decomposition.PCA(2, random_state=seed).fit_transform(points),
    "LLE": partial(_lle, method="standard"),
    "Modified LLE": partial(_lle, method="modified"),
    "Isomap": lambda points, _: manifold.Isomap(
        n_neighbors=_neighbours(points), eigen_solver="dense"
    ).fit_transform(points),
    "MDS": _mds,
    "Spectral embedding": lambda points, seed: manifold.SpectralEmbedding(
        n_neighbors=_neighbours(points), random_state=seed
    ).fit_transform(points),
    "t-SNE": lambda points, seed: manifold.TSNE(
        perplexity=2 * _neighbours(points), max_iter=500, random_state=seed
    ).fit_transform(points),
    "UMAP": _umap,
    "PaCMAP": partial(_pacmap, variant="PaCMAP"),
    "Elastic map": lambda points, _: elastic_map(points),
    "Autoencoder": _autoencoder,
    "LocalMAP": partial(_pacmap, variant="LocalMAP"),
}


def flatten_cohort(
    cohort: PlacedCohort, methods: Sequence[str] | None = None, effort: str = "standard"
) -> tuple[np.ndarray, list[Flattening]]:
    """Flatten a sample of rows from the leading components. Return their positions too.

    Parameters
    ----------
    cohort
        A placed cohort.
    methods
        Names of methods. None takes all that the effort allows.
    effort
        "quick", "standard" or "full", which sets the number of rows.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort
    >>> table = pt.datasets.simulate_cohort(100).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> rows, (pca,) = flatten_cohort(PlacedCohort(model, table), ["PCA"])
    >>> pca.positions.shape
    (100, 2)
    """
    model = cohort.model
    if methods is None:
        methods = [name for name in METHODS if effort != "quick" or name not in COMPILED]
    most = for_effort(effort, quick=600, standard=1_500, full=5_000)
    rows = sample_rows(cohort.first_rows, most, stream(model.random_state, "manifold rows"))
    scores = model.geometry_.embedding.scores(cohort.data.encode(model.screening_.schema)[rows])
    components = principal_axes(scores)
    # Subtypes lie in as many components as there are of them, and the rest of their space is noise.
    needed = len(model.subtypes_) if cohort.has_subtypes else cohort.points.shape[1]
    points = components.project(scores, max(3, elbow(components.variances), needed))
    return rows, flatten(points, as_list(methods), random_state=model.random_state)


def flatten(
    points: np.ndarray,
    methods: Sequence[Any],
    *,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> list[Flattening]:
    """Apply each method to the same points. Several are quadratic, so pass a sample."""
    for method in methods:
        check_choice("manifold method", method, METHODS)
    # Those that share compiled code share a process, and the slow starters go first.
    batches = [
        ["UMAP"],
        ["PaCMAP", "LocalMAP"],
        *([name] for name in METHODS if name not in COMPILED),
    ]
    batches = [
        chosen for batch in batches if (chosen := [name for name in batch if name in methods])
    ]
    run = partial(_run_batch, points=points, seed=draw_seed(stream(random_state, "manifolds")))
    results = {each.method: each for batch in parallel_map(run, batches, n_jobs) for each in batch}
    return [results[method] for method in methods]


def neighbours_kept(points: np.ndarray, positions: np.ndarray) -> float:
    before, after = (
        NearestNeighbors(n_neighbors=_neighbours(points)).fit(each).kneighbors_graph()
        for each in (points, positions)
    )
    return float(before.multiply(after).sum() / before.sum())


def _run_batch(methods: list[str], points: np.ndarray, seed: int) -> list[Flattening]:
    results = []
    for method in methods:
        start = time.process_time()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # The score says how well each has done.
                positions = METHODS[method](points, seed)
            seconds = time.process_time() - start
            results.append(
                Flattening(method, positions, neighbours_kept(points, positions), seconds)
            )
        except Exception as error:  # Duplicate rows, for one, defeat some of them.
            results.append(
                Flattening(method, None, np.nan, np.nan, f"failed ({type(error).__name__})")
            )
    return results
