"""Turn a study into steps: each a notebook, its parameters, and a key that changes with either."""

import ast
import hashlib
import json
import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from phenotree.core.errors import InputError, check_choice, unknown_name
from phenotree.runner.inputs import anchored, files_of, input_names
from phenotree.runner.studies import Study
from phenotree.storage.fingerprints import file_hash, fingerprint

_SET_BY_DRIVER = {"out", "study", "table"}
_IN_PACKAGE = re.compile(r"phenotree(\.\w+)*")
_LIBRARIES = [
    "phenotree", "numpy", "pandas", "scipy", "scikit-learn", "numba", "lightgbm",
    "matplotlib", "seaborn", "statsmodels", "SurvSet",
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

    @property
    def imports(self) -> set[str]:
        """The dotted names in this package that the notebook uses, as in `phenotree.pool`."""
        nodes: list[ast.AST] = []
        for source, _ in _sources(self.notebook):
            with suppress(SyntaxError):  # Prose, or a cell with IPython's own syntax.
                nodes += ast.walk(ast.parse(source))
        bound: dict[str, str] = {}
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                bound |= {each.asname or each.name: prefix + each.name for each in node.names}
        # A package imports a public name only when it is first used.
        paths = (ast.unparse(n).partition(".") for n in nodes if isinstance(n, ast.Attribute))
        used = {f"{bound[head]}.{rest}" for head, _, rest in paths if head in bound}
        return {name for name in [*bound.values(), *used] if _IN_PACKAGE.fullmatch(name)}


@dataclass(frozen=True)
class Plan:
    study: Study
    steps: list[Step]
    inputs: list[Path]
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

    given = study.parameters | anchored(overrides, Path())
    given |= {"out": ".", "study": study.name, "table": study.table}
    if "model" in known:
        given.setdefault("model", str(Path("model.phenotree").resolve()))
    read = {name: value for name, value in given.items() if name in known or name == "table"}
    inputs = list(dict.fromkeys(file for name in input_names(read) for file in files_of(name)))
    # A file is known by its name alone unless another has it too, so a moved folder is reused.
    shared = Counter(file.name for file in inputs)
    input_hashes = {f.name if shared[f.name] == 1 else str(f): fingerprint(f) for f in inputs}
    key, steps = (
        _digest([_code_hash(), versions(), input_hashes, study.title, study.origin, names]),
        [],
    )
    for notebook, defaults in declared.items():
        parameters = {name: given.get(name, default) for name, default in defaults.items()}
        key = _digest([key, _sources(notebook), parameters])
        steps.append(Step(notebook, parameters, key))
    return Plan(study, steps, inputs, input_hashes)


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


@cache
def versions() -> dict[str, str]:
    return {library: version(library) for library in _LIBRARIES}


def _parse_value(text: str) -> Any:
    if text.lower() in ("none", "null"):
        return None
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        try:
            return ast.literal_eval(text)
        except SyntaxError, ValueError:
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
