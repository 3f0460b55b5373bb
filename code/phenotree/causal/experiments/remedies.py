"""Sweep the size of a shift, to see where a model breaks and which remedy holds it together."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from phenotree.causal.balancing import balanced_rows, cross_table, deconfounding_weights
from phenotree.causal.experiments.cohorts import CohortShift, EncodedSample
from phenotree.causal.experiments.lasso import Lasso, fit_lasso
from phenotree.causal.experiments.scenarios import make_scenario, repetition_seeds
from phenotree.causal.experiments.trials import scores_on_test
from phenotree.core.errors import InputError, check_choice
from phenotree.core.parallel import parallel_map
from phenotree.core.seeds import stream

REMEDIES = ("none", "reweighting", "adjustment", "balanced_sampling")
#: A model has broken once its balanced error is this much above the one without a shift.
BREAKING_RISE = 0.1


def sweep_shift(
    scenario: str | Callable[..., CohortShift],
    option: str,
    values: Sequence[float],
    *,
    remedies: Sequence[str] = REMEDIES,
    repetitions: int = 10,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return the test scores of each remedy, at each value of an option, in each repetition.

    Parameters
    ----------
    scenario
        A name, or a function that takes the option and makes a `CohortShift`.
    option, values
        What to vary. An option whose name starts with "target" must leave the source as it is, for
        models are then reused.
    remedies
        Of "none", "reweighting", "adjustment" and "balanced_sampling".
    repetitions, random_state, n_jobs, **options
        As for `run_scenario`.

    Examples
    --------
    >>> import phenotree as pt
    >>> small = {"remedies": ["none"], "repetitions": 1, "size": 40, "junctions": 20}
    >>> sweep = pt.causal.sweep_shift("confounder_stable", "target_share", [0.7, 0.1], **small)
    >>> sweep["value"].tolist()
    [0.7, 0.1]
    """
    make = partial(make_scenario, scenario) if isinstance(scenario, str) else scenario
    shifts = {value: make(**options | {option: value}) for value in values}
    if not shifts or not all(isinstance(s, CohortShift) and s.confounder for s in shifts.values()):
        raise InputError("A sweep needs values, and a scenario of two cohorts with a confounder.")
    for remedy in remedies:
        check_choice("remedy", remedy, REMEDIES)
    repeat = partial(_sweep_once, shifts, remedies, option.startswith("target"))
    found = parallel_map(repeat, repetition_seeds(repetitions, random_state), n_jobs)
    rows = [{"repetition": number} | row for number, some in enumerate(found) for row in some]
    return pd.DataFrame(rows)


def breaking_points(sweep: pd.DataFrame) -> pd.Series:
    """Return where each remedy's median error has risen by 0.1 from the first value's, or NaN."""
    points = {}
    for remedy, rows in sweep.groupby("remedy", sort=False):
        errors = rows.groupby("value", sort=False)["test_error"].median()
        rise = (errors - errors.iloc[0]).to_numpy()
        span = slice((after := int((rise >= BREAKING_RISE).argmax())) - 1, after + 1)
        points[remedy] = (
            np.interp(BREAKING_RISE, rise[span], errors.index[span]) if after else np.nan
        )
    return pd.Series(points)


def fit_remedied(cohort: EncodedSample, remedy: str, rng: np.random.Generator) -> Lasso:
    """Fit a model that needs the confounder in training alone."""
    rows, labels, strata = cohort.rows, cohort.labels, cohort.strata
    if remedy != "none" and cross_table(labels, strata).min(axis=1).sum() < 2:
        raise InputError("The outcome coincides with the confounder, so no remedy can part them.")
    if remedy == "reweighting":
        return fit_lasso(rows, labels, rng, weights=deconfounding_weights(labels, strata))
    if remedy == "balanced_sampling":
        kept = balanced_rows(labels, strata, rng)
        return fit_lasso(rows[kept], labels[kept], rng)
    if remedy == "none":
        return fit_lasso(rows, labels, rng)
    levels = np.eye(strata.max() + 1)[strata, 1:]
    free = levels.shape[1]
    joined = sparse.hstack([sparse.csr_array(levels), sparse.csr_array(rows)], format="csr")
    model = fit_lasso(joined, labels, rng, n_free=free)
    # Everyone is then scored as if they had the average level, so its effect cannot shift.
    intercept = model.intercept + levels.mean(axis=0) @ model.coefficients[:free]
    coefficients = model.coefficients[free:]
    return Lasso(coefficients, intercept, model.spreads[free:], (rows @ coefficients).std())


def _sweep_once(
    shifts: dict[float, CohortShift], remedies: Sequence[str], keeps_source: bool, seed: int
) -> list[dict[str, Any]]:
    models: dict[str, Lasso] = {}
    found = []
    for value, shift in shifts.items():
        if not (models and keeps_source):
            source = shift.cohort("source", seed)
            models = {name: fit_remedied(source, name, stream(seed, name)) for name in remedies}
        target = shift.cohort("target", seed)
        for remedy, model in models.items():
            scores = scores_on_test(model, target.rows, target.labels)
            found.append({"value": value, "remedy": remedy} | scores)
    return found
