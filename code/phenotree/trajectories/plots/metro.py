"""The metro map: the tree laid flat, with the patients in tiles along it."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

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

from phenotree.learning.estimates import FEWEST_PATIENTS
from phenotree.report.theme import INK, MUTED, SEQUENTIAL, WIDTH, colour, new_figure, short, themed
from phenotree.trajectories.cohort import PlacedCohort, membership_of
from phenotree.trajectories.measures import Measure
from phenotree.trajectories.plots.axes import format_values

# How far the patients spread from their edge, as a share of the map's width.
_SPREAD = 0.028
_LINE = 5.0
_STEADY_EDGE = 60


class Tiles(NamedTuple):
    """Hexagons that cover the patients' places on the page."""

    corners: np.ndarray
    of_row: np.ndarray
    patients: np.ndarray


@themed()
def metro_map(cohort: PlacedCohort, colour_by: Hashable | Measure | None = None) -> Figure:
    """Draw the tree, coloured by segment, or by the mean of a variable, outcome or pseudotime."""
    extent = np.ptp(cohort.layout, axis=0)
    legend_height = 0.2 * np.ceil(len(cohort.routes.segments) / 2) if colour_by is None else 0
    height = np.clip(0.9 * WIDTH * (extent[1] / extent[0] + 0.2), 2.4, 5.4)
    figure, axes = new_figure(height + legend_height)
    if colour_by is None:
        _colour_by_segment(figure, axes, cohort)
    else:
        measure = cohort.measure(colour_by)
        scale = draw_measure(axes, cohort, measure)
        bar = figure.colorbar(scale, ax=axes, shrink=min(0.8, 2.6 / height), aspect=16, pad=0.01)
        bar.set_label(short(measure.label, 44))
        format_values(bar.ax.yaxis, measure)
    draw_signs(axes, cohort)
    return figure


def draw_measure(
    axes: Axes, cohort: PlacedCohort, measure: Measure, line: float = _LINE
) -> ScalarMappable:
    """Colour each edge by the mean of its patients, and each tile like its patients' edges."""
    tiles, edge_means = tile(cohort), means_by_edge(cohort, measure)
    # A tile's own patients are too few to average without speckling the map.
    borrowed = replace(measure, values=edge_means[cohort.projection.edge], weights=None)
    tile_means = cohort.means(membership_of(tiles.of_row, len(tiles.corners)), [borrowed]).value[
        :, 0
    ]
    known = edge_means[~np.isnan(edge_means)]
    limits = (known.min(), known.max()) if len(known) else (0, 1)
    scale = ScalarMappable(Normalize(*limits), SEQUENTIAL)
    _draw_tiles(axes, tiles, scale.to_rgba(tile_means), shown=~np.isnan(tile_means))
    edge_colours = np.where(
        np.isnan(edge_means)[:, None], to_rgba_array(MUTED), scale.to_rgba(edge_means)
    )
    draw_edges(axes, cohort, edge_colours, line)
    return scale


def means_by_edge(cohort: PlacedCohort, measure: Measure) -> np.ndarray:
    """Average over each edge's patients. A thin edge borrows from its neighbours in the segment."""
    edges, segments = cohort.routes.skeleton.edges, cohort.routes.edge_segments
    rows = membership_of(cohort.projection.edge, len(edges))
    touches = (edges[:, None, :, None] == edges[None, :, None, :]).any(axis=(2, 3))
    is_thin = rows.sum(axis=1) < _STEADY_EDGE
    pooled = (touches & np.equal.outer(segments, segments) & is_thin[:, None]) | np.eye(
        len(edges), dtype=bool
    )
    return cohort.means(sparse.csr_array(pooled) @ rows, [measure]).value[:, 0]


def draw_edges(
    axes: Axes, cohort: PlacedCohort, colours: np.ndarray, widths: float | np.ndarray
) -> None:
    lines = list(cohort.layout[cohort.routes.skeleton.edges])
    for tint, extra, level in (("white", 2.5, 2), (colours, 0, 3)):
        axes.add_collection(
            LineCollection(
                lines, colors=tint, linewidths=widths + extra, capstyle="round", zorder=level
            )
        )
    axes.set_aspect("equal")
    axes.set_axis_off()
    axes.margins(0.05)
    axes.autoscale_view()


