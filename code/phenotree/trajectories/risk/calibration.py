"""From a score to a risk, as patients whom the score had not seen turned out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_expit

from phenotree.storage.archive import storable
from phenotree.tables.cohort import Endpoint
from phenotree.trajectories.risk.additive import AdditiveFit, bends
from phenotree.trajectories.risk.response import Response
from phenotree.trajectories.risk.shrinkage import Prior, Regression

# In standard deviations of the score.
_GRID = np.linspace(-15, 15, 121)
# The prior variance of a correction to the slope, and of a bend.
_CORRECTIONS = np.array([0.15, 0.07]) ** 2
# A correction may flatten the curve to this proportion of its slope, so that it always rises.
_FLATTEST = 0.2
_MOST_STRATA, _PATIENTS_PER_STRATUM = 5, 100


@storable("Link", "scores heights")
@dataclass(frozen=True)
class Link:
    """A rising curve from the score to the log-odds of the risk, or to the expected amount."""

    scores: np.ndarray
    heights: np.ndarray

    @classmethod
    def fit(
        cls, fit: AdditiveFit, response: Response, observed: Response, patients: np.ndarray
    ) -> Self:
        """Start from what the model itself implies, and correct it as far as the data ask."""
        spread = fit.held_out.std() + 1e-9
        scores = spread * _GRID
        linear = scores[:, None] + fit.intercepts[: response.n_within]
        implied = linear[:, 0]
        if response.is_event:
            log_free = log_expit(-linear).sum(axis=1)
            implied = np.log(-np.expm1(log_free)) - log_free
        if not observed.weights.any():
            return cls(scores, implied)

        terms = np.column_stack([implied, min(spread, 1) * bends(_GRID)])
        design = np.column_stack([np.interp(fit.held_out, scores, term) for term in terms.T])
        centre, is_bend = design.mean(axis=0), np.minimum(np.arange(terms.shape[1]), 1)
        correction = Regression(design - centre, observed, patients, offset=design[:, 0])
        correction.fit(Prior(is_bend, np.arange(2), _CORRECTIONS), learn=False)
        heights = implied + correction.intercepts + (terms - centre) @ correction.coefficients
        rising = np.append(0, np.maximum(np.diff(heights), _FLATTEST * np.diff(implied)).cumsum())
        return cls(scores, rising + (heights - rising)[len(_GRID) // 2])

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.interp(scores, self.scores, self.heights)


def observe_by_risk(
    endpoint: Endpoint, risks: np.ndarray, patients: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the outcome by the horizon, with weights that let drop-out depend on the risk."""
    most = int(np.clip(len(np.unique(patients)) // _PATIENTS_PER_STRATUM, 1, _MOST_STRATA))
    everyone = endpoint.observe()
    for count in range(most, 1, -1):
        values, weights = endpoint.observe(strata=risk_groups(risks, count))
        # A stratum that nobody outlasts says nothing, so it must join others.
        if np.isnan(values).sum() == np.isnan(everyone[0]).sum():
            return values, weights
    return everyone


def risk_groups(risks: np.ndarray, count: int) -> np.ndarray:
    """Number equal groups from the lowest risk up. Rows with one risk stay together."""
    return np.searchsorted(np.quantile(risks, np.arange(1, count) / count), risks)
