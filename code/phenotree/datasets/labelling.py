"""Open a table for a study that predicts one yes/no label."""

from dataclasses import replace
from typing import Any

import numpy as np

from phenotree.core.errors import InputError, check_number
from phenotree.datasets.sources import Source, open_source
from phenotree.stats.censoring import at_horizon
from phenotree.tables.io.reading import find_column
from phenotree.tables.outcomes import Outcome, by_horizon, follow_up_times
from phenotree.tables.roles import as_list

_SET_ASIDE = ("ignore", "describe", "time", "visit")
_LOST_EARLY = (
    "Rows lost to follow-up before the horizon have no label ({:,}), so positives are "
    "over-represented. That affects every model alike, but the scores are not those of the cohort."
)


def open_labelled(
    table: str,
    *,
    label: Any = None,
    group: Any = None,
    labels: dict[str, str] | None = None,
    **roles: Any,
) -> Source:
    """Load a table, with the roles label, positive, group, ignore, kinds and gap_means.

    Of several labels the first is predicted, and the rest are kept from the features. With a
    follow-up time and a horizon, the label is the event by then, and unknown for those lost before.
    """
    unset = dict.fromkeys([*_SET_ASIDE, "events", "horizon", "kinds"])
    source = open_source(table, unset | roles | {"outcomes": label, "id": group}, labels=labels)
    roles, frame = source.roles, source.table
    label, *others = as_list(roles.get("outcomes")) or [None]
    events = {find_column(frame, name): level for name, level in roles.get("events", {}).items()}
    positive = events.get(label := label and find_column(frame, label))
    if label and roles.get("time"):
        source, positive = _by_horizon(source, label, positive), None
    roles = {
        "label": label,
        "group": roles.get("id"),
        "ignore": [*others, *(name for role in _SET_ASIDE for name in as_list(roles.get(role)))],
        "positive": positive,
        "kinds": roles.get("kinds"),
        "gap_means": roles.get("gap_means"),
    }
    return replace(source, roles=roles)


def _by_horizon(source: Source, label: Any, positive: object) -> Source:
    frame, time = source.table, source.roles["time"]
    if (horizon := source.roles.get("horizon")) is None:
        raise InputError(
            "With follow-up of unequal length, the label must be the event by some time. "
            "Give it, as in --set horizon=180."
        )
    check_number("horizon", horizon, 0)
    happened = Outcome.of(frame[label], positive, has_time=True).values(frame)
    by_then, _ = at_horizon(happened, follow_up_times(frame[find_column(frame, time)]), horizon)
    lost = int((np.isnan(by_then) & ~np.isnan(happened)).sum())
    name = f"{source.label(label)} {by_horizon(source.label(time), horizon)}"
    return replace(
        source,
        table=frame.assign(**{str(label): by_then}),
        labels=source.labels | {str(label): name},
        credit=f"{source.credit} {_LOST_EARLY.format(lost) if lost else ''}".strip(),
    )
