"""The tree, its segments and its trajectories."""

import numpy as np
import pandas as pd

from phenotree.report.wording import counted, joined, number, percent, stated_p
from phenotree.stats.disclosure import WITHHELD
from phenotree.stats.estimates import Estimate
from phenotree.trajectories.associations import associations
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.curves import curves
from phenotree.trajectories.describe.event_order import NO_TRAJECTORY
from phenotree.trajectories.describe.measures import Measure
from phenotree.trajectories.narrative.subtypes import shape_statement, subtype_evidence
from phenotree.trajectories.study import Assessment
from phenotree.trajectories.validate.complexity import accuracy_and_complexity
from phenotree.trajectories.validate.structure import (
    ALPHA,
    BRANCHING,
    CLUSTERS,
    GRADIENT,
    NO_STRUCTURE,
)


def segment_table(cohort: PlacedCohort) -> pd.DataFrame:
    """Each segment's leading features, size and first outcome."""
    table = pd.DataFrame(
        cohort.segment_names.items(), columns=[cohort.part.capitalize(), "Leading features"]
    )
    if cohort.has_subtypes:
        table = table.rename(columns={"Leading features": "Name"})
        table["Defining variables"] = list(map(", ".join, cohort.subtype_features))
    table[f"{cohort.unit.capitalize()}s"] = _sizes(
        cohort.by_segment, cohort.grouping(cohort.by_segment).hidden_sizes
    )
    for outcome in cohort.outcomes[:1]:
        risks = cohort.means(cohort.by_segment, [outcome])
        table[f"{outcome.label} (95% interval)"] = [
            WITHHELD if is_hidden else written(risks, (row, 0), outcome)
            for row, is_hidden in enumerate(cohort.withheld(cohort.by_segment, [outcome])[:, 0])
        ]
    if cohort.has_subtypes:
        table = table.join(subtype_evidence(cohort).drop(columns="Subtype"))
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
    member = cohort.by_trajectory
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
        return [
            shape_statement(cohort),
            "Each subtype holds more patients than tables without subtypes would put there, and "
            "was found again in separate halves of the patients.",
        ]
    if shape.topology == "line":
        proportion = geometry.embedding.variances[0] / geometry.embedding.variances.sum()
        return [
            "No subtype beats tables that have none. So the "
            "patients are ordered along the first principal component, which holds "
            f"{percent(proportion)} of the variance.",
            "The patients differ in other ways too, but those form no branches. To draw a tree "
            "all the same, as a description, run again with --set n_nodes=30 --set min_support=0.",
        ]
    if geometry.tree is None:
        return ["The cohort holds no subtypes. It runs along one gradient, which is curved."]
    explained = accuracy_and_complexity(cohort)["variance_explained"].iloc[-1]
    return [
        f"A {shape.topology} of {shape.n_nodes} nodes was drawn, as asked. It runs through "
        f"{components} that hold {percent(geometry.embedding.variance_kept)} of the variance, "
        f"and explains {percent(explained)} of that.",
        "Whether its shape is real is the next page's question.",
    ]


def is_finding(cohort: PlacedCohort, verdict: str | None) -> bool:
    """Say whether the shape on the map is the one that the cohort was shown to have."""
    if cohort.has_subtypes:
        return True
    return verdict == BRANCHING if cohort.is_branched else verdict in (GRADIENT, None)


def caveat(cohort: PlacedCohort, verdict: str | None) -> str:
    """Say so if the map's branches, or the map itself, are not to be read as findings."""
    if cohort.model.outcomes_in_tree:
        return (
            "The outcomes shaped this tree, as in the published analysis. Their pattern on it "
            "proves nothing."
        )
    if cohort.has_subtypes:
        return ""
    if verdict == NO_STRUCTURE:
        return "The cohort has no structure, so what follows is a description and not a finding."
    if verdict in (BRANCHING, CLUSTERS):
        return (
            "The cohort has subtypes, but this shape was drawn as asked, and its parts were not "
            "tested. Leave n_nodes and topology unset to see the subtypes."
        )
    if cohort.is_branched:
        return (
            "Branching has not been shown. The segments divide up the cohort, but are not findings."
        )
    return ""


def unrelated_outcome(cohort: PlacedCohort, assessment: Assessment) -> str:
    """Say so if the first outcome does not go with the structure."""
    if not cohort.outcomes:
        return ""
    label, areas = cohort.outcomes[0].label, assessment.areas
    # A small subtype of high risk hardly moves an AUC, so subtypes go by their own test.
    if len(areas) and not cohort.has_subtypes:
        auc, low, high = areas[["auc", "low", "high"]].iloc[0]
        evidence = f"AUC {auc:.2f}, {low:.2f} to {high:.2f}, in unseen patients" * int(low <= 0.5)
    else:
        p = associations(cohort).overall["p"].iloc[0]
        evidence = stated_p(p) if p > ALPHA else ""
    if not evidence:
        return ""
    subject = f"The {cohort.part}s show" if cohort.is_branched else "The gradient shows"
    return (
        f"{subject} no relation to the outcome, “{label}” ({evidence}). "
        f"Do not read the {cohort.part}s as grades of severity."
    )


def map_caption(cohort: PlacedCohort) -> str:
    signs = " The star is the root, and each letter ends a trajectory." * bool(cohort.on_trajectory)
    if cohort.is_clustered:
        return (
            "The patients' density, in the plane that best tells the clusters apart. Clusters "
            f"that overlap here differ in other directions.{signs}"
        )
    gaps = " The line is broken where no patients lie." * bool(cohort.routes.void_edges)
    return f"The tree laid flat, with its patients in tiles beside it.{signs}{gaps}"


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
    text = f"Pseudotime starts at node {cohort.routes.root}: {cohort.model.root_rule_}."
    if not cohort.on_trajectory:
        text = NO_TRAJECTORY
    elif untimed := np.unique(cohort.segment[np.isnan(cohort.pseudotime)]).tolist():
        text += f" No patients lie on the way to subtype {joined(untimed)}, so it has none there."
    for endpoint in cohort.data.endpoints[:1]:
        text += f" The outcome counted is “{endpoint.outcome.definition}”."
    return text


def pseudotime_finding(cohort: PlacedCohort, assessment: Assessment) -> list[str]:
    names, verdict = cohort.trajectory_names, assessment.verdict
    if not names:
        return [NO_TRAJECTORY]
    ways = joined(
        f"“{name}” ({letter})" if len(names) > 1 else f"“{name}”" for letter, name in names.items()
    )
    paragraphs = [caveat(cohort, verdict)]
    if not is_finding(cohort, verdict):
        return paragraphs
    paragraphs.append(
        f"Pseudotime starts from {cohort.model.root_rule_}, and leads towards {ways}."
    )
    if unrelated := unrelated_outcome(cohort, assessment):
        return [*paragraphs, unrelated]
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
    return measure.write_interval(*(field[index] for field in estimate))
