"""The metro map: the tree laid flat, with the patients in tiles along it.

Clusters have no line to lie along, so they are drawn as densities.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import sparse
from scipy.special import ndtri
from scipy.stats import rankdata

from phenotree.report.theme import (
    INK,
    MUTED,
    SEQUENTIAL,
    WIDTH,
    colour,
    new_figure,
    notice,
    short,
    themed,
    wrapped,
)
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.trajectories.cohort import PlacedCohort, membership_of
from phenotree.trajectories.describe.measures import Measure
from phenotree.trajectories.plots.axes import format_values
from phenotree.trajectories.plots.density import draw_density

# How far the patients spread from their edge, as a proportion of the map's width.
_SPREAD = 0.028
_LINE = 5.0
_STEADY_EDGE = 60


class Tiles(NamedTuple):
    """Hexagons that cover the patients' places on the page."""

    corners: np.ndarray
    of_row: np.ndarray
    patients: np.ndarray


def map_figure(cohort: PlacedCohort, legend_rows: float = 0) -> tuple[Figure, Axes]:
    return new_figure(map_height(cohort) + 0.2 * legend_rows)


def map_height(cohort: PlacedCohort) -> float:
    width, height = np.ptp(cohort.layout, axis=0)
    return float(np.clip(0.9 * WIDTH * (height / width + 0.2), 2.0 + cohort.is_clustered, 5.4))


@themed()
def metro_map(
    cohort: PlacedCohort,
    colour_by: Hashable | Measure | None = None,
    *,
    widths: float | np.ndarray = _LINE,
) -> Figure:
    """Draw the tree, coloured by segment, or by the mean of a variable, outcome or pseudotime.

    No line crosses a space without patients. Clusters are drawn as densities, in the plane that
    best tells them apart.

    Parameters
    ----------
    cohort
        A placed cohort.
    colour_by
        A column, or "pseudotime". None colours by segment. What is withheld is grey.
    widths
        The width of every edge, or of each.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort
    >>> table = pt.datasets.simulate_cohort(100).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> figure = metro_map(PlacedCohort(model, table), colour_by="died")
    """
    measure = None if colour_by is None else cohort.measure(colour_by)
    if measure and np.isnan(edge_means := means_by_edge(cohort, measure)).all():
        return notice(f"{short(measure.label)}: too few patients to draw on the map.")
    figure, axes = map_figure(cohort, np.ceil(len(cohort.routes.segments) / 2) * (measure is None))
    if measure is None:
        draw_segments(axes, cohort, widths)
        figure.legend(
            handles=segment_handles(cohort), loc="outside lower center", ncols=2, fontsize=8.5
        )
    else:
        scale = _colour_by_measure(axes, cohort, measure, edge_means, widths)
        bar = figure.colorbar(
            scale, ax=axes, shrink=min(0.8, 2.6 / figure.get_figheight()), aspect=16, pad=0.01
        )
        bar.set_label(wrapped(measure.label, 24))
        format_values(bar.ax.yaxis, measure)
        draw_signs(axes, cohort)
    return figure


def _colour_by_measure(
    axes: Axes,
    cohort: PlacedCohort,
    measure: Measure,
    edge_means: np.ndarray,
    widths: float | np.ndarray,
) -> ScalarMappable:
    """Colour each edge by the mean of its patients, and each tile like its patients' edges."""
    scale = ScalarMappable(Normalize(np.nanmin(edge_means), np.nanmax(edge_means)), SEQUENTIAL)
    if cohort.is_clustered:
        means = cohort.means(cohort.by_segment, [measure]).value[:, 0]
        for rows, mean in zip(cohort.by_segment, means, strict=True):
            draw_rows(axes, cohort, rows, MUTED if np.isnan(mean) else scale.to_rgba(mean))
    else:
        tiles = tile(cohort)
        # A tile's own patients are too few to average without speckling the map.
        borrowed = replace(measure, values=edge_means[cohort.projection.edge], weights=None)
        tile_means = cohort.private_means(
            membership_of(tiles.of_row, len(tiles.corners)), [borrowed]
        ).value[:, 0]
        draw_tiles(axes, tiles, scale.to_rgba(tile_means))
    edge_colours = np.where(
        np.isnan(edge_means)[:, None], to_rgba_array(MUTED), scale.to_rgba(edge_means)
    )
    draw_edges(axes, cohort, edge_colours, widths)
    return scale


