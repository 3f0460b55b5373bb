"""Axes that read in a measure's own units."""

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from phenotree.report.theme import short
from phenotree.trajectories.describe.measures import Measure


def format_values(axis: Axis, measure: Measure) -> None:
    if measure.is_proportion:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(
            FuncFormatter(lambda proportion, _: f"{round(100 * proportion, 4) + 0:g}%")
        )
    elif measure.grades:
        names = {code: short(grade, 14) for code, grade in enumerate(measure.grades)}
        axis.set_major_locator(MultipleLocator(1))
        axis.set_major_formatter(FuncFormatter(lambda code, _: names.get(code, "")))
