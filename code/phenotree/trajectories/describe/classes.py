"""Classes of patients by their outcomes alone, from a tree of their own."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenotree.geometry.tree.estimator import PrincipalTree
from phenotree.geometry.tree.placement import project
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.geometry.tree.tidying import tidy
from phenotree.stats.significance import q_values
from phenotree.tables.quantifier import Quantifier
from phenotree.trajectories.associations import contrasts
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.measures import Measure, in_sentence
from phenotree.trajectories.describe.naming import leading_features

_FEW_PATTERNS, _SMALLEST_CLASS = 8, 10


class Classes(NamedTuple):
    #: For each row, its class's place in `names`, or −1 if an outcome is unknown.
    of_row: np.ndarray
    names: list[str]

    def measures(self) -> list[Measure]:
        return [
            Measure(
                "class",
                name,
                np.where(self.of_row < 0, np.nan, self.of_row == index),
                True,
                "outcome",
            )
            for index, name in enumerate(self.names)
        ]

    def by_segment(self, cohort: PlacedCohort) -> pd.DataFrame:
        """Test each class in each segment exactly. `enrichment` is (O − E) / (O + E)."""
        first, measures = cohort.first_rows, self.measures()
        member = cohort.by_segment[:, first]
        values = np.column_stack([measure.values[first] for measure in measures])
        groups = dict(zip(cohort.routes.segments, member, strict=True))
        table = contrasts(cohort, values, measures, groups)
        table = table.rename(columns={"group": "segment", "variable": "class"})
        return table[["segment", "class", "mean", "rest", "enrichment", "p"]].assign(
            q=q_values(table["p"].to_numpy()),
            withheld=cohort.withheld(member, measures, first).ravel(),
        )


def outcome_classes(cohort: PlacedCohort) -> Classes:
    """Grow a tree through the outcomes, and take its segments as classes.

    Patients with no event are one class. They are all alike, so they would only sit on a fork.

    Parameters
    ----------
    cohort
        A placed cohort.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort
    >>> table = pt.datasets.simulate_cohort(100).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> outcome_classes(PlacedCohort(model, table)).names[0]
    'no event'
    """
    outcomes = cohort.outcomes
    of_row, names = np.full(len(cohort), -1), list[str]()
    if not outcomes:
        return Classes(of_row, names)
    values = np.column_stack([outcome.values for outcome in outcomes])
    rest = ~np.isnan(values).any(axis=1)
    segments = np.zeros(len(values), dtype=int)
    segments[rest] = _segments(values[rest])
    if all(outcome.is_proportion for outcome in outcomes):
        of_row[rest & ~values.any(axis=1)], names = 0, ["no event"]
        rest &= values.any(axis=1)
    members = [rest & (segments == number) for number in np.unique(segments[rest])]
    nameable = [
        replace(
            each,
            role="variable",
            phrases=(subject, "") if each.is_proportion else (f"high {subject}", f"low {subject}"),
        )
        for each in outcomes
        for subject in [in_sentence(each.label)]
    ]
    for rows, name in zip(
        members, leading_features(nameable, members, [~m for m in members]), strict=True
    ):
        name = "other outcomes" if name in ("unremarkable", "all patients") else name
        names += [name] * (name not in names)
        of_row[rows] = names.index(name)
    return Classes(of_row, names)


def _segments(values: np.ndarray) -> np.ndarray:
    patterns, which = np.unique(values, axis=0, return_inverse=True)
    if len(patterns) <= _FEW_PATTERNS:  # A tree through so few points would not fork between them.
        return np.where(np.bincount(which)[which] >= _SMALLEST_CLASS, which, -1)
    if values.shape[1] < 2:
        return (values[:, 0] > np.median(values)).astype(int)
    # Z-scores, so that each complication can draw a branch of its own, however rare.
    scores = Quantifier(standardise=True).fit_transform(pd.DataFrame(values)).to_numpy()
    tree = PrincipalTree(
        n_nodes=min(3 * scores.shape[1] + 1, 40), stretch=0.005, bend=0.05, branch_penalty=0
    ).fit(scores)
    smallest = max(_SMALLEST_CLASS, round(0.02 * len(scores)))
    skeleton = tidy(Skeleton(tree.nodes_, tree.edges_), scores, smallest)
    segments = skeleton.edge_segments()[project(scores, skeleton).edge]
    # One segment can run from one complication to another, so each that is common gets its own.
    parts = segments * (scores.shape[1] + 1)
    leading = parts + 1 + scores.argmax(axis=1)
    return np.where(np.bincount(leading)[leading] >= smallest, leading, parts)
