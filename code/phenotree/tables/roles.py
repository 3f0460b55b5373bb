"""The columns that say who a row is and what became of them, as against what they were like."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError
from phenotree.tables.cells import is_missing
from phenotree.tables.io.reading import find_column

Names = Hashable | Iterable[Hashable] | None


def assign_roles(table: pd.DataFrame, **named: Names) -> dict[Hashable, str]:
    """Map each named column, in the table's own spelling, to its role. None may have two."""
    roles: dict[Hashable, str] = {}
    for role, names in named.items():
        for name in as_list(names):
            column = find_column(table, name)
            if roles.setdefault(column, role) != role:
                raise InputError(f"Column {column!r} is given as both {roles[column]} and {role}.")
    return roles


def as_list(names: Names) -> list[Hashable]:
    """Accept one name where several may be given."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def group_numbers(table: pd.DataFrame, name: Hashable | None) -> np.ndarray:
    """Number rows from 0 by their id. A row without one, or a table without ids, stands alone."""
    if name is None:
        return np.arange(len(table))
    ids = table[find_column(table, name)]
    numbers = pd.factorize(ids)[0]
    alone = is_missing(ids)
    numbers[alone] = len(table) + np.arange(alone.sum())
    return pd.factorize(numbers)[0]
