"""Find the visits that fell after a patient's death, whether they are columns or rows."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phenotree.impute.by_design.questions import is_by_design
from phenotree.impute.by_design.skips import BY_CHANCE, SLIPS, Skip, amounts
from phenotree.tables.cells import level_key
from phenotree.tables.schema import Column, Schema

_DEATH = re.compile(r"(?i)death|(?<!stu)died|dead|deceased|mortality|expired|dth")
_LIFE = re.compile(r"(?i)alive|surviv")
_STATUS = re.compile(r"(?i)status|event|vital|outcome")
_UNIT = "time|day|week|month|year"
# "prothrombin_time" is no clock, and "age" no time of death.
_CLOCK = re.compile(
    rf"(?i)(\W|_|(?:{_UNIT}|visit|mo)s?|study|of|in|to|since|from|baseline|entry|event|last|contact"
    r"|surv(ival)?|overall|follow|up|fu|os|obs|d|t)+"
)
_TIME_OF_DEATH = re.compile(rf"(?i)(?=.*({_UNIT}|age|visit|wave))(?=.*(death|died|dth))")
# From the unit in a visit's name to that of the time of death: months to days, and so on.
_SCALES = (1, 30.44, 7, 365.25, 12, 1 / 12, 4.348, 1 / 4.348)

#: A repeated measurement: from its columns to the numbers in their names, in order.
type Series = dict[int, float]


class _Table(NamedTuple):
    schema: Schema
    codes: np.ndarray
    missing: np.ndarray

    def are_by_design(self, skips: list[Skip]) -> bool:
        """Judge the rules together, since few die before an early visit."""
        if not skips:
            return False
        covered = np.column_stack([s.covers(self.schema, self.codes, self.codes) for s in skips])
        missing = self.missing[:, [skip.column for skip in skips]]
        is_blank = (~missing[covered]).sum() <= 2 * SLIPS * covered.sum()
        return bool(is_blank) and is_by_design(missing[covered], ~missing[~covered], BY_CHANCE)


def find_visits_after_death(schema: Schema, codes: np.ndarray, targets: np.ndarray) -> list[Skip]:
    """Return the rules by which targets are blank because the patient had died."""
    table = _Table(schema, codes, np.isnan(codes))
    series = _repeated_measurements(schema)
    repeated = {index for each in series for index in each}
    times = [
        index
        for index, column in enumerate(schema.columns)
        if column.span and column.kind != "binary" and index not in repeated
        and (_CLOCK.fullmatch(str(column.name)) or _TIME_OF_DEATH.match(str(column.name)))
    ]  # fmt: skip
    deaths = [
        Skip(-1, index, dead)
        for index, column in enumerate(schema.columns)
        if (dead := _dead(column))
    ]
    skips = []
    if not deaths:
        # A time of death is itself the record of a death.
        of_death = [i for i in times if _TIME_OF_DEATH.match(str(schema.names[i]))]
        skips = [Skip(index) for index in of_death if table.missing[:, index].mean() >= 0.2]
    timed = [replace(death, time=time) for death in deaths for time in times]
    timed += [Skip(-1, time=skip.column) for skip in skips]
    wanted = set(targets.tolist()) - {*times, *(death.gate for death in deaths)}

    for each in [*series, *({index: np.nan} for index in sorted(wanted - repeated))]:
        if not wanted.isdisjoint(each):
            found = [_before_visits(table, each, death) for death in timed]
            found = [rules for rules in found if table.are_by_design(rules)]
            best: list[Skip] = max(found, key=len, default=[])
            skips += best or _after_last_visit(table, each, deaths)
    for death in timed:
        for visit in set(times) - {death.time}:
            if (amounts(schema, codes, visit) > amounts(schema, codes, death.time or 0)).any():
                rules = (replace(death, column=column, visit=visit) for column in sorted(wanted))
                skips += [rule for rule in rules if table.are_by_design([rule])]
    return skips


def _dead(column: Column) -> list[float]:
    """Return the codes that mean death, if the variable is a vital status."""
    name = str(column.name)
    if named := [
        float(i) for i, level in enumerate(column.levels) if _DEATH.search(level_key(level))
    ]:
        return named
    if column.kind != "binary":
        return []
    return (
        [1.0]
        if _DEATH.search(name)
        else [0.0]
        if _LIFE.search(name)
        else [1.0] * bool(_STATUS.search(name))
    )


def _repeated_measurements(schema: Schema) -> list[Series]:
    """Group the variables whose names differ only in a number, as `walk_m6` and `walk_m12` do."""
    groups = defaultdict[tuple[str, str], Series](dict)
    for index, name in enumerate(map(str, schema.names)):
        for number in re.finditer(r"\d+", name):
            groups[name[: number.start()], name[number.end() :]][index] = float(number[0])
    return [
        dict(sorted(each.items(), key=lambda item: item[1]))
        for each in groups.values()
        if len(each) > 1
    ]


def _before_visits(table: _Table, series: Series, death: Skip) -> list[Skip]:
    """Give each visit the time before which none of those who died had it."""
    time = amounts(table.schema, table.codes, death.time or 0)
    dead = replace(death, until=np.inf).covers(table.schema, table.codes, table.codes) & ~np.isnan(
        time
    )
    limits, blanks = {}, {}
    for column in series:
        blank, seen = (
            time[dead & rows] for rows in (table.missing[:, column], ~table.missing[:, column])
        )
        slips = int(SLIPS * min(len(blank), len(seen)))
        limits[column] = np.partition(seen, slips)[slips] if len(seen) else np.inf
        blanks[column] = blank[blank < limits[column]]
    # The numbers in the names are exact where they fit, and spare a visit missed just before death.
    for scale in _SCALES if len(series) > 1 else ():
        due = {column: scale * number for column, number in series.items()}
        explained = sum((blanks[column] <= due[column]).sum() for column in series)
        if explained >= 0.8 * sum(map(len, blanks.values())) and all(
            due[c] <= limits[c] for c in series
        ):
            return [replace(death, column=c, until=due[c]) for c in series if due[c] > 0]
    is_baseline = {
        column: len(series) > 1 and len(blanks[column]) == 1 for column in list(series)[:1]
    }
    return [
        replace(
            death,
            column=column,
            until=float(min(blank.max() * 2, (blank.max() + limits[column]) / 2)),
        )
        for column, blank in blanks.items()
        if len(blank) and not is_baseline.get(column)
    ]


def _after_last_visit(table: _Table, series: Series, deaths: list[Skip]) -> list[Skip]:
    """Without a time of death, take it to follow the last visit that the patient made."""
    columns = list(series)
    for death in deaths if len(columns) > 1 else []:
        dead, last = (
            death.covers(table.schema, table.codes, table.codes),
            table.missing[:, columns[-1]],
        )
        if (
            last[dead].sum() > dead.sum() / 2
            and is_by_design(last[dead], ~last[~dead], BY_CHANCE)
            and table.missing[dead, columns[0]].mean() < 0.5
        ):
            return [
                replace(death, column=column, later=columns[at + 1 :])
                for at, column in enumerate(columns)
                if at
            ]
    return []
