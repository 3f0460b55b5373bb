"""Segments side by side: their variables, their classes, and their survival."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from phenotree.report.theme import (
    DIVERGING,
    FAINT,
    INK,
    WIDTH,
    colour,
    new_figure,
    new_grid,
    notice,
    short,
    themed,
)
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.plots.metro import segment_handles
from phenotree.trajectories.plots.pseudotime import draw_band
from phenotree.trajectories.survival import survival_curves

_MOST_ROWS = 35


@themed()
def association_heatmap(
    cohort: PlacedCohort, table: pd.DataFrame, rows: str, value: str, scale: str
) -> Figure:
    """Colour a long table of segments by `value`, with a dot where q is under 0.05."""
    values, q = (
        table.pivot_table(name, rows, "segment", dropna=False, sort=False) for name in (value, "q")
    )
    strength = values.abs().max(axis="columns").dropna()
    if strength.empty:
        return notice("Not estimable")
    shown = strength.nlargest(_MOST_ROWS).index
    # Grouped by the segment that each marks most.
    shown = shown[np.argsort(values.loc[shown].fillna(0).to_numpy().argmax(axis=1), kind="stable")]
    figure, axes = new_figure(
        1.0 + 0.19 * max(len(shown), 6), min(WIDTH, 4.6 + 0.5 * values.shape[1])
    )
    limit = float(np.clip(strength.max(), 0.5, 2))
    axes.set_facecolor(FAINT)
    image = axes.imshow(values.loc[shown], cmap=DIVERGING, vmin=-limit, vmax=limit, aspect="auto")
    y, x = np.nonzero(q.loc[shown].to_numpy() < 0.05)
    axes.plot(x, y, "o", ms=3.5, color=INK, mec="white", mew=0.5)
    axes.set_xticks(range(values.shape[1]), values.columns)
    axes.set_yticks(range(len(shown)), map(short, shown), fontsize=8)
    axes.set_xlabel(cohort.part.capitalize())
    figure.colorbar(image, label=scale, shrink=min(1, 14 / len(shown)), aspect=20, pad=0.02)
    return figure


@themed()
def survival_by_segment(cohort: PlacedCohort) -> Figure:
    """Kaplan–Meier and cumulative hazard curves, against real follow-up time."""
    curves = survival_curves(cohort)
    extra = 0.4 + 0.2 * np.ceil(len(cohort.segment_names) / 2)
    figure, (survival, hazard) = new_grid(2, panel_height=3.0, extra_height=extra)
    for axes, estimate in ((survival, curves.survival), (hazard, curves.cumulative_hazard)):
        for index, segment in enumerate(cohort.routes.segments):
            draw_band(axes, curves.moments, estimate.column(index), colour(segment - 1))
        axes.set_xlabel(short(cohort.label(cohort.model.follow_up_.time)))
        axes.set_ylim(bottom=0)
        axes.grid(axis="y")
    survival.set(title="Kaplan–Meier", ylabel="Free of the event", ylim=(0, 1.02))
    survival.yaxis.set_major_formatter(PercentFormatter(1))
    hazard.set(title="Nelson–Aalen", ylabel="Cumulative hazard")
    figure.legend(
        handles=segment_handles(cohort), loc="outside lower center", ncols=2, fontsize=8.5
    )
    return figure
