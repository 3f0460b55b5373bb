"""Whether subtypes are real: each half of the patients is judged by a mixture of the other half."""

from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from phenotree.geometry.subtypes.mixture import Criterion, Mixture, grow

# A row stands out once the mixture makes it e² times as likely as one component does.
_STANDS_OUT = 2.0
_QUADRATIC_AXES = 3
# A half gets more components than the whole, since it may spend some on something else.
_SPARE = 3


class Evidence(NamedTuple):
    #: That there are no subtypes at all.
    p_value: float
    #: For each subtype, that no more patients gather there than in the null tables.
    p_values: np.ndarray
    #: For each subtype, how many times as many do.
    excess: np.ndarray
    #: For each subtype, its Jaccard index with its match in the other half's mixture.
    replication: np.ndarray

    @classmethod
    def of_none(cls, p_value: float = 1.0) -> Evidence:
        return cls(p_value, *np.full((3, 1), np.nan))


class _Verdicts(NamedTuple):
    """What one half's mixture says of some rows that it has not seen."""

    memberships: np.ndarray
    #: From 0 to 1, how far each row is better explained by the mixture than by one component.
    prominence: np.ndarray

    @classmethod
    def on(cls, points: np.ndarray, single: Mixture, mixture: Mixture) -> _Verdicts:
        memberships, log_densities = mixture.expect(points)
        return cls(memberships, expit(log_densities - single.expect(points)[1] - _STANDS_OUT))


class Halves:
    """Mixtures grown afresh in the even and in the odd patients."""

    def __init__(
        self,
        points: np.ndarray,
        criterion: Criterion,
        patients: np.ndarray,
        null: np.ndarray,
        whole: Mixture,
    ) -> None:
        self._moments = [_moments(each, whole) for each in (points, null)]
        self._patients, self._halves = patients, []
        for is_held_out in (patients % 2 == 0, patients % 2 == 1):
            single, *_, mixture = islice(
                grow(points[~is_held_out], criterion), len(whole.means) + _SPARE
            )
            real, twin = (
                _Verdicts.on(each, single, mixture) for each in (points[is_held_out], null)
            )
            self._halves.append((is_held_out, real, twin))

    def judge(self, labels: np.ndarray, n_subtypes: int) -> Evidence:
        is_in = labels == np.arange(n_subtypes)[:, None]
        real, twins, replication = np.empty(is_in.shape), [], np.zeros(n_subtypes)
        for rows, held_out, twin in self._halves:
            nearest = (is_in[:, rows] @ held_out.memberships.T).argmax(axis=0)
            matches = (nearest == np.arange(n_subtypes)[:, None]).astype(float)
            probabilities = matches @ held_out.memberships
            found = probabilities.argmax(axis=0) == np.arange(n_subtypes)[:, None]
            either = np.maximum((found | is_in[:, rows]).sum(axis=1), 1)
            replication += (found & is_in[:, rows]).sum(axis=1) / either / 2
            real[:, rows] = probabilities * held_out.prominence
            twins.append(matches @ twin.memberships * twin.prominence)
        null = np.mean(twins, axis=0)
        *p_values, overall = self._compare(
            *(np.vstack([each, each.sum(axis=0)]) for each in (real, null))
        )
        # Many subtypes show best in the sum, and one rare subtype by itself.
        p_value = min(1, 2 * overall, 2 * n_subtypes * min(p_values))
        excess = (real.mean(axis=1) + 1e-9) / (null.mean(axis=1) + 1e-9)
        return Evidence(float(p_value), np.array(p_values), excess, replication)

    def _compare(self, real: np.ndarray, null: np.ndarray) -> np.ndarray:
        """Test that each row of `real` has the higher mean, counting a patient's visits as one."""
        # The null has the real means and covariances, so whatever those explain is only noise here.
        basis, values = np.hstack(self._moments), np.hstack([real, null])
        values -= np.linalg.lstsq(basis @ basis.T, basis @ values.T)[0].T @ basis
        real, null = np.split(values, [real.shape[1]], axis=1)
        count, means = real.shape[1], real.mean(axis=1, keepdims=True)
        by_patient = np.array([np.bincount(self._patients, each) for each in real - means])
        variances = np.maximum((by_patient**2).sum(axis=1) / count, null.var(axis=1)) / count
        errors = np.sqrt(variances + null.var(axis=1) / null.shape[1] + 1e-18)
        return ndtr((null.mean(axis=1) - means[:, 0]) / errors)


def _moments(points: np.ndarray, mixture: Mixture) -> np.ndarray:
    """Return the terms of a quadratic in the directions along which the components differ most."""
    directions = mixture.directions()[: min(_QUADRATIC_AXES, len(mixture.means) - 1)]
    linear = np.vstack([np.ones(len(points)), directions @ mixture.whitening @ points.T])
    first, second = np.triu_indices(len(linear))
    return linear[first] * linear[second]
