"""How far the missing values would have to differ from their imputations to change a conclusion.

Only the rows with the worse outcome are shifted. A shift in everyone leaves most effects alone.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phenotree.core.effort import for_effort
from phenotree.core.errors import InputError
from phenotree.core.seeds import stream
from phenotree.regression.analysis import Regression, completed, fit_values, pool_fits
from phenotree.regression.terms import Term
from phenotree.stats.estimates import FEWEST_PATIENTS

#: In standard deviations of an amount. For a level, the largest moves every imputed value.
SHIFTS = np.array([-2, -1, -0.5, -0.25, 0, 0.25, 0.5, 1, 2])
_MOST_SHIFTED = 10
_BOUNDS = ["estimate", "low", "high"]


@dataclass(frozen=True)
class Sensitivity:
    #: A row for each shifted term, shift and term of the model: estimate, low and high.
    curves: pd.DataFrame
    #: For each term whose conclusion changes, the `shifted` term and `shift` that do so soonest.
    tipping_points: pd.DataFrame
    shifted: list[Term]


def shift_imputations(
    found: Regression, *, effort: str = "standard", random_state: int | None = 0
) -> Sensitivity:
    """Refit the model with one term's imputed values shifted at a time.

    A conclusion is whether a term's 95% interval lies above 0, lies below it, or includes it.

    Parameters
    ----------
    found
        From `fit_plan`.
    effort
        "quick", "standard" or "full": 5, 10 or 100 of the copies measure what a shift does.
    random_state
        Seeds which imputed levels are changed.

    Examples
    --------
    >>> from phenotree.regression import fit_plan, open_regression, shift_imputations
    >>> found = fit_plan(open_regression("simulated", predictors="lab_1").plan, n_imputations=2)
    >>> shift_imputations(found).curves.columns.tolist()
    ['shifted', 'shift', 'term', 'estimate', 'low', 'high']
    """
    plan, count = found.plan, for_effort(effort, quick=5, standard=10, full=100)
    copies = [completed(plan, each) for each in found.imputations[:count]]
    movable = [each.missing & plan.response.is_worse for each in plan.predictors]
    sizes = [len(np.unique(plan.response.patients[rows])) for rows in movable]
    shifted = [term for term in plan.terms if sizes[term.predictor] >= FEWEST_PATIENTS]
    shifted = sorted(shifted, key=lambda term: -sizes[term.predictor])[:_MOST_SHIFTED]
    if not shifted:
        columns = ["shifted", "shift", "term", *_BOUNDS]
        return Sensitivity(pd.DataFrame(columns=columns), pd.DataFrame(columns=columns[:2]), [])
    start, tables = found.table["estimate"].to_numpy(), []

    def pooled(values: Iterator[list[np.ndarray]]) -> pd.DataFrame:
        return pool_fits([fit_values(plan, each, start) for each in values], plan.term_names)

    # These few copies only say how far each bound moves, so that no shift is the main result.
    offset = found.table[_BOUNDS] - pooled(iter(copies))[_BOUNDS]
    chances = stream(random_state, "shifts").random((len(copies), len(plan.response.rows)))
    for term in shifted:
        for shift in SHIFTS:
            moved = (
                _shifted(found, term, shift, values, movable[term.predictor], chance)
                for values, chance in zip(copies, chances, strict=True)
            )
            with suppress(InputError):  # So large a shift may separate the outcomes.
                table = pooled(moved)[_BOUNDS] + offset if shift else found.table[_BOUNDS]
                tables.append(table.reset_index().assign(shifted=term.name, shift=shift))
    curves = pd.concat(tables, ignore_index=True)[["shifted", "shift", "term", *_BOUNDS]]
    curves = curves[curves["term"].isin([term.name for term in plan.terms])]
    return Sensitivity(curves, _tipping_points(curves), shifted)


def proportion_moved(shift: float | np.ndarray) -> float | np.ndarray:
    return shift / SHIFTS[-1]


def _shifted(
    found: Regression,
    term: Term,
    shift: float,
    values: list[np.ndarray],
    rows: np.ndarray,
    chances: np.ndarray,
) -> list[np.ndarray]:
    predictor, own = found.plan.predictors[term.predictor], values[term.predictor].copy()
    seen, is_moved = predictor.values[~predictor.missing], chances < abs(proportion_moved(shift))
    if term.level is None:
        own[rows] = np.clip(own[rows] + shift * seen.std(), seen.min(), seen.max())
    elif shift > 0:
        own[rows & is_moved] = term.level
    else:
        own[rows & is_moved & (own == term.level)] = predictor.reference
    return [*values[: term.predictor], own, *values[term.predictor + 1 :]]


def _tipping_points(curves: pd.DataFrame) -> pd.DataFrame:
    points = []
    for (shifted, term), curve in curves.groupby(["shifted", "term"], sort=False):
        shifts, low, high = curve[["shift", "low", "high"]].to_numpy(dtype=float).T
        origin = int(np.flatnonzero(shifts == 0)[0])
        # Positive for as long as the conclusion stands.
        margin = low if low[origin] > 0 else -high if high[origin] < 0 else np.minimum(-low, high)
        for outward in (slice(origin, None), slice(origin, None, -1)):
            if (is_tipped := margin[outward] < 0).any():
                around = [is_tipped.argmax(), is_tipped.argmax() - 1]
                crossing = np.interp(0, margin[outward][around], shifts[outward][around])
                points.append((term, shifted, crossing))
    table = pd.DataFrame(points, columns=["term", "shifted", "shift"])
    return table.sort_values("shift", key=abs).drop_duplicates("term").set_index("term")
