"""The risk that a patient will be at, at a later moment, given all their visits so far."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from phenotree.stats.estimates import Estimate
from phenotree.stats.logistic import fit_logistic
from phenotree.storage.archive import storable
from phenotree.tables.cohort import Endpoint
from phenotree.trajectories.progression.panel import Derived, Known, Panel
from phenotree.trajectories.risk.additive import AdditiveFit, Curves, Family, fit_additive
from phenotree.trajectories.risk.calibration import Link, observe_by_risk
from phenotree.trajectories.risk.response import Response, standardised

_LAGS = (1, 2, 4, 8)
# With this many patients, curves count for as much as straight lines do.
_PATIENTS_FOR_CURVES = 1_000


@storable("FutureRisk", "curves link ageing course")
@dataclass(frozen=True)
class FutureRisk:
    """A landmark model: the outcome after each visit, on a summary of the history up to it."""

    #: Give the log-odds of the risk, or the expected amount, as of the latest visit.
    curves: Curves
    link: Link
    #: How the log-odds shift, and how they fade, with the time ahead. An amount has none.
    ageing: np.ndarray | None
    #: Gives the range in which the risk will be found, once that later visit is known.
    course: Derived

    @classmethod
    def fit(cls, panel: Panel, known: Known, endpoint: Endpoint, groups: np.ndarray) -> Self | None:
        """`endpoint` and `groups` have an entry a visit. Return None if no outcome is known."""
        endpoint, centre, unit = standardised(endpoint)
        is_event, (terms, families) = endpoint.outcome.is_event, _terms(panel, known)
        response = Response.single(*endpoint.observe(), is_event=is_event)
        if not response.weights.any():
            return None
        fit = _fit_score(terms, families, response, groups)
        observed = observe_by_risk(endpoint, fit.held_out, groups)
        link = Link.fit(fit, response, Response.single(*observed, is_event=is_event), groups)
        link = replace(link, heights=centre + unit * link.heights)
        ageing = _fit_ageing(link(fit.held_out), known, *observed) if is_event else None
        scores = link(fit.curves.contributions(terms).sum(axis=1))
        return cls(fit.curves, link, ageing, Derived.fit(scores, known, groups))

    def forecast(
        self, panel: Panel, known: Known, visits: np.ndarray, ahead: np.ndarray
    ) -> Estimate:
        scores = self.link(self.curves.contributions(_terms(panel, known)[0]).sum(axis=1))
        course = self.course.forecast(scores, known, visits, ahead)
        if self.ageing is None:
            return course
        later = scores[visits] + _ageing_terms(scores[visits], ahead) @ self.ageing
        return Estimate(*expit([later, course.low, course.high]))


def _terms(panel: Panel, known: Known) -> tuple[np.ndarray, np.ndarray]:
    """Return each variable's level, the time and each variable's change, with their families."""
    # What the filter takes for noise may be the start of a crisis, so the latest value counts too.
    levels = ((known.levels + np.nan_to_num(known.latest)) / 2)[:, panel.informs]
    changes = known.changes[:, panel.informs & ~panel.is_fixed]
    # Changes are given the family without curves, and so a penalty of their own.
    families = np.repeat([Family.AMOUNT, Family.YES_OR_NO], [levels.shape[1] + 1, changes.shape[1]])
    return np.column_stack([levels, known.times, changes]), families


def _fit_score(
    terms: np.ndarray, families: np.ndarray, response: Response, groups: np.ndarray
) -> AdditiveFit:
    """Blend the curves with plain ridge regression, which is steadier where patients are few."""
    curved, plain = (
        fit_additive(terms, families, response, groups, is_plain=each) for each in (False, True)
    )
    n_patients = len(np.unique(groups))
    trust = n_patients / (n_patients + _PATIENTS_FOR_CURVES)
    return curved._replace(
        curves=Curves(trust * curved.curves.heights + (1 - trust) * plain.curves.heights),
        intercepts=trust * curved.intercepts + (1 - trust) * plain.intercepts,
        held_out=trust * curved.held_out + (1 - trust) * plain.held_out,
    )


def _ageing_terms(scores: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    return np.log1p(ahead)[:, None] * np.column_stack([np.ones(len(scores)), scores])


def _fit_ageing(
    scores: np.ndarray, known: Known, events: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Regress what followed each visit on the score of that visit, and of earlier ones."""
    earlier, later = (
        np.append(np.arange(len(scores)), visits) for visits in known.history.pairs(*_LAGS)
    )
    is_known = ~np.isnan(events[later])
    earlier, later = earlier[is_known], later[is_known]
    if len(np.unique(events[later])) < 2:
        return np.zeros(2)
    terms = _ageing_terms(scores[earlier], known.times[later] - known.times[earlier])
    rows = np.column_stack([scores[earlier], terms])
    fit = fit_logistic(rows, events[later] == 1, ridge=1.0, weights=weights[later])
    return fit.coefficients[1:]
