"""The files that a study reads, and fingerprints that change when they do."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from phenotree.core.errors import InputError
from phenotree.datasets.catalogue import CATALOGUE
from phenotree.storage.paths import existing, genotype_sets

#: The parameters whose values are files or catalogued data sets: one, a list or a table of them.
INPUT_PARAMETERS = (
    "table", "model", "sources", "train_on", "gwas", "phenotype", "covariates",
    "keep", "validation", "samples",
)  # fmt: skip


def input_names(parameters: Mapping[str, Any]) -> list[str]:
    """Return the data sets and files that a study's parameters name."""
    if not isinstance(parameters.get("sources") or {}, dict):
        raise InputError('sources must pair kinds with files, as in {constraint = "FILE"}.')
    return _leaves([parameters.get(name) for name in INPUT_PARAMETERS])


def anchored(parameters: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Make the paths that are relative to `folder` hold wherever notebooks run."""
    return {
        name: _absolute(value, folder) if name in INPUT_PARAMETERS else value
        for name, value in parameters.items()
    }


def files_of(name: str) -> list[Path]:
    """Return the files behind a name: one file, a folder's files, or those of genotype sets."""
    if dataset := CATALOGUE.get(name):
        if dataset.file:
            dataset.require()
        return dataset.paths
    path = Path(name)
    if path.is_dir():
        return sorted(file for file in path.iterdir() if file.is_file())
    files = [path]
    with suppress(InputError):  # A name with a bracket or a star need not be a pattern.
        files = [file for own in genotype_sets(path) for file in own]
    is_a_set = sum(map(Path.is_file, files)) > 1 or (not path.is_file() and files[0].is_file())
    return list(map(existing, files if is_a_set else [path]))


def _leaves(given: Any) -> list[str]:
    if isinstance(given, dict | list):
        parts = given.values() if isinstance(given, dict) else given
        return [name for part in parts for name in _leaves(part)]
    return [str(given)] if given else []


def _absolute(given: Any, folder: Path) -> Any:
    if isinstance(given, dict):
        return {name: _absolute(one, folder) for name, one in given.items()}
    if isinstance(given, list):
        return [_absolute(one, folder) for one in given]
    return given if not given or given in CATALOGUE else str((folder / str(given)).resolve())
