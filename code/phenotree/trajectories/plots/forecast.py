"""Speeds and the accuracy of forecasts, for a report; and one patient's forecast, which is not."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from phenotree.core.errors import InputError
from phenotree.report.theme import INK, MUTED, colour, new_figure, new_grid, short, themed, wrapped
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.model import TrajectoryModel
from phenotree.trajectories.narrative.progression import Comparisons, reading_unit, speed_rows
from phenotree.trajectories.progression.course import patient_course
from phenotree.trajectories.progression.speed import Progression

_MOST_VARIABLES = 40


@themed()
def speeds(progression: Progression, comparisons: Comparisons) -> Figure:
    """Each trajectory's and each group's mean speed, with its 95% interval."""
    rows = speed_rows(progression, comparisons)
    figure, axes = new_figure(0.9 + 0.32 * len(rows))
    places, tints = np.arange(len(rows)), [colour(family + 1) for family in rows["family"]]
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.hlines(places, rows["low"], rows["high"], colors=tints, linewidth=2)
    axes.scatter(rows["speed"], places, c=tints, zorder=3)
    axes.set_yticks(places, [short(name, 50) for name in rows.index])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel(
        f"Pseudotime per {reading_unit(progression)[0]} (above 0 is away from the root)"
    )
    return figure


@themed()
def forecast_errors(cohort: PlacedCohort, accuracy: pd.DataFrame) -> Figure:
    """The errors of forecasts beside those of the last known value, and the intervals' coverage."""
    shown = accuracy.nlargest(_MOST_VARIABLES, "patients").sort_values("forecast_error")
    figure, (errors, coverage) = new_grid(
        2, panel_height=0.22 * len(shown), extra_height=1.1, sharey=True, width_ratios=[3, 1]
    )
    places = np.arange(len(shown))
    errors.hlines(places, shown["forecast_error"], shown["last_value_error"], colors=MUTED, lw=0.8)
    errors.plot(shown["forecast_error"], places, "o", color=colour(0), label="Forecast")
    errors.plot(shown["last_value_error"], places, "o", c=MUTED, mfc="w", label="Last known value")
    errors.set_yticks(places, [short(cohort.label(name)) for name in shown.index])
    errors.set(xlim=(0, None), ylim=(len(shown) - 0.5, -0.5), xlabel="Error at the next visit (SD)")
    coverage.axvline(0.95, color=MUTED, linewidth=0.8)
    coverage.plot(shown["coverage"], places, "o", color=colour(0), clip_on=False)
    coverage.set(xlim=(min(0.85, shown["coverage"].min() - 0.02), 1), xlabel="Within the interval")
    coverage.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside upper center", ncols=2)
    return figure


@themed()
def patient_forecast(
    model: TrajectoryModel,
    visits: pd.DataFrame,
    *,
    ahead: float,
    variables: Sequence[Hashable] | None = None,
) -> Figure:
    """One patient's path so far, and their forecast with 95% bands. Never put this in a report.

    Parameters
    ----------
    model
        A model that was fitted to visits.
    visits
        The rows of one patient.
    ahead
        How far past the last visit to draw.
    variables
        The columns to draw. None takes up to ten that change, most often measured first.

    Examples
    --------
    >>> import phenotree as pt
    >>> table = pt.datasets.simulate_visits(60, n_variables=2).table
    >>> model = pt.TrajectoryModel(id="pid", visit="year", ignore=["died", "years"], n_nodes=4)
    >>> visits = table[table["pid"] == "sim000001"]
    >>> len(patient_forecast(model.fit(table), visits, ahead=2).axes)
    3
    """
    if len(model.forecast(visits, ahead=ahead)) != 1:
        raise InputError("A patient's forecast is drawn from the rows of one patient.")
    courses, unit = patient_course(model, visits, ahead, variables)
    figure, panels = new_grid(len(courses), panel_height=2.0, sharex=True)
    for axes, (name, past, future, grades) in zip(panels, courses, strict=True):
        axes.plot(past.dropna(), "o-", color=INK, markersize=4, linewidth=1)
        value, low, high = future.to_numpy(float).T
        axes.plot(future.index, value, "--", color=colour(0))
        axes.plot(future.index[-1], value[-1], "o", color=colour(0), markersize=4)
        axes.fill_between(future.index, low, high, color=colour(0), alpha=0.18, linewidth=0)
        axes.set_title(wrapped(name))
        axes.tick_params(labelbottom=True)
        axes.locator_params("x", nbins=5)
        if grades:
            axes.set_yticks(range(len(grades)), [short(grade, 14) for grade in grades])
    figure.supxlabel(f"{unit.capitalize()}s from the last visit", fontsize=9)
    figure.suptitle(
        "One patient's visits (black) and forecast (blue, with 95% bands). Private: do not share.",
        fontsize=10,
    )
    return figure
