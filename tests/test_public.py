"""Public means documented, and notebooks import nothing else."""

import ast
import doctest
import inspect
import json
import pkgutil
import re
from annotationlib import Format
from importlib import import_module
from pathlib import Path

import pytest
from IPython.core.inputtransformer2 import TransformerManager

import phenotree as pt

REPOSITORY = Path(__file__).parents[1]
MANUAL = "\n".join(
    page.read_text("utf-8") for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]
)
NOTEBOOKS = sorted(REPOSITORY.glob("notebooks/*/*.ipynb"))
PACKAGES = [
    "phenotree",
    *(each.name for each in pkgutil.iter_modules(pt.__path__, "phenotree.") if each.ispkg),
]


def imported(code):
    """Return the dotted names that some code imports from phenotree."""
    names = set()
    for node in ast.walk(ast.parse(TransformerManager().transform_cell(code))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names |= {prefix + each.name for each in node.names}
    return {name for name in names if name.startswith("phenotree.")}


def resolve(name):
    package, _, last = name.rpartition(".")
    return getattr(__import__(package, fromlist=[last]), last)


EXPORTED = {f"{p}.{name}" for p in PACKAGES for name in getattr(import_module(p), "__all__", [])}
SHOWN = imported("\n".join(re.findall(r"(?s)```python\n(.*?)```", MANUAL)))
PUBLIC = EXPORTED | SHOWN


def documented_parameters(docstring):
    section = re.search(r"(?ms)^Parameters\n-+\n(.*?)(?=^[\w ]+\n-+$|\Z)", docstring)
    headings = re.findall(r"(?m)^[\w*][^:\n]*", section[1] if section else "")
    return set(re.findall(r"\w+", " ".join(headings)))


@pytest.mark.parametrize("name", sorted(PUBLIC))
def test_a_public_name_has_its_parameters_and_an_example_that_runs(name, tmp_path, monkeypatch):
    public = resolve(name)
    if not callable(public):
        assert not inspect.ismodule(public) or public.__doc__
        return
    docstring = inspect.cleandoc(public.__doc__ or "")
    if not (inspect.isclass(public) and issubclass(public, Exception)):
        signature = inspect.signature(public, annotation_format=Format.STRING)
        parameters = {each for each in signature.parameters if not each.startswith("_")}
        assert parameters - documented_parameters(docstring) == set()
    assert "\nExamples\n--------\n" in docstring

    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(
        docstring, dict(vars(inspect.getmodule(public))), name, None, None
    )
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failures = []
    outcome = runner.run(example, out=failures.append)
    assert not outcome.failed, "".join(failures)
    assert outcome.attempted > outcome.skipped


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_notebook_imports_only_public_names_that_the_manual_has(path):
    cells = json.loads(path.read_bytes())["cells"]
    names = imported("\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "code"))
    assert names - PUBLIC == set()
    in_manual = set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", MANUAL))))
    assert {name for name in names if name.rpartition(".")[2] not in in_manual} == set()