def draw_signs(axes: Axes, cohort: PlacedCohort) -> None:
    """Mark the nodes, number the segments, letter the trajectories' ends, and star the root."""
    routes, layout = cohort.routes, cohort.layout
    axes.plot(*layout.T, "o", ms=3, color="white", mec=INK, mew=0.4, zorder=4)
    roundel = {"boxstyle": "circle,pad=0.22", "fc": "white", "ec": INK, "lw": 0.8}
    for path in routes.skeleton.segments():
        along = np.cumsum([0, *np.linalg.norm(np.diff(layout[path], axis=0), axis=1)])
        x, y = (float(np.interp(along[-1] / 2, along, axis)) for axis in layout[path].T)
        axes.text(
            x, y, str(routes.segments_along(path)[0]), ha="center", va="center", zorder=6,
            fontsize=8, fontweight="bold", bbox=roundel,
        )  # fmt: skip
    axes.plot(*layout[routes.root], marker="*", ms=17, color=INK, mec="white", zorder=7)
    for name, path in routes.trajectories().items():
        outward = layout[path[-1]] - layout[path[-2]]
        offset = 12 * outward / max(np.linalg.norm(outward), 1e-12)
        axes.annotate(
            name, layout[path[-1]], offset, textcoords="offset points", ha="center", va="center",
            fontsize=11, fontweight="bold", zorder=7,
        )  # fmt: skip


def tile(cohort: PlacedCohort) -> Tiles:
    """Set each patient beside their edge, the farther from it the farther out, and bin them."""
    skeleton, layout, projection = cohort.routes.skeleton, cohort.layout, cohort.projection
    width = np.ptp(layout[:, 0])
    along = np.diff(layout[skeleton.edges], axis=1)[:, 0]
    across = along[:, ::-1] * [1, -1] / np.maximum(np.linalg.norm(along, axis=1), 1e-12)[:, None]
    # Distances in many dimensions are all alike, so their ranks spread the patients instead.
    outness = ndtri(0.5 + rankdata(projection.distance) / (2 * len(cohort.table) + 2))
    side = np.where(np.arange(len(outness)) % 2, 1, -1)
    drawn = np.minimum(projection.fraction / cohort.reach[projection.edge], 1.2)
    places = projection._replace(fraction=drawn).interpolate(skeleton, layout)
    places += (_SPREAD * width * outness * side)[:, None] * across[projection.edge]

    area = skeleton.edge_lengths.sum() * 4 * _SPREAD * width
    spacing = max(np.sqrt(area * 14 / (cohort.patients.max() + 1)), width / 70)
    cell = spacing * np.array([1, np.sqrt(3)])
    lattices = np.stack([np.rint(places / cell), np.floor(places / cell) + 0.5])
    nearer = np.linalg.norm(lattices * cell - places, axis=2).argmin(axis=0)
    centres, of_row = np.unique(
        lattices[nearer, np.arange(len(places))] @ [1, 1j], return_inverse=True
    )
    hexagon = 0.94 * spacing / np.sqrt(3) * np.exp(1j * np.pi * (np.arange(6) / 3 + 1 / 6))
    corners = (centres.real * cell[0] + 1j * centres.imag * cell[1])[:, None] + hexagon
    distinct = np.unique(of_row + len(centres) * cohort.patients) % len(centres)
    return Tiles(np.stack([corners.real, corners.imag], axis=2), of_row, np.bincount(distinct))


def _colour_by_segment(figure: Figure, axes: Axes, cohort: PlacedCohort) -> None:
    routes, tiles = cohort.routes, tile(cohort)
    palette = to_rgba_array([colour(segment - 1) for segment in routes.segments])
    votes = membership_of(tiles.of_row, len(tiles.corners)) @ np.equal.outer(
        cohort.segment, routes.segments
    )
    _draw_tiles(axes, tiles, palette[votes.argmax(axis=1)], shown=tiles.patients >= FEWEST_PATIENTS)
    draw_edges(axes, cohort, palette[routes.edge_segments - 1], _LINE)
    handles = [
        Line2D(
            [],
            [],
            color=colour(segment - 1),
            linewidth=_LINE,
            label=short(f"{segment}  {name}", 66),
        )
        for segment, name in cohort.segment_names.items()
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=2, fontsize=8.5)


def _draw_tiles(axes: Axes, tiles: Tiles, colours: np.ndarray, shown: np.ndarray) -> None:
    colours = colours.copy()
    colours[:, 3] = 0.15 + 0.5 * np.minimum(tiles.patients / np.quantile(tiles.patients, 0.95), 1)
    axes.add_collection(
        PolyCollection(list(tiles.corners[shown]), facecolors=colours[shown], linewidths=0)
    )
