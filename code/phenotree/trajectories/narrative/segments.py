"""What sets the segments apart, in tables."""

import numpy as np
import pandas as pd

from phenotree.report.baseline import NOTE, table_one
from phenotree.report.wording import interval, joined, p_value, percent, stated_p
from phenotree.stats.disclosure import WITHHELD
from phenotree.trajectories.associations import Associations
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.survival import hazard_ratios, restricted_means

TABLE_ONE_NOTE = NOTE
_PER_BRANCH, _PER_TRAJECTORY = 4, 8


def baseline_table(
    cohort: PlacedCohort, groups: dict[str, np.ndarray] | None = None
) -> pd.DataFrame:
    """Table 1. `groups` marks the rows of each of its columns. The default is the segments."""
    if groups is None:
        names = [f"{cohort.part.capitalize()} {segment}" for segment in cohort.routes.segments]
        groups = dict(zip(names, cohort.by_segment, strict=True))
    variables = list(dict.fromkeys(measure.column for measure in cohort.variables))
    return table_one(cohort.data, groups, labels=cohort.labels, variables=variables)


def overall_table(found: Associations) -> pd.DataFrame:
    table = found.overall.query("not withheld").sort_values(
        "variance_explained", ascending=False, kind="stable"
    )
    return pd.DataFrame({
        "Variable": table["variable"],
        "Variance explained": table["variance_explained"].map(percent),
        "q": _q(table),
    })  # fmt: skip


def fork_table(cohort: PlacedCohort, found: Associations) -> pd.DataFrame:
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
        pairs = zip(table["variable"], table[column], strict=True)
        return [cohort.measure(label).write(mean) for label, mean in pairs]

    return pd.DataFrame({
        "Fork (node)": table["fork"],
        f"Branch from {cohort.part}": table["branch"],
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
    ratios, endpoint = hazard_ratios(cohort), cohort.data.endpoints[0]
    kind = "adjusted " * bool(cohort.covariates) + "cause-specific " * endpoint.has_competing
    kind = f"{kind}hazard ratio".capitalize()
    free = [interval(*each) for each in zip(*restricted_means(cohort), strict=True)]
    is_hidden = ratios["withheld"] & ~ratios["is_reference"]
    written = pd.Series([
        "1 (reference)" if row.is_reference else interval(row.hazard_ratio, row.low, row.high)
        for row in ratios.itertuples()
    ])  # fmt: skip
    return pd.DataFrame({
        cohort.part.capitalize(): [f"{s}  {name}" for s, name in cohort.segment_names.items()],
        f"{kind} (95% interval)": written.mask(is_hidden, WITHHELD),
        "p": ratios["p"].map(p_value).mask(ratios["is_reference"] | is_hidden, ""),
        f"Mean time free of the event, {endpoint.by_horizon(cohort.labels)}": pd.Series(free).mask(
            ratios["withheld"], WITHHELD
        ),
    })  # fmt: skip


def hazard_note(cohort: PlacedCohort) -> str:
    """Say whether one hazard ratio can stand for the whole of follow-up."""
    ratios, text = hazard_ratios(cohort), ""
    if (p := ratios["proportional_hazards_p"].iloc[0]) < 0.05:
        text = (
            f"The hazards are not proportional ({stated_p(p)}), so each ratio is only an average "
            "over follow-up. The mean time free of the event holds even if curves cross."
        )
    elif not np.isnan(p):
        text = f"There is no sign that the hazard ratios change with time ({stated_p(p)})."
    if names := joined(cohort.label(column.name) for column in cohort.covariates):
        text += f" The ratios are adjusted for {names}, where known. The times are as observed."
    return text.strip()


def survival_caption(cohort: PlacedCohort) -> str:
    text = (
        f"By {cohort.part} at each patient's first visit, with 95% bands, while 10 are at risk. "
        "Curves are drawn through points that are at least 5 events apart, and a dash stands for a "
        "number that would reveal a count under 5."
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
