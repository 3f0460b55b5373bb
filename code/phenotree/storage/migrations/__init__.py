"""Bring the records of an older file up to date, one format version at a time.

A module here that is called `vN_topic.py` defines `step = Step()`, and declares on it its part of
the change from version N - 1 to N. Migrations see records, never our classes, so they keep working
however the classes change. They are never edited once their version is released.
"""

import pkgutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from importlib import import_module
from typing import Any

from phenotree.storage.records import Record, rewrite

type Edit = Callable[[Record], Any]


class Step:
    """Changes to stored types, from one format version to the next.

    A type is always given by its name in the older version. Changes run in the order that they
    are declared, and the records inside a record are changed before it is.

    Examples
    --------
    >>> step = Step()
    >>> step.rename("Shape", bend="bending")
    >>> step.add("Shape", loops=0)
    >>> apply([step], Record("Shape", {"bend": 0.1}))
    Record(type='Shape', fields={'bending': 0.1, 'loops': 0})
    """

    def __init__(self) -> None:
        self.edits: defaultdict[str, list[Edit]] = defaultdict(list)

    def edit(self, type: str, /) -> Callable[[Edit], Edit]:
        """Decorate a function that alters a record, or returns a value to take its place."""

        def register(change: Edit) -> Edit:
            self.edits[type].append(change)
            return change

        return register

    def add(self, type: str, /, *, if_has: str | None = None, **values: Any) -> None:
        """Add fields. For fitted state, `if_has` names a field of the same stage of the fit."""

        @self.edit(type)
        def _(record: Record) -> None:
            if if_has is None or if_has in record.fields:
                record.fields.update(deepcopy(values))

    def rename(self, type: str, /, **new_names: str) -> None:
        """Rename fields, given as `old="new"`, in the records that have them."""

        @self.edit(type)
        def _(record: Record) -> None:
            record.fields = {new_names.get(old, old): v for old, v in record.fields.items()}

    def drop(self, type: str, /, *names: str) -> None:
        """Remove fields from the records that have them."""

        @self.edit(type)
        def _(record: Record) -> None:
            record.fields = {name: v for name, v in record.fields.items() if name not in names}

    def rename_type(self, type: str, new_name: str, /) -> None:
        """Give a type another stored name."""

        @self.edit(type)
        def _(record: Record) -> None:
            record.type = new_name


def migrate(tree: Any, start: int, end: int) -> Any:
    """Return the records of format version `start` as version `end` would hold them."""
    for version in range(start + 1, end + 1):
        tree = apply(steps_to(version), tree)
    return tree


def steps_to(version: int) -> list[Step]:
    """Return the steps that lead to a version, in the order of their modules' names."""
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return [import_module(f"{__name__}.{n}").step for n in names if n.startswith(f"v{version}_")]


def apply(steps: Sequence[Step], tree: Any) -> Any:
    """Return a copy of a tree of records, after the steps of one version."""

    def change(value: Any) -> Any:
        if isinstance(value, Record):
            for edit in [edit for step in steps for edit in step.edits.get(value.type, [])]:
                if (replacement := edit(value)) is not None:
                    value = replacement
        return value

    return rewrite(tree, change)
