"""Open a saved model of any study."""

from pathlib import Path
from typing import Any

import phenotree.genotypes.stack.repositories
import phenotree.trajectories.model
import phenotree.variants.model.predictor  # noqa: F401  Only imported classes can be rebuilt.
from phenotree.storage.archive import read_archive


def load(path: str | Path) -> Any:
    """Read back a model written by its `save`. Loading never unpickles or runs stored code."""
    return read_archive(path)
