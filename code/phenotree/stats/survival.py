"""Time to an event, on statsmodels: incidence curves, the log-rank test and Cox's model.

A `status` is 0 for censored, 1 for the event and 2 for a competing event. Tests and hazard ratios
are cause-specific: a competing event ends a patient's time at risk, as censoring does.
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight, survdiff

from phenotree.stats.censoring import COMPETING, EVENT
from phenotree.stats.estimates import Z95, Estimate

# statsmodels visits each distinct time in Python. Efron's method makes up for the ties of a grid.
_MOST_EVENT_TIMES = 5_000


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
            model, null = _cox_model(times, status, covariate[:, None]), np.zeros(1)
            score = model.score(null)
            statistic = score @ np.linalg.solve(-model.hessian(null), score)
    except np.linalg.LinAlgError:  # No event happens while patients who differ are at risk.
        return np.nan
    return float(chdtrc(1, statistic))


def cox(times: np.ndarray, status: np.ndarray, covariates: np.ndarray) -> CoxFit:
    """Fit Cox's model, with Efron's ties. A fit that does not converge is NaN."""
    width = covariates.shape[1]
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # statsmodels only warns of an infinite estimate.
        try:
            fit = _cox_model(times, status, covariates).fit()
            return CoxFit(fit.params, fit.cov_params())
        except np.linalg.LinAlgError, Warning:
            return CoxFit(np.full(width, np.nan), np.full((width, width), np.nan))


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


def _cox_model(times: np.ndarray, status: np.ndarray, covariates: np.ndarray) -> PHReg:
    event_times = np.unique(times[status == EVENT])
    if (stride := -(-len(event_times) // _MOST_EVENT_TIMES)) > 1:
        times = np.searchsorted(event_times[::stride], times, side="right")
    centred = covariates - covariates.mean(axis=0)
    return PHReg(times, centred, (status == EVENT).astype(int), ties="efron")
