"""What sets the segments apart, in tables."""

import numpy as np
import pandas as pd

from phenotree.report.wording import NOT_ESTIMABLE, interval, number, p_value, percent
from phenotree.stats.disclosure import WITHHELD, Grouping
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.trajectories.associations import Associations
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.measures import Measure
from phenotree.trajectories.survival import hazard_ratios

_PER_BRANCH, _PER_TRAJECTORY = 4, 8


def baseline_table(
    cohort: PlacedCohort, groups: dict[str, np.ndarray] | None = None
) -> pd.DataFrame:
    """Median (quartiles) or proportion of each variable, from each patient's first visit.

    `groups` marks the rows of each column of the table. The default is the segments.
    """
    first, measures = cohort.first_rows, cohort.variables
    if groups is None:
        names = [f"{cohort.part.capitalize()} {segment}" for segment in cohort.routes.segments]
        groups = dict(zip(names, cohort.by_segment, strict=True))
    table = {"Variable": ["Patients", *(measure.label for measure in measures)]}
    for side_by_side in ({"All": np.ones(len(cohort), dtype=bool)}, groups):
        member = np.array(list(side_by_side.values()))[:, first]
        sizes = Grouping(member, cohort.patients[first]).hidden_sizes
        hidden = cohort.withheld(member, measures, first)
        for index, (name, rows) in enumerate(zip(side_by_side, member, strict=True)):
            table[name] = [WITHHELD if sizes[index] else f"{rows.sum():,}"] + [
                WITHHELD if is_hidden else _typical(measure, first[rows])
                for measure, is_hidden in zip(measures, hidden[index], strict=True)
            ]
    return pd.DataFrame(table)


def overall_table(found: Associations) -> pd.DataFrame:
    table = found.overall.query("not withheld").sort_values(
        "variance_explained", ascending=False, kind="stable"
    )
    return pd.DataFrame({
        "Variable": table["variable"],
        "Variance explained": table["variance_explained"].map(percent),
        "q": _q(table),
    })  # fmt: skip


def fork_table(found: Associations) -> pd.DataFrame:
    table = (
        found.by_fork[~found.by_fork["withheld"]]
        .dropna(subset="q")
        .assign(size=lambda rows: -rows["effect"].abs())
    )
    table = (
        table[table["q"] < 0.05]
        .sort_values(["fork", "branch", "size"])
        .groupby(["fork", "branch"])
        .head(_PER_BRANCH)
    )

    def written(column: str) -> list[str]:
        return [
            (percent if proportion else number)(v)
            for v, proportion in zip(table[column], table["is_proportion"], strict=True)
        ]

    return pd.DataFrame({
        "Fork (node)": table["fork"],
        "Branch from segment": table["branch"],
        "Variable": table["variable"],
        "On it": written("mean"),
        "On the others": written("rest"),
        "q": _q(table),
    })  # fmt: skip


def trend_table(found: Associations) -> pd.DataFrame:
    table = found.by_trajectory.query("not withheld").sort_values(
        ["trajectory", "r2"], ascending=[True, False]
    )
    table = table.groupby("trajectory").head(_PER_TRAJECTORY)
    odds = [
        interval(row.odds_ratio, row.odds_ratio_low, row.odds_ratio_high)
        if row.is_proportion
        else ""
        for row in table.itertuples()
    ]
    return pd.DataFrame({
        "Trajectory": table["trajectory"],
        "Variable": table["variable"],
        "R²": table["r2"].round(2),
        "Rank correlation": table["rank_correlation"].round(2),
        "Odds ratio a unit of pseudotime": odds,
        "q": _q(table),
    })  # fmt: skip


def cox_table(cohort: PlacedCohort) -> pd.DataFrame:
    ratios = hazard_ratios(cohort)
    kind = "Cause-specific hazard ratio" if ratios["cause_specific"].any() else "Hazard ratio"
    is_hidden = ratios["withheld"] & ~ratios["is_reference"]
    written = pd.Series([
        "1 (reference)" if row.is_reference else interval(row.hazard_ratio, row.low, row.high)
        for row in ratios.itertuples()
    ])  # fmt: skip
    return pd.DataFrame({
        cohort.part.capitalize(): [f"{s}  {name}" for s, name in cohort.segment_names.items()],
        f"{kind} (95% interval)": written.mask(is_hidden, WITHHELD),
        "p": ratios["p"].map(p_value).mask(ratios["is_reference"] | is_hidden, ""),
    })  # fmt: skip


def survival_caption(cohort: PlacedCohort) -> str:
    text = (
        f"By {cohort.part} at each patient's first visit, with 95% bands, while 10 are at risk. "
        "Curves are drawn through points that are at least 5 events apart."
    )
    if cohort.survival and cohort.survival.has_competing:
        outcome = cohort.survival.outcome
        text += (
            f" The incidence allows for the competing event ({outcome.called(outcome.competing)}). "
            "Hazards are cause-specific: the rate among those who have had neither."
        )
    return text


def _q(table: pd.DataFrame) -> list[str]:
    return [
        p_value(q) + " (descriptive)" * bool(shaped and not np.isnan(q))
        for q, shaped in zip(table["q"], table["shaped_tree"], strict=True)
    ]


def _typical(measure: Measure, rows: np.ndarray) -> str:
    values = measure.values[rows][~np.isnan(measure.values[rows])]
    if len(values) < FEWEST_PATIENTS:
        return NOT_ESTIMABLE
    if measure.is_proportion:
        return percent(values.mean())
    if measure.grades:
        return measure.grades[round(np.quantile(values, 0.5, method="lower"))]
    low, middle, high = map(number, np.quantile(values, [0.25, 0.5, 0.75]))
    return f"{middle} ({low} to {high})"
