"""The files that the trajectory notebooks and commands hand to one another."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from phenotree.core.effort import for_effort
from phenotree.core.errors import InputError, check_choice, check_number
from phenotree.datasets.sources import TABLE_FILE, Source, open_source
from phenotree.impute.evaluation import trial
from phenotree.storage.archive import read_archive
from phenotree.storage.atomic import write_text
from phenotree.tables.cohort import Cohort
from phenotree.tables.io.reading import find_column, read_table
from phenotree.tables.roles import as_list
from phenotree.trajectories.cohort import PlacedCohort, with_ids
from phenotree.trajectories.describe import event_order
from phenotree.trajectories.describe.manifolds import METHODS
from phenotree.trajectories.fit.screening import FEWEST_ROWS
from phenotree.trajectories.model import ROLES, TrajectoryModel
from phenotree.trajectories.risk.cross_fitting import cross_fitted_risks
from phenotree.trajectories.risk.model import risk_variables
from phenotree.trajectories.validate.outcome_routes import (
    OutcomeRoutes,
    find_routes,
    held_back,
    with_outcomes_of,
)
from phenotree.trajectories.validate.prognosis import held_out_auc
from phenotree.trajectories.validate.stability import Stability
from phenotree.trajectories.validate.structure import StructureTest

if TYPE_CHECKING:
    from phenotree.report.workspace import Workspace

_VERDICT_FILE, _PREDICTION_FILE = "structure.json", "prediction.csv"
_GUIDED = (
    " The outcome guided this map, so the outcomes on it are those of the third of the patients"
    " whom it has not seen."
)
_SUPPORT_FILE = "support.csv"
# The model as each notebook leaves it.
_CHECKPOINTS = {
    "01_quantify": "steps/quantified.phenotree",
    "02_impute": "steps/imputed.phenotree",
    "03_tree": "steps/grown.phenotree",
    "04_trust": "model.phenotree",
}


class Assessment(NamedTuple):
    """How far a study's tree can be trusted, as its later notebooks read it."""

    test: StructureTest | None
    #: The cross-validated AUCs, position on the tree's first. Empty if they cannot be estimated.
    areas: pd.DataFrame
    #: For each segment, the proportion of refits that have it. Empty if there were none.
    support: Sequence[float] = ()

    @property
    def verdict(self) -> str | None:
        return self.test.verdict if self.test else None


