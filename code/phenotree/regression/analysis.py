"""Impute many times, fit each copy, and pool."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, inf
from typing import Any

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_choice, check_number
from phenotree.core.seeds import stream
from phenotree.regression.plan import METHODS, Plan
from phenotree.regression.response import Response
from phenotree.regression.terms import design_matrix
from phenotree.stats.pooling import Pooled, pool
from phenotree.stats.regression import Fit
from phenotree.tables.cohort import Cohort
from phenotree.tables.kinds import KindSpec
from phenotree.tables.roles import Names, as_list

FEWEST_IMPUTATIONS, MOST_IMPUTATIONS = 20, 100
_MOST_STATED_IMPUTATIONS = 10_000

#: The imputed cells of each predictor, and then of the outcome.
type Imputation = list[np.ndarray]


@dataclass(frozen=True)
class Regression:
    """A pooled model, with what its checks need."""

    plan: Plan
    method: str
    #: Empty if nothing was missing.
    imputations: list[Imputation]
    #: A row for each term: estimate, low, high, p, df, fmi and standard_error.
    table: pd.DataFrame
    #: Whether the number of imputations followed the fraction of missing information.
    is_adaptive: bool

    @cached_property
    def complete_cases(self) -> pd.DataFrame:
        """The same model on the complete rows alone. What they cannot estimate is NaN."""
        plan, rows = self.plan, self.plan.is_complete
        design = design_matrix(plan.terms, [each.values[rows] for each in plan.predictors])
        response = plan.response.take(rows)
        if response.n_patients > len(plan.terms) + 2 and np.ptp(response.status):
            try:
                return _unpooled(response.fit(design), response, plan.term_names)
            except np.linalg.LinAlgError:
                pass
        return self.table * np.nan

    @cached_property
    def proportionality_p(self) -> pd.Series:
        """For Cox's model, each term's p for a changing hazard ratio: the median over copies."""
        risk_sets, estimates = self.plan.response.risk_sets, self.table["estimate"].to_numpy()
        terms, found = [slice(index, index + 1) for index in range(len(estimates))], []
        for imputation in self.imputations[:FEWEST_IMPUTATIONS] or [[]]:
            design = design_matrix(self.plan.terms, completed(self.plan, imputation))
            own, _ = risk_sets.maximise(design - design.mean(axis=0), estimates)
            found.append(risk_sets.proportionality_p(design, own, terms))
        return pd.Series(np.median(found, axis=0), self.table.index)


def regress(
    table: pd.DataFrame,
    *,
    outcome: Hashable,
    predictors: Names,
    time: Names = None,
    events: Mapping[Any, Any] | None = None,
    id: Hashable | None = None,
    visit: Hashable | None = None,
    reference: Mapping[Any, Any] | None = None,
    auxiliary: Names = None,
    ignore: Names = None,
    kinds: Mapping[Any, KindSpec] | None = None,
    impute_skipped: bool = False,
    method: str = "compatible",
    n_imputations: int | None = None,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Fit a linear, logistic or Cox model to an incomplete table, by multiple imputation.

    Parameters
    ----------
    table
        A raw table, with its missing values.
    outcome
        An amount gives a linear model, and an event a logistic one.
    predictors
        The columns whose effects are estimated.
    time
        Follow-up time, or a start and an end. It makes the model Cox's.
    events
        Which levels of the outcome are the event, where that is not evident: `{"status": "dead"}`.
    id
        The column that marks a patient's rows. Several rows a patient get robust errors.
    visit
        The time of each row, on the clock of `time`. Cox's model then updates the predictors.
    reference
        The level that a predictor's others are set against: `{"stage": "I"}`.
    auxiliary
        Columns that only help to impute. By default, the useful ones are found.
    ignore
        Columns that are never used.
    kinds
        Overrides the inferred kind of a column: a kind's name, or an ordinal's levels in order.
    impute_skipped
        Also impute what seems missing by design, such as a skipped question.
    method
        "compatible" imputes predictors in agreement with the model. "pmm" is ordinary chained
        equations, as in R's mice, which weaken the effects in a Cox model.
    n_imputations
        By default, one for each percent of missing information, from 20 to 100.
    random_state
        Seeds the imputations.

    Returns
    -------
    DataFrame
        A row for each term, indexed by name. `estimate`, `low` and `high` are on the linear scale,
        so their exponentials are odds or hazard ratios. Then come `p`, `df`, `fmi` and
        `standard_error`. Its `attrs` state the model and how the outcome was read.

    Examples
    --------
    >>> import phenotree as pt
    >>> table = pt.datasets.simulate_cohort(300).table
    >>> found = pt.regress(table, outcome="died", id="pid", predictors=["lab_1", "lab_5"])
    >>> found.index.tolist(), found.attrs["model"]
    (['Intercept', 'lab_1', 'lab_5'], 'logistic')
    """
    if len(as_list(outcome)) != 1:
        raise InputError(f"A model has one outcome, not {outcome!r}.")
    cohort = Cohort.of(
        table, outcomes=outcome, events=events, time=time, id=id, visit=visit, ignore=ignore,
        kinds=kinds,
    )  # fmt: skip
    plan = Plan.of(
        cohort, predictors, reference=reference, auxiliary=auxiliary, impute_skipped=impute_skipped
    )
    found = fit_plan(plan, method=method, n_imputations=n_imputations, random_state=random_state)
    found.table.attrs = {
        "model": plan.response.model,
        "reading": plan.reading(),
        "n_rows": len(plan.response.rows),
        "n_imputations": len(found.imputations),
        "auxiliary": list(plan.auxiliaries),
    }
    return found.table


