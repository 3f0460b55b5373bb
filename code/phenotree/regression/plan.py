"""Settle what is to be fitted and imputed, and refuse a model that the table cannot support."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from phenotree.core.errors import InputError, check_choice, listing
from phenotree.impute.by_design.search import find_skips
from phenotree.impute.by_design.skips import skipped_cells
from phenotree.impute.multiple.chain import ChainedEquations
from phenotree.impute.multiple.compatible import CompatibleEquations
from phenotree.impute.multiple.design import Variable
from phenotree.regression.auxiliary import choose_auxiliaries, stated_auxiliaries
from phenotree.regression.response import Response
from phenotree.regression.terms import Predictor, Term, design_matrix, read_predictors, terms_of
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.tables.cohort import Cohort
from phenotree.tables.cohort.follow_up import Endpoint
from phenotree.tables.roles import Names

INTERCEPT = "Intercept"
METHODS = ("compatible", "pmm")


@dataclass(frozen=True)
class Plan:
    """A model, with the values of its variables in the rows that it uses."""

    cohort: Cohort
    response: Response
    predictors: list[Predictor]
    auxiliaries: dict[Hashable, Variable]

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        predictors: Names,
        *,
        reference: Mapping[Any, Any] | None = None,
        auxiliary: Names = None,
        impute_skipped: bool = False,
    ) -> Self:
        check_choice("setting of impute_skipped called", impute_skipped, [True, False])
        if not cohort.endpoints:
            raise InputError("Name the outcome, with --outcome COL or outcome=...")
        response, chosen = Response.of(cohort), read_predictors(cohort, predictors, reference)
        is_incomplete = np.isnan(response.status).any() or any(p.missing.any() for p in chosen)
        in_model = [*response.variables(), *(p.take(response.rows).variable for p in chosen)]
        names = stated_auxiliaries(cohort, auxiliary)
        others = _other_variables(cohort, chosen, impute_skipped) if is_incomplete else {}
        others = {name: each.take(response.rows) for name, each in others.items()}
        others = {name: each for name, each in others.items() if not each.missing.all()}
        if auxiliary is None:
            names = choose_auxiliaries(in_model, others, range(len(in_model)))
        helpers = {name: others[name] for name in names if name in others}
        # An imputed outcome adds only noise, unless a column outside the model tells of it.
        kept = ~np.isnan(response.status) | bool(choose_auxiliaries(in_model, helpers, [0]))
        response = response.take(kept)
        helpers = {name: each.take(kept) for name, each in helpers.items()}
        helpers = {name: each for name, each in helpers.items() if not each.missing.all()}
        plan = cls(cohort, response, [each.take(response.rows) for each in chosen], helpers)
        plan._check()
        return plan

    @cached_property
    def terms(self) -> list[Term]:
        return terms_of(self.predictors)

    @property
    def term_names(self) -> list[Hashable]:
        return [INTERCEPT] * (self.response.model != "cox") + [term.name for term in self.terms]

    @cached_property
    def variables(self) -> list[Variable]:
        """The predictors, and then the outcome."""
        return [each.variable for each in self.predictors] + self.response.variables()[:1]

    @cached_property
    def is_complete(self) -> np.ndarray:
        """Mark the rows that have the outcome and every predictor."""
        return ~np.any([each.missing for each in self.variables], axis=0)

    def equations(self, method: str) -> ChainedEquations | CompatibleEquations:
        """Return what draws the imputations. Its copies begin with `variables`."""
        response, predictors = self.response, self.variables[:-1]
        outcome, others = response.variables(), list(self.auxiliaries.values())
        if method == "pmm":
            return ChainedEquations([*predictors, *outcome, *others], patients=response.clusters)
        models = response.outcome_models()
        return CompatibleEquations(predictors, outcome, others, models, response.clusters)

    @property
    def endpoint(self) -> Endpoint:
        """The outcome, without the horizon that only a risk needs."""
        return replace(self.cohort.endpoints[0], horizon=None)

    def reading(self, labels: Mapping[str, str] | None = None) -> str:
        return replace(self.cohort, endpoints=[self.endpoint]).reading(labels)

    def _check(self) -> None:
        response, known = self.response, ~np.isnan(self.response.status)
        for each in self.predictors:
            seen = known & ~each.missing
            if len(np.unique(response.patients[seen])) < FEWEST_PATIENTS:
                raise InputError(
                    f"Fewer than {FEWEST_PATIENTS} patients have both {each.name!r} and the "
                    "outcome. Leave it out."
                )
            if not np.ptp(each.values[seen]):
                raise InputError(f"{each.name!r} has one value among the rows with an outcome.")
            if each.reference is not None:
                _check_levels(each, response, seen)
        if response.n_patients <= len(self.terms) + 2:
            raise InputError(
                f"{response.n_patients} patients are too few for {len(self.terms)} terms. "
                "Choose fewer predictors."
            )
        self._check_collinearity()

    def _check_collinearity(self) -> None:
        """Judge by the complete rows, since imputation would hide it, and help nothing."""
        design = design_matrix(self.terms, [each.values for each in self.predictors])
        design = design[self.is_complete]
        if len(design) < 2 * len(self.terms) + 10 and not self.is_complete.all():
            return
        varied = np.flatnonzero(np.ptp(design, axis=0))
        if len(varied) < 2:
            return
        strengths, axes = np.linalg.eigh(np.corrcoef(design[:, varied].T))
        involved = [self.terms[index] for index in varied[np.abs(axes[:, 0]) > 1e-4]]
        # One predictor's levels add up to 1 if the complete rows happen to lack its reference.
        if strengths[0] < 1e-10 and len({term.predictor for term in involved}) > 1:
            raise InputError(
                f"The terms {listing(term.name for term in involved)} follow exactly from one "
                "another, so their effects cannot be told apart. Leave one of the predictors out."
            )


def _other_variables(
    cohort: Cohort, predictors: Sequence[Predictor], impute_skipped: bool
) -> dict[Hashable, Variable]:
    """Return the variables outside the model. None that is missing by design may be imputed."""
    schema, codes, used = cohort.schema, cohort.codes, {each.name for each in predictors}
    skips = [] if impute_skipped else find_skips(schema, codes)
    is_skipped = skipped_cells(skips, schema, codes, codes).any(axis=0)
    for skip in skips:
        if (name := schema.names[skip.column]) in used and is_skipped[skip.column]:
            raise InputError(
                f"{name!r} is missing by design {skip.reason(schema)}, so there is no value to "
                "impute. Put in the value that it has there, such as 0, or keep only the other "
                "rows. If those patients do have a value, add impute_skipped=True."
            )
    return {
        column.name: Variable.of(column, values)
        for column, values, skipped in zip(schema.columns, codes.T, is_skipped, strict=True)
        if column.name not in used and not skipped
    }


def _check_levels(predictor: Predictor, response: Response, seen: np.ndarray) -> None:
    for code in [predictor.reference, *predictor.contrasts]:
        assert code is not None
        events = response.is_worse[seen & (predictor.values == code)]
        where = f"where {predictor.name!r} is {predictor.level_name(code)!r}"
        if not len(events):
            raise InputError(f"No row has an outcome {where}. Leave those rows out.")
        is_certain = events.all() and response.model == "logistic"
        if response.model != "linear" and (is_certain or not events.any()):
            raise InputError(
                f"{'Every' if is_certain else 'No'} patient has the event {where}, so that ratio "
                "has no finite estimate. Merge the level with another, or leave the predictor out."
            )
