"""Each subtype explained, and the order of events on the way to it."""

import numpy as np
import pandas as pd

from phenotree.report.wording import counted, joined, p_value, percent
from phenotree.stats.disclosure import WITHHELD
from phenotree.trajectories.cohort import PlacedCohort

_MOST_LISTED, _FIRST_EVENTS = 6, 3


def subtype_results(cohort: PlacedCohort) -> pd.DataFrame:
    """Return `subtypes_` with the report's names, the sizes and the first outcome, for a file."""
    table = cohort.model.subtypes_.reset_index()
    member = cohort.by_segment if cohort.has_subtypes else np.ones((1, len(cohort)), dtype=bool)
    names = list(cohort.segment_names.values()) if cohort.has_subtypes else table["subtype"]
    table.insert(2, "label", names)
    table = table.assign(rows=member.sum(axis=1), patients=cohort.grouping(member).sizes)
    for outcome in cohort.outcomes[:1]:
        mean, low, high = cohort.private_means(member, [outcome]).column(0)
        table = table.assign(outcome=outcome.label, mean=mean, low=low, high=high)
    return table


def subtype_evidence(cohort: PlacedCohort) -> pd.DataFrame:
    """For readers: how well each subtype recurs, and how far it stands out from null tables."""
    found = cohort.model.subtypes_
    return pd.DataFrame({
        "Subtype": [f"{number}  {name}" for number, name in cohort.segment_names.items()],
        "Replication in halves": found["replication"].map("{:.2f}".format).to_numpy(),
        "p": found["p_value"].map(p_value).to_numpy(),
    })  # fmt: skip


def shape_statement(cohort: PlacedCohort) -> str:
    count, geometry = len(cohort.segment_names), cohort.model.geometry_
    who = f"The {counted(len(cohort), cohort.unit)}"
    if cohort.is_clustered:
        joins = np.unique(cohort.routes.edge_segments[cohort.is_drawn])
        if not len(joins):
            return f"{who} form {count} separate clusters."
        return f"{who} form {count} clusters. Numbers {joined(joins)} run into each other."
    if geometry.core is not None:
        # A subtype may lie on the way to another, and then shares its arm.
        paths = map(cohort.routes.segments_along, cohort.routes.trajectories().values())
        arms = count - 1 - len({segment for path in paths for segment in path[:-1]} - {1})
        holding = f", on which lie {count - 1} subtypes" * (arms < count - 1)
        return f"{who} form a core with {counted(arms, 'arm')}{holding}."
    return f"{who} lie along a tree, in {count} subtypes."


def subtype_finding(cohort: PlacedCohort) -> list[str]:
    """Give the shape, and then a line for each of the largest subtypes."""
    member, has_core = cohort.by_segment, cohort.model.geometry_.core is not None
    sizes = np.where(cohort.grouping(member).hidden_sizes, np.nan, member.mean(axis=1))
    lines = []
    for index, features in enumerate(cohort.subtype_features[:_MOST_LISTED]):
        size = f"size {WITHHELD}" if np.isnan(sizes[index]) else percent(sizes[index])
        what = "the core" if has_core and not index else ", ".join(features[:3]) or "unremarkable"
        lines.append(f"Subtype {index + 1} ({size}): {what}.")
    for outcome in cohort.outcomes[:1]:
        means = cohort.means(member, [outcome]).column(0)
        lines = [
            line
            if np.isnan(mean[0])
            else f"{line} {outcome.label}: {outcome.write_interval(*mean)}."
            for line, *mean in zip(lines, *means, strict=False)
        ]
    if (others := len(member) - len(lines)) > 0:
        lines.append(f"The map's page describes {counted(others, 'smaller subtype')} too.")
    return [shape_statement(cohort), *lines]


def event_statement(cohort: PlacedCohort, events: pd.DataFrame) -> str:
    firsts = [
        f"on {letter}, "
        + joined(map(cohort.phrase, first["marker"], first["direction"] == "high", strict=True))
        for letter, first in events[events["position"] <= _FIRST_EVENTS].groupby("trajectory")
    ]
    return f"The first markers to become abnormal are, {'; '.join(firsts)}." if firsts else ""


def event_caption(cohort: PlacedCohort) -> str:
    normal = "reference patients" if cohort.model.reference else "patients at the root"
    return (
        f"A marker counts as abnormal once its mean is 1 SD from that of the {normal}. Shading "
        "shows how often it takes each place when patients are resampled, so a sharp diagonal is "
        "a sure order. It is an order among different patients, and not a course that one was "
        "seen to take."
    )
