"""Time to event by segment, from each patient's first visit. Pseudotime is not time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from phenotree.core.errors import InputError
from phenotree.stats import survival
from phenotree.stats.censoring import EVENT
from phenotree.stats.disclosure import is_small, revealing_moments
from phenotree.stats.estimates import FEWEST_PATIENTS, Z95, Estimate
from phenotree.trajectories.cohort import PlacedCohort

_MOMENTS = 80
_FEWEST_AT_RISK = 2 * FEWEST_PATIENTS


class SurvivalCurves(NamedTuple):
    """(moments, segments) arrays, on an even grid that shows no patient's own time."""

    moments: np.ndarray
    #: Aalen–Johansen's, which with no competing event is one minus Kaplan–Meier's.
    incidence: Estimate
    cumulative_hazard: Estimate
    #: Where a report may not show a curve, since its step would stand for under five events.
    withheld: np.ndarray


def survival_curves(cohort: PlacedCohort, membership: np.ndarray | None = None) -> SurvivalCurves:
    """Return curves for each segment, or each group of `membership`, while ten are at risk."""
    times, status, member = _follow_up(cohort, membership)
    moments = np.linspace(
        0, float(f"{np.quantile(times, 0.98):.2g}") if len(times) else 0, _MOMENTS
    )
    is_sparse = np.column_stack(
        [survival.at_risk(times[rows], moments) < _FEWEST_AT_RISK for rows in member]
    )

    def by_group(curve: Callable[..., Estimate]) -> Estimate:
        curves = [curve(times[rows], status[rows], moments) for rows in member]
        return Estimate(*np.stack(curves, axis=2)).without(is_sparse)

    withheld = [revealing_moments(times[rows & (status == EVENT)], moments) for rows in member]
    return SurvivalCurves(
        moments,
        by_group(survival.cumulative_incidence),
        by_group(survival.cumulative_hazard),
        np.column_stack(withheld) | _has_small_count(status, member),
    )


def hazard_ratios(cohort: PlacedCohort, membership: np.ndarray | None = None) -> pd.DataFrame:
    """Fit Cox's model, with Efron's ties, against the first segment that has an event.

    A ratio that would be 0 or infinite is not estimable, and is NaN. Where other events compete,
    the ratios are cause-specific, and the column `cause_specific` says so. `withheld` marks those
    that rest on too few patients for a report.

    Parameters
    ----------
    cohort
        A placed cohort whose first outcome has follow-up time.
    membership
        A (groups, rows) matrix of other groups to compare, which are numbered from 1.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort
    >>> table = pt.datasets.simulate_cohort(100).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> float(hazard_ratios(PlacedCohort(model, table))["hazard_ratio"][0])
    1.0
    """
    times, status, member = _follow_up(cohort, membership)
    is_usable = (member & (status == EVENT)).any(axis=1) & (member.sum(axis=1) >= FEWEST_PATIENTS)
    is_reference = np.arange(len(member)) == is_usable.argmax()
    usable = member & is_usable[:, None]
    fitted = is_usable & survival.comparable_groups(times, status, usable, int(is_usable.argmax()))
    logs, errors = np.full((2, len(member)), np.nan)
    if (others := fitted & ~is_reference).any():
        rows = member[fitted].any(axis=0)
        fit = survival.cox(times[rows], status[rows], member[others][:, rows].T.astype(float))
        logs[is_reference], logs[others], errors[others] = 0, fit.log_ratios, fit.errors
    return pd.DataFrame({
        "segment": np.arange(1, len(member) + 1),
        "patients": member.sum(axis=1),
        "is_reference": fitted & is_reference,
        "hazard_ratio": np.exp(logs),
        "low": np.exp(logs - Z95 * errors),
        "high": np.exp(logs + Z95 * errors),
        "p": 2 * ndtr(-np.abs(logs / errors)),
        "cause_specific": bool(cohort.survival and cohort.survival.has_competing),
        "withheld": _has_small_count(status, member),
    })  # fmt: skip


def first_follow_up(cohort: PlacedCohort) -> tuple[np.ndarray, np.ndarray]:
    """Return the time and the status of each patient's first visit. Either may be NaN."""
    endpoint = cohort.survival
    if endpoint is None or endpoint.times is None:
        raise InputError(
            "Survival curves need an outcome with real follow-up time. Name it as time."
        )
    return endpoint.times[cohort.first_rows], endpoint.status[cohort.first_rows]


def log_rank_p(
    follow_up: tuple[np.ndarray, np.ndarray], covariate: np.ndarray, among: np.ndarray
) -> float:
    """Return the log-rank test of a group or, for an amount, the score test of Cox's model."""
    times, status = (np.asarray(each, dtype=float) for each in follow_up)
    rows = np.asarray(among) & ~np.isnan(times) & ~np.isnan(status)
    if (status[rows] == EVENT).sum() < FEWEST_PATIENTS:
        return np.nan
    return survival.log_rank_test(times[rows], status[rows], np.asarray(covariate, float)[rows])


def _follow_up(
    cohort: PlacedCohort, membership: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return times, statuses and (groups, patients) membership, where the outcome is known."""
    times, status = first_follow_up(cohort)
    known = ~np.isnan(times) & ~np.isnan(status)
    member = cohort.by_segment if membership is None else membership
    return times[known], status[known], member[:, cohort.first_rows[known]]


def _has_small_count(status: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Mark groups with few patients or few events. Curves and ratios do not add up to a total."""
    return is_small(member.sum(axis=1)) | is_small((member & (status == EVENT)).sum(axis=1))
