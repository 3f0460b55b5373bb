"""Time to an event: incidence curves, the log-rank test and Cox's model.

A `status` is 0 for censored, 1 for the event and 2 for a competing event. Tests and hazard ratios
are cause-specific: a competing event ends a patient's time at risk, as censoring does.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight, survdiff

from phenotree.stats.censoring import COMPETING, EVENT
from phenotree.stats.cox import RiskSets
from phenotree.stats.estimates import Z95, Estimate
from phenotree.stats.regression import cox_regression


class CoxFit(NamedTuple):
    log_ratios: np.ndarray
    covariance: np.ndarray

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(np.diag(self.covariance))


def cumulative_incidence(times: np.ndarray, status: np.ndarray, moments: np.ndarray) -> Estimate:
    """Return the chance of the event by each moment, with a log-log 95% interval.

    This is the Aalen–Johansen estimate. With nothing competing, it is one minus Kaplan–Meier's.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        if not (status == EVENT).any():
            steps = risks = errors = np.empty(0)
        elif (status == COMPETING).any():
            curve = CumIncidenceRight(times, status)
            steps, risks, errors = curve.times, curve.cinc[0], curve.cinc_se[0]
        else:
            curve = SurvfuncRight(times, status)
            steps, risks, errors = curve.surv_times, 1 - curve.surv_prob, curve.surv_prob_se
        free = 1 - _steps_at(moments, steps, risks)
        widen = np.exp(Z95 * _steps_at(moments, steps, errors) / (free * -np.log(free)))
        return Estimate(1 - free, 1 - free ** (1 / widen), 1 - free**widen)


def cumulative_hazard(times: np.ndarray, status: np.ndarray, moments: np.ndarray) -> Estimate:
    """Return the Nelson–Aalen estimate at each moment, with a 95% interval on the log scale."""
    hazard = variance = np.zeros(len(moments))
    with np.errstate(divide="ignore", invalid="ignore"):
        if (status == EVENT).any():
            curve = SurvfuncRight(times, status == EVENT)
            hazard, variance = (
                _steps_at(
                    moments, curve.surv_times, np.cumsum(curve.n_events / curve.n_risk**power)
                )
                for power in (1.0, 2.0)
            )
        widen = np.exp(Z95 * np.sqrt(variance) / hazard)
    return Estimate(hazard, hazard / widen, hazard * widen)


def at_risk(times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Count those who are still followed at each moment."""
    return len(times) - np.searchsorted(np.sort(times), moments)


def log_rank_test(times: np.ndarray, status: np.ndarray, covariate: np.ndarray) -> float:
    """Return the log-rank p for two groups or, for an amount, that of Cox's score test."""
    levels = len(np.unique(covariate))
    if levels < 2 or not (status == EVENT).any():
        return np.nan
    try:
        if levels == 2:
            statistic = survdiff(times, status == EVENT, covariate)[0]
        else:
            centred = (covariate - covariate.mean())[:, None]
            null = RiskSets(times, status == EVENT).at(centred, np.zeros(1))
            statistic = null.score @ np.linalg.solve(null.information, null.score)
    except np.linalg.LinAlgError:  # No event happens while patients who differ are at risk.
        return np.nan
    return float(chdtrc(1, statistic))


def cox(times: np.ndarray, status: np.ndarray, covariates: np.ndarray) -> CoxFit:
    """Fit Cox's model, with Efron's ties. A fit that does not converge is NaN."""
    width = covariates.shape[1]
    try:
        fit = cox_regression(covariates.astype(float), RiskSets(times, status == EVENT))
    except np.linalg.LinAlgError:
        return CoxFit(np.full(width, np.nan), np.full((width, width), np.nan))
    return CoxFit(fit.coefficients, fit.covariance)


def comparable_groups(
    times: np.ndarray, status: np.ndarray, member: np.ndarray, reference: int
) -> np.ndarray:
    """Mark the groups, the rows of `member`, whose hazard ratio to `reference` is finite.

    One group outlasts another if it is still at risk at the other's first event. A ratio is
    finite only between groups that each, through some chain, outlast the other.
    """
    last = np.where(member, times, -np.inf).max(axis=1, initial=-np.inf)
    first = np.where(member & (status == EVENT), times, np.inf).min(axis=1, initial=np.inf)
    component = connected_components(last[:, None] >= first, connection="strong")[1]
    return component == component[reference]


def _steps_at(moments: np.ndarray, steps: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], values])[np.searchsorted(steps, moments, side="right")]
