"""Variables and risks along pseudotime."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.cluster.hierarchy import leaves_list, linkage

from phenotree.core.errors import InputError, check_choice
from phenotree.report.survival import draw_band
from phenotree.report.theme import (
    DIVERGING,
    FAINT,
    WIDTH,
    colour,
    new_figure,
    new_grid,
    not_estimable,
    notice,
    short,
    themed,
    wrapped,
)
from phenotree.stats.estimates import Estimate
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.curves import curves
from phenotree.trajectories.describe.event_order import NO_TRAJECTORY
from phenotree.trajectories.describe.measures import Measure
from phenotree.trajectories.plots.axes import format_values

_MOST_HEATMAP_ROWS = 130


@themed()
def across_trajectories(cohort: PlacedCohort, variables: Sequence[Hashable | Measure]) -> Figure:
    """A panel for each variable or outcome, with a curve and 95% band for each trajectory.

    Parameters
    ----------
    cohort
        A placed cohort.
    variables
        The columns to draw.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort
    >>> table = pt.datasets.simulate_cohort(100).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> len(across_trajectories(PlacedCohort(model, table), ["lab_1", "died"]).axes)
    2
    """
    measures = [cohort.measure(name) for name in variables]
    _require_trajectory(cohort)
    smooth, tints = curves(cohort, measures), trajectory_colours(cohort)
    figure, panels = new_grid(
        len(measures),
        panel_height=3.4 if len(measures) == 1 else 2.0,
        extra_height=0.4 + 0.2 * np.ceil(len(smooth) / 2),
    )
    for index, (axes, measure) in enumerate(zip(panels, measures, strict=True)):
        for letter, along in smooth.items():
            draw_band(axes, along.pseudotime, along.estimate.column(index), tints[letter])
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
    elif measure.is_proportion:
        axes.set_ylim(bottom=0)


@themed()
def along_trajectory(
    cohort: PlacedCohort, trajectory: str, variables: Sequence[Hashable | Measure]
) -> Figure:
    """Several variables on one trajectory, each in standard deviations from the cohort's mean.

    Parameters
    ----------
    cohort
        A placed cohort.
    trajectory
        Its letter.
    variables
        The columns to draw.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort
    >>> table = pt.datasets.simulate_cohort(100).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> figure = along_trajectory(PlacedCohort(model, table), "A", ["lab_1", "skewed_4"])
    """
    _require_trajectory(cohort)
    check_choice("trajectory", trajectory, cohort.on_trajectory)
    measures = [cohort.measure(name) for name in variables]
    smooth = curves(cohort, measures)[trajectory]
    figure, axes = new_figure(3.3)
    for index, measure in enumerate(measures):
        band = Estimate(*(_standardised(field, measure) for field in smooth.estimate.column(index)))
        draw_band(axes, smooth.pseudotime, band, colour(index))
    if not axes.lines:
        not_estimable(axes)
    title = short(f"{trajectory}, towards {cohort.trajectory_names[trajectory]}", 70)
    axes.set(title=title, xlabel="Pseudotime", ylabel="Standard deviations from the mean")
    axes.grid(axis="y")
    handles = [
        Line2D([], [], color=colour(i), linewidth=2.5, label=short(m.label))
        for i, m in enumerate(measures)
    ]
    figure.legend(handles=handles, loc="outside right center", fontsize=8.5)
    return figure


@themed()
def pseudotime_heatmap(
    cohort: PlacedCohort, variables: Sequence[Hashable | Measure] | None = None
) -> Figure:
    """Every variable along every trajectory. Of a very wide table, the 130 that change most."""
    measures = (
        cohort.variables if variables is None else [cohort.measure(name) for name in variables]
    )
    smooth = {
        letter: each for letter, each in curves(cohort, measures).items() if len(each.pseudotime)
    }
    if not smooth:
        return notice("Not estimable")
    blocks = [
        np.array(
            [_standardised(each.estimate.value[:, index], m) for index, m in enumerate(measures)]
        )
        for each in smooth.values()
    ]
    profiles = np.nan_to_num(np.hstack(blocks))
    shown = np.argsort(-profiles.std(axis=1), kind="stable")[:_MOST_HEATMAP_ROWS]
    if len(shown) > 2:
        shown = shown[leaves_list(linkage(profiles[shown], "average", optimal_ordering=True))]
    row_height = 0.17 if len(shown) <= 50 else 0.115
    figure = Figure(figsize=(WIDTH, 1.0 + row_height * max(len(shown), 8)), layout="constrained")
    panels = figure.subplots(1, len(blocks), sharey=True, squeeze=False)[0]
    for axes, letter, block in zip(panels, smooth, blocks, strict=True):
        axes.set_facecolor(FAINT)
        image = axes.imshow(block[shown], cmap=DIVERGING, vmin=-1.5, vmax=1.5, aspect="auto")
        axes.set(title=letter, xticks=[])
        axes.tick_params(length=0)
    labels = [short(measures[index].label) for index in shown]
    panels[0].set_yticks(range(len(shown)), labels, fontsize=8 if len(shown) <= 50 else 6.5)
    figure.supxlabel("Patients of each trajectory, in order of pseudotime →", fontsize=9)
    scale = "Standard deviations from the mean"
    figure.colorbar(
        image, ax=panels, label=scale, shrink=min(1, 2.8 / figure.get_figheight()), pad=0.015
    )
    return figure


def _require_trajectory(cohort: PlacedCohort) -> None:
    if not cohort.on_trajectory:
        raise InputError(NO_TRAJECTORY)


def _standardised(values: np.ndarray, measure: Measure) -> np.ndarray:
    seen = measure.values[~np.isnan(measure.values)]
    return (values - seen.mean()) / (seen.std() or 1) if len(seen) else values
