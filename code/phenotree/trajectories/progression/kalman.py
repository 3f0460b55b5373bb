"""One marker's course in one patient: a drifting line, a passing deviation from it, and noise.

The state is the line's level, its slope, and the deviation, an Ornstein-Uhlenbeck process. A linear
mixed model is the special case without wander or deviation. Values are scores, and time is in
units of a typical patient's whole follow-up, so that the same priors serve any cohort.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.optimize import minimize

# The mean level and slope at the first visit. Then the logarithms of the variances of that level,
# that slope, the level's wander, the deviation and the noise, and of how long a deviation lasts.
_PRIOR = np.array([0, 0, *np.log([0.4, 0.05, 0.1, 0.2, 0.15, 0.3])])
_PRIOR_SPREAD = np.array([1, 0.5, 2, 2, 2, 2, 2, 1.5])
#: The parameters of a variable that never changes.
CONSTANT = np.array([0, 0, 0, -20, -20, -20, -8, 0.0])
# The parameters have settled long before this many values.
_MOST_VALUES = 4_000
_STEP = 1e-6


class Prediction(NamedTuple):
    """What the filter expects of a marker, for each of some moments."""

    mean: np.ndarray
    #: Of the true value, without the noise of measuring it.
    variance: np.ndarray
    noise: float


def fit_dynamics(values: np.ndarray, times: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Return the most probable parameters. Rows are in order of patient, then of time."""
    is_seen = ~np.isnan(values)
    is_seen &= patients % max(1, round(is_seen.sum() / _MOST_VALUES)) == 0
    seen = values[is_seen], times[is_seen], patients[is_seen]
    steps = np.vstack([np.zeros(len(_PRIOR)), _STEP * np.eye(len(_PRIOR))])
    no_states, scale = np.empty((0, 9)), max(is_seen.sum(), 1)

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        trials = parameters + steps
        costs = np.array([_filter(trial, *seen, no_states) for trial in trials])
        costs += (((trials - _PRIOR) / _PRIOR_SPREAD) ** 2).sum(axis=1)
        return costs[0] / scale, (costs[1:] - costs[0]) / (_STEP * scale)

    bounds = np.column_stack([_PRIOR - 5 * _PRIOR_SPREAD, _PRIOR + 8 * _PRIOR_SPREAD])
    options = {"ftol": 3e-5, "maxiter": 40}
    return minimize(cost, _PRIOR, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x


def filtered(
    parameters: np.ndarray, values: np.ndarray, times: np.ndarray, patients: np.ndarray
) -> np.ndarray:
    """Return each row's state and its covariances, from that row and the patient's earlier ones."""
    states = np.empty((len(values), 9))
    _filter(parameters, np.array(values), np.array(times), np.array(patients), states)
    return states


def predict(parameters: np.ndarray, states: np.ndarray, ahead: np.ndarray | float) -> Prediction:
    """Carry states forward in time."""
    _, _, wander, spread, noise, duration = np.exp(parameters[2:])
    level, slope, deviation, ll, ls, ld, ss, sd, dd = states.T
    kept = np.exp(-ahead / duration)
    variance = ll + ahead * (2 * ls + ahead * ss + wander) + 2 * kept * (ld + ahead * sd)
    variance += spread + kept**2 * (dd - spread)
    return Prediction(level + ahead * slope + kept * deviation, np.maximum(variance, 0), noise)


@njit(cache=True, nogil=True, error_model="numpy")
def _filter(
    parameters: np.ndarray,
    values: np.ndarray,
    times: np.ndarray,
    patients: np.ndarray,
    states: np.ndarray,
) -> float:
    """Return minus twice the log likelihood, and write the states if there is room for them."""
    level_variance, slope_variance = np.exp(parameters[2]), np.exp(parameters[3])
    wander, spread = np.exp(parameters[4]), np.exp(parameters[5])
    noise, duration = np.exp(parameters[6]), np.exp(parameters[7])
    cost = now = level = slope = deviation = ll = ls = ld = ss = sd = dd = 0.0
    for row in range(len(values)):
        if row == 0 or patients[row] != patients[row - 1]:
            now, level, slope, deviation = 0.0, parameters[0], parameters[1], 0.0
            ll, ls, ld, ss, sd, dd = level_variance, 0.0, 0.0, slope_variance, 0.0, spread
        step, now = times[row] - now, times[row]
        kept = np.exp(-step / duration)
        level, deviation = level + step * slope, kept * deviation
        ll += step * (2 * ls + step * ss + wander)
        ls, ld, sd = ls + step * ss, kept * (ld + step * sd), kept * sd
        dd = spread + kept * kept * (dd - spread)
        if not np.isnan(values[row]):
            # The covariance of each part of the state with the value.
            with_level, with_slope, with_deviation = ll + ld, ls + sd, ld + dd
            variance, error = with_level + with_deviation + noise, values[row] - level - deviation
            precision = 1 / variance
            cost += np.log(variance) + error * error * precision
            level += with_level * precision * error
            slope += with_slope * precision * error
            deviation += with_deviation * precision * error
            ll -= with_level * with_level * precision
            ls -= with_level * with_slope * precision
            ld -= with_level * with_deviation * precision
            ss -= with_slope * with_slope * precision
            sd -= with_slope * with_deviation * precision
            dd -= with_deviation * with_deviation * precision
        if len(states):
            for index, each in enumerate((level, slope, deviation, ll, ls, ld, ss, sd, dd)):
                states[row, index] = each
    return cost
