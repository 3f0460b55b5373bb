"""Open what the regression notebook is pointed at, and name its terms for a reader."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from phenotree.core.effort import for_effort
from phenotree.core.errors import InputError, listing
from phenotree.datasets.catalogue import CATALOGUE
from phenotree.datasets.sources import Source, open_source
from phenotree.regression.analysis import check_settings
from phenotree.regression.plan import Plan
from phenotree.regression.terms import Term
from phenotree.report.wording import level_labels
from phenotree.stats.disclosure import is_small
from phenotree.tables.cells import level_key
from phenotree.tables.cohort import Cohort
from phenotree.tables.roles import Names, as_list

_ROLES = ("id", "outcomes", "events", "time", "visit", "ignore", "kinds")
_OPTIONS = ("predictors", "reference", "auxiliary", "labels")
#: So that the notebook runs as it stands.
_STAND_INS = {"support2": ["num_age", "fac_sex", "fac_ca", "num_alb", "num_bili", "num_crea"]}


@dataclass(frozen=True)
class Opened:
    plan: Plan
    source: Source

    @property
    def reading(self) -> str:
        return self.plan.reading(self.source.labels)

    @property
    def outcome(self) -> str:
        return self.plan.endpoint.title(self.source.labels)

    def name(self, term: Term) -> str:
        """Name a term's predictor and level, as in "Cancer: metastatic"."""
        predictor = self.plan.predictors[term.predictor]
        label = self.source.label(predictor.name)
        if term.level is None or predictor.is_yes_or_no:
            return label
        return f"{label}: {self.level(term.predictor, term.level)}"

    def contrast(self, term: Term) -> str:
        """Say what a term compares, as in "Age (years), per 10"."""
        predictor = self.plan.predictors[term.predictor]
        if predictor.reference is None:
            return f"{self.name(term)}, per {self.step(term):,g}"
        against = self.level(term.predictor, predictor.reference)
        return self.name(term) + f" vs {against}" * (not predictor.is_yes_or_no)

    def level(self, index: int, code: int) -> str:
        predictor = self.plan.predictors[index]
        if self._is_small(predictor.values == code):
            return "a rare level"
        name = predictor.level_name(code)
        return level_labels(self.source.labels, predictor.name).get(level_key(name), name)

    def step(self, term: Term) -> float:
        """Return the power of ten, near an amount's standard deviation, that effects are per."""
        if term.level is not None:
            return 1.0
        predictor = self.plan.predictors[term.predictor]
        step = 10.0 ** np.floor(np.log10(2 * np.nanstd(predictor.values)))
        return max(step, 1.0) if predictor.column.is_whole else step

    def effects(self, table: pd.DataFrame, rows: np.ndarray | bool = True) -> pd.DataFrame:
        """Return each term's ratio or difference per step, and whether to withhold it.

        `rows` marks those that `table` was fitted to.
        """
        terms = self.plan.terms
        shown = table.loc[[term.name for term in terms]].copy()
        for bound in ("estimate", "low", "high"):
            shown[bound] = self.on_scale(shown[bound] * list(map(self.step, terms)))
        shown["withheld"] = [self._is_withheld(term, rows) for term in terms]
        return shown

    def on_scale(self, coefficients: Any) -> Any:
        return coefficients if self.plan.response.model == "linear" else np.exp(coefficients)

    def _is_withheld(self, term: Term, rows: np.ndarray | bool) -> bool:
        """A contrast of a few patients, or of a few events, would tell what became of them."""
        predictor, response = self.plan.predictors[term.predictor], self.plan.response
        sides = [~predictor.missing] if term.level is None else [
            predictor.values == code for code in (term.level, predictor.reference)
        ]  # fmt: skip
        counted = [np.full(len(response.rows), True)]
        counted += [response.is_worse] * (response.model != "linear")
        counted += [response.status == 0] * (response.model == "logistic")
        return any(self._is_small(side & part & rows) for side in sides for part in counted)

    def _is_small(self, rows: np.ndarray) -> bool:
        return bool(is_small(len(np.unique(self.plan.response.patients[rows]))))


def open_regression(
    table: str,
    *,
    predictors: Names = None,
    reference: Mapping[Any, Any] | None = None,
    auxiliary: Names = None,
    impute_skipped: bool = False,
    labels: dict[str, str] | None = None,
    **roles: Any,
) -> Opened:
    """Read a table, and plan a model of it.

    Parameters
    ----------
    table
        A catalogued data set, or the path of a file.
    predictors, reference, auxiliary, impute_skipped
        As for `pt.regress`.
    labels
        What to call columns and levels in a report.
    **roles
        Any of id, outcomes, events, time, visit, ignore and kinds. For a catalogued data set,
        None takes the role from its preset.

    Examples
    --------
    >>> from phenotree.regression import open_regression
    >>> open_regression("simulated", predictors=["lab_1"]).plan.term_names
    ['lab_1']
    """
    predictors = _STAND_INS.get(table) if predictors is None else predictors
    # Naming the predictors frees any that a preset would ignore.
    wanted = (
        dict.fromkeys(_ROLES) | roles | {"describe": predictors if table in CATALOGUE else None}
    )
    source = open_source(table, wanted, labels=labels)
    roles = {role: value for role, value in source.roles.items() if role != "describe"}
    first, *others = list(dict.fromkeys(as_list(roles.get("outcomes")))) or [None]
    if others and wanted["outcomes"]:
        raise InputError(f"A model has one outcome, and {listing([first, *others])} are given.")
    events = {name: level for name, level in roles.get("events", {}).items() if name not in others}
    ignored = [*as_list(roles.get("ignore")), *others]  # A preset's other outcomes.
    roles.update(outcomes=first, events=events, ignore=ignored)
    cohort = Cohort.of(source.table, **roles)
    plan = Plan.of(
        cohort, predictors, reference=reference, auxiliary=auxiliary, impute_skipped=impute_skipped
    )
    return Opened(plan, source)


def check(parameters: Mapping[str, Any]) -> str:
    """Raise the InputError that the notebook would, or else state how the outcome is read."""
    for_effort(parameters.get("effort", "quick"), quick=0, standard=0, full=0)
    method = parameters.get("method", "compatible")
    check_settings(method, parameters.get("n_imputations"), parameters.get("seed"))
    options: dict[str, Any] = {name: parameters.get(name) for name in (*_ROLES, *_OPTIONS)}
    options["impute_skipped"] = parameters.get("impute_skipped", False)
    return open_regression(parameters["table"], **options).reading
