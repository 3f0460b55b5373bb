"""The files that the trajectory notebooks and commands hand to one another."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from phenotree.datasets.sources import TABLE_FILE, Source, open_source
from phenotree.errors import InputError
from phenotree.impute.evaluation import trial
from phenotree.storage.archive import read_archive
from phenotree.tables.cells import level_key
from phenotree.tables.reading import read_table
from phenotree.tables.roles import as_list
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.model import TrajectoryModel

if TYPE_CHECKING:
    from phenotree.report.workspace import Workspace

_ROLES = ("id", "outcomes", "time", "ignore", "describe", "events", "horizon", "kinds")
# The model as each notebook leaves it.
_CHECKPOINTS = {
    "01_quantify": "steps/quantified.phenotree",
    "02_impute": "steps/imputed.phenotree",
    "03_tree": "model.phenotree",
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
    def after(cls, work: "Workspace", notebook: str) -> Self:
        """Pick up where `notebook` left off."""
        model = read_archive(work.need(_CHECKPOINTS[notebook], notebook))
        return cls(model, Source.load(work.need(TABLE_FILE, "01_quantify")))

    def save(self, work: "Workspace", notebook: str) -> None:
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

    def imputer_trial(self) -> pd.DataFrame:
        model, schema = self.model, self.model.screening_.schema
        codes = schema.encode(self.table)
        return trial(
            model.imputer_, schema, codes[model.screening_.fits(codes)], model.random_state
        )

    def imputed(self) -> pd.DataFrame:
        """The variables of the tree, with their gaps filled, in the table's order."""
        names = [name for name in self.table if name in self.model.screening_.schema.names]
        return self.model.imputer_.transform(self.table[names])


def check(parameters: Mapping[str, Any]) -> None:
    """Raise the InputError that the notebooks would, given all their parameters."""
    known = {*TrajectoryModel().get_params(), "table", "labels", "preset"}
    options = {name: value for name, value in parameters.items() if name in known}
    if "table" in options:
        Progress.start(**options, random_state=parameters.get("seed", 0))


def place_file(model: TrajectoryModel, path: Path) -> pd.DataFrame:
    """Place the patients of a file, keeping their ids."""
    table = read_table(path, text=as_list(model.id))
    try:
        return _with_ids(model, table, model.transform(table))
    except InputError as error:
        raise InputError(f"{path} does not fit the model. {error}") from error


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
    return pd.concat([ids.rename(name), results], axis="columns")
