"""Open a table for a study that predicts one yes/no label."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from phenotree.core.errors import check_number
from phenotree.datasets.sources import Source, open_source
from phenotree.learning.labelled import Labelled
from phenotree.tables.cells import as_numbers, is_missing
from phenotree.tables.cohort import Cohort
from phenotree.tables.io.reading import as_table, find_column
from phenotree.tables.roles import as_list

_ROLES = ("events", "time", "visit", "horizon", "ignore", "describe", "kinds")


def open_labelled(
    table: str,
    *,
    label: Any = None,
    group: Any = None,
    labels: dict[str, str] | None = None,
    **roles: Any,
) -> Source:
    """Load a table, with the roles that a study of one yes/no label gives its columns.

    Parameters
    ----------
    table
        A catalogued data set, or the path of a file.
    label
        The column to predict, or "COLUMN=LEVEL". Of several, the rest are kept from the features.
    group
        A column, such as gene or patient, whose rows stay on one side of a split.
    labels
        What to call columns in a report.
    **roles
        Any of events, time, horizon, visit, ignore, kinds and gap_means. For a catalogued data
        set, None takes the role from its preset.

    Examples
    --------
    >>> from phenotree.datasets import open_labelled
    >>> open_labelled("simulated").roles["outcomes"]
    ['died']
    """
    roles = dict.fromkeys(_ROLES) | roles | {"outcomes": label, "id": group}
    source = open_source(table, roles, labels=labels)
    roles = dict(source.roles)
    outcomes = [find_column(source.table, name) for name in as_list(roles.get("outcomes"))]
    events = {
        find_column(source.table, name): level for name, level in roles.get("events", {}).items()
    }
    roles["outcomes"] = outcomes[:1]
    roles["events"] = {name: level for name, level in events.items() if name not in outcomes[1:]}
    roles["ignore"] = [
        *outcomes[1:],
        *as_list(roles.get("ignore")),
        *as_list(roles.pop("describe", None)),
    ]
    return replace(source, roles=roles)


def read_labelled(
    table: pd.DataFrame,
    names: Mapping[str, str] | None = None,
    *,
    positive: object = None,
    gap_means: Mapping[Any, float] | None = None,
    id_is_patient: bool = True,
    **roles: Any,
) -> Labelled:
    """Interpret a table once. `roles` are those of a cohort, and `positive` is its event.

    An id that may be a gene or a hospital lends no row the outcome of another, unless visits or
    follow-up show that it is a patient.
    """
    table = as_table(table)
    for name, value in (gap_means or {}).items():
        table = _with_missing_as(table, name, value)
    if positive is not None:
        roles["events"] = dict.fromkeys(as_list(roles["outcomes"]), positive)
    cohort = Cohort.of(table, **roles)
    if not (id_is_patient or cohort.named("visit") or cohort.named("time")):
        own = [replace(each, status=each.outcome.status(table)) for each in cohort.endpoints]
        cohort = replace(cohort, endpoints=own)
    return Labelled.of(cohort, names)


def _with_missing_as(table: pd.DataFrame, name: Hashable, value: float) -> pd.DataFrame:
    check_number(f"What a missing value of {name!r} means", value, -np.inf)
    table, name = table.copy(deep=False), find_column(table, name)
    table[name] = np.where(is_missing(table[name]), value, as_numbers(table[name]))
    return table
