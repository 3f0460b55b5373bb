"""The data sets that phenotree knows by name. Each has a TOML file under `presets`."""

import os
import tomllib
from dataclasses import dataclass, field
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
    """A data set in `CATALOGUE`: where it is, whose it is, and the roles of its columns.

    Parameters
    ----------
    name, credit
        Its name in the catalogue, and its authors and licence.
    loader
        The function in `phenotree.datasets.loaders` that makes a table of it, if it is one.
    file
        Its place under `$PHENOTREE_DATA`. A data set that ships in a package has none.
    has_header
        If False, the keys of `labels` name the file's columns, in order.
    prepared
        Where a CSV of the loader's table may lie instead of `file`.
    url, member
        Where to download it and, if that is a zip, the name of the file inside.
    sha256
        Of the file as downloaded, or of `member`.
    companions
        Further files that lie beside `file`, here and at `url`, each with its SHA-256.
    roles
        Column roles and kinds, by the names of the notebooks' parameters.
    labels
        What to call each column in a report, with its unit.
    simulated
        Whether it is simulated.

    Examples
    --------
    >>> from phenotree.datasets import CATALOGUE
    >>> CATALOGUE["pbcseq"].roles["outcomes"]
    ['status']
    """

    name: str
    credit: str
    loader: str | None = None
    file: str | None = None
    has_header: bool = True
    prepared: str | None = None
    url: str | None = None
    member: str | None = None
    sha256: str | None = None
    companions: dict[str, str] = field(default_factory=dict)
    roles: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    simulated: bool = False

    @property
    def path(self) -> Path | None:
        """The file that is read, or else where it should be."""
        places = [data_folder() / name for name in (self.file, self.prepared) if name]
        return next(filter(Path.is_file, places), places[0]) if places else None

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
        if not self.path:
            raise InputError(f"The data set {self.name!r} is not a file.")
        if not self.is_present:
            raise InputError(
                f"The data set {self.name!r} is not at {self.path}. To get it: {self.remedy}"
            )
        return self.path

    def load(self) -> pd.DataFrame:
        """Return the data set as a table."""
        from phenotree.datasets import loaders  # Slow to import.

        if not self.loader:
            raise InputError(
                f"The data set {self.name!r} is not a plain table. A study of its own reads it."
            )
        if not self.file:
            return getattr(loaders, self.loader)()
        if (path := self.require()) != data_folder() / self.file:
            return loaders.plain_csv(path)
        table = getattr(loaders, self.loader)(path)
        return table if self.has_header else table.set_axis(list(self.labels), axis="columns")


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
    dataset = CATALOGUE.get(str(name))
    return dataset.require() if dataset else Path(str(name))


def load(name: str) -> pd.DataFrame:
    """Return a catalogued data set as a table. This never opens a connection.

    Parameters
    ----------
    name
        A key of `CATALOGUE`. Most need `phenotree fetch NAME` first.

    Examples
    --------
    >>> import phenotree as pt
    >>> len(pt.datasets.load("support2"))
    9105
    """
    return find_dataset(name).load()
