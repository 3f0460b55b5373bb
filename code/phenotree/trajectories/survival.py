"""Time to event by segment, from each patient's first visit. Pseudotime is not time."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from phenotree.core.errors import InputError
from phenotree.stats import survival
from phenotree.stats.censoring import EVENT
from phenotree.stats.cox import RiskSets
from phenotree.stats.estimates import FEWEST_PATIENTS, Z95, Estimate, weighted_means
from phenotree.stats.survival_curves import (
    SurvivalCurves,
    group_curves,
    has_small_count,
)
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.adjusted import basis_of, informative_rows


class _Patients(NamedTuple):
    times: np.ndarray
    status: np.ndarray
    #: (groups, patients).
    member: np.ndarray
    covariates: np.ndarray

    def take(self, rows: np.ndarray) -> _Patients:
        times, status, member, covariates = self
        return _Patients(times[rows], status[rows], member[:, rows], covariates[rows])


def survival_curves(cohort: PlacedCohort, membership: np.ndarray | None = None) -> SurvivalCurves:
    """Return curves for each segment, or each group of `membership`, while ten are at risk."""
    return group_curves(*_follow_up(cohort, membership)[:3])


def hazard_ratios(cohort: PlacedCohort, membership: np.ndarray | None = None) -> pd.DataFrame:
    """Fit Cox's model, with Efron's ties, against the first segment that has an event.

    The model's `adjust` columns are covariates, and patients who lack one are left out. A ratio
    that would be 0 or infinite is not estimable, and is NaN. Where other events compete, the
    ratios are cause-specific, and the column `cause_specific` says so. `proportional_hazards_p`
    tests that no ratio drifts with time. `withheld` marks those that rest on too few patients for
    a report.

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
    everyone = _follow_up(cohort, membership)
    patients = everyone.take(informative_rows(everyone.times, everyone.status, everyone.covariates))
    times, status, member, _ = patients
    is_usable = (member & (status == EVENT)).any(axis=1) & (member.sum(axis=1) >= FEWEST_PATIENTS)
    is_reference = np.arange(len(member)) == is_usable.argmax()
    usable = member & is_usable[:, None]
    fitted = is_usable & survival.comparable_groups(times, status, usable, int(is_usable.argmax()))
    (logs, errors), drift_p = np.full((2, len(member)), np.nan), np.nan
    if (others := fitted & ~is_reference).any():
        kept, groups = patients.take(member[fitted].any(axis=0)), slice(others.sum())
        terms = np.hstack([kept.member[others].T, basis_of(kept.covariates)])
        fit = survival.cox(kept.times, kept.status, terms)
        logs[is_reference] = 0
        logs[others], errors[others] = fit.log_ratios[groups], fit.errors[groups]
        if np.isfinite(fit.log_ratios).all():
            at_risk = RiskSets(kept.times, kept.status == EVENT)
            (drift_p,) = at_risk.proportionality_p(terms, fit.log_ratios, [groups])
    return pd.DataFrame({
        "segment": np.arange(1, len(member) + 1),
        "patients": member.sum(axis=1),
        "is_reference": fitted & is_reference,
        "hazard_ratio": np.exp(logs),
        "low": np.exp(logs - Z95 * errors),
        "high": np.exp(logs + Z95 * errors),
        "p": 2 * ndtr(-np.abs(logs / errors)),
        "proportional_hazards_p": drift_p,
        "cause_specific": bool(cohort.survival and cohort.survival.has_competing),
        "withheld": has_small_count(status, member),
    })  # fmt: skip


def restricted_means(cohort: PlacedCohort) -> Estimate:
    """Return each segment's mean time without the event, up to the horizon, from first visits.

    This is the area under its survival curve, and needs no proportional hazards.
    """
    first, times = cohort.first_rows, first_follow_up(cohort)[0]
    endpoint = cohort.data.endpoints[0].take(first)
    happened, weights = endpoint.observe(strata=cohort.segment[first])
    free = np.where(happened == 1, times, np.where(happened == 0, endpoint.horizon or 0, np.nan))
    member = cohort.by_segment[:, first]
    means = weighted_means(
        member, free[:, None], is_proportion=np.array([False]), patients=np.arange(len(first)),
        weights=weights[:, None],
    )  # fmt: skip
    return means.column(0).without(has_small_count(happened, member))


def first_follow_up(cohort: PlacedCohort) -> tuple[np.ndarray, np.ndarray]:
    """Return the time and the status of each patient's first visit. Either may be NaN."""
    endpoint = cohort.survival
    if endpoint is None or endpoint.times is None:
        raise InputError(
            "Survival curves need an outcome with real follow-up time. Name it as time."
        )
    return endpoint.times[cohort.first_rows], endpoint.status[cohort.first_rows]


def log_rank_p(follow_up: tuple[np.ndarray, np.ndarray], term: np.ndarray) -> float:
    """Return the log-rank test of a group or, for an amount, the score test of Cox's model."""
    times, status = follow_up
    rows = ~np.isnan(term) & ~np.isnan(times) & ~np.isnan(status)
    if (status[rows] == EVENT).sum() < FEWEST_PATIENTS:
        return np.nan
    return survival.log_rank_test(times[rows], status[rows], term[rows])


def _follow_up(cohort: PlacedCohort, membership: np.ndarray | None) -> _Patients:
    """Return the patients whose outcome is known."""
    (times, status), first = first_follow_up(cohort), cohort.first_rows
    member = cohort.by_segment if membership is None else membership
    patients = _Patients(times, status, member[:, first], cohort.covariate_terms[first])
    return patients.take(~np.isnan(times) & ~np.isnan(status))
