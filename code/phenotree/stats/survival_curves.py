"""Survival curves of groups as a report may show them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from phenotree.stats import survival
from phenotree.stats.censoring import EVENT
from phenotree.stats.disclosure import is_small, revealing_moments
from phenotree.stats.estimates import FEWEST_PATIENTS, Estimate

_MOMENTS = 80
_FEWEST_AT_RISK = 2 * FEWEST_PATIENTS


class SurvivalCurves(NamedTuple):
    """(moments, groups) arrays, on an even grid that shows no patient's own time."""

    moments: np.ndarray
    #: Aalen–Johansen's, which with no competing event is one minus Kaplan–Meier's.
    incidence: Estimate
    cumulative_hazard: Estimate
    #: Where a report may not show a curve, since its step would stand for under five events.
    withheld: np.ndarray


def group_curves(times: np.ndarray, status: np.ndarray, member: np.ndarray) -> SurvivalCurves:
    """Return a curve for each row of `member`, while ten of its patients are at risk."""
    end = float(f"{np.quantile(times, 0.98):.2g}") if len(times) else 0
    moments = np.linspace(0, end, _MOMENTS)
    is_sparse = np.column_stack(
        [survival.at_risk(times[rows], moments) < _FEWEST_AT_RISK for rows in member]
    )

    def by_group(curve: Callable[..., Estimate]) -> Estimate:
        curves = [curve(times[rows], status[rows], moments) for rows in member]
        return Estimate(*np.stack(curves, axis=2)).without(is_sparse)

    withheld = [revealing_moments(times[rows & (status == EVENT)], moments) for rows in member]
    return SurvivalCurves(
        moments,
        by_group(survival.cumulative_incidence),
        by_group(survival.cumulative_hazard),
        np.column_stack(withheld) | has_small_count(status, member),
    )


def numbers_at_risk(times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Count who is still followed. NaN stands where a count, or a fall in it, would be small."""
    counts = survival.at_risk(times, moments)
    is_hidden = revealing_moments(times, np.nextafter(moments, -np.inf)) | is_small(counts)
    return np.where(is_hidden, np.nan, counts)


def has_small_count(status: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Mark groups with few patients or few events. Curves and ratios do not add up to a total."""
    return is_small(member.sum(axis=1)) | is_small((member & (status == EVENT)).sum(axis=1))