def means_by_edge(cohort: PlacedCohort, measure: Measure) -> np.ndarray:
    """Average over each edge's patients. A thin edge borrows from its neighbours in the segment.

    An edge whose own mean is withheld shows its segment's, as does one of a cluster by itself.
    """
    edges, segments = cohort.routes.skeleton.edges, cohort.routes.edge_segments
    rows = membership_of(cohort.projection.edge, len(edges))
    touches = (edges[:, None, :, None] == edges[None, :, None, :]).any(axis=(2, 3))
    is_thin = rows.sum(axis=1) < _STEADY_EDGE
    pooled = (touches & np.equal.outer(segments, segments) & is_thin[:, None]) | np.eye(
        len(edges), dtype=bool
    )
    own, by_segment = (
        cohort.means(membership, [measure]).value[:, 0]
        for membership in (sparse.csr_array(pooled) @ rows, cohort.by_segment)
    )
    return np.where(np.isnan(own) | ~cohort.is_drawn, by_segment[segments - 1], own)


def draw_edges(
    axes: Axes, cohort: PlacedCohort, colours: np.ndarray, widths: float | np.ndarray
) -> None:
    is_drawn = cohort.is_drawn
    lines = list(cohort.layout[cohort.routes.skeleton.edges[is_drawn]])
    colours = np.broadcast_to(colours, (len(is_drawn), 4))[is_drawn]
    widths = np.broadcast_to(widths, len(is_drawn))[is_drawn]
    for tint, extra, level in (("white", 2.5, 2), (colours, 0, 3)) if lines else ():
        axes.add_collection(
            LineCollection(
                lines, colors=tint, linewidths=widths + extra, capstyle="round", zorder=level
            )
        )
    # A straight line with no tile beside it has no height of its own.
    margin = [0, _SPREAD * np.ptp(cohort.layout[:, 0])]
    axes.update_datalim(np.vstack([cohort.layout - margin, cohort.layout + margin]))
    axes.set_aspect("equal")
    axes.set_axis_off()
    axes.margins(0.05)
    axes.autoscale_view()


def draw_signs(axes: Axes, cohort: PlacedCohort, *, numbers: bool = True) -> None:
    """Mark the nodes, number the segments, letter the trajectories' ends, and star the root."""
    routes, layout = cohort.routes, cohort.layout
    nodes = layout[np.unique(routes.skeleton.edges[cohort.is_drawn])]
    axes.plot(*nodes.T, "o", ms=3, color="white", mec=INK, mew=0.4, zorder=4)
    if numbers:
        names = {segment: str(segment) for segment in routes.segments}
        label_segments(axes, cohort, routes.edge_segments, names, "circle")
    if cohort.on_trajectory:
        axes.plot(*layout[routes.root], marker="*", ms=17, color=INK, mec="white", zorder=7)
    for name, path in routes.trajectories().items():
        outward = layout[path[-1]] - layout[path[-2]]
        offset = 16 * outward / max(np.linalg.norm(outward), 1e-12)
        axes.annotate(
            name, layout[path[-1]], offset, textcoords="offset points", ha="center", va="center",
            fontsize=11, fontweight="bold", zorder=7,
        )  # fmt: skip


def label_segments(
    axes: Axes, cohort: PlacedCohort, edge_segments: np.ndarray, labels: dict[int, str], box: str
) -> None:
    """Label each segment at its middle or, where that is taken, at the nearest free spot."""
    width, height = np.ptp(cohort.layout, axis=0)
    room = max(width / 38, height / 20) * np.array(
        [max(1, 0.4 * max(map(len, labels.values()))), 1]
    )
    taken = [cohort.layout[cohort.routes.root] if cohort.on_trajectory else np.full(2, np.inf)]
    turns = np.arange(200)
    spiral = np.sqrt(turns / 4)[:, None] * np.column_stack(
        [np.cos(2.4 * turns), np.sin(2.4 * turns)]
    )
    for segment, label in labels.items():
        middle = (
            tuple(cohort.stations.positions[segment - 1])
            if cohort.is_clustered
            else cohort.middle_of((edge_segments == segment) & cohort.is_drawn)
        )
        spots = middle + room * spiral
        is_free = (np.linalg.norm((spots[:, None] - taken) / room, axis=2) >= 1).all(axis=1)
        taken.append(spots[is_free.argmax()])
        axes.annotate(
            label,
            middle,
            tuple(taken[-1]),
            ha="center",
            va="center",
            fontsize=8,
            fontweight="bold",
            zorder=6,
            bbox={"boxstyle": f"{box},pad=0.22", "fc": "white", "ec": INK, "lw": 0.8},
            arrowprops={"arrowstyle": "-", "lw": 0.6, "shrinkB": 0} if is_free.argmax() else None,
        )


def segment_handles(cohort: PlacedCohort) -> list[Line2D]:
    return [
        Line2D(
            [],
            [],
            color=colour(segment - 1),
            linewidth=_LINE,
            label=short(f"{segment}  {name}", 66),
        )
        for segment, name in cohort.segment_names.items()
    ]