@dataclass(frozen=True)
class Progress:
    """A study's table, and its model as far as the notebooks have fitted it.

    Parameters
    ----------
    model
        The model, fitted up to some step.
    source
        The table, with its labels and credit.

    Examples
    --------
    >>> Progress.start("simulated").data.n_patients
    600
    """

    model: TrajectoryModel
    source: Source

    @classmethod
    def start(
        cls,
        table: str,
        *,
        labels: dict[str, str] | None = None,
        preset: bool = True,
        **options: Any,
    ) -> Self:
        """Read a catalogued data set or a file, and take the model through its first step."""
        roles = {role: options.pop(role, None) for role in ROLES}
        source = open_source(table, roles, labels=labels, preset=preset)
        model = TrajectoryModel(**source.roles, **options).fit_quantifier(source.table)
        model.labels_ = source.labels  # For the report on a second cohort.
        return cls(model, source)

    @classmethod
    def after(cls, work: Workspace, notebook: str) -> Self:
        """Pick up where `notebook` left off."""
        model = read_archive(work.need(_CHECKPOINTS[notebook], notebook))
        return cls(model, Source.load(work.need(TABLE_FILE, "01_quantify")))

    def save(self, work: Workspace, notebook: str) -> None:
        if notebook == "01_quantify":
            self.source.save(work.results)
        self.model.save(work.results / _CHECKPOINTS[notebook])
        work.made(_CHECKPOINTS[notebook], notebook)

    @cached_property
    def data(self) -> Cohort:
        """The table as the model reads it."""
        return self.model.read(self.source.table)

    def reading(self) -> str:
        """Say how the outcomes and the follow-up were read, with the counts."""
        return self.data.reading(self.source.labels) + (_GUIDED if self.model.guide else "")

    @cached_property
    def mapped(self) -> Cohort:
        """The rows that the map may see. One that the outcome guides is denied a third."""
        if not self.model.guide:
            return self.data
        return self.model.read(self.source.table[~held_back(self.data, self.model.random_state)])

    def cohort(self) -> PlacedCohort:
        """Place every row. On a guided map, only the outcomes that it has not seen are kept."""
        data = self.data
        if self.model.guide:
            data = with_outcomes_of(data, held_back(data, self.model.random_state))
        return PlacedCohort(self.model, data, self.source.labels)

    def patient_table(self) -> pd.DataFrame:
        """Each row's place, and its risk by a model that has not seen the patient."""
        model, placed = self.model, self.model.transform(self.data)
        if model.risk_:
            names = risk_variables(model.screening_)
            placed["risk"] = cross_fitted_risks(self.data, names, model.random_state)
        return with_ids(model, self.data.table, placed)

    def routes(self) -> OutcomeRoutes | None:
        return find_routes(self.model, self.data, self.source.labels)

    def assess(
        self, effort: str, n_null: int | None, n_resamples: int | None, min_support: float
    ) -> tuple[StructureTest | None, Stability | None]:
        """Test and refit as often as the effort says, unless told otherwise. 0 skips either."""
        n_null, n_resamples = _resampling(effort, n_null, n_resamples)
        model, data = self.model, self.mapped
        has_enough = len(np.unique(data.groups[model.fitting_rows(data)[1]])) >= FEWEST_ROWS
        return (
            model.structure_test(data, n_null=n_null) if n_null and has_enough else None,
            model.stability(data, n_resamples=n_resamples, min_support=min_support)
            if n_resamples
            else None,
        )

    def save_assessment(
        self,
        work: Workspace,
        test: StructureTest | None,
        stability: Stability | None,
        areas: pd.DataFrame,
    ) -> None:
        untested = dict.fromkeys(["verdict", "p_value", "gradient_p_value", "n_patients"])
        answers = json.dumps(
            asdict(test) if test else untested, indent=2, default=np.ndarray.tolist
        )
        write_text(work.results / _VERDICT_FILE, answers)
        work.save_table(areas, _PREDICTION_FILE)
        (work.results / _SUPPORT_FILE).unlink(missing_ok=True)
        if stability:
            work.save_table(stability.support.reset_index(), _SUPPORT_FILE)
            work.save_table(with_ids(self.model, self.data.table, stability.patients), "refits.csv")

    @staticmethod
    def saved_assessment(work: Workspace) -> Assessment:
        answers = json.loads(work.need(_VERDICT_FILE, "04_trust").read_bytes())
        if answers["verdict"] and answers.keys() != {each.name for each in fields(StructureTest)}:
            raise InputError(
                "An earlier version tested this tree. Run the notebook 04_trust first."
            )
        areas = pd.read_csv(work.need(_PREDICTION_FILE, "04_trust"))
        test, refitted = (
            StructureTest(**answers) if answers["verdict"] else None,
            work.results / _SUPPORT_FILE,
        )
        return Assessment(
            test, areas, [*pd.read_csv(refitted)["support"]] if refitted.is_file() else []
        )

    def held_out_auc(self) -> pd.DataFrame:
        return held_out_auc(self.model, self.data, labels=self.source.labels)

    def event_order(self) -> pd.DataFrame:
        """The model's order of events, or no row where the cohort allows none."""
        try:
            return self.model.event_order(self.data)
        except InputError:
            return pd.DataFrame(columns=event_order.COLUMNS)

    def imputer_trial(self) -> pd.DataFrame:
        codes, _ = self.model.fitting_rows(self.data)
        return trial(
            self.model.imputer_, self.model.screening_.schema, codes, self.model.random_state
        )

    def quantified(self) -> pd.DataFrame:
        """The scores of the tree's variables."""
        return self.model.quantifier_.transform(self.data.table)

    def imputed(self) -> pd.DataFrame:
        """The variables of the tree, imputed, in the table's order and after its ids."""
        schema, table = self.model.screening_.schema, self.data.table
        unrecognised = schema.unrecognised(table, self.data.encode(schema))
        imputed = self.model.imputer_.transform(table[schema.names].mask(unrecognised))
        return with_ids(self.model, table, imputed[[name for name in table if name in imputed]])


def check(parameters: Mapping[str, Any]) -> str:
    """Raise the InputError that the notebooks would, or say how the table was read."""
    known = {*TrajectoryModel().get_params(), "table", "labels", "preset"}
    options = {name: value for name, value in parameters.items() if name in known}
    _resampling(
        parameters.get("effort", "quick"), parameters.get("n_null"), parameters.get("n_resamples")
    )
    check_number("min_support", parameters.get("min_support", 0), 0, 1)
    for method in as_list(parameters.get("manifolds")):
        check_choice("manifold method", method, METHODS)
    if "table" not in options:
        return ""
    progress = Progress.start(**options, random_state=parameters.get("seed", 0))
    data = progress.data
    drawable = data.table[[*data.schema.names, *data.named("outcome")]]
    for name in as_list(parameters.get("variables")):
        find_column(drawable.loc[:, ~drawable.columns.duplicated()], name)
    return progress.reading()


def place_file(model: TrajectoryModel, path: Path) -> pd.DataFrame:
    """Place the patients of a file, keeping their ids."""
    table = read_table(path, text=model.text_columns)
    try:
        return with_ids(model, table, model.transform(table))
    except InputError as error:
        raise InputError(f"{path} does not fit the model. {error}") from error


def _resampling(effort: str, n_null: int | None, n_resamples: int | None) -> tuple[int, int]:
    nulls, resamples = for_effort(effort, quick=(19, 20), standard=(99, 100), full=(499, 500))
    for name, count, fewest in (("n_null", n_null, 19), ("n_resamples", n_resamples, 2)):
        if count not in (None, 0):
            check_number(name, count, fewest, whole=True)
    return nulls if n_null is None else n_null, resamples if n_resamples is None else n_resamples
