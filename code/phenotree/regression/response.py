"""The outcome's side of a model: which rows take part, and how they are fitted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, Self

import numpy as np
import pandas as pd

from phenotree.impute.multiple.design import Variable
from phenotree.impute.multiple.outcome_models import (
    CoxOutcome,
    LinearOutcome,
    LogisticOutcome,
    OutcomeModel,
)
from phenotree.stats.censoring import COMPETING, EVENT
from phenotree.stats.cox import RiskSets
from phenotree.stats.regression import Fit, cox_regression, linear_regression, logistic_regression
from phenotree.tables.cohort import Cohort
from phenotree.tables.schema import Column

type Model = Literal["linear", "logistic", "cox"]


@dataclass(frozen=True)
class Response:
    """Every array has an entry for each row that the model uses."""

    model: Model
    #: Positions in the cohort.
    rows: np.ndarray
    #: The amount, or 1 for the event, 2 for a competing one and 0 for none. NaN is unknown.
    status: np.ndarray
    weights: np.ndarray
    patients: np.ndarray
    #: For Cox's model, when each row's time at risk ends, and when it starts if not at 0.
    exits: np.ndarray | None = None
    entries: np.ndarray | None = None

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        """Choose the model by the outcome. Cox's takes only the rows with time at risk."""
        endpoint, rows = cohort.endpoints[0], np.arange(len(cohort))
        outcome, status = endpoint.outcome, endpoint.status
        if not outcome.is_event:
            status = as_recorded(outcome.column, status, cohort.column(outcome.name))
        if endpoint.times is None:
            model: Model = "logistic" if outcome.is_event else "linear"
            return cls(model, rows, status, endpoint.weights, cohort.groups)
        whole = cls("cox", rows, status, endpoint.weights, cohort.groups, endpoint.times)
        followed = whole.take(~np.isnan(endpoint.times + status))
        return followed._from_visit_to_visit(cohort) if cohort.timeline.is_timed else followed

    def take(self, rows: np.ndarray) -> Self:
        exits, entries = (None if t is None else t[rows] for t in (self.exits, self.entries))
        return type(self)(
            self.model, self.rows[rows], self.status[rows], self.weights[rows],
            pd.factorize(self.patients[rows])[0], exits, entries,
        )  # fmt: skip

    @cached_property
    def clusters(self) -> np.ndarray | None:
        """Each row's patient, if any patient has several rows."""
        return self.patients if self.n_patients < len(self.rows) else None

    @property
    def n_patients(self) -> int:
        return int(self.patients.max(initial=-1)) + 1

    @property
    def is_worse(self) -> np.ndarray:
        """Mark the rows with the event or, for an amount, those above its median."""
        if self.model == "linear":
            return self.status > np.nanmedian(self.status)
        return self.status == EVENT

    @cached_property
    def risk_sets(self) -> RiskSets:
        return self._risk_sets(EVENT)

    def variables(self) -> list[Variable]:
        """Return the outcome as an imputation model needs it (White and Royston 2009)."""
        if self.model != "cox":
            return [Variable(self.status, 2 * (self.model == "logistic"))]
        return [
            Variable(values)
            for cause in self._causes
            for values in (1.0 * (self.status == cause), self._risk_sets(cause).exposure())
        ]

    def outcome_models(self) -> list[Callable[[], OutcomeModel]]:
        if self.model != "cox":
            return [LinearOutcome if self.model == "linear" else LogisticOutcome]
        return [partial(CoxOutcome, self._risk_sets(cause)) for cause in self._causes]

    def fit(
        self, design: np.ndarray, status: np.ndarray | None = None, start: np.ndarray | None = None
    ) -> Fit:
        """Fit the model, to `status` if the outcome was imputed."""
        status = self.status if status is None else status
        match self.model:
            case "linear":
                return linear_regression(design, status, self.weights, self.clusters)
            case "logistic":
                labels = status == EVENT
                return logistic_regression(design, labels, self.weights, self.clusters, start)
        return cox_regression(design, self.risk_sets, self.clusters, start)

    @property
    def _causes(self) -> list[int]:
        return [cause for cause in (EVENT, COMPETING) if (self.status == cause).any()]

    def _risk_sets(self, cause: int) -> RiskSets:
        assert self.exits is not None
        return RiskSets(self.exits, self.status == cause, self.entries)

    def _from_visit_to_visit(self, cohort: Cohort) -> Self:
        """Let each visit's values hold until the patient's next visit."""
        assert self.exits is not None
        assert cohort.timeline.ends is not None
        visits, patients = cohort.timeline.visits[self.rows], cohort.patients[self.rows]
        ends = np.round(visits + self.exits, 6)
        in_time = pd.Series(np.round(visits, 6)).sort_values(kind="stable")
        following = in_time.groupby(patients[in_time.index]).shift(-1).sort_index().to_numpy()
        # Start/stop rows may leave time between them in which the patient is not at risk.
        exits = np.fmin(np.fmin(following, ends), np.round(cohort.timeline.ends[self.rows], 6))
        entries = np.where(visits == 0, -1e-9, np.round(visits, 6))  # An event may come at once.
        status = np.where(exits >= ends, self.status, 0)
        has_time = (exits > entries) & (following != np.round(visits, 6))
        return replace(self, status=status, exits=exits, entries=entries).take(has_time)


def as_recorded(column: Column, amounts: np.ndarray, cells: pd.Series) -> np.ndarray:
    """Undo the clipping of extremes: a coefficient has to be that of the values in the table."""
    if column.span is None:
        return amounts
    return np.where(np.isnan(amounts), np.nan, column.numbers(cells))
