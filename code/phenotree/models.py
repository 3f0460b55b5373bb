"""Open a saved model of any study."""

from pathlib import Path

from phenotree.storage.archive import read_archive
from phenotree.trajectories.model import TrajectoryModel


def load(path: str | Path) -> TrajectoryModel:
    """Read back a model written by its `save`. Loading never unpickles or runs stored code."""
    return read_archive(path)
