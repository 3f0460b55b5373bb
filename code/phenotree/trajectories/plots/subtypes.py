"""Subtypes at a glance: where they lie, what defines them, and what goes wrong first."""

from itertools import chain, zip_longest

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, PercentFormatter

from phenotree.report.theme import WIDTH, colour, notice, short, themed, wrapped
from phenotree.stats.disclosure import FEWEST_FOR_QUARTILES
from phenotree.stats.estimates import Estimate
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.describe.measures import Measure
from phenotree.trajectories.plots.axes import format_values
from phenotree.trajectories.plots.metro import draw_segments, map_height

_PANELS_IN_ROW, _MOST_FOR_TWO_ROWS = 5, 6
_MOST_EVENTS = 12
# An axis is logarithmic if its quartiles span this ratio.
_WIDE_RANGE = 25


@themed()
def subtype_overview(cohort: PlacedCohort) -> Figure:
    """Draw the map above each subtype's outcome and defining variables, in their own units."""
    count = len(cohort.segment_names)
    measures = [*cohort.outcomes[:1], *_defining(cohort)]
    columns = min(_PANELS_IN_ROW, len(measures))
    if not columns:
        return notice("No variable sets a subtype well apart.")
    rows = 2 if count <= _MOST_FOR_TWO_ROWS and len(measures) >= 2 * columns else 1
    heights = [min(map_height(cohort), 3.6), rows * (0.7 + 0.3 * count)]
    figure = Figure(figsize=(WIDTH, sum(heights)), layout="constrained")
    above, below = figure.subfigures(2, height_ratios=heights, squeeze=False)[:, 0]
    draw_segments(map_axes := above.subplots(), cohort)
    if not cohort.is_clustered:
        _name_trajectories(map_axes, cohort)
    panels = below.subplots(rows, columns, sharey=True, squeeze=False)
    for axes, measure in zip(panels.flat, measures, strict=False):
        _draw_profile(axes, cohort, measure)
    names = [_stacked(f"{number}  {name}") for number, name in cohort.segment_names.items()]
    panels[0, 0].set_yticks(range(count), names)
    panels[0, 0].set_ylim(count - 0.5, -0.5)
    return figure


def _stacked(name: str) -> str:
    """Set a name's first phrase above its others."""
    return ",\n".join(short(part, 38) for part in name.split(", ", 1))


def _name_trajectories(axes: Axes, cohort: PlacedCohort) -> None:
    for letter, path in cohort.routes.trajectories().items():
        end, last = cohort.layout[path[-1]], cohort.routes.segments_along(path)[-1]
        is_left = end[0] < cohort.layout[path[-2], 0]
        axes.annotate(
            _stacked(cohort.trajectory_names[letter]), end, (-27 if is_left else 27, 0),
            textcoords="offset points", ha="right" if is_left else "left", va="center",
            color=colour(last - 1), fontweight="bold", fontsize=8.5,
        )  # fmt: skip


def _defining(cohort: PlacedCohort) -> list[Measure]:
    """Take each subtype's first defining variable, then its second. A core has none of its own."""
    features = cohort.subtype_features[cohort.model.geometry_.core is not None :]
    by_phrase = {phrase: each for each in cohort.variables for phrase in each.phrases}
    phrases = filter(None, chain.from_iterable(zip_longest(*features)))
    return list(dict.fromkeys(by_phrase[phrase] for phrase in phrases))


def _draw_profile(axes: Axes, cohort: PlacedCohort, measure: Measure) -> None:
    middle, low, high = typical = _typical(cohort, measure)
    tints, rows = [colour(row) for row in range(len(middle))], np.arange(len(middle))
    axes.hlines(rows, low, high, tints, linewidth=4, alpha=0.45)
    axes.scatter(middle, rows, 30, tints, zorder=3, clip_on=False)
    axes.set_title(wrapped(measure.label, 21, 3), fontsize=8)
    axes.tick_params(labelsize=8, left=False)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y")
    axes.margins(x=0.12)
    format_values(axes.xaxis, measure)
    shown = np.array(typical)[~np.isnan(typical)]
    if measure.is_proportion:
        axes.set_xlim(left=0)
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]))
    elif measure.grades:
        axes.tick_params(axis="x", rotation=30)
    elif len(shown) and 0 < _WIDE_RANGE * shown.min() < shown.max():
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=LogLocator(numticks=5), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def _typical(cohort: PlacedCohort, measure: Measure) -> Estimate:
    """Return an outcome's or a proportion's mean and interval, or an amount's quartiles."""
    if measure in cohort.outcomes:
        return cohort.means(cohort.by_segment, [measure]).column(0)
    member = cohort.by_segment & np.isin(np.arange(len(cohort)), cohort.first_rows)
    means = cohort.means(member, [measure]).column(0)
    if measure.is_proportion:
        return means
    samples = [measure.values[rows & ~np.isnan(measure.values)] for rows in member]
    quartiles = [
        np.quantile(sample, [0.5, 0.25, 0.75])
        if len(sample) >= FEWEST_FOR_QUARTILES
        else np.full(3, np.nan)
        for sample in samples
    ]
    return Estimate(*np.transpose(quartiles)).without(np.isnan(means.value))


@themed()
def positional_variance(cohort: PlacedCohort, events: pd.DataFrame) -> Figure:
    """Draw how often each marker takes each place in its trajectory's order of events.

    Parameters
    ----------
    cohort
        A placed cohort.
    events
        The result of `TrajectoryModel.event_order`. Up to 12 markers a trajectory are drawn.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort
    >>> table = pt.datasets.simulate_cohort(200).table
    >>> model = pt.TrajectoryModel(id="pid", outcomes=["died"], time="years", n_nodes=5).fit(table)
    >>> events = model.event_order(table, n_resamples=20)
    >>> figure = positional_variance(PlacedCohort(model, table), events)
    """
    if events.empty:
        return notice("No marker becomes clearly abnormal along any trajectory.")
    shown = events[events["position"] <= _MOST_EVENTS]
    sizes = shown.groupby("trajectory", sort=False).size()
    figure = Figure(figsize=(WIDTH, 0.3 + (0.22 * sizes + 0.6).sum()), layout="constrained")
    panels = figure.subplots(len(sizes), height_ratios=sizes, squeeze=False)[:, 0]
    for axes, (letter, count) in zip(panels, sizes.items(), strict=True):
        own = shown[shown["trajectory"] == letter]
        chances = own.filter(like="p_position_").iloc[:, : sizes.max()]
        names = map(cohort.phrase, own["marker"], own["direction"] == "high", strict=True)
        sns.heatmap(
            chances, vmin=0, vmax=1, cmap="Blues", cbar=False, linewidths=1, ax=axes,
            xticklabels=[*map(str, range(1, count + 1))], yticklabels=[short(n, 46) for n in names],
        )  # fmt: skip
        axes.set(title=short(f"{letter}, towards {cohort.trajectory_names[str(letter)]}", 80))
        axes.tick_params(length=0, labelsize=8, rotation=0)
    panels[-1].set_xlabel("Place in the order of becoming abnormal")
    figure.colorbar(
        panels[0].collections[0], ax=panels, label="Resamples", format=PercentFormatter(1),
        shrink=min(1, 2 / figure.get_figheight()), pad=0.02,
    )  # fmt: skip
    return figure
