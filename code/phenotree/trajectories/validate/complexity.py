"""How much of the cohort a tree explains, against how much it bends to do so."""

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.geometry.tree.placement import project
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.trajectories.cohort import PlacedCohort

_MOST_ROWS = 20_000


def accuracy_and_complexity(cohort: PlacedCohort) -> pd.DataFrame:
    """Return a row for the tree at each size on the way to its last, before any tidying.

    Complexity is bending energy × nodes², as in Gorban, Sumner and Zinovyev (2007).
    """
    points = cohort.points[~cohort.placed["too_incomplete"].to_numpy()]
    points = points[:: -(-len(points) // _MOST_ROWS)]
    tree, rows = cohort.model.geometry_.tree, []
    if tree is None:
        raise InputError("This tree was not grown, so it has no smaller sizes.")
    for nodes, edges in tree.path_:
        skeleton = Skeleton(nodes, edges)
        bending = sum(
            np.square(node - nodes[others].mean(axis=0)).sum()
            for node, others in zip(nodes, skeleton.neighbours(), strict=True)
            if len(others) > 1
        )
        explained = 1 - np.mean(project(points, skeleton).distance ** 2) / points.var(axis=0).sum()
        rows.append((len(nodes), explained, tree.bend * bending * len(nodes) ** 2))
    return pd.DataFrame(rows, columns=["n_nodes", "variance_explained", "complexity"])
