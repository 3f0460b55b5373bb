"""Turn a study into steps: each a notebook, its parameters, and a key that changes with either."""

import ast
import hashlib
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from phenotree.datasets.catalogue import CATALOGUE
from phenotree.errors import InputError, check_choice, unknown_name
from phenotree.runner.studies import Study, further_inputs

_SET_BY_DRIVER = {"out", "study", "table"}
_LIBRARIES = [
    "phenotree", "numpy", "pandas", "scipy", "scikit-learn", "numba", "lightgbm",
    "matplotlib", "SurvSet",
]  # fmt: skip


@dataclass(frozen=True)
class Step:
    notebook: Path
    #: Every parameter of the notebook, at the value that this run gives it.
    parameters: dict[str, Any]
    #: Covers the input, the code, and this step's and all earlier notebooks and parameters.
    key: str

    @property
    def name(self) -> str:
        return self.notebook.stem


@dataclass(frozen=True)
class Plan:
    study: Study
    steps: list[Step]
    input_hashes: dict[str, str]

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: value for step in self.steps for name, value in step.parameters.items()}


def make_plan(study: Study, overrides: Mapping[str, Any]) -> Plan:
    """Plan a study. Of `overrides`, those that none of its notebooks declares are passed over."""
    declared = {notebook: declared_parameters(notebook) for notebook in study.notebook_files()}
    names = [notebook.stem for notebook in declared]
    if len(set(names)) < len(names):
        raise InputError(f"Two notebooks of the study {study.name!r} have the same name.")
    for name in study.parameters.keys() - (known := settable(study)).keys():
        raise unknown_name(f"parameter, in the study {study.name!r}, called", name, known)
    if study.table in CATALOGUE:
        CATALOGUE[study.table].require()
    file = study.input_file
    if file and not file.is_file():
        raise InputError(
            f"{file} {'is a folder, not a table' if file.is_dir() else 'does not exist'}."
        )
    input_hashes = {file.name: file_hash(file)} if file else {}

    given = {**study.parameters, **overrides, "out": ".", "study": study.name, "table": study.table}
    if "model" in known:  # A saved model is an input too.
        given["model"] = str(model := Path(str(given.get("model", "model.phenotree"))).resolve())
        input_hashes |= {model.name: file_hash(model)} if model.is_file() else {}
    if "sources" in known:  # So are a variant study's annotation sources.
        input_hashes |= {name: _fingerprint(name) for name in further_inputs(given)}
        given |= {name: _absolute(given[name]) for name in ("sources", "train_on") if name in given}
    key, steps = _digest([_code_hash(), versions(), input_hashes, study.title, names]), []
    for notebook, defaults in declared.items():
        parameters = {name: given.get(name, default) for name, default in defaults.items()}
        key = _digest([key, _sources(notebook), parameters])
        steps.append(Step(notebook, parameters, key))
    return Plan(study, steps, input_hashes)


def settable(study: Study) -> dict[str, Any]:
    """Return the parameters that a user may set for a study, with their defaults."""
    return {
        name: default
        for notebook in study.notebook_files()
        for name, default in declared_parameters(notebook).items()
        if name not in _SET_BY_DRIVER
    }


def parse_settings(settings: list[str], studies: list[Study]) -> dict[str, Any]:
    """Read `NAME=VALUE` pairs. A value is TOML, a Python literal, or else plain text."""
    known = {name: default for study in studies for name, default in settable(study).items()}
    parsed = {}
    for setting in settings:
        name, has_value, text = (part.strip() for part in setting.partition("="))
        if not has_value:
            raise InputError(f"--set takes NAME=VALUE, not {setting!r}.")
        check_choice("parameter", name, known)
        parsed[name] = _parse_value(text)
    return parsed


def declared_parameters(notebook: Path) -> dict[str, Any]:
    """Return the names and defaults in a notebook's one `parameters` cell."""
    cells = [source for source, tags in _sources(notebook) if "parameters" in tags]
    if len(cells) != 1:
        raise InputError(
            f"{notebook} needs exactly one cell tagged 'parameters', not {len(cells)}."
        )
    defaults = {}
    try:
        for statement in ast.parse(cells[0]).body:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    defaults[name] = ast.literal_eval(value)
                case _:
                    raise ValueError(ast.unparse(statement))
    except (SyntaxError, ValueError) as error:
        # A value derived there would keep its old value when the driver sets its inputs.
        raise InputError(
            f"The parameters cell of {notebook} may only assign plain values to names."
        ) from error
    return defaults


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def versions() -> dict[str, str]:
    return {library: version(library) for library in _LIBRARIES}


def _fingerprint(name: str) -> str:
    """Hash a data set or file. One of many gigabytes is known by its size and time instead."""
    if name in CATALOGUE:
        CATALOGUE[name].require()
    path = (name in CATALOGUE and CATALOGUE[name].path) or Path(name)
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    status = path.stat()
    is_large = status.st_size > 1 << 30
    return f"{status.st_size} bytes at {status.st_mtime_ns}" if is_large else file_hash(path)


def _absolute(given: Any) -> Any:
    """Make files' paths hold in the folder where notebooks run."""
    if isinstance(given, dict):
        return {name: _absolute(one) for name, one in given.items()}
    if isinstance(given, list):
        return list(map(_absolute, given))
    return given if not given or given in CATALOGUE else str(Path(str(given)).absolute())


def _parse_value(text: str) -> Any:
    if text.lower() in ("none", "null"):
        return None
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        try:
            return ast.literal_eval(text)
        except (SyntaxError, ValueError):
            return text


def _sources(notebook: Path) -> list[tuple[str, list[str]]]:
    """Return each cell's source and tags. Outputs are left out, so running it changes nothing."""
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        return [("".join(cell["source"]), cell["metadata"].get("tags", [])) for cell in cells]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{notebook} is not a notebook ({error}).") from error


@cache
def _code_hash() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*"))
    return _digest(
        [file_hash(f) for f in files if f.suffix in (".py", ".toml", ".j2", ".css", ".js")]
    )


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()
