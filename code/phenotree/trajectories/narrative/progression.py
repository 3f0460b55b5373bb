"""Speeds, times from stage to stage, and forecasts, in words and tables."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from phenotree.report.wording import NOT_ESTIMABLE, interval, level_labels, number, percent
from phenotree.stats.disclosure import WITHHELD, is_small
from phenotree.tables.cells import level_key
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.progression.speed import EVERYONE, Progression

type Comparisons = Mapping[Hashable, pd.DataFrame]


def reading_unit(progression: Progression) -> tuple[str, float]:
    """Name a stretch of time over which a speed is easy to read, and give its length in visit's."""
    clock = progression.clock
    if clock.unit_name == "day" and clock.typical_span > 365:
        return "year", 365.25
    length = 10.0 ** max(np.floor(np.log10(clock.typical_span)), 0)
    if length < 100:
        return clock.unit_name, 1
    return f"{length:,.0f} {clock.unit_name}s", length


def speed_rows(progression: Progression, comparisons: Comparisons) -> pd.DataFrame:
    """Stack every speed, per `reading_unit`, under names for readers."""
    cohort, speeds = progression.cohort, progression.speeds
    names = {name: f"Trajectory {name}" for name in speeds.index} | {EVERYONE: "All patients"}
    tables = [speeds.rename(index=names).assign(family=-1)]
    for family, (column, table) in enumerate(comparisons.items()):
        levels = level_labels(cohort.labels, column)
        arms = [f"{cohort.label(column)}: {levels.get(level_key(n), n)}" for n in table.index]
        tables.append(table.set_axis(arms).assign(family=family))
    rows = pd.concat(tables)
    amounts = rows.columns.drop(["patients", "family"])
    return rows.assign(**rows[amounts] * reading_unit(progression)[1])


def speed_table(progression: Progression, comparisons: Comparisons) -> pd.DataFrame:
    rows, unit = speed_rows(progression, comparisons), reading_unit(progression)[0]
    # A count just short of the total would give away how few were left out.
    total, sums = rows["patients"].max(), rows.groupby("family")["patients"].transform("sum")
    is_hidden = is_small(total - rows["patients"]) | is_small(total - sums)
    table = {
        "Group": rows.index,
        "Patients seen twice": np.where(
            is_hidden, WITHHELD, rows["patients"].map("{:,.0f}".format)
        ),
        f"Pseudotime per {unit} (95% interval)": _intervals(rows, "speed", ""),
    }
    if "difference" in rows:
        written = _intervals(rows, "difference", "difference_")
        table["Difference from the first group"] = np.where(rows["difference"].isna(), "", written)
    return pd.DataFrame(table)


def stage_time_table(progression: Progression) -> pd.DataFrame:
    times, clock = progression.stage_times, progression.clock
    unit, length = reading_unit(progression)
    unit, length = (unit, length) if unit == "year" else (clock.unit_name, 1)
    return pd.DataFrame({
        "Trajectory": times["trajectory"],
        "From": [_part(progression.cohort, part) for part in times["from"]],
        "To": [_part(progression.cohort, part) for part in times["to"]],
        f"{unit.capitalize()}s at the mean speed (95% interval)": [
            _duration(*row / length) for row in times[["time", "low", "high"]].to_numpy(float)
        ],
    })  # fmt: skip


def change_table(progression: Progression) -> pd.DataFrame:
    changes, unit = progression.changes, progression.clock.unit_name
    table = {
        "From": [_part(progression.cohort, part) for part in changes.index],
        "Elsewhere at the next visit": _intervals(changes, "changed", "changed_", True),
        "And not back at the one after": _intervals(changes, "lasting", "lasting_", True),
        f"Mean time to the next visit ({unit}s)": changes["gap"].map(number).tolist(),
    }
    return pd.DataFrame(table).replace(NOT_ESTIMABLE, WITHHELD)


def accuracy_table(cohort: PlacedCohort, accuracy: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({
        "Variable": [cohort.label(name) for name in accuracy.index],
        "Forecast's error (SD)": accuracy["forecast_error"],
        "Last value's error (SD)": accuracy["last_value_error"],
        "Within the 95% interval": accuracy["coverage"].map("{:.0%}".format),
    })  # fmt: skip


def progression_finding(
    progression: Progression, comparisons: Comparisons, accuracy: pd.DataFrame
) -> list[str]:
    rows, unit = speed_rows(progression, comparisons), reading_unit(progression)[0]
    paragraphs = ["Too few patients have a pseudotime at two visits to measure a speed."]
    if len(rows):
        speed, low, high = rows.iloc[0][["speed", "low", "high"]]
        way = "move away from" if low > 0 else "move towards" if high < 0 else None
        paragraphs = [
            (f"On average, patients {way} the root" if way else "No average movement is shown")
            + f": pseudotime changes by {interval(speed, low, high)} per {unit}."
        ]
    for family in range(len(comparisons)):
        groups = rows[rows["family"] == family]
        for name, row in groups.iloc[1:].iterrows():
            value, low, high = row[["difference", "difference_low", "difference_high"]]
            verdict = "higher" if low > 0 else "lower" if high < 0 else "not shown to differ"
            paragraphs.append(
                f"Against “{groups.index[0]}”, speed in “{name}” is {verdict}: "
                f"{interval(value, low, high)}."
            )
    if comparisons and len(rows):
        paragraphs.append("A difference is a treatment's effect only in a randomised trial.")
    if len(accuracy):
        ours, last, coverage = accuracy[["forecast_error", "last_value_error", "coverage"]].mean()
        paragraphs.append(
            f"For held-out patients, forecasts of the next visit are off by {ours:.2f} SD, where "
            f"the last known value is off by {last:.2f}. Their 95% intervals hold "
            f"{percent(coverage)} of the values."
        )
    return paragraphs


def _intervals(
    table: pd.DataFrame, name: str, prefix: str, is_proportion: bool = False
) -> list[str]:
    rows = table[[name, f"{prefix}low", f"{prefix}high"]].to_numpy(float)
    return [interval(*row, is_proportion=is_proportion) for row in rows]


def _duration(time: float, low: float, high: float) -> str:
    return (
        f"{number(time)} ({number(low)} or more)" if np.isinf(high) else interval(time, low, high)
    )


def _part(cohort: PlacedCohort, part: int | str) -> str:
    subtypes = cohort.model.subtypes_
    if isinstance(part, str):
        return "Anywhere"
    if len(subtypes) > 1:
        return str(subtypes.index[part - 1])
    return f"{'Segment' if len(cohort.model.routes_.segments) > 1 else 'Stage'} {part}"
