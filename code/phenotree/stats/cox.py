"""Cox's partial likelihood, with Efron's ties and delayed entry.

Every sum over a risk set is a cumulative sum, so a Newton step costs one pass over the rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtrc
from scipy.stats import rankdata

_MOST_STEPS = 60


class PartialLikelihood(NamedTuple):
    """The likelihood's parts at some coefficients."""

    log_likelihood: float
    score: np.ndarray
    information: np.ndarray
    #: For each row, its relative hazard.
    hazards: np.ndarray
    #: For each event, the baseline hazard's step, and the mean covariates of those at risk.
    steps: np.ndarray
    means: np.ndarray


class RiskSets:
    """Who is at risk at each event: the rows with entry < time ≤ exit. Many fits can share it."""

    def __init__(
        self, exits: np.ndarray, is_event: np.ndarray, entries: np.ndarray | None = None
    ) -> None:
        self._exits, events = exits, np.flatnonzero(is_event)
        #: The rows that end in an event, in order of time.
        self.events = events[np.argsort(exits[events], kind="stable")]
        times, self._time_of, ties = np.unique(
            exits[self.events], return_inverse=True, return_counts=True
        )
        # Efron: the k-th of d tied events sees all but k/d of the tied rows.
        place = np.arange(len(events)) - (np.cumsum(ties) - ties)[self._time_of]
        self._gone, self._ties = (place / ties[self._time_of])[:, None], ties
        self._starts = np.cumsum(ties) - ties
        # A row is at risk at the event times numbered from `first` up to, but not at, `last`.
        self._last = np.searchsorted(times, exits, side="right")
        entries = np.full(len(exits), -np.inf) if entries is None else entries
        self._first = np.searchsorted(times, entries, side="right")
        rows, signs = np.tile(np.arange(len(exits)), 2), np.repeat([1.0, -1.0], len(exits))
        self._changes = sparse.csr_array(
            (signs, (np.append(self._last, self._first), rows)), (len(times) + 1, len(exits))
        )[:0:-1]

    def exposure(self, hazards: np.ndarray | None = None) -> np.ndarray:
        """Return the baseline cumulative hazard over each row's time at risk.

        It is Breslow's given the rows' relative `hazards`, and otherwise Nelson and Aalen's.
        """
        hazards = np.ones(len(self._last)) if hazards is None else hazards
        steps = 1 / self._over_rows(hazards[:, None], efron=False)
        return self._over_events(steps, efron=False)[:, 0]

    def at(self, centred: np.ndarray, coefficients: np.ndarray) -> PartialLikelihood:
        log_hazards = centred @ coefficients
        hazards = np.exp(log_hazards)[:, None]
        steps = 1 / self._over_rows(hazards)
        means = self._over_rows(hazards * centred) * steps
        expected = hazards * self._over_events(steps)
        return PartialLikelihood(
            log_hazards[self.events].sum() + np.log(steps).sum(),
            centred[self.events].sum(axis=0) - expected[:, 0] @ centred,
            (expected * centred).T @ centred - means.T @ means,
            hazards, steps, means,
        )  # fmt: skip

    def maximise(
        self,
        centred: np.ndarray,
        start: np.ndarray | None = None,
        *,
        ridge: float = 0.0,
        tolerance: float = 1e-10,
    ) -> tuple[np.ndarray, PartialLikelihood]:
        """Run Newton's method, until a step's squared length in standard errors is `tolerance`.

        `ridge` is the precision of a normal prior. Raise LinAlgError if there is no maximum.
        """
        found = np.zeros(centred.shape[1]) if start is None else start
        with np.errstate(all="ignore"):
            now, length = self.at(centred, found), 1.0
            for _ in range(_MOST_STEPS):
                gradient = now.score - ridge * found
                step = np.linalg.solve(now.information + ridge * np.eye(len(found)), gradient)
                if abs(step @ gradient) < tolerance:
                    return found + step, now
                trial = self.at(centred, moved := found + length * step)
                gain = trial.log_likelihood - now.log_likelihood
                if gain - ridge / 2 * (moved @ moved - found @ found) > -1e-6:
                    found, now, length = moved, trial, 1.0
                else:
                    length /= 4
        raise np.linalg.LinAlgError("The partial likelihood has no maximum.")

    def score_residuals(self, centred: np.ndarray, fit: PartialLikelihood) -> np.ndarray:
        """Return each row's part of the score, from which robust errors are made."""
        residuals = fit.hazards * (
            self._over_events(fit.steps * fit.means) - centred * self._over_events(fit.steps)
        )
        tied_means = self._by_time(fit.means) / self._ties[:, None]
        residuals[self.events] += centred[self.events] - tied_means[self._time_of]
        return residuals

    def proportionality_p(
        self, rows: np.ndarray, coefficients: np.ndarray, tested: Sequence[slice]
    ) -> np.ndarray:
        """Test whether the ratios of each set of terms drift with the rank of time.

        This is the score test of Grambsch and Therneau (1994, Biometrika 81:515).
        """
        fit = self.at(centred := rows - rows.mean(axis=0), coefficients)
        drift = rankdata(self._exits)[self.events, None] / len(rows)
        drift -= drift.mean()

        def information(factors: np.ndarray) -> np.ndarray:
            expected = fit.hazards * self._over_events(factors * fit.steps)
            return (expected * centred).T @ centred - (factors * fit.means).T @ fit.means

        score, mixed = drift[:, 0] @ (centred[self.events] - fit.means), information(drift)
        variance = information(drift**2) - mixed @ np.linalg.pinv(fit.information) @ mixed
        return np.array([
            chdtrc(len(score[t]), score[t] @ np.linalg.pinv(variance[t, t]) @ score[t])
            for t in tested
        ])  # fmt: skip

    def _by_time(self, of_events: np.ndarray) -> np.ndarray:
        return np.add.reduceat(of_events, self._starts)

    def _over_rows(self, of_rows: np.ndarray, *, efron: bool = True) -> np.ndarray:
        """For each event, sum over the rows at risk."""
        sums = np.cumsum(self._changes @ of_rows, axis=0)[::-1].take(self._time_of, axis=0)
        if efron:
            sums -= self._gone * self._by_time(of_rows[self.events]).take(self._time_of, axis=0)
        return sums

    def _over_events(self, of_events: np.ndarray, *, efron: bool = True) -> np.ndarray:
        """For each row, sum over the events at which it is at risk."""
        totals = np.zeros((len(self._ties) + 1, of_events.shape[1]))
        np.cumsum(self._by_time(of_events), axis=0, out=totals[1:])
        sums = totals.take(self._last, axis=0) - totals.take(self._first, axis=0)
        if efron:
            sums[self.events] -= self._by_time(self._gone * of_events).take(self._time_of, axis=0)
        return sums
