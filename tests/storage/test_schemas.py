"""The declared schemas match their classes, their snapshot and the stored files."""

import dataclasses
import hashlib
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import phenotree.loading
from phenotree.storage.archive import FORMAT_VERSION, read_records
from phenotree.storage.migrations import migrate
from phenotree.storage.records import Record, rewrite
from phenotree.storage.schema import SCHEMAS

STORED = Path(__file__).parents[1] / "stored"
OURS = {n: each for n, each in SCHEMAS.items() if each.cls.__module__.startswith("phenotree.")}


def test_no_schema_changes_without_a_new_version(script):
    recorded = (STORED / f"v{FORMAT_VERSION}/schemas.txt").read_text()
    assert script.snapshot().split("\n\n") == recorded.split("\n\n"), (
        "Write a migration, then run: python scripts/store_formats.py"
    )


def test_the_schemas_of_released_versions_stay_as_they_were(script):
    assert set(script.RELEASED) >= set(range(1, FORMAT_VERSION))
    for version, digest in script.RELEASED.items():
        text = (STORED / f"v{version}/schemas.txt").read_text()
        assert hashlib.sha256(text.encode()).hexdigest() == digest


@pytest.mark.parametrize("name", OURS)
def test_a_schema_requires_each_field_or_option_of_its_class(name):
    schema = OURS[name]
    required = {schema.attributes[field] for field in schema.required}
    if dataclasses.is_dataclass(schema.cls):
        assert required == {field.name for field in dataclasses.fields(schema.cls)}
    elif hasattr(schema.cls, "get_params"):
        assert required == schema.cls().get_params(deep=False).keys()
    else:
        assert required == vars(schema.cls()).keys()


def test_every_type_is_in_a_stored_file():
    """A record that a migration adds does not count, since no file holds it."""
    held = set()
    for path in filter(zipfile.is_zipfile, STORED.rglob("*.*")):
        tree, version = read_records(path)
        held |= {type_today(record, version) for record in records_in(tree)}
    assert not OURS.keys() - held, "Add a recipe, then run: python scripts/store_formats.py --new"


def test_load_imports_every_storable_class():
    code = "import phenotree.loading, phenotree.storage.schema as s; print(len(s.SCHEMAS))"
    known = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    sources = Path(phenotree.loading.__file__).parent.rglob("*.py")
    declared = sum(len(re.findall(rb"^@storable\b", p.read_bytes(), re.MULTILINE)) for p in sources)
    assert int(known) == declared, "Import the class's module in phenotree/loading.py"


def records_in(tree):
    values = []
    rewrite(tree, lambda value: values.append(value) or value)
    return [value for value in values if isinstance(value, Record)]


def type_today(record, version):
    return getattr(migrate(record, version, FORMAT_VERSION), "type", None)
