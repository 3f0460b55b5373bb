"""Open a saved model of any study."""

from pathlib import Path
from typing import Any

import phenotree.genotypes.stack.repositories
import phenotree.learning.classifier
import phenotree.trajectories.model
import phenotree.variants.model.predictor  # noqa: F401  Only imported classes can be rebuilt.
from phenotree.storage.archive import read_archive


def load(path: str | Path) -> Any:
    """Open a saved model of any study, from this phenotree or an earlier one.

    Loading never unpickles, and never runs code from the file.

    Parameters
    ----------
    path
        A file written by a model's `save`, or by a `phenotree` command.

    Examples
    --------
    >>> import tempfile
    >>> import phenotree as pt
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pt.TrajectoryModel(n_nodes=20).save(f"{folder}/model.phenotree")
    ...     pt.load(f"{folder}/model.phenotree").n_nodes
    20
    """
    return read_archive(path)
