"""What the risk rests on, whether it holds, and the routes to the outcome."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from phenotree.report.theme import MUTED, colour, new_figure, new_grid, not_estimable, short, themed
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.plots.axes import format_values
from phenotree.trajectories.validate.accuracy import expected_over_observed
from phenotree.trajectories.validate.outcome_routes import OutcomeRoutes
from phenotree.trajectories.validate.second_cohort import Validation, occupancy

_MOST_VARIABLES = 12


@themed()
def risk_overview(routes: OutcomeRoutes) -> Figure:
    """The variables that move the unseen patients' risks most, and how those risks turned out."""
    cohort = routes.unseen
    sizes = cohort.model.explain_risk(cohort.data).abs().mean().nlargest(_MOST_VARIABLES)
    figure, (variables, risks) = new_grid(2, panel_height=3.2)
    variables.barh(range(len(sizes)), sizes, color=colour(0))
    variables.set_yticks(range(len(sizes)), [short(cohort.label(name)) for name in sizes.index])
    variables.invert_yaxis()
    variables.set(title="What moves the risk", xlabel=f"Mean contribution{_unit(cohort)}")
    fifths = expected_over_observed(
        cohort.data.endpoints[0], cohort.placed["risk"].to_numpy(), cohort.patients
    )
    _calibration(risks, cohort, fifths)
    return figure


@themed()
def route_contributions(routes: OutcomeRoutes) -> Figure:
    """What raises, and what lowers, the risk of each group."""
    cohort, table = routes.unseen, routes.contributions
    table = table[table.abs().max().nlargest(_MOST_VARIABLES).index].T
    figure, axes = new_figure(1 + 0.27 * len(table))
    if table.empty:
        not_estimable(axes)
        return figure
    reach = table.abs().max(axis=None)
    sns.heatmap(
        table, vmin=-reach, vmax=reach, cmap="RdBu_r", annot=True, fmt="z.1f", ax=axes,
        yticklabels=[short(cohort.label(name)) for name in table.index],
        cbar_kws={"label": f"Contribution{_unit(cohort)}"},
    )  # fmt: skip
    axes.set(xlabel="Group" if routes.has_subtypes else "Stage", ylabel="")
    return figure


@themed()
def second_cohort(validation: Validation) -> Figure:
    """Where a second cohort falls beside the first, and whether it meets the predicted risks."""
    cohort = validation.cohort
    figure, (proportions, risks) = new_grid(2, panel_height=2.8)
    table = occupancy(cohort)
    sides = {"First cohort": table["training"], "This cohort": table["here"]}
    bars = pd.DataFrame(sides)[~table["withheld"]].melt(ignore_index=False).reset_index()
    if len(bars):
        palette = [MUTED, colour(0)]
        sns.barplot(bars, x=cohort.part, y="value", hue="variable", palette=palette, ax=proportions)
        proportions.legend(ncols=2, loc="upper right")
    proportions.set(
        title="Where the patients fall",
        xlabel=cohort.part.capitalize(),
        ylabel="Proportion of rows",
    )
    proportions.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    proportions.set_ylim(0, min(1.25 * table[["training", "here"]].max(axis=None), 1))
    _calibration(risks, cohort, validation.calibration)
    return figure


def _calibration(axes: Axes, cohort: PlacedCohort, fifths: pd.DataFrame) -> None:
    axes.set(title="Does the risk hold?")
    shown = fifths if fifths.empty else fifths[1:].query("not withheld").dropna(subset="observed")
    if shown.empty:
        not_estimable(axes)
        axes.set(xticks=[], yticks=[])
        return
    errors = np.abs(shown[["low", "high"]].to_numpy().T - shown["observed"].to_numpy())
    axes.errorbar(shown["expected"], shown["observed"], errors, fmt="o", color=colour(0))
    axes.axline((shown["expected"].mean(),) * 2, slope=1, color=MUTED, linestyle="--", linewidth=1)
    axes.set(xlabel="Expected by the model", ylabel=short(f"Observed: {cohort.outcomes[0].label}"))
    for axis in (axes.xaxis, axes.yaxis):
        format_values(axis, cohort.outcomes[0])


def _unit(cohort: PlacedCohort) -> str:
    return " (log-odds)" if cohort.outcomes[0].is_proportion else ""
