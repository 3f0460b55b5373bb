"""elpigraph-python as an engine: the oracle of the tests and the peer of the benchmark."""

import numpy as np

from phenotree.core.errors import InputError
from phenotree.core.imports import require
from phenotree.geometry.tree.elastic import Elasticity


def fit_elpigraph(
    X: np.ndarray, n_nodes: int, elasticity: Elasticity, *, branching: bool, radius: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return nodes and edges. Every option that does not define the energy keeps its default."""
    elpigraph = require("elpigraph")
    if n_nodes < 3 or X.shape[1] < 2:
        raise InputError(
            "engine='elpigraph' needs at least 3 nodes and 2 columns. Use engine='native'."
        )

    fit = (
        elpigraph.computeElasticPrincipalTree
        if branching
        else elpigraph.computeElasticPrincipalCurve
    )
    (graph,) = fit(
        X.copy(),
        NumNodes=n_nodes,
        Lambda=elasticity.stretch,
        Mu=elasticity.bend,
        alpha=elasticity.branch_penalty,
        TrimmingRadius=radius,
    )
    return graph["NodePositions"].astype(np.float64), graph["Edges"][0].astype(np.int64)
