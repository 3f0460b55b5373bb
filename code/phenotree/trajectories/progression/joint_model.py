"""The mean speed of patients, of whom the fastest may be the first to die or drop out.

Each patient follows their own straight line, as in a linear mixed model. Whether a visit is their
last depends on where that line is and how steep it is (a shared-parameter model, after Wu and
Carroll 1988), so those who leave early count as the patients that they probably were.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logsumexp, stdtrit

from phenotree.stats.estimates import Estimate
from phenotree.trajectories.progression.history import History

# Gauss-Hermite points for a standard normal in the plane.
_LINE, _LINE_WEIGHTS = np.polynomial.hermite_e.hermegauss(3)
_POINTS = np.array(list(product(_LINE, _LINE)))
_LOG_WEIGHTS = np.log(np.outer(_LINE_WEIGHTS, _LINE_WEIGHTS).ravel())
_MOST_KNOTS = 12
# Weak priors keep the fit defined where patients hardly differ, or nobody leaves. First the root
# of the lines' covariance (two logarithms with a plain number between), then the log of the noise.
_SPREADS_PRIOR, _PRIOR_SPREAD = np.array([-0.3, 0, -1, -1]), 2.0
_LEAVING_PRIOR_SPREAD = 5.0


class Speeds(NamedTuple):
    """Each group's mean speed, had all its patients stayed."""

    means: np.ndarray
    covariance: np.ndarray
    n_patients: float

    def estimate(self, contrasts: np.ndarray) -> Estimate:
        """Return combinations of the means, a row of `contrasts` each, with 95% intervals."""
        values = contrasts @ self.means
        errors = np.sqrt(np.vecdot(contrasts @ self.covariance, contrasts))
        margins = stdtrit(self.n_patients - len(self.means), 0.975) * errors
        return Estimate(values, values - margins, values + margins)


