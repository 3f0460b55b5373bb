"""Linear, logistic and Cox regression for inference: coefficients with their covariance.

Given `clusters`, numbered from 0, the covariance is the sandwich that allows for a cluster's rows
being alike. A fit that has no finite, unique answer raises LinAlgError.
"""

from typing import NamedTuple

import numpy as np

from phenotree.stats.cox import RiskSets
from phenotree.stats.logistic import Logistic, fit_logistic

# In standard deviations of its column. Only an estimate on its way to infinity is so uncertain.
_LARGEST_ERROR = 100


class Fit(NamedTuple):
    #: The intercept comes first, if the model has one.
    coefficients: np.ndarray
    covariance: np.ndarray
    residual_df: float

    @property
    def variances(self) -> np.ndarray:
        return np.diag(self.covariance)


def linear_regression(
    rows: np.ndarray, values: np.ndarray, weights: np.ndarray, clusters: np.ndarray | None = None
) -> Fit:
    design, to_own_units = _standardised(rows)
    weighted = design * weights[:, None]
    bread = np.linalg.inv(weighted.T @ design)
    coefficients = bread @ (values @ weighted)
    residuals, df = values - design @ coefficients, len(values) - design.shape[1]
    if clusters is None:
        fit = Fit(coefficients, bread * (weights @ residuals**2) / df, df)
    else:
        fit = _robust(coefficients, bread, weighted * residuals[:, None], clusters)
    return _transformed(fit, to_own_units)


def logistic_regression(
    rows: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray | None = None,
    start: np.ndarray | None = None,
) -> Fit:
    design, to_own_units = _standardised(rows)
    near = None if start is None else np.linalg.solve(to_own_units, start)
    model = fit_logistic(
        design[:, 1:], labels, weights=weights, tolerance=1e-14,
        start=None if near is None else Logistic(near[0], near[1:]),
    )  # fmt: skip
    fitted = model.predict(design[:, 1:])
    bread = _finite_inverse((design.T * (weights * fitted * (1 - fitted))) @ design, 1.0)
    if clusters is None:
        fit = Fit(model.parameters, bread, len(labels) - design.shape[1])
    else:
        scores = design * (weights * (labels - fitted))[:, None]
        fit = _robust(model.parameters, bread, scores, clusters)
    return _transformed(fit, to_own_units)


def cox_regression(
    rows: np.ndarray,
    risk_sets: RiskSets,
    clusters: np.ndarray | None = None,
    start: np.ndarray | None = None,
) -> Fit:
    if not len(risk_sets.events):
        raise np.linalg.LinAlgError("There is no event.")
    centred = rows - rows.mean(axis=0)
    coefficients, found = risk_sets.maximise(centred, start)
    bread = _finite_inverse(found.information, centred.std(axis=0))
    df = max(len(risk_sets.events) - len(coefficients), 1)
    if clusters is None:
        return Fit(coefficients, bread, df)
    fit = _robust(coefficients, bread, risk_sets.score_residuals(centred, found), clusters)
    return fit._replace(residual_df=min(df, fit.residual_df))


def _standardised(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a design with an intercept, and the matrix that takes its coefficients back."""
    means, scales = rows.mean(axis=0), rows.std(axis=0)
    if not scales.all() or len(rows) <= len(scales) + 1:
        raise np.linalg.LinAlgError("A column is constant, or there are too few rows.")
    to_own_units = np.diag(np.append(1, 1 / scales))
    to_own_units[0, 1:] = -means / scales
    return np.column_stack([np.ones(len(rows)), (rows - means) / scales]), to_own_units


def _transformed(fit: Fit, matrix: np.ndarray) -> Fit:
    return Fit(matrix @ fit.coefficients, matrix @ fit.covariance @ matrix.T, fit.residual_df)


def _finite_inverse(information: np.ndarray, scales: np.ndarray | float) -> np.ndarray:
    covariance = np.linalg.inv(information)
    variances = np.diag(covariance) * scales**2
    if not ((variances > 0) & (variances < _LARGEST_ERROR**2)).all():
        raise np.linalg.LinAlgError("An estimate is infinite.")
    return covariance


def _robust(
    coefficients: np.ndarray, bread: np.ndarray, scores: np.ndarray, clusters: np.ndarray
) -> Fit:
    if (count := int(clusters.max()) + 1) <= len(coefficients):
        raise np.linalg.LinAlgError("There are too few clusters.")
    influence = np.column_stack([np.bincount(clusters, column) for column in scores.T]) @ bread
    return Fit(coefficients, influence.T @ influence * count / (count - 1), count - 1)
