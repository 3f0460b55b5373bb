"""An outcome as a regression sees it: an amount, or a yes or no in each period of follow-up."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from phenotree.stats.censoring import COMPETING, EVENT, at_horizon
from phenotree.tables.cohort import Endpoint

_PERIODS_WITHIN, _PERIODS_BEYOND, _EVENTS_PER_PERIOD = 4, 3, 10
# Later events steady a small cohort's effects, but effects change with time. With this many
# patients' events within the horizon, a later one counts for half.
_ENOUGH_EVENTS = 100


class Response(NamedTuple):
    """Both arrays have a column for each period. Without follow-up time there is one."""

    values: np.ndarray
    #: 0 where the row's outcome is unknown, or it is no longer at risk.
    weights: np.ndarray
    is_event: bool
    #: How many of the periods lie within the horizon.
    n_within: int = 1

    @classmethod
    def single(cls, values: np.ndarray, weights: np.ndarray, *, is_event: bool) -> Self:
        return cls(np.nan_to_num(values)[:, None], (weights * ~np.isnan(values))[:, None], is_event)

    @classmethod
    def of(cls, endpoint: Endpoint, patients: np.ndarray) -> Self:
        """Cut follow-up into periods with about as many events each.

        After a competing event a row stays at risk for as long as it might have been followed
        (Fine and Gray 1999), so that one score ranks the cumulative incidence.
        """
        if endpoint.times is None or endpoint.horizon is None:
            return cls.single(*endpoint.observe(), is_event=endpoint.outcome.is_event)
        status, times, horizon = endpoint.status, endpoint.times, endpoint.horizon
        is_known = ~np.isnan(status) & ~np.isnan(times)
        happened = is_known & (status == EVENT)
        moments = np.sort(times[happened])
        within = np.union1d(
            _period_ends(moments[moments <= horizon], _PERIODS_WITHIN)[:-1], horizon
        )
        ends = np.union1d(within, _period_ends(moments[moments > horizon], _PERIODS_BEYOND))
        starts = np.append(-1, ends[:-1])

        values = happened[:, None] & (times[:, None] > starts) & (times[:, None] <= ends)
        # A row that leaves during a period counts by the proportion of its events that it outlasts.
        outlasted, before, after = (
            np.searchsorted(moments, each, side="right") for each in (times, starts, ends)
        )
        weights = np.clip((outlasted[:, None] - before) / np.maximum(after - before, 1), 0, 1)
        weights[values | (times[:, None] >= ends)] = 1
        if (competed := is_known & (status == COMPETING)).any():
            for period, middle in enumerate((starts + ends) / 2):
                gains = at_horizon(status, times, middle)[1]
                weights[competed, period] = gains[competed] / gains.max()
        n_events = len(np.unique(patients[happened & (times <= horizon)]))
        weights[:, len(within) :] *= _ENOUGH_EVENTS / (_ENOUGH_EVENTS + n_events)
        weights *= (is_known * endpoint.weights)[:, None]
        return cls(values.astype(float), weights, True, len(within))

    def take(self, rows: np.ndarray) -> Self:
        return self._replace(values=self.values[rows], weights=self.weights[rows])


def standardised(endpoint: Endpoint) -> tuple[Endpoint, float, float]:
    """Give an amount mean 0 and variance 1, and return the two that it had."""
    known = endpoint.status[~np.isnan(endpoint.status)]
    if endpoint.outcome.is_event or not len(known):
        return endpoint, 0, 1
    centre, unit = known.mean(), known.std() or 1
    return replace(endpoint, status=(endpoint.status - centre) / unit), centre, unit


def _period_ends(moments: np.ndarray, most: int) -> np.ndarray:
    if not len(moments):
        return moments
    count = int(np.clip(len(moments) // _EVENTS_PER_PERIOD, 1, most))
    return np.unique(np.quantile(moments, np.arange(1, count + 1) / count, method="lower"))
