"""Turn a time to an event into a yes or no by some horizon, with weights for censoring."""

import numpy as np

#: What ended a row's follow-up: its `status`.
CENSORED, EVENT, COMPETING = 0, 1, 2


def at_horizon(
    status: np.ndarray, times: np.ndarray, horizon: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each row had the event by `horizon`, and weights that allow for censoring.

    A row censored earlier is unknown, and passes its weight to those followed longer. The weighted
    mean is then the cumulative incidence. If nobody is followed as far as the horizon while some
    may still have the event, every row is unknown.
    """
    usable = ~np.isnan(status) & ~np.isnan(times)
    happened = usable & (status == EVENT) & (times <= horizon)
    lost = usable & (status == CENSORED) & (times < horizon)
    moments, losses = np.unique(times[lost], return_counts=True)
    # At a tie the event comes first, so only later rows can stand in for a lost one.
    later = usable.sum() - np.searchsorted(np.sort(times[usable]), moments, side="right")
    if (later == 0).any():
        return np.full(len(status), np.nan), np.ones(len(status))
    gains = np.concatenate([[1], np.cumprod(1 + losses / later)])
    weights = gains[np.searchsorted(moments, np.minimum(times, horizon), side="left")]
    return np.where(usable & ~lost, happened, np.nan), np.where(usable, weights, 1)
