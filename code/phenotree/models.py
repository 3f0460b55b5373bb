"""Open a saved model of any study."""

from pathlib import Path
from typing import Any

import phenotree.genotypes.repositories
import phenotree.variants.predictor  # noqa: F401  Only imported classes can be rebuilt.
from phenotree.errors import InputError
from phenotree.storage.archive import read_archive
from phenotree.trajectories.model import TrajectoryModel


def load(path: str | Path) -> Any:
    """Read back a model written by its `save`. Loading never unpickles or runs stored code."""
    return read_archive(path)


def load_tree(path: str | Path) -> TrajectoryModel:
    if not isinstance(model := load(path), TrajectoryModel):
        raise InputError(f"{path} is not a trajectory model, so it has no tree.")
    return model
