"""One patient's past and forecast, as series over time."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenotree.core.errors import check_choice
from phenotree.tables.io.reading import find_column
from phenotree.trajectories.model import TrajectoryModel
from phenotree.trajectories.progression.forecaster import Forecaster, encode_present, place_visits

_MOST_VARIABLES, _STEPS = 10, 25


class PatientSeries(NamedTuple):
    """Indexed by the time from the last visit."""

    name: Hashable
    past: pd.Series
    #: The forecast, and its lower and upper bound.
    future: pd.DataFrame
    #: The names of the values 0, 1, 2... of a variable whose levels are words.
    grades: Sequence[str] = ()


def patient_course(
    model: TrajectoryModel, visits: pd.DataFrame, ahead: float, names: Sequence[Hashable] | None
) -> tuple[list[PatientSeries], str]:
    """Return pseudotime, risk and some variables, and what the unit of time is called."""
    forecaster = model.forecaster_
    assert isinstance(forecaster, Forecaster)
    history, schema = forecaster.read(visits), forecaster.panel.schema
    times, moments = history.times - history.times[-1], np.linspace(0, ahead, _STEPS)
    # Copies of the patient are forecast together: one for each moment, and one up to each visit.
    extents = [len(history)] * _STEPS + list(range(1, len(history) + 1))
    id_column = find_column(visits, forecaster.clock.id)
    copies = pd.concat([visits[history.visit_of_row < extent] for extent in extents])
    copies[id_column] = np.repeat(
        range(len(extents)), [(history.visit_of_row < extent).sum() for extent in extents]
    )
    found = model.forecast(copies, ahead=pd.Series(np.append(moments, np.zeros(len(history)))))

    def series(name: Hashable, past: np.ndarray, grades: Sequence[str] = ()) -> PatientSeries:
        future = found[[name, f"{name}_low", f"{name}_high"]].iloc[:_STEPS].set_axis(moments)
        future = future.map(list(grades).index) if grades else future
        return PatientSeries(name, pd.Series(past, times), future, grades)

    courses = [series("pseudotime", place_visits(model, visits, history))]
    courses = courses if found["pseudotime"].notna().any() else []
    if forecaster.risk:
        courses.append(series("risk", found["risk"].to_numpy()[_STEPS:]))
    codes = history.last_known(encode_present(schema, visits, required=[]))
    by_count = sorted(forecaster.panel.changing, key=lambda index: np.isnan(codes[:, index]).sum())
    drawable = {schema.names[index]: index for index in by_count}
    for name in list(drawable)[:_MOST_VARIABLES] if names is None else names:
        check_choice("changing variable", name, drawable)
        column = schema[name]
        grades = column.levels if column.levels and isinstance(column.levels[0], str) else ()
        past = column.amounts(codes[:, drawable[name]])
        courses.append(series(forecaster.names[drawable[name]], past, grades))
    return courses, forecaster.clock.unit_name
