"""Variables and risks along pseudotime, with confidence bands."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from phenotree.stats.estimates import FEWEST_PATIENTS, Estimate
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.measures import Measure
from phenotree.trajectories.describe.paths import stretched_ranks

_POINTS = 25
# Windows are this proportion of a trajectory's rows wide, times rows^(−1/5).
_BANDWIDTH = 0.3


class Curves(NamedTuple):
    """Smooth means along one trajectory, as (points, measures) arrays."""

    pseudotime: np.ndarray
    estimate: Estimate


def curves(cohort: PlacedCohort, measures: Sequence[Measure]) -> dict[str, Curves]:
    """Smooth measures along every trajectory. One too thin or too tied to smooth has no points.

    Each point is a Gaussian-weighted mean over neighbouring ranks of pseudotime, drawn at the
    same weighted mean of pseudotime. So every point rests on many patients, and a straight trend
    is not flattened at its ends.
    """
    if not cohort.on_trajectory:
        return {}
    result, withheld = {}, cohort.withheld(cohort.by_trajectory, measures)
    rank = stretched_ranks if cohort.has_subtypes else rankdata
    for (name, rows), hidden in zip(cohort.on_trajectory.items(), withheld, strict=True):
        times = cohort.pseudotime[rows]
        windows = np.zeros((0, len(rows)))
        if len(times) >= 2 * FEWEST_PATIENTS and np.ptp(times) > 1e-9:
            width = max(_BANDWIDTH * len(times) ** 0.8, FEWEST_PATIENTS)
            centres = np.linspace(1, len(times), _POINTS)
            windows = np.zeros((_POINTS, len(rows)))
            offsets = (rank(times) - centres[:, None]) / width
            windows[:, rows] = np.exp(-0.5 * (offsets**2 - (offsets**2).min(axis=1, keepdims=True)))
        pseudotime = windows[:, rows] @ times / windows.sum(axis=1)
        result[name] = Curves(pseudotime, cohort.private_means(windows, measures).without(hidden))
    return result


def variance_explained(cohort: PlacedCohort, measures: Sequence[Measure]) -> np.ndarray:
    """Return the R² of each trajectory's curve for each measure, as (trajectories, measures)."""
    explained = np.full((len(cohort.on_trajectory), len(measures)), np.nan)
    for row, (name, smooth) in enumerate(curves(cohort, measures).items()):
        rows = cohort.on_trajectory[name]
        for index, measure in enumerate(measures):
            seen = rows & ~np.isnan(measure.values)
            curve = smooth.estimate.value[:, index]
            known = ~np.isnan(curve)
            if known.sum() > 1 and np.ptp(values := measure.values[seen]) > 0:
                fitted = np.interp(cohort.pseudotime[seen], smooth.pseudotime[known], curve[known])
                explained[row, index] = max(0, 1 - np.mean((values - fitted) ** 2) / values.var())
    return explained


def most_changing(cohort: PlacedCohort, count: int) -> list[Measure]:
    """Return the variables that pseudotime explains best on some trajectory, one for a column.

    Parameters
    ----------
    cohort
        A placed cohort.
    count
        How many to return.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort
    >>> table = pt.datasets.simulate_cohort(100).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> len(most_changing(PlacedCohort(model, table), 3))
    3
    """
    best = np.nan_to_num(variance_explained(cohort, cohort.variables)).max(axis=0, initial=0)
    chosen: dict[object, Measure] = {}
    for index in np.argsort(-best, kind="stable"):
        chosen.setdefault(cohort.variables[index].column, cohort.variables[index])
    return list(chosen.values())[:count]
