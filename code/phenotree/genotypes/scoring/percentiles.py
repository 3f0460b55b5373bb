"""A score's percentile among people of like ancestry.

Both the mean and the spread of a score drift with ancestry, whatever the risk does. Each is
regressed on the components, and people are ranked by what is left.
"""

import numpy as np
import pandas as pd

_MOST_STEPS, _TOLERANCE = 25, 1e-3


def adjusted_percentiles(scores: np.ndarray, components: np.ndarray) -> np.ndarray:
    """Return percentiles from 0 to 100 for each column of `scores`. Ties share their middle."""
    scores = np.round(scores - scores[0], 9)  # Equal genotypes must tie, whatever the rounding.
    if components.size:
        design = np.column_stack([np.ones(len(scores)), components])
        solver = np.linalg.pinv(design)
        residuals = scores - design @ (solver @ scores)
        scores = residuals / np.sqrt(_variances(residuals**2, design, solver))
    return 100 * (pd.DataFrame(scores).rank().to_numpy() - 0.5) / len(scores)


def _variances(squares: np.ndarray, design: np.ndarray, solver: np.ndarray) -> np.ndarray:
    """Fit gamma regressions with a log link. Their weights are 1, so all share one `solver`."""
    squares = squares + 1e-6 * squares.mean(axis=0) + 1e-300
    logs = np.tile(np.log(squares.mean(axis=0)), (len(squares), 1))
    for _ in range(_MOST_STEPS):
        step = design @ (solver @ (squares * np.exp(-logs) - 1))
        largest = np.abs(step).max(axis=0)
        logs += step / np.maximum(largest, 1)
        if largest.max() < _TOLERANCE:
            break
    return np.exp(logs)