def places(cohort: PlacedCohort) -> np.ndarray:
    """Set each row beside its edge on the page: the farther from the tree, the farther out."""
    if cohort.is_clustered:
        return cohort.points @ cohort.plane
    skeleton, layout, projection = cohort.routes.skeleton, cohort.layout, cohort.projection
    width = np.ptp(layout[:, 0])
    along = np.diff(layout[skeleton.edges], axis=1)[:, 0]
    across = along[:, ::-1] * [1, -1] / np.maximum(np.linalg.norm(along, axis=1), 1e-12)[:, None]
    # Distances in many dimensions are all alike, so their ranks spread the patients instead.
    outness = ndtri(0.5 + rankdata(projection.distance) / (2 * len(cohort) + 2))
    side = np.where(np.arange(len(outness)) % 2, 1, -1)
    drawn = np.minimum(projection.fraction / cohort.reach[projection.edge], 1.2)
    on_edge = projection._replace(fraction=drawn).interpolate(skeleton, layout)
    return on_edge + (_SPREAD * width * outness * side)[:, None] * across[projection.edge]


def tile(cohort: PlacedCohort, rows: np.ndarray | None = None) -> Tiles:
    """Bin the places of `rows`, or of all, in hexagons that hold about 14 patients each."""
    rows = np.ones(len(cohort), dtype=bool) if rows is None else rows
    points, patients = places(cohort)[rows], cohort.patients[rows]
    width = np.ptp(cohort.layout[:, 0])
    # Sized for where most patients are, and not for a long branch that holds a few.
    lengths = cohort.routes.skeleton.edge_lengths * cohort.reach + 1e-12
    proportions = np.bincount(cohort.projection.edge, minlength=len(lengths)) / len(cohort)
    area = 4 * _SPREAD * width / (proportions**2 / lengths).sum()
    spacing = np.clip(np.sqrt(area * 14 / max(len(np.unique(patients)), 1)), width / 70, width / 10)
    cell = spacing * np.array([1, np.sqrt(3)])
    lattices = np.stack([np.rint(points / cell), np.floor(points / cell) + 0.5])
    nearer = np.linalg.norm(lattices * cell - points, axis=2).argmin(axis=0)
    centres, of_row = np.unique(
        lattices[nearer, np.arange(len(points))] @ [1, 1j], return_inverse=True
    )
    hexagon = 0.94 * spacing / np.sqrt(3) * np.exp(1j * np.pi * (np.arange(6) / 3 + 1 / 6))
    corners = (centres.real * cell[0] + 1j * centres.imag * cell[1])[:, None] + hexagon
    distinct = np.unique(of_row + len(centres) * patients) % max(len(centres), 1)
    return Tiles(np.stack([corners.real, corners.imag], axis=2), of_row, np.bincount(distinct))


def draw_tiles(axes: Axes, tiles: Tiles, colours: np.ndarray) -> None:
    """Draw the tiles that hold enough patients, the fuller the darker."""
    if (shown := tiles.patients >= FEWEST_PATIENTS).any():
        colours = colours.copy()
        colours[:, 3] = (colours[:, 3] > 0) * (
            0.15 + 0.5 * np.minimum(tiles.patients / np.quantile(tiles.patients, 0.95), 1)
        )
        axes.add_collection(
            PolyCollection(list(tiles.corners[shown]), facecolors=colours[shown], linewidths=0)
        )


def draw_rows(axes: Axes, cohort: PlacedCohort, rows: np.ndarray, tint: Any) -> None:
    """Show where some patients lie, in one colour."""
    if not cohort.is_clustered:
        tiles = tile(cohort, rows)
        draw_tiles(axes, tiles, to_rgba_array([tint] * len(tiles.corners)))
    elif len(patients := np.unique(cohort.patients[rows], return_index=True)[1]) >= FEWEST_PATIENTS:
        draw_density(axes, places(cohort)[rows][patients], tint)


def draw_segments(axes: Axes, cohort: PlacedCohort, widths: float | np.ndarray = _LINE) -> None:
    routes = cohort.routes
    palette = to_rgba_array([colour(segment - 1) for segment in routes.segments])
    if cohort.is_clustered:
        for rows, tint in zip(cohort.by_segment, palette, strict=True):
            draw_rows(axes, cohort, rows, tint)
    else:
        tiles = tile(cohort)
        votes = membership_of(tiles.of_row, len(tiles.corners)) @ cohort.by_segment.T.astype(float)
        draw_tiles(axes, tiles, palette[votes.argmax(axis=1)])
    draw_edges(axes, cohort, palette[routes.edge_segments - 1], widths)
    draw_signs(axes, cohort)
