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
    themed,
)
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.manifolds import Flattening
from phenotree.trajectories.plots.metro import segment_handles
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
    sns.histplot(
        x=test.null_gradients, bins=20, color=MUTED, lw=0, label="Permuted tables", ax=axes
    )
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
