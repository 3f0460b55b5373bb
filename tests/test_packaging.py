import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

import phenotree as pt
from phenotree.core import imports

REPOSITORY = Path(__file__).parents[1]
PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]


def test_every_lower_bound_is_a_version_that_the_tests_run_on():
    lock = tomllib.loads((REPOSITORY / "uv.lock").read_text("utf-8"))
    locked = {(package["name"], Version(package["version"])) for package in lock["package"]}
    extras = (line for lines in PROJECT["optional-dependencies"].values() for line in lines)
    bounds = {
        (canonicalize_name(requirement.name), Version(limit.version))
        for requirement in map(Requirement, [*PROJECT["dependencies"], *extras])
        for limit in requirement.specifier
        if limit.operator == ">="
    }
    assert bounds - locked == set()


def test_a_missing_extra_is_named_with_commands_for_pip_and_for_uv(monkeypatch):
    assert set(imports._EXTRAS.values()) <= PROJECT["optional-dependencies"].keys()
    # As uv leaves it: present, beside a scikit-learn that it cannot use.
    monkeypatch.setattr(imports, "find_spec", lambda name: name)
    monkeypatch.setattr("importlib.metadata.version", lambda _: "1.10.0")
    with pytest.raises(pt.InputError) as refusal:
        imports.require("fancyimpute")
    assert 'pip install ".[fancyimpute]"' in str(refusal.value)
    assert "uv run --extra fancyimpute --no-group latest" in str(refusal.value)
