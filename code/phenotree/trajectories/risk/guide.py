"""The space of `guide="outcome"`, where a variable counts for what it adds to the risk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_choice
from phenotree.stats.estimates import Z95
from phenotree.storage.archive import storable
from phenotree.tables.cohort import Cohort, Endpoint
from phenotree.tables.quantifier import Quantifier
from phenotree.trajectories.risk.additive import KNOTS, Curves, fit_additive
from phenotree.trajectories.risk.predictors import score_families
from phenotree.trajectories.risk.response import Response, standardised

# In standard errors: how clearly the held-out scores must go with the outcome.
_CLEARLY = 2 * Z95
# The noise, in variances of a contribution by chance alone, and at least in the largest one's.
_CHANCE, _TRIFLING = 3, 0.004


@storable("Guide", "curves noise predicts")
@dataclass(frozen=True)
class Guide:
    #: From scores to contributions, the largest of which has variance 1.
    curves: Curves
    #: A variance that drowns the contributions that are trifling, or owed to chance.
    noise: float
    #: If not, the contributions are the variables rescaled by chance, and lead nowhere.
    predicts: bool

    @classmethod
    def fit(
        cls,
        quantifier: Quantifier,
        scores: np.ndarray,
        covariates: Sequence[int],
        endpoint: Endpoint,
        patients: np.ndarray,
    ) -> Self:
        """The columns in `covariates` inform the risk, but stay scores, to be adjusted for."""
        patients = pd.factorize(patients)[0]
        response = Response.of(standardised(endpoint)[0], patients)
        fit = fit_additive(scores, score_families(quantifier), response, patients)
        spreads = np.delete(fit.curves.contributions(scores).std(axis=0), list(covariates))
        heights = fit.curves.heights / (largest := max(spreads.max(), 1e-9))
        heights[list(covariates)] = KNOTS
        noise = max(_CHANCE / max(fit.information, 1) / largest**2, _TRIFLING)
        return cls(Curves(heights), noise, _score_test(fit.held_out, response, patients) > _CLEARLY)


def guiding_outcome(guide: str | None, cohort: Cohort) -> Endpoint | None:
    """Check the option `guide`, and return the outcome that it asks for."""
    if guide is None:
        return None
    check_choice("guide", guide, ["outcome"])
    if not cohort.endpoints:
        raise InputError('guide="outcome" needs an outcome. Name one, or leave the guide out.')
    return cohort.endpoints[0]


def _score_test(scores: np.ndarray, response: Response, patients: np.ndarray) -> float:
    """Return the z of the scores' association with the outcome, counting a patient once."""
    values, weights = response.values, response.weights
    proportions = weights / np.maximum(weights.sum(axis=0), 1e-12)
    products = (values - (proportions * values).sum(axis=0)) * (
        scores[:, None] - scores @ proportions
    )
    by_patient = np.bincount(patients, (weights * products).sum(axis=1))
    return float(by_patient.sum() / (np.linalg.norm(by_patient) + 1e-12))
