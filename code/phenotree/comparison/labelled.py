"""A table made ready for comparison: features, a yes/no label, and groups."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_number, listing
from phenotree.learning.splits import sample_groups
from phenotree.tables.cells import as_numbers, count_levels, is_missing, level_key
from phenotree.tables.io.reading import as_table, find_column
from phenotree.tables.kinds import EMPTY, KindSpec, infer_schema
from phenotree.tables.outcomes import Outcome, is_unknown
from phenotree.tables.roles import Names, assign_roles, group_numbers
from phenotree.tables.schema import Schema

_FEWEST_IN_CLASS = 10


@dataclass(frozen=True)
class Labelled:
    """The rows that have a label."""

    features: pd.DataFrame
    labels: np.ndarray
    groups: np.ndarray
    outcome: Outcome
    kinds: dict[Hashable, KindSpec]
    #: Of all the labelled rows, for describing them. Each split infers its own from training rows.
    schema: Schema
    n_unlabelled: int

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        *,
        label: Hashable,
        group: Hashable | None = None,
        ignore: Names = None,
        positive: object = None,
        kinds: Mapping[Any, KindSpec] | None = None,
        gap_means: Mapping[Any, float] | None = None,
    ) -> Self:
        if label is None:
            raise InputError(
                "The comparison needs a yes/no label. Name one with --outcome or label."
            )
        table = as_table(table)
        roles = assign_roles(table, label=label, group=group, ignored=ignore)
        outcome = _binary_outcome(table[find_column(table, label)], positive)
        values = outcome.values(table)
        known = ~np.isnan(values)
        # In order of name, so that the order of the file's columns cannot affect any seeded step.
        features = table.loc[
            known, sorted((name for name in table if name not in roles), key=level_key)
        ]
        for name, value in (gap_means or {}).items():
            check_number(f"What a gap in {name!r} means", value, -np.inf)
            if (name := find_column(table, name)) in features:
                features[name] = np.where(
                    is_missing(features[name]), value, as_numbers(features[name])
                )
        stated = {find_column(table, name): spec for name, spec in (kinds or {}).items()}
        stated = {name: spec for name, spec in stated.items() if name in features}
        schema = infer_schema(features, stated)
        if empty := [name for name, reason in schema.left_out.items() if reason == EMPTY]:
            raise InputError(
                f"No imputer can fill an empty column: {listing(empty)}. Ignore or remove it."
            )
        groups = group_numbers(table[known], group)
        return cls(
            features[schema.names],
            values[known] == 1,
            groups,
            outcome,
            stated,
            schema,
            int((~known).sum()),
        )

    def sample(self, most_rows: int, rng: np.random.Generator) -> Self:
        rows = sample_groups(self.groups, most_rows, rng)
        if (fewest := min(self.labels[rows].sum(), (~self.labels[rows]).sum())) < _FEWEST_IN_CLASS:
            advice = " A higher effort compares more rows." if len(rows) < len(self.labels) else ""
            raise InputError(
                f"Too few rows: {len(rows):,} labelled rows are compared, and one class has only "
                f"{fewest} of them. Each needs {_FEWEST_IN_CLASS}.{advice}"
            )
        return replace(
            self,
            features=self.features.iloc[rows],
            labels=self.labels[rows],
            groups=self.groups[rows],
        )


def _binary_outcome(cells: pd.Series, positive: object) -> Outcome:
    levels = {level: count for level, count in count_levels(cells).items() if not is_unknown(level)}
    if len(levels) < 2:
        problem = f"has one class only, {listing(levels)}" if levels else "is empty"
        raise InputError(f"The label {cells.name!r} {problem}. A comparison needs two classes.")
    if len(levels) > 2 and positive is None:
        raise InputError(
            f"The label {cells.name!r} is not binary: it has {len(levels):,} values. "
            "Name the positive ones, as in --outcome COL=LEVEL or positive=[...]."
        )
    try:
        return Outcome.of(cells, positive)
    except InputError:
        if positive is not None:
            raise
        # MCC and AUC are the same either way round, so no harm comes of taking the rarer.
        return Outcome.of(cells, list(levels)[1])
