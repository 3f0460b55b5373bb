"""The cohort that every study takes in place of a raw table."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_choice
from phenotree.tables.cells import level_key
from phenotree.tables.cohort.follow_up import Endpoint, FollowUp
from phenotree.tables.cohort.patients import MAYBE_IDENTIFIER, find_identifiers, merge_copies
from phenotree.tables.cohort.statement import state_reading
from phenotree.tables.cohort.timeline import Timeline
from phenotree.tables.io.reading import as_table, find_column
from phenotree.tables.kinds import KindSpec, infer_schema
from phenotree.tables.outcomes import ConstantOutcomeError, Outcome
from phenotree.tables.roles import Names, as_list, assign_roles, group_numbers
from phenotree.tables.schema import Schema


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """A table interpreted once, into patients, visits, variables and outcomes on one timeline.

    Every array has an entry for each row of the table, in its order. Make one with `Cohort.of`.
    """

    #: As it was given. It serves to join results back, and to look up a column by `column`.
    table: pd.DataFrame
    #: The role of each column that has one, in the table's own spelling.
    roles: dict[Hashable, str]
    #: The columns that may describe patients, in order of name, so that the order of a file's
    #: columns cannot affect any seeded step.
    names: list[Hashable]
    #: The kinds that the user stated.
    kinds: dict[Hashable, KindSpec]
    #: Why each of these columns, which have no role, is no variable.
    identifiers: dict[Hashable, str]
    #: Each row's patient, numbered from 0.
    patients: np.ndarray
    #: The same, with copies of one patient under one number. Split, resample and test by these.
    groups: np.ndarray
    timeline: Timeline
    endpoints: Sequence[Endpoint]
    #: The variables as an earlier cohort defined them, if this one is to be read alike.
    known_schema: Schema | None = None

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        *,
        id: Hashable | None = None,
        outcomes: Names = None,
        events: Mapping[Any, Any] | None = None,
        time: Names = None,
        visit: Hashable | None = None,
        horizon: float | None = None,
        ignore: Names = None,
        describe: Names = None,
        kinds: Mapping[Any, KindSpec] | None = None,
        **other_roles: Names,
    ) -> Self:
        """Interpret a table. Columns in `other_roles`, such as `site="ward"`, are set aside."""
        table = as_table(table)
        if table.empty:
            raise InputError("The table has no rows or no columns.")
        time = [find_column(table, name) for name in as_list(time)]
        visit = None if visit is None else find_column(table, visit)
        roles = assign_roles(
            table, id=id, outcome=outcomes, time=time, visit=None if visit in time[:-1] else visit,
            ignored=ignore, described=describe, **other_roles,
        )  # fmt: skip
        if horizon is not None and not time:
            raise InputError("A horizon needs a column of follow-up times. Name one as time.")
        named = [name for name, role in roles.items() if role == "outcome"]
        follow_up = FollowUp(_read_outcomes(table, named, events, bool(time)), time, horizon)
        stated = {find_column(table, name): spec for name, spec in (kinds or {}).items()}
        names = [name for name in table if roles.get(name, "described") == "described"]
        patients = group_numbers(table, id)
        identifiers = find_identifiers(
            table[[name for name in names if name not in stated]],
            None if id is None else patients,
            [table[name] for name in named[:1] + time],
        )
        names = sorted((name for name in names if name not in identifiers), key=level_key)
        timeline, endpoints = _follow(table, patients, visit, follow_up)
        for endpoint in endpoints:
            endpoint.check_horizon()
        groups = merge_copies(table[names], patients)
        return cls(table, roles, names, stated, identifiers, patients, groups, timeline, endpoints)

    @classmethod
    def like(
        cls,
        table: pd.DataFrame,
        roles: Mapping[Hashable, str],
        schema: Schema,
        follow_up: FollowUp,
        kinds: Mapping[Any, KindSpec] | None = None,
    ) -> Self:
        """Read a table as an earlier cohort was read. Any column may be absent."""
        table = as_table(table)
        own = {level_key(name): name for name in table}

        def present(names: Names) -> list[Hashable]:
            keys = {name: level_key(name) for name in as_list(names)}
            return [name if name in table else own[key] for name, key in keys.items() if key in own]

        roles = {here: role for name, role in roles.items() for here in present([name])}
        stated = {here: spec for name, spec in (kinds or {}).items() for here in present([name])}
        names = [name for name in present(schema.names) if roles.get(name) != "outcome"]
        schema = replace(schema, columns=[each for each in schema.columns if present([each.name])])
        time, outcomes = present(follow_up.time), follow_up.outcomes
        if follow_up.time is not None and not (
            len(time) == len(as_list(follow_up.time)) and present([outcomes[0].name])
        ):
            time, outcomes = [], outcomes[1:]
        outcomes = [outcome for outcome in outcomes if present([outcome.name])]
        column_for = {role: name for name, role in roles.items()}
        patients = group_numbers(table, column_for.get("id"))
        timeline, endpoints = _follow(
            table, patients, column_for.get("visit"), FollowUp(outcomes, time, follow_up.horizon)
        )
        names, groups = sorted(names, key=level_key), merge_copies(table[names], patients)
        found = {name: why for name, why in schema.left_out.items() if why == MAYBE_IDENTIFIER}
        return cls(
            table, roles, names, stated, found, patients, groups, timeline, endpoints, schema
        )

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: np.ndarray) -> Self:
        """Return some rows, by position or mask. Kinds are inferred afresh, from them alone."""
        return replace(
            self,
            table=self.table.iloc[rows],
            patients=pd.factorize(self.patients[rows])[0],
            groups=pd.factorize(self.groups[rows])[0],
            timeline=self.timeline.take(rows),
            endpoints=[endpoint.take(rows) for endpoint in self.endpoints],
            known_schema=None,
        )

    @property
    def variables(self) -> pd.DataFrame:
        """The cells of the columns in `names`."""
        return self.table[self.names]

    @cached_property
    def schema(self) -> Schema:
        """The kind of each usable variable, and why the others are left out."""
        if self.known_schema is not None:
            return self.known_schema
        if not self.names:
            raise InputError(
                "No usable variable is left once the id, outcomes and time are set aside."
            )
        stated = {name: self.kinds[name] for name in self.names if name in self.kinds}
        schema = infer_schema(self.variables, stated)
        return replace(schema, left_out=schema.left_out | self.identifiers)

    @cached_property
    def codes(self) -> np.ndarray:
        """The variables of `schema` as numbers. Shared, and so read-only."""
        codes = self.schema.encode(self.table)
        codes.flags.writeable = False
        return codes

    def encode(self, schema: Schema) -> np.ndarray:
        """Return the codes of any columns as `schema` defines them, such as a training fold's."""
        if "codes" in vars(self):
            if list(schema.columns) == list(self.schema.columns):
                return self.codes
            ours = {each.name: (index, each) for index, each in enumerate(self.schema.columns)}
            if all(each.name in ours and ours[each.name][1] == each for each in schema.columns):
                return self.codes[:, [ours[name][0] for name in schema.names]]
        return schema.encode(self.table)

    def column(self, name: Hashable) -> pd.Series:
        """Return the cells of a column that an option names, such as the id or a site."""
        return self.table[find_column(self.table, name)]

    def named(self, role: str) -> list[Hashable]:
        return [name for name, its_role in self.roles.items() if its_role == role]

    @property
    def n_patients(self) -> int:
        return int(self.patients.max(initial=-1)) + 1

    @property
    def n_copies(self) -> int:
        """The number of patients who repeat another."""
        return self.n_patients - int(self.groups.max(initial=-1)) - 1

    @cached_property
    def first_rows(self) -> np.ndarray:
        """The position of each group's first visit, for tests that need independent rows."""
        return self.timeline.first_rows(self.groups)

    @property
    def follow_up(self) -> FollowUp:
        """How the outcomes were read, for `Cohort.like`."""
        outcomes = [endpoint.outcome for endpoint in self.endpoints]
        if not outcomes or self.endpoints[0].times is None:
            return FollowUp(outcomes)
        time = self.named("time")
        return FollowUp(outcomes, time[0] if len(time) == 1 else time, self.endpoints[0].horizon)

    def reading(self, labels: Mapping[str, str] | None = None) -> str:
        """State how the table was read, as in "Event: died (140). Censored: 172." """
        return state_reading(
            self.endpoints,
            self.timeline,
            self.patients,
            self.groups,
            self.identifiers,
            labels or {},
        )


def _read_outcomes(
    table: pd.DataFrame, names: list[Hashable], events: Mapping[Any, Any] | None, has_time: bool
) -> list[Outcome]:
    stated = {find_column(table, name): level for name, level in (events or {}).items()}
    for name in stated:
        check_choice("outcome", name, names)
    outcomes = []
    for name in names:
        is_first = name == names[0]
        try:
            outcomes.append(
                Outcome.of(table[name], stated.get(name), has_time=has_time and is_first)
            )
        except ConstantOutcomeError:
            if is_first:  # Among many complications, one that nobody had is no reason to stop.
                raise
    return outcomes


def _follow(
    table: pd.DataFrame, patients: np.ndarray, visit: Hashable | None, follow_up: FollowUp
) -> tuple[Timeline, list[Endpoint]]:
    time = follow_up.time if follow_up.outcomes else []
    timeline = Timeline.of(table, patients, visit, time)
    endpoints = [
        Endpoint.timed(each, each.status(table), patients, timeline, time[-1], follow_up.horizon)
        if time and not index
        else Endpoint.untimed(each, each.status(table), patients)
        for index, each in enumerate(follow_up.outcomes)
    ]
    return timeline, endpoints
