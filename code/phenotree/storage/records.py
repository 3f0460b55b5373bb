"""A saved model as plain data: what a file is read into, and what migrations work on."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from operator import is_
from typing import Any


@dataclass
class Record:
    """One stored object, known only by its stored names.

    Parameters
    ----------
    type
        The stored name of its type.
    fields
        Values by stored name: numbers, text, None, lists, tuples, dicts, arrays, DataFrames,
        LightGBM boosters, scikit-learn estimators and other records.

    Examples
    --------
    >>> Record("Shape", {"n_nodes": 8}).fields["n_nodes"]
    8
    """

    type: str
    fields: dict[str, Any]


def rewrite(tree: Any, change: Callable[[Any], Any]) -> Any:
    """Pass every value in a tree through `change`, innermost first.

    Parameters
    ----------
    tree
        Nested records, containers and scikit-learn estimators. They are copied, never altered.
    change
        Returns what takes a value's place, which is usually the value itself.

    Examples
    --------
    >>> rewrite({"a": [1, "x"]}, lambda value: value + 1 if isinstance(value, int) else value)
    {'a': [2, 'x']}
    """
    match tree:
        case Record():
            tree = Record(tree.type, dict(rewrite(tree.fields, change)))
        case list() | tuple():
            items = [rewrite(item, change) for item in tree]
            if not all(map(is_, items, tree, strict=True)):
                tree = items if isinstance(tree, list) else tuple(items)
        case dict():
            items = [rewrite(item, change) for item in tree.values()]
            if not all(map(is_, items, tree.values(), strict=True)):
                tree = copy(tree)
                tree.update(zip(list(tree), items, strict=True))
        case _ if is_from_sklearn(tree) and hasattr(tree, "get_params"):
            # A pipeline may hold one of our transformers.
            if (state := rewrite(vars(tree), change)) is not vars(tree):
                tree = object.__new__(type(tree))
                vars(tree).update(state)
    return change(tree)


def is_from_sklearn(value: object) -> bool:
    """Tell whether scikit-learn defines a value's class, without importing scikit-learn."""
    return type(value).__module__.startswith("sklearn.")