def fit_speeds(
    history: History, values: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> Speeds:
    """`values` has an entry for each visit. `groups`, from 0, and `weights` have one a patient."""
    span, unit = np.median(history.spans), values.std() or 1.0
    likelihood = _Likelihood(
        history, history.elapsed / span, (values - values.mean()) / unit, groups
    )
    start, precisions = likelihood.prior()

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logs, scores = likelihood(parameters)
        pull = precisions * (parameters - start)
        return pull @ (parameters - start) / 2 - weights @ logs, pull - weights @ scores

    best = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxcor": 30}).x
    gradient, steps = cost(best)[1], 1e-5 * np.eye(len(best))
    curvature = np.array([cost(best + step)[1] - gradient for step in steps]) / 1e-5
    # The sandwich holds even where patients' lines, or the noise, are far from normal.
    influence = (likelihood(best)[1] * weights[:, None]) @ np.linalg.pinv(curvature)
    slopes, n_followed = slice(1, 2 * groups.max() + 2, 2), len(history.spans)
    influence = influence[:, slopes] * unit / span
    covariance = influence.T @ influence * n_followed / (n_followed - groups.max() - 1)
    return Speeds(best[slopes] * unit / span, covariance, n_followed)


class _Likelihood:
    """Each patient's log likelihood and its gradient.

    The parameters are each group's mean level and slope, the four spreads, and the log-odds of
    leaving: for the true value, the true slope, and then the time and the group.
    """

    def __init__(
        self, history: History, times: np.ndarray, values: np.ndarray, groups: np.ndarray
    ) -> None:
        self._times, self._values = times, values
        self._patients = np.unique(history.patients, return_inverse=True)[1]
        visits = np.arange(len(times))
        self._sum = sparse.csr_array((np.ones(len(times)), (self._patients, visits)))
        self._groups, self._is_last = (
            np.eye(groups.max() + 1)[groups],
            np.isin(visits, history.last),
        )
        line = np.column_stack([np.ones(len(times)), times])
        self._gram = (self._sum @ (line[:, [0, 1, 1, 1]] * line[:, [0, 0, 0, 1]])).reshape(-1, 2, 2)
        self._moments, self._squares = self._sum @ (line * values[:, None]), self._sum @ values**2
        knots = np.unique(np.quantile(times, np.linspace(0, 1, _MOST_KNOTS), method="nearest"))
        hats = [np.interp(times, knots, heights) for heights in np.eye(len(knots))]
        self._design = np.column_stack([*hats, self._groups[self._patients, 1:]])

    def prior(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the parameters' prior means and precisions."""
        counts = 2 * self._groups.shape[1], len(_SPREADS_PRIOR), 2 + self._design.shape[1]
        means = np.concatenate([np.zeros(counts[0]), _SPREADS_PRIOR, np.zeros(counts[2])])
        return means, np.repeat([0, _PRIOR_SPREAD**-2, _LEAVING_PRIOR_SPREAD**-2], counts)

    def __call__(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ends = 2 * self._groups.shape[1] + np.array([0, 4, 6])
        means, spreads, links, baseline = np.split(parameters, ends)
        means, spreads = self._groups @ means.reshape(-1, 2), np.clip(spreads, -8, 4)
        root = np.array([[np.exp(spreads[0]), 0], [spreads[1], np.exp(spreads[2])]])
        noise, counts = np.exp(2 * spreads[3]), self._gram[:, 0, 0]

        # Given the values alone, each patient's line is normal: `means` plus `root` times `draws`.
        pull = (self._moments - np.matvec(self._gram, means)) @ root / noise
        inverse, half_log_determinant = _inverse_root(
            np.eye(2) + root.T @ self._gram @ root / noise
        )
        whitened = np.vecmat(pull, inverse)
        draws = (whitened[:, None] + _POINTS) @ inverse.mT
        lines = means[:, None] + draws @ root.T
        misfit = self._squared_errors(means[:, None])[:, 0] / noise - np.vecdot(whitened, whitened)
        logs = -misfit / 2 - counts * spreads[3] - half_log_determinant

        # Then each likely line is weighed by how well it explains when the patient left.
        slopes = lines[self._patients, :, 1]
        truths = lines[self._patients, :, 0] + slopes * self._times[:, None]
        log_odds = links[0] * truths + links[1] * slopes + (self._design @ baseline)[:, None]
        signs = np.where(self._is_last, 1, -1)[:, None]
        staying = self._sum @ log_expit(signs * log_odds) + _LOG_WEIGHTS
        evidence = logsumexp(staying, axis=1)
        chances = np.exp(staying - evidence[:, None])

        # Fisher's identity: the gradient is the mean of those that known lines would give.
        surprises = (self._is_last[:, None] - expit(log_odds)) * chances[self._patients]
        inverse_root = np.linalg.inv(root)
        by_mean = np.vecmat(chances, draws) @ inverse_root
        by_root = inverse_root.T @ ((draws * chances[..., None]).mT @ draws - np.eye(2))
        by_leaving = np.column_stack([
            np.vecdot(surprises, truths), np.vecdot(surprises, slopes),
            self._design * surprises.sum(axis=1, keepdims=True),
        ])  # fmt: skip
        scores = np.column_stack([
            (self._groups[..., None] * by_mean[:, None]).reshape(len(logs), -1),
            by_root[:, 0, 0] * root[0, 0], by_root[:, 1, 0], by_root[:, 1, 1] * root[1, 1],
            np.vecdot(chances, self._squared_errors(lines)) / noise - counts,
            self._sum @ by_leaving,
        ])  # fmt: skip
        return logs + evidence, scores

    def _squared_errors(self, lines: np.ndarray) -> np.ndarray:
        """Sum the squared errors of each of some lines for each patient."""
        return self._squares[:, None] + np.vecdot(
            lines, lines @ self._gram - 2 * self._moments[:, None]
        )


def _inverse_root(precisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return square roots of the inverses of some matrices, and half their log determinants."""
    roots = np.linalg.cholesky(precisions)
    return np.linalg.inv(roots).mT, np.log(roots[:, 0, 0] * roots[:, 1, 1])
