"""Variables and risks along pseudotime."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from phenotree.learning.estimates import Estimate
from phenotree.report.theme import colour, new_grid, not_estimable, short, themed, wrapped
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.curves import curves
from phenotree.trajectories.measures import Measure
from phenotree.trajectories.plots.axes import format_values


@themed()
def across_trajectories(cohort: PlacedCohort, variables: Sequence[Hashable | Measure]) -> Figure:
    """A panel for each variable or outcome, with a curve and 95% band for each trajectory."""
    measures = [cohort.measure(name) for name in variables]
    smooth, tints = curves(cohort, measures), trajectory_colours(cohort)
    figure, panels = new_grid(
        len(measures),
        panel_height=3.4 if len(measures) == 1 else 2.0,
        extra_height=0.4 + 0.2 * np.ceil(len(smooth) / 2),
    )
    for index, (axes, measure) in enumerate(zip(panels, measures, strict=True)):
        for letter, along in smooth.items():
            draw_band(axes, along.pseudotime, along.of(index), tints[letter])
        _finish_panel(axes, measure, is_bottom=index >= len(measures) - 3)
    handles = [
        Line2D(
            [], [], color=tints[letter], linewidth=2.5, label=short(f"{letter}  towards {name}", 70)
        )
        for letter, name in cohort.trajectory_names.items()
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=2, fontsize=8.5)
    return figure


def trajectory_colours(cohort: PlacedCohort) -> dict[str, str]:
    """Give each trajectory the colour that its last segment has on the map, if that is free."""
    routes, colours = cohort.routes, dict[str, str]()
    for letter, path in routes.trajectories().items():
        tint = colour(routes.segments_along(path)[-1] - 1)
        colours[letter] = colour(len(routes.segments)) if tint in colours.values() else tint
    return colours


def draw_band(axes: Axes, x: np.ndarray, estimate: Estimate, tint: str) -> None:
    if not np.isnan(estimate.value).all():
        axes.fill_between(x, estimate.low, estimate.high, color=tint, alpha=0.16, linewidth=0)
        axes.plot(x, estimate.value, color=tint, linewidth=1.7)


def _finish_panel(axes: Axes, measure: Measure, *, is_bottom: bool) -> None:
    axes.set(title=wrapped(measure.label, 34), xlabel="Pseudotime" if is_bottom else "")
    axes.grid(axis="y")
    format_values(axes.yaxis, measure)
    if not axes.lines:
        not_estimable(axes)
    elif measure.grades:
        low, high = axes.get_ylim()
        axes.set_ylim(
            min(low, np.floor(max(low, 0))), min(np.ceil(high), len(measure.grades) - 0.9)
        )
    elif measure.is_share:
        axes.set_ylim(bottom=0)
