"""Principal components of a plain matrix."""

from typing import NamedTuple

import numpy as np


class Components(NamedTuple):
    mean: np.ndarray
    #: In falling order.
    variances: np.ndarray
    #: As columns.
    axes: np.ndarray

    def project(self, rows: np.ndarray, count: int) -> np.ndarray:
        return (rows - self.mean) @ self.axes[:, :count]


def principal_axes(rows: np.ndarray) -> Components:
    mean = rows.mean(axis=0)
    centred = rows - mean
    is_wide = rows.shape[1] > rows.shape[0]
    squares, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    squares, axes = np.maximum(squares[::-1], 0), axes[:, ::-1]
    if is_wide:
        axes = centred.T @ axes / np.sqrt(np.maximum(squares, 1e-12))
    # An axis has no sign of its own, and the one LAPACK gives varies between machines.
    leading = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
    return Components(mean, squares / len(rows), axes * np.where(leading < 0, -1, 1))


def elbow(variances: np.ndarray) -> int:
    """Count the components before the scree's elbow: its point farthest below the chord."""
    scree = variances[:30]
    return max(1, int(np.argmax(np.linspace(scree[0], scree[-1], len(scree)) - scree)))
