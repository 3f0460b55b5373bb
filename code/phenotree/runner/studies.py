"""Study files, and where they and the notebooks are found."""

import re
import shutil
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from phenotree.core.errors import InputError, check_choice
from phenotree.datasets.catalogue import CATALOGUE, Dataset
from phenotree.runner.inputs import anchored, input_names

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the notebooks and studies inside the package. A checkout has them at its top.
_SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1]
_COMPRESSED = re.compile(r"(?i)\.(gz|bgz|bz2|xz|zst|zip)$")
#: The study that a newcomer sees first.
FIRST_STUDY = "support2"


class Study(BaseModel):
    """A table, the notebooks to run on it, and their parameters."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[1] = 1
    name: str
    title: str
    #: A catalogued data set, or a file.
    table: str
    #: Notebooks, or folders of them.
    notebooks: list[Path] = Field(min_length=1)
    parameters: dict[str, Any] = {}
    #: Whether a run that names no study includes this one.
    by_default: bool = True
    #: By the name of an extra, the modules of it without which such a run skips this study.
    extras: dict[str, list[str]] = {}
    #: Whether the report is to be marked as simulated, as it is anyway if the data set is.
    simulated: bool = False
    #: The study file. `--table` has none.
    file: Path | None = None

    @property
    def origin(self) -> Literal["own", "public", "simulated"]:
        dataset = CATALOGUE.get(self.table)
        if self.simulated or (dataset and dataset.simulated):
            return "simulated"
        return "public" if dataset else "own"

    @property
    def analyses(self) -> list[str]:
        """The folders of its notebooks, such as "trajectories"."""
        return list(dict.fromkeys(file.parent.name for file in self.notebook_files()))

    def absent_datasets(self) -> list[Dataset]:
        """Return the catalogued data sets that the study reads and this machine lacks."""
        names = [self.table, *input_names(self.parameters)]
        return [CATALOGUE[n] for n in names if n in CATALOGUE and not CATALOGUE[n].is_present]

    def notebook_files(self) -> list[Path]:
        found = (
            sorted(path.glob("*.ipynb")) if path.is_dir() else [path] for path in self.notebooks
        )
        return [file for files in found for file in files]


def known_studies() -> dict[str, Path]:
    """Return the study files by name. The current folder's take the place of shipped ones."""
    folders = [_SHIPPED / "studies", Path("studies")]
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.toml"))}


def load_study(name_or_path: str) -> Study:
    path = Path(name_or_path)
    if path.suffix.lower() != ".toml":
        check_choice("study", name_or_path, known := known_studies())
        path = known[name_or_path]
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        study = Study.model_validate(
            {"title": path.stem, **fields, "name": _folder_name(path.stem), "file": path.resolve()}
        )
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
        raise InputError(f"The study file {path} is not valid. {'; '.join(problems)}.") from error
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the study file {path}. {error}") from error
    parameters = anchored(study.parameters, path.parent)
    table = anchored({"table": study.table}, path.parent)["table"]
    notebooks = [_find_notebook(name, path.parent) for name in study.notebooks]
    return study.model_copy(
        update={"table": table, "notebooks": notebooks, "parameters": parameters}
    )


def study_of_table(table: Path, analysis: str) -> Study:
    """Return the study that `--table` asks for."""
    stem = Path(_COMPRESSED.sub("", table.name)).stem.replace("*", "")
    return Study(
        name=_folder_name(stem if analysis == "trajectories" else f"{stem}_{analysis}"),
        title=stem,
        table=str(table.resolve()),
        notebooks=[_find_notebook(Path(analysis), Path("studies"))],
    )


def copy_shipped(folder: Path) -> list[Path]:
    """Copy the notebooks and study files into `folder`. Files already there are left alone."""
    copied = []
    for pattern in ("studies/*.toml", "notebooks/*/*.ipynb"):
        for source in sorted(_SHIPPED.glob(pattern)):
            target = folder / source.relative_to(_SHIPPED)
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                copied.append(shutil.copyfile(source, target))
    return copied


def is_shipped(notebook: Path) -> bool:
    """Whether a notebook is this version's own, and not a user's or a user's copy."""
    return notebook.resolve().is_relative_to(_SHIPPED.resolve() / "notebooks")


def _find_notebook(name: Path, study_folder: Path) -> Path:
    beside = study_folder.resolve()
    places = [beside, beside.parent / "notebooks", _SHIPPED / "notebooks"]
    for path in (place / name for place in places):
        if path.is_file() or any(path.glob("*.ipynb")):
            return path
    raise InputError(f"There is no notebook {str(name)!r} in {places[0]} or {places[1]}.")


def _folder_name(stem: str) -> str:
    # A leading dot would hide the results, and ".." would put them elsewhere.
    return stem.strip(". ") or "table"
