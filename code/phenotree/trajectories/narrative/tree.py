"""The tree, its segments and its trajectories."""

import numpy as np
import pandas as pd

from phenotree.report.wording import counted, interval, joined, number, percent
from phenotree.stats.disclosure import WITHHELD
from phenotree.stats.estimates import Estimate
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.curves import curves
from phenotree.trajectories.describe.measures import Measure
from phenotree.trajectories.validate.complexity import accuracy_and_complexity
from phenotree.trajectories.validate.structure import BRANCHING, NO_STRUCTURE


def segment_table(cohort: PlacedCohort) -> pd.DataFrame:
    """Each segment's leading features, size and first outcome."""
    table = pd.DataFrame(
        cohort.segment_names.items(), columns=[cohort.part.capitalize(), "Leading features"]
    )
    table[f"{cohort.unit.capitalize()}s"] = _sizes(
        cohort.by_segment, cohort.grouping(cohort.by_segment).hidden_sizes
    )
    for outcome in cohort.outcomes[:1]:
        risks = cohort.means(cohort.by_segment, [outcome])
        table[f"{outcome.label} (95% interval)"] = [
            WITHHELD if is_hidden else written(risks, (row, 0), outcome)
            for row, is_hidden in enumerate(cohort.withheld(cohort.by_segment, [outcome])[:, 0])
        ]
    return table


def trajectory_table(cohort: PlacedCohort) -> pd.DataFrame:
    """Each trajectory's route, size and first outcome at its start and its end."""
    routes = cohort.routes
    table = pd.DataFrame(cohort.trajectory_names.items(), columns=["Trajectory", "Leads towards"])
    paths = routes.trajectories().values()
    table[f"{cohort.part.capitalize()}s"] = [
        " → ".join(map(str, routes.segments_along(path))) for path in paths
    ]
    # A trajectory's size is a sum of segments, so it could give a withheld one away.
    member = np.array(list(cohort.on_trajectory.values()))
    in_hidden = cohort.by_segment[cohort.grouping(cohort.by_segment).hidden_sizes].any(axis=0)
    hidden = (member & in_hidden).any(axis=1) & ~member.all(axis=1)
    table[f"{cohort.unit.capitalize()}s"] = _sizes(
        member, hidden | cohort.grouping(member).hidden_sizes
    )
    for outcome in cohort.outcomes[:1]:
        smooth = curves(cohort, [outcome]).values()
        for where, point in (("start", 0), ("end", -1)):
            table[f"{outcome.label}, at the {where}"] = [
                written(along.estimate, (point, 0), outcome) for along in smooth
            ]
    return table


def shape_finding(cohort: PlacedCohort) -> list[str]:
    geometry = cohort.model.geometry_
    shape, components = (
        geometry.shape,
        counted(cohort.points.shape[1], "principal component"),
    )
    if geometry.subtypes:
        return [f"The cohort holds {counted(len(cohort.model.subtypes_), 'subtype')}."]
    if shape.topology == "line":
        proportion = geometry.embedding.variances[0] / geometry.embedding.variances.sum()
        return [
            "No subtype beats tables that have none. So the "
            "patients are ordered along the first principal component, which holds "
            f"{percent(proportion)} of the variance.",
            "The patients differ in other ways too, but those form no branches. To draw a tree "
            "all the same, as a description, run again with --set n_nodes=30 --set min_support=0.",
        ]
    why = "was drawn, as asked" if cohort.model.n_nodes else "follows the bend of the cohort"
    explained = accuracy_and_complexity(cohort)["variance_explained"].iloc[-1]
    return [
        f"A {shape.topology} of {shape.n_nodes} nodes {why}. It runs through {components} that "
        f"hold {percent(geometry.embedding.variance_kept)} of the variance, and explains "
        f"{percent(explained)} of that.",
        "Whether its shape is real is the next page's question.",
    ]


def caveat(cohort: PlacedCohort, verdict: str | None) -> str:
    """Say so if the map's branches, or the map itself, are not to be read as findings."""
    if cohort.model.outcomes_in_tree:
        return (
            "The outcomes shaped this tree, as in the published analysis. Their pattern on it "
            "proves nothing."
        )
    if verdict == NO_STRUCTURE:
        return "The cohort has no structure, so what follows is a description and not a finding."
    if cohort.is_branched and verdict != BRANCHING:
        return (
            "Branching has not been shown. The segments divide up the cohort, but are not findings."
        )
    return ""


def map_finding(cohort: PlacedCohort, verdict: str | None) -> list[str]:
    parts = counted(len(cohort.routes.segments), cohort.part)
    lie = (
        f"fall into {parts}"
        if cohort.is_branched
        else f"lie along one gradient, compared here in {parts}"
    )
    return [
        caveat(cohort, verdict),
        f"The {counted(len(cohort), cohort.unit)} {lie}. {risk_by_segment(cohort)}",
    ]


def risk_by_segment(cohort: PlacedCohort) -> str:
    if not cohort.outcomes:
        return ""
    outcome = cohort.outcomes[0]
    risks = cohort.means(cohort.by_segment, [outcome])
    if (~np.isnan(risks.value)).sum() < 2:
        return ""
    low, high = (
        f"{written(risks, (row, 0), outcome)} in {cohort.part} {cohort.routes.segments[row]} "
        f"({cohort.segment_names[cohort.routes.segments[row]]})"
        for row in (int(np.nanargmin(risks.value)), int(np.nanargmax(risks.value)))
    )
    return f"{outcome.label} ranges from {low} to {high}."


def root_statement(cohort: PlacedCohort) -> str:
    rule = cohort.model.root_rule_
    text = f"Pseudotime starts at node {cohort.routes.root}: {rule}."
    for endpoint in cohort.data.endpoints[:1]:
        text += f" The outcome counted is “{endpoint.outcome.definition}”."
    return text


def pseudotime_finding(cohort: PlacedCohort, verdict: str | None) -> list[str]:
    names = cohort.trajectory_names
    ways = joined(
        f"“{name}” ({letter})" if len(names) > 1 else f"“{name}”" for letter, name in names.items()
    )
    paragraphs = [caveat(cohort, verdict)]
    if verdict == NO_STRUCTURE or (cohort.is_branched and verdict != BRANCHING):
        return paragraphs
    paragraphs.append(
        f"Pseudotime starts from {cohort.model.root_rule_}, and leads towards {ways}."
    )
    for outcome in cohort.outcomes[:1]:
        ends = {
            letter: along.estimate
            for letter, along in curves(cohort, [outcome]).items()
            if len(along.pseudotime) and not np.isnan(along.estimate.value[[0, -1]]).any()
        }
        if ends:
            letter = max(ends, key=lambda letter: ends[letter].value[-1, 0])
            start, end = (written(ends[letter], (point, 0), outcome) for point in (0, -1))
            where = f" on {letter}, which ends highest" * (len(names) > 1)
            paragraphs.append(
                f"{outcome.label} goes from {start} to {end}{where}. Brackets give 95% intervals."
            )
    return paragraphs


def _sizes(member: np.ndarray, hidden: np.ndarray) -> list[str]:
    return [
        WITHHELD if is_hidden else f"{rows.sum():,}"
        for rows, is_hidden in zip(member, hidden, strict=True)
    ]


def written(estimate: Estimate, index: tuple[int, int], measure: Measure) -> str:
    if not estimate.value.size:
        return number(np.nan)
    return interval(*(field[index] for field in estimate), is_proportion=measure.is_proportion)
