"""The data sets that phenotree knows by name. Each has a TOML file under `presets`."""

import os
import tomllib
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from phenotree.core.errors import InputError, check_choice

if TYPE_CHECKING:
    import pandas as pd


def data_folder() -> Path:
    """Return the folder under which catalogued files are looked up."""
    return Path(os.environ.get("PHENOTREE_DATA") or "data/raw").absolute()


@dataclass(frozen=True)
class Dataset:
    name: str
    credit: str
    #: The function in `phenotree.datasets.loaders` that reads it.
    loader: str = "not_a_table"
    #: Its place under `data_folder()`. A data set that ships in a package has none.
    file: str | None = None
    url: str | None = None
    #: If `url` is a zip, the name of the file inside it.
    member: str | None = None
    #: Of the file as downloaded, or of `member`.
    sha256: str | None = None
    #: Further files that lie beside `file`, here and at `url`, each with its SHA-256.
    companions: dict[str, str] = field(default_factory=dict)
    #: Column roles and kinds, by the names of the notebooks' parameters.
    roles: dict[str, Any] = field(default_factory=dict)
    #: What to call each column in a report, with its unit.
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def path(self) -> Path | None:
        return data_folder() / self.file if self.file else None

    @property
    def paths(self) -> list[Path]:
        return [self.path, *map(self.path.with_name, self.companions)] if self.path else []

    @property
    def is_present(self) -> bool:
        return all(path.is_file() for path in self.paths)

    @property
    def remedy(self) -> str:
        """How to get the file."""
        return f"phenotree fetch {self.name}" if self.url else f"save it as {self.path}"

    def require(self) -> Path:
        """Return the file's path, or say how to get the file."""
        if not self.is_present:
            raise InputError(
                f"The data set {self.name!r} is not at {self.path}. To get it: {self.remedy}"
            )
        return self.path or data_folder()

    def load(self) -> pd.DataFrame:
        self.require()
        return getattr(import_module("phenotree.datasets.loaders"), self.loader)(self)


def _read_presets() -> dict[str, Dataset]:
    datasets: dict[str, Dataset] = {}
    for path in sorted(Path(__file__).with_name("presets").glob("*.toml")):
        fields = tomllib.loads(path.read_text(encoding="utf-8"))
        if twin := datasets.get(fields.pop("like", None)):
            fields |= {"roles": twin.roles, "labels": twin.labels}
        datasets[path.stem] = Dataset(path.stem, **fields)
    return datasets


CATALOGUE = _read_presets()


def find_dataset(name: str) -> Dataset:
    check_choice("data set", name, CATALOGUE)
    return CATALOGUE[name]


def file_of(name: object) -> Path:
    """Return the file of a catalogued data set, or else take `name` for a path."""
    if dataset := CATALOGUE.get(str(name)):
        dataset.require()
        if not dataset.path:
            raise InputError(f"The data set {name!r} is not a file.")
        return dataset.path
    return Path(str(name))


def load(name: str) -> pd.DataFrame:
    """Return a catalogued data set as a table. This never opens a connection."""
    return find_dataset(name).load()
