"""Segments side by side: their variables, their classes, and their survival."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from phenotree.report.survival import TOO_FEW, draw_curves, has_curve, survival_figure
from phenotree.report.theme import (
    DIVERGING,
    FAINT,
    INK,
    WIDTH,
    new_figure,
    notice,
    short,
    themed,
)
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.plots.metro import segment_handles
from phenotree.trajectories.survival import first_follow_up, survival_curves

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
        yticklabels=[short(name, 50) for name in shown],
        cbar_kws={"label": scale, "shrink": min(1, 14 / len(shown)), "pad": 0.02},
    )  # fmt: skip
    y, x = np.nonzero(q.loc[shown].to_numpy() < 0.05)
    axes.plot(x + 0.5, y + 0.5, "o", ms=3.5, color=INK, mec="white", mew=0.5)
    axes.set(xlabel=cohort.part.capitalize(), ylabel="")
    axes.tick_params(axis="y", labelsize=8, rotation=0)
    return figure


def survival_by_segment(cohort: PlacedCohort, width: float = WIDTH) -> Figure:
    """Survival, or with competing events incidence, against real time, with numbers at risk."""
    follow_up, member = first_follow_up(cohort), cohort.by_segment[:, cohort.first_rows]
    names = [f"{number}  {name}" for number, name in cohort.segment_names.items()]
    label = cohort.data.endpoints[0].time_label(cohort.labels)
    groups = dict(zip(names, member, strict=True))
    return survival_figure(*follow_up, groups, time_label=label, width=width)


@themed()
def cumulative_hazards(cohort: PlacedCohort) -> Figure:
    curves, endpoint = survival_curves(cohort), cohort.data.endpoints[0]
    if not has_curve(curves):
        return notice(TOO_FEW)
    figure, axes = new_figure(3.0 + 0.2 * np.ceil(len(cohort.segment_names) / 2))
    draw_curves(axes, curves, curves.cumulative_hazard)
    kind = "Cumulative cause-specific hazard" if endpoint.has_competing else "Cumulative hazard"
    axes.set(xlabel=short(endpoint.time_label(cohort.labels)), ylabel=kind)
    figure.legend(
        handles=segment_handles(cohort), loc="outside lower center", ncols=2, fontsize=8.5
    )
    return figure
