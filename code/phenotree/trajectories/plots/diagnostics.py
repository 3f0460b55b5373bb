"""How the tree was chosen, and how far it can be trusted."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from phenotree.report.theme import (
    MUTED,
    colour,
    new_figure,
    new_grid,
    not_estimable,
    short,
    themed,
)
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.manifolds import Flattening
from phenotree.trajectories.plots.axes import format_values
from phenotree.trajectories.plots.metro import segment_handles
from phenotree.trajectories.validate import second_cohort as validation
from phenotree.trajectories.validate.complexity import accuracy_and_complexity
from phenotree.trajectories.validate.structure import StructureTest


@themed()
def accuracy_against_complexity(cohort: PlacedCohort) -> Figure:
    table = accuracy_and_complexity(cohort)
    figure, axes = new_figure(2.8)
    axes.plot(table["variance_explained"], table["complexity"], color=MUTED, linewidth=1, zorder=1)
    dots = axes.scatter(table["variance_explained"], table["complexity"], c=table["n_nodes"], s=22)
    figure.colorbar(dots, label="Nodes", ticks=MaxNLocator(5, integer=True), pad=0.01)
    axes.set(xlabel="Variance explained, within the components", ylabel="Bending energy × nodes²")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


@themed()
def null_distributions(test: StructureTest) -> Figure:
    figure, axes = new_figure(2.2)
    sns.histplot(x=test.null_gradients, bins=20, color=MUTED, label="Permuted tables", ax=axes)
    axes.axvline(test.gradient, color=colour(3), linewidth=2, label="This table")
    axes.set(title="Any gradient?", xlabel="Variance in the first component", ylabel="Tables")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    return figure


@themed()
def refit_agreement(refits: pd.DataFrame) -> Figure:
    figure, (shape, agreement) = new_grid(2, panel_height=2.0)
    sns.histplot(refits, x="segments", discrete=True, shrink=0.8, color=colour(0), ax=shape)
    shape.set_xlim(0.4, max(refits["segments"].max(), 4) + 0.6)
    shape.set(title="Shape", xlabel="Subtypes or segments (1 is unbranched)", ylabel="Refits")
    shape.xaxis.set_major_locator(MaxNLocator(integer=True))
    if refits["agreement"].isna().all():
        agreement.set_axis_off()
        return figure
    sns.histplot(refits, x="agreement", bins=40, binrange=(-1, 1), color=colour(0), ax=agreement)
    agreement.set(title="Pseudotime", xlabel="Rank correlation of a refit with this fit", ylabel="")
    return figure


@themed()
def manifold_panel(cohort: PlacedCohort, rows: np.ndarray, flattenings: list[Flattening]) -> Figure:
    figure, panels = new_grid(
        len(flattenings),
        columns=4,
        panel_height=2.3,
        extra_height=0.4 + 0.2 * np.ceil(len(cohort.segment_names) / 2),
    )
    tints = [colour(segment - 1) for segment in cohort.segment[rows]]
    for axes, each in zip(panels, flattenings, strict=True):
        axes.set(title=each.method, xticks=[], yticks=[])
        if each.positions is None:
            not_estimable(axes, each.status)
        else:
            # As pixels, so that the file holds no coordinates of patients.
            axes.scatter(
                each.positions[:, 0],
                each.positions[:, 1],
                c=tints,
                s=3,
                alpha=0.6,
                lw=0,
                rasterized=True,
            )
            axes.set_xlabel(f"{each.neighbours_kept:.0%} kept, {each.seconds:.1f} s", fontsize=8)
    figure.legend(
        handles=segment_handles(cohort), loc="outside lower center", ncols=2, fontsize=8.5
    )
    return figure


@themed()
def second_cohort(cohort: PlacedCohort) -> Figure:
    """Where a second cohort falls beside the first, and whether it meets the predicted risks."""
    occupancy, calibration = validation.occupancy(cohort), validation.calibration(cohort)
    outcome = next(iter(cohort.outcomes), None)
    figure, (proportions, risks) = new_grid(2, panel_height=2.8)
    sides = {"First cohort": occupancy["training"], "This cohort": occupancy["here"]}
    bars = pd.DataFrame(sides)[~occupancy["withheld"]].melt(ignore_index=False).reset_index()
    if len(bars):
        sns.barplot(
            bars,
            x=cohort.part,
            y="value",
            hue="variable",
            palette=[MUTED, colour(0)],
            ax=proportions,
        )
        proportions.legend(ncols=2, loc="upper right")
    proportions.set(
        title="Where the patients fall",
        xlabel=occupancy.index.name.capitalize(),
        ylabel="Proportion of rows",
    )
    proportions.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    proportions.margins(y=0.25)
    risks.set(title="Does the risk hold?")
    if outcome is None or calibration.empty:
        not_estimable(risks)
        risks.set(xticks=[], yticks=[])
        return figure
    errors = (calibration[["low", "high"]].to_numpy().T - calibration["observed"].to_numpy()) * [
        [-1],
        [1],
    ]
    risks.errorbar(
        calibration["predicted"],
        calibration["observed"],
        np.maximum(errors, 0),
        fmt="o",
        color=colour(0),
    )
    risks.axline(
        (calibration["predicted"].mean(),) * 2, slope=1, color=MUTED, linestyle="--", linewidth=1
    )
    risks.set(xlabel="Predicted by the tree", ylabel=short(f"Observed: {outcome.label}"))
    for axis in (risks.xaxis, risks.yaxis):
        format_values(axis, outcome)
    return figure