def fit_plan(
    plan: Plan,
    *,
    method: str = "compatible",
    n_imputations: int | None = None,
    random_state: int | None = 0,
) -> Regression:
    """Do the work of `pt.regress` on a model that is already planned.

    Parameters
    ----------
    plan
        The `plan` of what `open_regression` returns.
    method, n_imputations, random_state
        As for `pt.regress`.

    Examples
    --------
    >>> from phenotree.regression import fit_plan, open_regression
    >>> opened = open_regression("simulated", predictors=["lab_1"])
    >>> len(fit_plan(opened.plan, n_imputations=3).imputations)
    3
    """
    check_settings(method, n_imputations, random_state)
    if plan.is_complete.all():
        table = _unpooled(fit_values(plan, completed(plan, [])), plan.response, plan.term_names)
        return Regression(plan, method, [], table, is_adaptive=False)
    chains, in_model = plan.equations(method), plan.variables
    imputations: list[Imputation] = []
    fits: list[Fit] = []
    wanted = n_imputations or FEWEST_IMPUTATIONS
    while len(fits) < wanted:
        for number in range(len(fits), wanted):
            values = chains.draw(stream(random_state, "regression", number))
            imputations.append([v[each.missing] for v, each in zip(values, in_model, strict=False)])
            fits.append(fit_values(plan, values, fits[0].coefficients if fits else None))
        table = pool_fits(fits, plan.term_names)
        # The rule of White, Royston and Wood (2011).
        wanted = n_imputations or min(ceil(100 * table["fmi"].max()), MOST_IMPUTATIONS)
    return Regression(plan, method, imputations, table, is_adaptive=n_imputations is None)


def check_settings(method: str, n_imputations: int | None, random_state: int | None) -> None:
    check_choice("imputation method", method, METHODS)
    stream(random_state, "check")
    if n_imputations is not None:
        check_number("n_imputations", n_imputations, 2, _MOST_STATED_IMPUTATIONS, whole=True)


def completed(plan: Plan, imputation: Imputation) -> list[np.ndarray]:
    """Return one copy's values of each predictor, and then of the outcome."""
    values = [each.values.copy() for each in plan.variables]
    for own, imputed in zip(values, imputation, strict=False):
        own[np.isnan(own)] = imputed
    return values


def fit_values(plan: Plan, values: Sequence[np.ndarray], start: np.ndarray | None = None) -> Fit:
    design = design_matrix(plan.terms, values)
    try:
        return plan.response.fit(design, values[len(plan.predictors)], start)
    except np.linalg.LinAlgError as error:
        raise InputError(
            "The model has no finite estimate: the predictors separate the outcomes perfectly, or "
            "follow from one another. Leave out any that restates the outcome, or choose fewer."
        ) from error


def pool_fits(fits: Sequence[Fit], names: Sequence[Hashable]) -> pd.DataFrame:
    estimates, variances = [fit.coefficients for fit in fits], [fit.variances for fit in fits]
    pooled = pool(estimates, variances, residual_df=fits[0].residual_df)
    return pooled.to_frame().set_axis(pd.Index(names, name="term"))


def _unpooled(fit: Fit, response: Response, names: Sequence[Hashable]) -> pd.DataFrame:
    is_normal = response.model != "linear" and response.clusters is None
    df, terms = inf if is_normal else float(fit.residual_df), pd.Index(names, name="term")
    return Pooled.of(fit.coefficients, np.sqrt(fit.variances), df, 0.0, terms).to_frame()
