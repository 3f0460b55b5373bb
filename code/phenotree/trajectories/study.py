"""The files that the trajectory notebooks and commands hand to one another."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from phenotree.core.effort import for_effort
from phenotree.core.errors import InputError, check_choice, check_number
from phenotree.datasets.sources import TABLE_FILE, Source, open_source
from phenotree.impute.evaluation import trial
from phenotree.storage.archive import read_archive
from phenotree.storage.atomic import write_text
from phenotree.tables.cells import level_key
from phenotree.tables.io.reading import find_column, read_table
from phenotree.tables.roles import as_list, group_numbers
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.manifolds import METHODS
from phenotree.trajectories.fit.screening import FEWEST_ROWS
from phenotree.trajectories.model import TrajectoryModel
from phenotree.trajectories.validate.stability import Stability
from phenotree.trajectories.validate.structure import StructureTest

if TYPE_CHECKING:
    from phenotree.report.workspace import Workspace

_VERDICT_FILE = "structure.json"
_ROLES = ("id", "outcomes", "time", "visit", "ignore", "describe", "events", "horizon", "kinds")
# The model as each notebook leaves it.
_CHECKPOINTS = {
    "01_quantify": "steps/quantified.phenotree",
    "02_impute": "steps/imputed.phenotree",
    "03_tree": "steps/grown.phenotree",
    "04_trust": "model.phenotree",
}


@dataclass(frozen=True)
class Progress:
    """A study's table, and its model as far as it has been fitted."""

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
        roles = {role: options.pop(role, None) for role in _ROLES}
        source = open_source(table, roles, labels=labels, preset=preset)
        model = TrajectoryModel(**source.roles, **options).fit_quantifier(source.table)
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

    @property
    def table(self) -> pd.DataFrame:
        return self.source.table

    def cohort(self) -> PlacedCohort:
        return PlacedCohort(self.model, self.table, self.source.labels)

    def with_ids(self, results: pd.DataFrame) -> pd.DataFrame:
        return _with_ids(self.model, self.table, results)

    def assess(
        self, effort: str, n_null: int | None, n_resamples: int | None, min_support: float
    ) -> tuple[StructureTest | None, Stability | None]:
        """Test and refit as often as the effort says, unless told otherwise. 0 skips either."""
        n_null, n_resamples = _resampling(effort, n_null, n_resamples)
        can_test = n_null and self.cohort_size >= FEWEST_ROWS
        return (
            self.model.structure_test(self.table, n_null=n_null) if can_test else None,
            self.model.stability(self.table, n_resamples=n_resamples, min_support=min_support)
            if n_resamples
            else None,
        )

    @property
    def cohort_size(self) -> int:
        """The number of patients that shape the tree."""
        fits = self.model.fitting_rows(self.table)[1]
        return len(np.unique(group_numbers(self.table, self.model.id)[fits]))

    def imputer_trial(self) -> pd.DataFrame:
        codes, _ = self.model.fitting_rows(self.table)
        return trial(
            self.model.imputer_, self.model.screening_.schema, codes, self.model.random_state
        )

    def imputed(self) -> pd.DataFrame:
        """The variables of the tree, with their gaps filled, in the table's order."""
        schema = self.model.screening_.schema
        table = self.table[schema.names]
        filled = self.model.imputer_.transform(
            table.mask(schema.unrecognised(table, schema.encode(table)))
        )
        return filled[[name for name in self.table if name in filled]]


def check(parameters: Mapping[str, Any]) -> None:
    """Raise the InputError that the notebooks would, given all their parameters."""
    known = {*TrajectoryModel().get_params(), "table", "labels", "preset"}
    options = {name: value for name, value in parameters.items() if name in known}
    _resampling(
        parameters.get("effort", "quick"), parameters.get("n_null"), parameters.get("n_resamples")
    )
    check_number("min_support", parameters.get("min_support", 0), 0, 1)
    for method in as_list(parameters.get("manifolds")):
        check_choice("manifold method", method, METHODS)
    if "table" in options:
        progress = Progress.start(**options, random_state=parameters.get("seed", 0))
        drawable = [*progress.model.screening_.usable.names, *as_list(progress.model.outcomes)]
        for name in as_list(parameters.get("variables")):
            find_column(
                progress.table[[find_column(progress.table, each) for each in drawable]], name
            )


def save_assessment(
    work: Workspace, test: StructureTest | None, stability: Stability | None
) -> None:
    answers = {
        name: getattr(test, name, None)
        for name in ("verdict", "p_value", "gradient_p_value", "n_patients")
    }
    write_text(work.results / _VERDICT_FILE, json.dumps(answers, indent=2))
    if stability:
        work.save_table(stability.support.reset_index(), "support.csv")


def saved_verdict(work: Workspace) -> str | None:
    return json.loads(work.need(_VERDICT_FILE, "04_trust").read_bytes())["verdict"]


def patient_table(cohort: PlacedCohort, stability: Stability | None) -> pd.DataFrame:
    """Return each row's place, with the uncertainty that refits showed beside it."""
    placed = cohort.placed
    if stability:
        placed = pd.concat([placed, stability.patients.add_prefix("refit_")], axis="columns")
    return _with_ids(cohort.model, cohort.table, placed)


def place_file(model: TrajectoryModel, path: Path) -> pd.DataFrame:
    """Place the patients of a file, keeping their ids."""
    table = read_table(path, text=model.text_columns)
    try:
        return _with_ids(model, table, model.transform(table))
    except InputError as error:
        raise InputError(f"{path} does not fit the model. {error}") from error


def _resampling(effort: str, n_null: int | None, n_resamples: int | None) -> tuple[int, int]:
    nulls, resamples = for_effort(effort, quick=(19, 20), standard=(99, 100), full=(499, 500))
    for name, count, fewest in (("n_null", n_null, 19), ("n_resamples", n_resamples, 2)):
        if count not in (None, 0):
            check_number(name, count, fewest, whole=True)
    return nulls if n_null is None else n_null, resamples if n_resamples is None else n_resamples


def _with_ids(model: TrajectoryModel, table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Put the id in front of each row's results, or else its number among the data rows."""
    matches = [
        name for name in table if model.id is not None and level_key(name) == level_key(model.id)
    ]
    ids = (
        table[matches[0]]
        if matches
        else pd.Series(range(1, len(table) + 1), table.index, name="row")
    )
    name = f"{ids.name} (id)" if ids.name in results else ids.name
    return pd.concat([ids.rename(name).loc[results.index], results], axis="columns")
