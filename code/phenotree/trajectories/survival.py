"""Time to event by segment. Only real follow-up time is used: pseudotime is not time."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtr

from phenotree.core.errors import InputError
from phenotree.stats.estimates import FEWEST_PATIENTS, Z95, Estimate
from phenotree.trajectories.cohort import PlacedCohort

_MOMENTS = 80
_FEWEST_AT_RISK = 2 * FEWEST_PATIENTS


class SurvivalCurves(NamedTuple):
    """(moments, segments) arrays, on an even grid that shows no patient's own time."""

    moments: np.ndarray
    survival: Estimate
    cumulative_hazard: Estimate


class _RiskSets(NamedTuple):
    """At each time of an event, as (times, segments) arrays."""

    times: np.ndarray
    at_risk: np.ndarray
    events: np.ndarray


def survival_curves(cohort: PlacedCohort) -> SurvivalCurves:
    """Return Kaplan–Meier and Nelson–Aalen curves, for as long as ten patients are at risk."""
    times, events, member = _follow_up(cohort)
    sets = _risk_sets(times, events, member)
    moments = np.linspace(0, float(f"{np.quantile(times, 0.98):.2g}"), _MOMENTS)
    followed = _at_risk(times, member, moments) >= _FEWEST_AT_RISK

    def running_total(steps: np.ndarray) -> np.ndarray:
        totals = np.vstack([np.zeros(member.shape[1]), np.cumsum(steps, axis=0)])
        return np.where(
            followed, totals[np.searchsorted(sets.times, moments, side="right")], np.nan
        )

    at_risk = np.maximum(sets.at_risk, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        log_loss = running_total(-np.log1p(-sets.events / at_risk))
        greenwood = running_total(sets.events / (at_risk * (at_risk - sets.events)))
        hazard = running_total(sets.events / at_risk)
        # Intervals on the log scale stay within bounds. Before the first event there is none.
        widen = np.exp(Z95 * np.sqrt(greenwood) / log_loss)
        survival = Estimate(np.exp(-log_loss), np.exp(-log_loss * widen), np.exp(-log_loss / widen))
        widen = np.exp(Z95 * np.sqrt(running_total(sets.events / at_risk**2)) / hazard)
    return SurvivalCurves(moments, survival, Estimate(hazard, hazard / widen, hazard * widen))


def hazard_ratios(cohort: PlacedCohort) -> pd.DataFrame:
    """Fit Cox's model, with Breslow's ties, against the largest segment that has an event.

    A segment whose ratio would be 0 or infinite is not estimable, and has NaN. With segments as
    the only covariates the risk sets are mere counts, so any number of patients costs little.
    """
    times, events, member = _follow_up(cohort)
    sets = _risk_sets(times, events, member)
    table = pd.DataFrame({"segment": cohort.routes.segments, "patients": member.sum(axis=0)})
    # Segment a outlasts b if b has an event while a is at risk. A ratio is finite only between
    # segments that each, through some chain, outlast the other.
    outlasts = (sets.at_risk > 0).T.astype(int) @ (sets.events > 0) > 0
    component = connected_components(outlasts, connection="strong")[1]
    is_usable = (sets.events.sum(axis=0) > 0) & (table["patients"].to_numpy() >= FEWEST_PATIENTS)
    reference = int(is_usable.argmax())
    fitted = is_usable & (component == component[reference])
    logs, errors = np.full((2, len(table)), np.nan)
    if fitted.sum() > 1:
        logs[fitted], errors[fitted] = _cox(sets.at_risk[:, fitted], sets.events[:, fitted])
    return table.assign(
        is_reference=fitted & (np.arange(len(table)) == reference),
        hazard_ratio=np.exp(logs),
        low=np.exp(logs - Z95 * errors),
        high=np.exp(logs + Z95 * errors),
        p=2 * ndtr(-np.abs(logs / errors)),
    )


def _cox(at_risk: np.ndarray, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return log hazard ratios against the first column, and their standard errors."""
    at_risk, events = at_risk[events.any(axis=1)], events[events.any(axis=1)]
    ties, logs = events.sum(axis=1), np.zeros(at_risk.shape[1])
    for _ in range(100):
        shares = at_risk * np.exp(logs)
        shares /= shares.sum(axis=1, keepdims=True)
        expected = ties @ shares
        covariance = np.linalg.inv((np.diag(expected) - (shares.T * ties) @ shares)[1:, 1:])
        step = covariance @ (events.sum(axis=0) - expected)[1:]
        logs[1:] += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return logs, np.concatenate([[np.nan], np.sqrt(np.diag(covariance))])


def first_follow_up(cohort: PlacedCohort) -> tuple[np.ndarray, np.ndarray]:
    """Return the time and the event of each patient's first row. Either may be NaN."""
    follow_up, first = cohort.model.follow_up_, cohort.first_rows
    if follow_up.time is None:
        raise InputError(
            "Survival curves need an outcome with real follow-up time. Name it as time."
        )
    return follow_up.times(cohort.table)[first], follow_up.outcomes[0].values(cohort.table)[first]


def log_rank_p(
    follow_up: tuple[np.ndarray, np.ndarray], covariate: np.ndarray, among: np.ndarray
) -> float:
    """Return the score test of Cox's model for one covariate: for a group, the log-rank test."""
    times, events = follow_up
    rows = np.flatnonzero(among & ~np.isnan(times) & ~np.isnan(events))
    rows = rows[np.argsort(-times[rows], kind="stable")]
    x, has_event = covariate[rows], events[rows] == 1
    at_risk = np.searchsorted(-times[rows], -times[rows][has_event], side="right")
    mean, square = (np.cumsum(each)[at_risk - 1] / at_risk for each in (x, x**2))
    information = (square - mean**2).sum()
    if has_event.sum() < FEWEST_PATIENTS or information < 1e-9:
        return np.nan
    return float(2 * ndtr(-abs((x[has_event] - mean).sum()) / np.sqrt(information)))


def _follow_up(cohort: PlacedCohort) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return times, events and segment membership, for the patients whose outcome is known."""
    times, events = first_follow_up(cohort)
    known = ~np.isnan(times) & ~np.isnan(events)
    return (
        times[known],
        events[known] == 1,
        np.equal.outer(cohort.segment[cohort.first_rows][known], cohort.routes.segments),
    )


def _risk_sets(times: np.ndarray, events: np.ndarray, member: np.ndarray) -> _RiskSets:
    moments, which = np.unique(times[events], return_inverse=True)
    counts = np.zeros((len(moments), member.shape[1]))
    np.add.at(counts, which, member[events])
    return _RiskSets(moments, _at_risk(times, member, moments), counts)


def _at_risk(times: np.ndarray, member: np.ndarray, moments: np.ndarray) -> np.ndarray:
    return np.column_stack(
        [rows.sum() - np.searchsorted(np.sort(times[rows]), moments) for rows in member.T]
    )
