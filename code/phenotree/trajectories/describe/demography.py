"""Is a gradient or a subtype mostly a matter of age, sex or site?"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from phenotree.tables.kinds import describe_column
from phenotree.tables.schema import Column, Schema
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.adjusted import Adjusted, design_of
from phenotree.trajectories.describe.measures import is_demographic

# Of the variation: all such columns together, and what one must add to be named.
_NOTABLE, _OWN_PART = 0.25, 0.03


class Demography(NamedTuple):
    #: A subtype's number, or None for pseudotime.
    segment: int | None
    columns: list[Hashable]
    explained: float


def demography(cohort: PlacedCohort) -> list[Demography]:
    """Return what age, sex and site explain much of, where they were not adjusted for."""
    first = cohort.first_rows
    designs = {
        column.name: design_of([column], cohort.data.encode(Schema([column]))[first])
        for column in _candidates(cohort)
    }
    targets: dict[int | None, np.ndarray] = {None: cohort.pseudotime}
    if cohort.has_subtypes:
        targets = dict(zip(cohort.routes.segments, cohort.by_segment * 1.0, strict=True))
    found = (_explain(segment, values[first], designs) for segment, values in targets.items())
    return [each for each in found if each.explained >= _NOTABLE]


def _explain(
    segment: int | None, values: np.ndarray, designs: dict[Hashable, np.ndarray]
) -> Demography:
    """Add columns one at a time, while each explains more."""
    best = Demography(segment, [], 0.0)
    while trials := [[*best.columns, name] for name in designs if name not in best.columns]:
        explained = [
            Adjusted(
                values, np.hstack([designs[name] for name in names]), is_proportion=bool(segment)
            ).explained()
            for names in trials
        ]
        if max(explained) < best.explained + _OWN_PART:
            break
        best = Demography(segment, trials[int(np.argmax(explained))], max(explained))
    return best


def _candidates(cohort: PlacedCohort) -> Iterator[Column]:
    """An ignored site can still drive the variables that were kept."""
    known = {column.name: column for column in cohort.model.screening_.usable.columns}
    adjusted = [column.name for column in cohort.covariates]
    for name, cells in cohort.table.items():
        role = cohort.data.roles.get(name)
        if name in adjusted or role not in (None, "described", "ignored"):
            continue
        if is_demographic(name) or is_demographic(cohort.label(name)):
            column = describe_column(cells) if role == "ignored" else known.get(name)
            if isinstance(column, Column):
                yield column
