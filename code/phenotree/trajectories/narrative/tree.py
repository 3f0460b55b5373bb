"""The tree, its segments and its trajectories."""

import numpy as np
import pandas as pd

from phenotree.learning.estimates import FEWEST_PATIENTS, Estimate
from phenotree.report.wording import counted, interval, joined, number, percent
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.curves import curves
from phenotree.trajectories.measures import Measure


def segments(cohort: PlacedCohort) -> pd.DataFrame:
    """Each segment's leading features, size and first outcome."""
    table = pd.DataFrame(cohort.segment_names.items(), columns=["Segment", "Leading features"])
    table[f"{cohort.unit.capitalize()}s"] = [
        size(cohort, cohort.segment == s) for s in table["Segment"]
    ]
    for outcome in cohort.outcomes[:1]:
        risks = cohort.means_by_segment([outcome])
        table[f"{outcome.label} (95% interval)"] = [
            written(risks, (row, 0), outcome) for row in range(len(table))
        ]
    return table


def trajectories(cohort: PlacedCohort) -> pd.DataFrame:
    """Each trajectory's route, size and first outcome at its start and its end."""
    routes = cohort.routes
    table = pd.DataFrame(cohort.trajectory_names.items(), columns=["Trajectory", "Leads towards"])
    paths = routes.trajectories().values()
    table["Segments"] = [" → ".join(map(str, routes.segments_along(path))) for path in paths]
    table[f"{cohort.unit.capitalize()}s"] = [
        size(cohort, rows) for rows in cohort.on_trajectory.values()
    ]
    for outcome in cohort.outcomes[:1]:
        smooth = curves(cohort, [outcome]).values()
        for where, point in (("start", 0), ("end", -1)):
            table[f"{outcome.label}, at the {where}"] = [
                written(along.estimate, (point, 0), outcome) for along in smooth
            ]
    return table


def tree_finding(cohort: PlacedCohort) -> list[str]:
    model, count = cohort.model, len(cohort.routes.segments)
    shape = f"a tree of {count} segments" if count > 1 else "one unbranched curve"
    return [
        f"The {counted(len(cohort.table), cohort.unit)} lie along {shape}, drawn through "
        f"{counted(cohort.points.shape[1], 'principal component')} that hold "
        f"{percent(model.embedding_.variance_kept)} of the variance.",
        risk_by_segment(cohort),
    ]


def risk_by_segment(cohort: PlacedCohort) -> str:
    if not cohort.outcomes:
        return ""
    outcome = cohort.outcomes[0]
    risks = cohort.means_by_segment([outcome])
    if (~np.isnan(risks.value)).sum() < 2:
        return ""
    low, high = (
        f"{written(risks, (row, 0), outcome)} in segment {cohort.routes.segments[row]} "
        f"({cohort.segment_names[cohort.routes.segments[row]]})"
        for row in (int(np.nanargmin(risks.value)), int(np.nanargmax(risks.value)))
    )
    return f"{outcome.label} ranges from {low} to {high}. No outcome shaped the tree."


def root_statement(cohort: PlacedCohort) -> str:
    rule = cohort.model.root_rule_
    text = f"Pseudotime starts at node {cohort.routes.root}: {rule}."
    for outcome in cohort.model.follow_up_.outcomes[:1]:
        text += f" The outcome counted is “{outcome.definition}”."
    return text


def pseudotime_finding(cohort: PlacedCohort) -> list[str]:
    names = cohort.trajectory_names
    ways = joined(f"{letter} ({name})" for letter, name in names.items())
    lead = "trajectory leads" if len(names) == 1 else "trajectories lead"
    paragraphs = [
        f"Through {counted(len(cohort.table), cohort.unit)}, {len(names)} {lead} away from "
        f"{cohort.model.root_rule_}: {ways}."
    ]
    for outcome in cohort.outcomes[:1]:
        ends = {
            letter: along.estimate
            for letter, along in curves(cohort, [outcome]).items()
            if len(along.pseudotime) and not np.isnan(along.estimate.value[[0, -1]]).any()
        }
        if ends:
            letter = max(ends, key=lambda letter: ends[letter].value[-1, 0])
            start, end = (written(ends[letter], (point, 0), outcome) for point in (0, -1))
            paragraphs.append(
                f"{outcome.label} ends highest on {letter}, going from {start} at its start to "
                f"{end} at its end. Brackets give 95% intervals."
            )
    return paragraphs


def size(cohort: PlacedCohort, rows: np.ndarray) -> str:
    few = 0 < len(np.unique(cohort.patients[rows])) < FEWEST_PATIENTS
    return f"under {FEWEST_PATIENTS} patients" if few else f"{rows.sum():,}"


def written(estimate: Estimate, index: tuple[int, int], measure: Measure) -> str:
    if not estimate.value.size:
        return number(np.nan)
    return interval(*(field[index] for field in estimate), is_share=measure.is_share)
