"""The metro map with more on it: widths, pies, subgroups, support and movement."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from matplotlib.collections import PatchCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Wedge
from numpy.typing import ArrayLike

from phenotree.core.errors import InputError
from phenotree.report.theme import FAINT, INK, MUTED, colour, notice, short, themed
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.measures import Measure
from phenotree.trajectories.plots.metro import (
    draw_edges,
    draw_rows,
    draw_signs,
    label_segments,
    map_figure,
    means_by_edge,
    metro_map,
    places,
)  # fmt: skip

_THINNEST, _THICKEST = 1.0, 15.0
_MOST_ARROWS = 250


@themed()
def width_map(
    cohort: PlacedCohort, width_by: Hashable | Measure, colour_by: Hashable | Measure | None = None
) -> Figure:
    """Draw each edge as wide as its patients' mean of a variable.

    Parameters
    ----------
    cohort
        A placed cohort.
    width_by, colour_by
        Columns, or "pseudotime". With no `colour_by`, the colours are the segments'.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort
    >>> table = pt.datasets.simulate_cohort(100).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> figure = width_map(PlacedCohort(model, table), "lab_1", colour_by="pseudotime")
    """
    measure = cohort.measure(width_by)
    means = means_by_edge(cohort, measure)
    if np.isnan(means).all():
        return notice(f"{short(measure.label)}: too few patients to draw on the map.")
    limits = np.nanmin(means), np.nanmax(means)
    widths = np.nan_to_num(np.interp(means, limits, [_THINNEST, _THICKEST]), nan=0.3)
    figure = metro_map(cohort, colour_by, widths=widths)
    handles = [
        Line2D(
            [], [], color=MUTED, linewidth=width, solid_capstyle="butt", label=measure.write(limit)
        )
        for width, limit in zip((_THINNEST, _THICKEST), limits, strict=True)
    ]
    figure.legend(
        handles=handles,
        title=short(measure.label, 50),
        loc="outside upper left",
        ncols=2,
        handleheight=2,
    )
    return figure


@themed()
def pie_map(cohort: PlacedCohort, proportions: Sequence[Measure]) -> Figure:
    """Draw a pie at each node, or each cluster, that has enough patients, as large as their number.

    A class that is withheld at a node leaves its slice empty.
    """
    if not proportions:
        return notice("There is no class to draw.")
    means = cohort.means(cohort.by_station, proportions).value
    if np.isnan(means).all():
        return notice("No node has enough patients of each class to draw.")
    is_drawn, means = ~np.isnan(means).all(axis=1), np.nan_to_num(means)
    figure, axes = map_figure(cohort, legend_rows=-(-len(proportions) // 3))
    positions, sizes = cohort.stations.positions, cohort.by_station.sum(axis=1)
    lengths = np.linalg.norm(np.diff(cohort.layout[cohort.routes.skeleton.edges], axis=1), axis=2)
    largest = np.ptp(positions[:, 0]) / 14 if cohort.is_clustered else 0.45 * np.median(lengths)
    radii = largest * np.sqrt(np.minimum(sizes / np.quantile(sizes, 0.9).clip(1), 1))
    wedges = [
        Wedge(
            tuple(positions[node]),
            radii[node],
            start,
            start + sweep,
            facecolor=_class_colour(proportions, index),
        )
        for node in np.flatnonzero(is_drawn)
        for index, (start, sweep) in enumerate(
            zip(360 * (means[node].cumsum() - means[node]), 360 * means[node], strict=True)
        )
        if sweep
    ]
    axes.add_collection(
        PatchCollection(
            wedges, match_original=bool(wedges), zorder=5, edgecolor="white", linewidth=0.3
        )
    )
    draw_edges(axes, cohort, to_rgba_array(MUTED), 1.5)
    draw_signs(axes, cohort, numbers=cohort.is_clustered)
    handles = [
        Patch(color=_class_colour(proportions, index), label=short(proportion.label, 42))
        for index, proportion in enumerate(proportions)
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=3, fontsize=8.5)
    return figure


@themed()
def subgroup_map(cohort: PlacedCohort, rows: ArrayLike, name: str) -> Figure:
    """Show where the rows marked True lie, over everyone else in grey.

    Parameters
    ----------
    cohort
        A placed cohort.
    rows
        One True or False for each row.
    name
        What the legend calls them.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort
    >>> table = pt.datasets.simulate_cohort(100).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> figure = subgroup_map(PlacedCohort(model, table), table["lab_1"] > 100, "High")
    """
    chosen = np.asarray(rows)
    if chosen.dtype != bool or chosen.shape != (len(cohort),):
        raise InputError(f"Give one True or False for each of the {len(cohort):,} rows.")
    figure, axes = map_figure(cohort, legend_rows=1)
    draw_rows(
        axes, cohort, np.ones(len(cohort), dtype=bool), MUTED if cohort.is_clustered else FAINT
    )
    draw_rows(axes, cohort, chosen, colour(3))
    draw_edges(axes, cohort, to_rgba_array(INK), 1.5)
    draw_signs(axes, cohort)
    handles = [
        Patch(color=colour(3), alpha=0.6, label=short(name, 60)),
        Patch(color=FAINT, label="Everyone"),
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure


@themed()
def support_map(cohort: PlacedCohort, support: pd.Series) -> Figure:
    """Label each segment with the proportion of refits that have it, and draw it as wide."""
    figure, axes = map_figure(cohort)
    segments = cohort.model.routes_.edge_segments
    for index, rows in enumerate(cohort.by_segment if cohort.is_clustered else []):
        draw_rows(axes, cohort, rows, colour(index))
    draw_edges(
        axes,
        cohort,
        to_rgba_array([colour(s - 1) for s in segments]),
        1 + 7 * support[segments].to_numpy(),
    )
    draw_signs(axes, cohort, numbers=False)
    labels = {segment: f"{segment}: {proportion:.0%}" for segment, proportion in support.items()}
    label_segments(axes, cohort, segments, labels, "round")
    return figure


@themed()
def movement_map(cohort: PlacedCohort, moves: pd.DataFrame) -> Figure:
    """Draw an arrow from each patient's first visit to their last, for an even sample of them."""
    if len(moves) < FEWEST_PATIENTS:
        return notice("Too few patients have several rows to draw.")
    moves = moves.iloc[:: max(1, -(-len(moves) // _MOST_ARROWS))]
    figure, axes = map_figure(cohort, legend_rows=1)
    on_page = places(cohort)
    start = on_page[moves["first_row"]]
    step = on_page[moves["last_row"]] - start
    tints = np.where(moves["last_pseudotime"] > moves["first_pseudotime"], colour(3), colour(0))
    # As pixels, so that the file holds no coordinates of patients.
    axes.quiver(
        start[:, 0],
        start[:, 1],
        step[:, 0],
        step[:, 1],
        color=tints,
        angles="xy",
        scale_units="xy",
        scale=1,
        width=0.0015,
        headwidth=6,
        alpha=0.5,
        rasterized=True,
    )
    draw_edges(axes, cohort, to_rgba_array(INK), 1.5)
    draw_signs(axes, cohort)
    handles = [
        Line2D([], [], color=colour(3), label="Away from the root"),
        Line2D([], [], color=colour(0), label="Towards it"),
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure


def _class_colour(proportions: Sequence[Measure], index: int) -> str:
    return (
        "#c5ced6"
        if proportions[index].label == "no event"
        else colour(index - (proportions[0].label == "no event"))
    )
