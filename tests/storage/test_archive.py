"""Names in files do not follow Python's, and what does not match a schema is refused."""

import io
import json
import zipfile
from dataclasses import dataclass, make_dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phenotree as pt
from phenotree.storage import schema
from phenotree.storage.archive import read_archive, storable, write_archive

V1 = Path(__file__).parents[1] / "stored/v1"
NAMES = st.from_regex(r"x[a-z_]{0,6}", fullmatch=True)
VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.integers(), inner),
    max_leaves=5,
)


@pytest.fixture(autouse=True)
def own_registry():
    """Forget the types that a test declares."""
    yield
    for name in [name for name in schema.SCHEMAS if name.startswith("Toy")]:
        del schema.SCHEMAS[name]


@pytest.fixture
def toy():
    @storable("Toy", "size", fitted=["a_ b_", "c_"], optional="note_")
    class Toy:
        def __init__(self, **attributes):
            vars(self).update(attributes)

        @cached_property
        def double(self):
            return 2 * self.size

    return Toy


def edited(content, member, edit):
    """Return a zip in which `edit` has altered the JSON of one member."""
    with zipfile.ZipFile(io.BytesIO(content)) as source:
        members = {name: source.read(name) for name in source.namelist()}
    edit(document := json.loads(members[member]), members)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as target:
        for name, data in (members | {member: json.dumps(document)}).items():
            target.writestr(name, data)
    return buffer.getvalue()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(NAMES, min_size=3, max_size=3, unique=True), VALUES, VALUES, st.booleans())
def test_renaming_a_class_and_its_attributes_changes_no_byte(
    tmp_path_factory, names, one, two, slots
):
    folder = tmp_path_factory.mktemp("renamed")
    class_name, first, second = names
    before = storable("Toy", "one two")(make_dataclass("Before", ["one", "two"]))
    write_archive(folder / "before", before(one, two))
    del schema.SCHEMAS["Toy"]
    after = make_dataclass(class_name, [second, first], frozen=True, slots=slots)
    storable("Toy", f"one={first} two={second}")(after)
    write_archive(folder / "after", after(two, one))
    loaded = read_archive(folder / "before")
    del schema.SCHEMAS["Toy"]
    assert loaded == after(two, one)
    assert (folder / "after").read_bytes() == (folder / "before").read_bytes()


@pytest.mark.parametrize("fitted", ["", "a_ b_", "a_ b_ c_", "a_ b_ note_"])
def test_each_stage_of_a_fit_comes_back_without_its_cache(toy, tmp_path, fitted):
    state = dict.fromkeys(["size", *fitted.split()], 1)
    model = toy(**state)
    assert model.double == 2
    write_archive(tmp_path / "toy", model)
    assert vars(read_archive(tmp_path / "toy")) == state


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ("size colour", "no place for 'colour'"),
        ("a_ b_", "lacks 'size'"),
        ("size a_", "lacks 'b_'"),
        ("size c_", "lacks 'a_', 'b_'"),
    ],
)
def test_an_object_that_differs_from_its_schema_is_not_saved(toy, tmp_path, attributes, message):
    with pytest.raises(pt.InputError, match=message):
        write_archive(tmp_path / "toy", toy(**dict.fromkeys(attributes.split())))
    assert not list(tmp_path.iterdir())


def test_what_would_come_back_as_another_type_is_not_saved(toy, tmp_path):
    class Derived(toy): ...

    class Pair(NamedTuple):
        low: int

    for value in (Derived(size=1), Pair(1)):
        with pytest.raises(pt.InputError, match=f"holds a {type(value).__name__} cannot be saved"):
            write_archive(tmp_path / "toy", toy(size=value))


def test_a_stored_name_is_declared_once(toy):
    with pytest.raises(TypeError, match="already stored as 'Toy'"):
        storable("Toy", "size")(dataclass(type("Other", (), {})))
    with pytest.raises(TypeError, match="twice"):
        storable("Toy2", "size", fitted="width=size")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d, _: d["model"]["state"].pop("bend"), "lacks the field 'bend'"),
        (lambda d, _: d["model"]["state"].pop("edges_"), "lacks the field 'edges_'"),
        (lambda d, _: d["model"]["state"].update(colour=1), "unknown field 'colour'"),
        (lambda d, _: d["model"].update(object="Popen"), "unknown type 'Popen'"),
        (lambda d, _: d.update(model=[1]), "holds no model"),
        (lambda d, _: d.update(format_version="1"), "format version is '1'"),
        (lambda d, _: d.update(format_version=0), "format version is 0"),
        (lambda _, members: members.pop("0.npy"), "0.npy"),
        (lambda _, members: members.update({"0.npy": b""}), "No data"),
    ],
)
def test_a_damaged_file_says_what_is_wrong(tmp_path, edit, message):
    path = tmp_path / "tree.phenotree"
    path.write_bytes(edited((V1 / "principal_tree.phenotree").read_bytes(), "model.json", edit))
    with pytest.raises(pt.InputError, match=f"tree.phenotree is damaged.*{message}"):
        pt.load(path)


def test_a_pickled_array_is_refused(tmp_path):
    np.save(buffer := io.BytesIO(), np.array([{}]), allow_pickle=True)
    content = (V1 / "principal_tree.phenotree").read_bytes()
    swap = lambda _, members: members.update({"0.npy": buffer.getvalue()})  # noqa: E731
    (tmp_path / "tree").write_bytes(edited(content, "model.json", swap))
    with pytest.raises(pt.InputError, match="allow_pickle=False"):
        pt.load(tmp_path / "tree")


def test_a_changed_or_cut_file_is_refused_or_unharmed(tmp_path):
    content, path = (V1 / "principal_tree.phenotree").read_bytes(), tmp_path / "tree"
    nodes, rng = pt.load(V1 / "principal_tree.phenotree").nodes_, np.random.default_rng(0)
    for place in rng.integers(len(content), size=300):
        changed = content[:place] + rng.bytes(1) + content[place + 1 :]
        for damaged in (content[:place], changed):
            path.write_bytes(damaged)
            try:
                loaded = pt.load(path)
            except pt.InputError:
                continue
            assert np.array_equal(loaded.nodes_, nodes)


@pytest.mark.parametrize(
    "change",
    [
        lambda node: node.update(__class__="WithdrawnClassifier"),
        lambda node: node["content"]["content"].pop("coef_", None),
    ],
    ids=["its class is gone", "its state is incomplete"],
)
def test_a_classifier_that_no_longer_works_names_the_version_to_install(tmp_path, change):
    def age(node, _):
        node["content"]["content"]["_sklearn_version"]["content"] = '"0.24.2"'
        change(node)

    def edit(_, members):
        for name in [name for name in members if name.endswith(".skops")]:
            members[name] = edited(members[name], "schema.json", age)

    content = (V1 / "skops_logistic.phenotree").read_bytes()
    (tmp_path / "stack").write_bytes(edited(content, "model.json", edit))
    with pytest.raises(pt.InputError, match=r"again, or open it with scikit-learn==0\.24\.2"):
        pt.load(tmp_path / "stack")
