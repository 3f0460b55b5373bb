"""What sets the segments apart, in tables."""

import numpy as np
import pandas as pd

from phenotree.report.wording import NOT_ESTIMABLE, interval, number, p_value, percent
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.trajectories.associations import Associations
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.measures import Measure
from phenotree.trajectories.narrative.tree import size
from phenotree.trajectories.survival import hazard_ratios

_PER_BRANCH, _PER_TRAJECTORY = 4, 8


def baseline(cohort: PlacedCohort) -> pd.DataFrame:
    """Median (quartiles) or share of each variable, by segment, from each patient's first row."""
    first = np.isin(np.arange(len(cohort.table)), cohort.first_rows)
    groups = {"All": first} | {
        f"{cohort.part.capitalize()} {s}": first & (cohort.segment == s)
        for s in cohort.routes.segments
    }
    rows = [["Patients", *(size(cohort, group) for group in groups.values())]]
    rows += [
        [each.label, *(_typical(each, group) for group in groups.values())]
        for each in cohort.variables
    ]
    return pd.DataFrame(rows, columns=["Variable", *groups])


def overall(found: Associations) -> pd.DataFrame:
    table = found.overall.sort_values("variance_explained", ascending=False, kind="stable")
    return pd.DataFrame({
        "Variable": table["variable"],
        "Variance explained": table["variance_explained"].map(percent),
        "q": _q(table),
    })  # fmt: skip


def forks(found: Associations) -> pd.DataFrame:
    table = found.by_fork.dropna(subset="q").assign(size=lambda rows: -rows["effect"].abs())
    table = (
        table[table["q"] < 0.05]
        .sort_values(["fork", "branch", "size"])
        .groupby(["fork", "branch"])
        .head(_PER_BRANCH)
    )

    def written(column: str) -> list[str]:
        return [
            (percent if share else number)(v)
            for v, share in zip(table[column], table["is_share"], strict=True)
        ]

    return pd.DataFrame({
        "Fork (node)": table["fork"],
        "Branch from segment": table["branch"],
        "Variable": table["variable"],
        "On it": written("mean"),
        "On the others": written("rest"),
        "q": _q(table),
    })  # fmt: skip


def trends(found: Associations) -> pd.DataFrame:
    table = found.by_trajectory.sort_values(["trajectory", "r2"], ascending=[True, False])
    table = table.groupby("trajectory").head(_PER_TRAJECTORY)
    odds = [
        interval(row.odds_ratio, row.odds_ratio_low, row.odds_ratio_high) if row.is_share else ""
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


def cox(cohort: PlacedCohort) -> pd.DataFrame:
    ratios = hazard_ratios(cohort)
    return pd.DataFrame({
        cohort.part.capitalize(): [f"{s}  {name}" for s, name in cohort.segment_names.items()],
        "Hazard ratio (95% interval)": [
            "1 (reference)" if row.is_reference else interval(row.hazard_ratio, row.low, row.high)
            for row in ratios.itertuples()
        ],
        "p": ratios["p"].map(p_value).mask(ratios["is_reference"], ""),
    })  # fmt: skip


def _q(table: pd.DataFrame) -> list[str]:
    return [
        p_value(q) + " (descriptive)" * bool(shaped and not np.isnan(q))
        for q, shaped in zip(table["q"], table["shaped_tree"], strict=True)
    ]


def _typical(measure: Measure, rows: np.ndarray) -> str:
    values = measure.values[rows & ~np.isnan(measure.values)]
    if len(values) < FEWEST_PATIENTS:
        return NOT_ESTIMABLE
    if measure.is_share:
        return percent(values.mean())
    if measure.grades:
        return measure.grades[round(np.quantile(values, 0.5, method="lower"))]
    low, middle, high = map(number, np.quantile(values, [0.25, 0.5, 0.75]))
    return f"{middle} ({low} to {high})"
