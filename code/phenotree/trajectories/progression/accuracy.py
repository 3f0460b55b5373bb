"""How well the next visit can be forecast for patients whom the fit has not seen."""

from itertools import compress

import numpy as np
import pandas as pd

from phenotree.tables.cohort import Cohort
from phenotree.tables.schema import Schema
from phenotree.trajectories.cohort import PlacedCohort
from phenotree.trajectories.progression.forecaster import Forecaster, thinned
from phenotree.trajectories.progression.history import FEWEST_FOLLOWED
from phenotree.trajectories.progression.panel import Panel

_FOLDS = 3
_COLUMNS = ["patients", "forecast_error", "last_value_error", "coverage"]


def forecast_accuracy(cohort: PlacedCohort) -> pd.DataFrame:
    """Forecast each visit from the patient's earlier ones, by a fit that left the patient out.

    The result has a row for each variable that changes: the root mean square error of the forecast
    and of the last known value, in standard deviations, and how often the 95% interval held the
    value. It is empty if the model cannot forecast.

    Parameters
    ----------
    cohort
        A placed cohort with visits.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.trajectories import PlacedCohort, forecast_accuracy
    >>> table = pt.datasets.simulate_visits(60, n_variables=2).table
    >>> model = pt.TrajectoryModel(id="pid", visit="year", ignore=["died", "years"], n_nodes=4)
    >>> forecast_accuracy(PlacedCohort(model.fit(table), table)).index.tolist()
    ['lab_1', 'binary_2']
    """
    forecaster = cohort.model.forecaster_
    if not isinstance(forecaster, Forecaster):
        return pd.DataFrame(columns=_COLUMNS)
    data = thinned(cohort.data, len(forecaster.panel.schema.columns))
    errors = [_errors(forecaster, data, data.groups % _FOLDS == fold) for fold in range(_FOLDS)]
    if not (found := [each for fold in errors for each in fold]):
        return pd.DataFrame(columns=_COLUMNS)
    by_variable = pd.concat(found).groupby("variable", sort=False)
    table = by_variable[_COLUMNS[1:]].mean() ** [0.5, 0.5, 1]
    table.insert(0, "patients", by_variable["patient"].nunique())
    return table[table["patients"] >= FEWEST_FOLLOWED]


def _errors(forecaster: Forecaster, data: Cohort, is_test: np.ndarray) -> list[pd.DataFrame]:
    fitted, clock = forecaster.panel, forecaster.clock
    training, test = data.take(~is_test), data.take(is_test)
    # The kinds and ranges of the variables, too, come from the training patients alone.
    own = {column.name: column for column in training.schema.columns}
    schema = Schema([own[name] for name in fitted.schema.names if name in own])
    starts = [block.start for block in fitted.quantifier.blocks]
    informing = set(compress(fitted.schema.names, fitted.informs[starts]))
    history = clock.read(training.table)
    panel, _ = Panel.fit(
        schema, training.encode(schema), history, span=fitted.span,
        informs=np.array([name in informing for name in schema.names]),
        groups=training.groups[history.rows],
    )  # fmt: skip

    history, codes = clock.read(test.table), test.encode(schema)
    (earlier, later), seen = history.pairs(1), history.last_known(codes)
    known, latest = panel.follow(codes, history), history.latest(seen)[earlier]
    ahead = known.times[later] - known.times[earlier]
    forecasts, errors = list(panel.forecast(known, latest, earlier, ahead)), []
    for index in panel.changing:
        column = schema.columns[index]
        value, low, high = forecasts[index]
        if column.kind != "continuous":
            low, high = np.rint(low), np.rint(high)
        truth, last = seen[later, index], latest[:, index]
        spread = np.nanstd(column.amounts(training.encode(Schema([column]))[:, 0]))
        misses = (column.amounts(np.array([value, last])) - column.amounts(truth)) / spread
        rows = {
            "variable": [column.name] * len(later),
            "patient": data.groups[is_test][history.rows[later]],
            "forecast_error": misses[0] ** 2,
            "last_value_error": misses[1] ** 2,
            "coverage": (low <= truth) & (truth <= high),
        }
        errors.append(pd.DataFrame(rows).dropna())
    return errors
