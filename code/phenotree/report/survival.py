"""Survival curves with their numbers at risk."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from phenotree.report.theme import WIDTH, colour, notice, short, themed
from phenotree.stats.censoring import COMPETING
from phenotree.stats.disclosure import suppress
from phenotree.stats.estimates import Estimate
from phenotree.stats.survival_curves import SurvivalCurves, group_curves, numbers_at_risk

TOO_FEW = "No group has 5 events while 10 patients are at risk: too few to draw."


@themed()
def survival_figure(
    times: np.ndarray,
    status: np.ndarray,
    groups: Mapping[str, ArrayLike],
    *,
    time_label: str = "Follow-up",
    width: float = WIDTH,
) -> Figure:
    """Draw Kaplan–Meier curves, or with competing events incidence, above the numbers at risk.

    A dash stands for a number at risk that would reveal a count under 5.

    Parameters
    ----------
    times, status
        For each patient, the follow-up and how it ended: 0 for censored, 1 for the event and 2
        for a competing one. Patients who lack either are left out.
    groups
        For each curve, its name and the mask of its patients.
    time_label
        The name of the axis, with its unit.
    width
        In inches.

    Examples
    --------
    >>> import numpy as np
    >>> figure = survival_figure(np.arange(1.0, 101), np.ones(100), {"All": np.full(100, True)})
    >>> figure.axes[1].texts[0].get_text()
    '100'
    """
    known = ~np.isnan(times) & ~np.isnan(status)
    member = np.array([np.asarray(rows, bool)[known] for rows in groups.values()])
    times, status = times[known], status[known]
    curves = group_curves(times, status, member)
    if not has_curve(curves):
        return notice(TOO_FEW)
    heights = [np.clip(0.42 * width, 2.8, 3.2), 0.2 * len(member) + 0.1]
    figure = Figure(figsize=(width, sum(heights) + 0.7), layout="constrained")
    axes, table = figure.subplots(2, sharex=True, height_ratios=heights)
    risk, low, high = curves.incidence
    if (status == COMPETING).any():
        draw_curves(axes, curves, curves.incidence)
        axes.set(ylabel="Cumulative incidence (Aalen–Johansen)")
    else:
        draw_curves(axes, curves, Estimate(1 - risk, 1 - high, 1 - low))
        axes.set(ylabel="Free of the event (Kaplan–Meier)", ylim=(0, 1.02))
    end = curves.moments[-1]
    ticks = np.array(MaxNLocator(min(7, int(width)), steps=[1, 2, 5, 10]).tick_values(0, end))
    ticks = ticks[ticks <= end]
    axes.set(xlabel=short(time_label, 60), xticks=ticks, xlim=(-0.05 * end, 1.04 * end))
    axes.tick_params(labelbottom=True)
    axes.yaxis.set_major_formatter(PercentFormatter(1))

    for row, (rows, is_hidden) in enumerate(zip(member, suppress(member.sum(axis=1)), strict=True)):
        for tick, count in zip(ticks, numbers_at_risk(times[rows], ticks), strict=True):
            text = "–" if is_hidden or np.isnan(count) else f"{count:,.0f}"
            table.text(tick, row, text, ha="center", va="center", fontsize=8)
        # The table is the legend too.
        table.plot(0, row, "s", color=colour(row), transform=table.get_yaxis_transform(), ms=6,
                   clip_on=False)  # fmt: skip
    table.set_yticks(range(len(member)), [short(name, int(5 * width)) for name in groups], size=8)
    table.set(title="Number at risk", ylim=(len(member) - 0.5, -0.5), frame_on=False)
    table.tick_params(length=0, labelbottom=False, pad=7)
    return figure


def has_curve(curves: SurvivalCurves) -> bool:
    return bool((curves.incidence.value[~curves.withheld] > 0).any())


def draw_curves(axes: Axes, curves: SurvivalCurves, estimate: Estimate) -> None:
    """Draw one of the groups' estimates through the moments that may be shown."""
    for index, is_drawn in enumerate((~curves.withheld & ~np.isnan(estimate.value)).T):
        band = Estimate(*(field[is_drawn] for field in estimate.column(index)))
        draw_band(axes, curves.moments[is_drawn], band, colour(index))
    axes.set_ylim(bottom=0)
    axes.grid(axis="y")


def draw_band(axes: Axes, x: np.ndarray, estimate: Estimate, tint: str) -> None:
    if not np.isnan(estimate.value).all():
        axes.fill_between(x, estimate.low, estimate.high, color=tint, alpha=0.16, linewidth=0)
        axes.plot(x, estimate.value, color=tint, linewidth=1.7)
