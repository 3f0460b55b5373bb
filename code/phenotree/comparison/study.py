"""The table that the comparison notebooks share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from phenotree.comparison.compare import prepare
from phenotree.comparison.labelled import Labelled
from phenotree.comparison.protocol import choose_methods
from phenotree.datasets.sources import Source, open_source
from phenotree.errors import InputError, check_number
from phenotree.learning.estimates import at_horizon
from phenotree.tables.outcomes import Outcome, by_horizon, follow_up_times
from phenotree.tables.reading import find_column
from phenotree.tables.roles import as_list

_SOURCE_PARAMETERS = (
    "label",
    "group",
    "time",
    "horizon",
    "visit",
    "ignore",
    "kinds",
    "gap_means",
    "labels",
)
_LOST_EARLY = (
    "Rows lost to follow-up before the horizon have no label ({:,}), so positives are "
    "over-represented. That affects every method alike, but the scores are not those of the cohort."
)


def open_labelled(
    table: str,
    *,
    label: Any = None,
    group: Any = None,
    labels: dict[str, str] | None = None,
    **roles: Any,
) -> Source:
    """Load a table, with roles as `Labelled.of` takes them.

    Of several labels the first is predicted, and the rest are kept from the features. With a
    follow-up time and a horizon, the label is the event by then, and unknown for those lost before.
    """
    roles = (
        dict.fromkeys(["events", "describe", "time", "horizon", "visit", "ignore", "kinds"])
        | roles
        | {"outcomes": label, "id": group}
    )
    source = open_source(table, roles, labels=labels)
    roles, frame = source.roles, source.table
    label, *others = as_list(roles.get("outcomes")) or [None]
    events = {find_column(frame, name): level for name, level in roles.get("events", {}).items()}
    positive = events.get(label := label and find_column(frame, label))
    if label and roles.get("time"):
        if (horizon := roles.get("horizon")) is None:
            raise InputError(
                "With follow-up of unequal length, the label must be the event by some time. "
                "Give it, as in --set horizon=180."
            )
        check_number("horizon", horizon, 0)
        happened = Outcome.of(frame[label], positive, has_time=True).values(frame)
        by_then, _ = at_horizon(
            happened, follow_up_times(frame[find_column(frame, roles["time"])]), horizon
        )
        frame, positive = frame.assign(**{str(label): by_then}), None
        if lost := int((np.isnan(by_then) & ~np.isnan(happened)).sum()):
            source = replace(source, credit=f"{source.credit} {_LOST_EARLY.format(lost)}".strip())
        when = by_horizon(source.label(roles["time"]), horizon)
        source.labels[str(label)] = f"{source.label(label)} {when}"
    set_aside = [
        name
        for role in ("ignore", "describe", "time", "visit")
        for name in as_list(roles.get(role))
    ]
    roles = {
        "label": label,
        "group": roles.get("id"),
        "ignore": [*others, *set_aside],
        "positive": positive,
        "kinds": roles.get("kinds"),
        "gap_means": roles.get("gap_means"),
    }
    return replace(source, table=frame, roles=roles)


def labelled(source: Source) -> Labelled:
    return Labelled.of(source.table, **source.roles)


def check(parameters: Mapping[str, Any]) -> None:
    """Raise the InputError that the notebooks would, given all their parameters."""
    source = open_labelled(
        parameters["table"], **{name: parameters.get(name) for name in _SOURCE_PARAMETERS}
    )
    choose_methods(parameters.get("methods"))
    effort = parameters.get("effort", "quick")
    prepare(labelled(source), effort, parameters.get("time_budget"), parameters.get("seed"))
    for rate in as_list(parameters.get("rates")):
        check_number("The rate of added gaps", rate, 0.001, 0.75)
