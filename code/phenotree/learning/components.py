"""Principal components of a plain matrix."""

import numpy as np


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean, the variances in falling order, and the axes as columns."""
    mean = rows.mean(axis=0)
    centred = rows - mean
    is_wide = rows.shape[1] > rows.shape[0]
    squares, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    squares, axes = np.maximum(squares[::-1], 0), axes[:, ::-1]
    if is_wide:
        axes = centred.T @ axes / np.sqrt(np.maximum(squares, 1e-12))
    # An axis has no sign of its own, and the one LAPACK gives varies between machines.
    leading = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
    return mean, squares / len(rows), axes * np.where(leading < 0, -1, 1)


def elbow(variances: np.ndarray) -> int:
    """Count the components before the scree's elbow: its point farthest below the chord."""
    scree = variances[:30]
    return max(1, int(np.argmax(np.linspace(scree[0], scree[-1], len(scree)) - scree)))
