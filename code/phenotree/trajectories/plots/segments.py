"""Segments side by side: their variables, their classes, and their survival."""

import numpy as np
import pandas as pd
import seaborn as sns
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
from phenotree.stats.estimates import Estimate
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
    table = table.assign(**{name: table[name].mask(table["withheld"]) for name in (value, "q")})
    values, q = (
        table.pivot_table(name, rows, "segment", dropna=False, sort=False) for name in (value, "q")
    )
    strength = values.abs().max(axis="columns").dropna()
    if strength.empty:
        return notice("The groups hold too few patients to compare.")
    shown = strength.nlargest(_MOST_ROWS).index
    # Grouped by the segment that each marks most.
    shown = shown[np.argsort(values.loc[shown].fillna(0).to_numpy().argmax(axis=1), kind="stable")]
    figure, axes = new_figure(
        1.0 + 0.19 * max(len(shown), 6), min(WIDTH, 4.6 + 0.5 * values.shape[1])
    )
    limit = float(np.clip(strength.max(), 0.5, 2))
    axes.set_facecolor(FAINT)
    sns.heatmap(
        values.loc[shown], cmap=DIVERGING, vmin=-limit, vmax=limit, ax=axes,
        yticklabels=[*map(short, shown)],
        cbar_kws={"label": scale, "shrink": min(1, 14 / len(shown)), "pad": 0.02},
    )  # fmt: skip
    y, x = np.nonzero(q.loc[shown].to_numpy() < 0.05)
    axes.plot(x + 0.5, y + 0.5, "o", ms=3.5, color=INK, mec="white", mew=0.5)
    axes.set(xlabel=cohort.part.capitalize(), ylabel="")
    axes.tick_params(axis="y", labelsize=8, rotation=0)
    return figure


@themed()
def survival_by_segment(cohort: PlacedCohort) -> Figure:
    """Survival, or with competing events incidence, and cumulative hazard, against real time."""
    curves, endpoint = survival_curves(cohort), cohort.survival
    assert endpoint is not None
    is_drawn = ~curves.withheld & ~np.isnan(curves.incidence.value)
    if not (curves.incidence.value[is_drawn] > 0).any():
        return notice(
            f"No {cohort.part} has 5 events while 10 patients are at risk: too few to draw."
        )
    risk, low, high = curves.incidence
    left = curves.incidence if endpoint.has_competing else Estimate(1 - risk, 1 - high, 1 - low)
    extra = 0.4 + 0.2 * np.ceil(len(cohort.segment_names) / 2)
    figure, (survival, hazard) = new_grid(2, panel_height=3.0, extra_height=extra)
    for axes, estimate in ((survival, left), (hazard, curves.cumulative_hazard)):
        for index, drawn in enumerate(is_drawn.T):
            band = Estimate(*(field[drawn] for field in estimate.column(index)))
            draw_band(axes, curves.moments[drawn], band, colour(index))
        axes.set_xlabel(short(endpoint.time_label(cohort.labels)))
        axes.set_ylim(bottom=0)
        axes.grid(axis="y")
    if endpoint.has_competing:
        survival.set(title="Aalen–Johansen", ylabel="Cumulative incidence")
    else:
        survival.set(title="Kaplan–Meier", ylabel="Free of the event", ylim=(0, 1.02))
    survival.yaxis.set_major_formatter(PercentFormatter(1))
    kind = "Cumulative cause-specific hazard" if endpoint.has_competing else "Cumulative hazard"
    hazard.set(title="Nelson–Aalen", ylabel=kind)
    figure.legend(
        handles=segment_handles(cohort), loc="outside lower center", ncols=2, fontsize=8.5
    )
    return figure
