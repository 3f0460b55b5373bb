"""From patients' visits so far to their variables, pseudotime and risk at a later time."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import compress
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from phenotree.core.errors import InputError, check_number, listing
from phenotree.stats.estimates import Estimate
from phenotree.storage.archive import storable
from phenotree.tables.cells import as_numbers, is_missing, level_key
from phenotree.tables.cohort import Cohort
from phenotree.tables.io.reading import as_table, find_column
from phenotree.tables.schema import Column, Schema
from phenotree.trajectories.fit.screening import Rows
from phenotree.trajectories.placing import Fitted
from phenotree.trajectories.progression.future_risk import FutureRisk
from phenotree.trajectories.progression.history import Clock, History
from phenotree.trajectories.progression.panel import Derived, Panel
from phenotree.trajectories.risk.model import risk_variables

type Ahead = float | pd.Series | Mapping[Hashable, float]

_MOST_ROWS, _MOST_CELLS, _MOST_VARIABLES = 50_000, 2_000_000, 1_000
_ENDINGS = ("", "_low", "_high")
# In multiples of the longest time for which training patients were followed.
_FARTHEST_AHEAD = 2


@storable("NoForecaster", "reason")
@dataclass(frozen=True)
class NoForecaster:
    """Stands in where a table's visits cannot support a forecast."""

    reason: str

    def forecast(self, model: Fitted, visits: pd.DataFrame, ahead: Ahead) -> pd.DataFrame:
        raise InputError(
            f"This model cannot forecast, since {self.reason}. Fit it to a table with a row for "
            "each visit, and name the columns id and visit."
        )


@storable("Forecaster", "clock panel pseudotime risk")
@dataclass(frozen=True)
class Forecaster:
    """All that a model has learned of how patients change. It holds no patient's row."""

    clock: Clock
    panel: Panel
    pseudotime: Derived
    risk: FutureRisk | None

    @classmethod
    def fit(cls, model: Fitted, cohort: Cohort) -> Self | NoForecaster:
        """Learn from a cohort, once `model` has been rooted."""
        try:
            clock = Clock.of(cohort)
        except InputError as error:
            return NoForecaster(str(error))
        columns = [each for each in model.screening_.usable.columns if each.name in cohort.names]
        if len(columns) > _MOST_VARIABLES:
            return NoForecaster(f"its table had more than {_MOST_VARIABLES:,} variables")
        schema = Schema(sorted(columns, key=lambda each: cohort.table.columns.get_loc(each.name)))
        cohort = thinned(cohort, len(columns))
        history = clock.read(cohort.table)
        groups = cohort.groups[history.rows]
        # A described column may follow from the outcome, so it is forecast but informs nothing.
        predictors = model.risk_.schema.names if model.risk_ else risk_variables(model.screening_)
        informs = np.array([name in predictors for name in schema.names])
        panel, known = Panel.fit(
            schema, cohort.encode(schema), history,
            span=clock.typical_span, informs=informs, groups=groups,
        )  # fmt: skip
        if panel.is_fixed.all():
            return NoForecaster("no variable changed from one visit to the next")
        pseudotime = Derived.fit(place_visits(model, cohort.table, history), known, groups)
        risk = None
        for endpoint in cohort.endpoints[:1]:
            risk = FutureRisk.fit(panel, known, endpoint.take(history.rows), groups)
        return cls(clock, panel, pseudotime, risk)

    def forecast(self, model: Fitted, visits: pd.DataFrame, ahead: Ahead) -> pd.DataFrame:
        table, panel = as_table(visits), self.panel
        history = self.read(table)
        last = history.last
        ids = pd.Index(table[find_column(table, self.clock.id)].iloc[history.rows[last]])
        spans = self._check_ahead(ahead, ids) / panel.span
        codes = encode_present(panel.schema, table, required=model.screening_.schema.names)
        known = panel.follow(codes, history)
        latest = history.latest(history.last_known(codes))[last]

        forecasts = {
            name: _in_own_units(column, estimate)
            for name, column, estimate in zip(
                self.names, panel.schema.columns, panel.forecast(known, latest, last, spans),
                strict=True,
            )
        }  # fmt: skip
        pseudotimes = place_visits(model, table, history)
        depths = np.clip(
            self.pseudotime.forecast(pseudotimes, known, last, spans), 0, model.routes_.depths.max()
        )
        is_unknown = np.isnan(history.latest(pseudotimes)[last])
        forecasts["pseudotime"] = _ordered(*np.where(is_unknown, np.nan, depths))
        if self.risk:
            forecasts["risk"] = _ordered(*self.risk.forecast(panel, known, last, spans))
        columns = {
            f"{name}{ending}" if ending else name: values
            for name, estimate in forecasts.items()
            for ending, values in zip(_ENDINGS, estimate, strict=True)
        }
        return pd.DataFrame(columns, ids)

    @property
    def names(self) -> list[Hashable]:
        """What a forecast calls the variables. A name that it has another use for gains a `_`."""
        names, results = self.panel.schema.names, ["pseudotime", "risk"]
        taken = {f"{name}{ending}" for name in [*names, *results] for ending in _ENDINGS[1:]}
        return [f"{name}_" if name in taken or name in results else name for name in names]

    def read(self, table: pd.DataFrame) -> History:
        """Order the rows of a table, and refuse one that has no place in any patient's history."""
        if table.empty:
            raise InputError("The table has no visits to forecast from.")
        history, clock = self.clock.read(table), self.clock
        lacking = {
            clock.id: is_missing(table[find_column(table, clock.id)]),
            clock.visit: history.visit_of_row < 0,
        }
        for name, rows in lacking.items():
            if rows.any():
                raise InputError(
                    f"Data row {rows.argmax() + 1} has no {name!r}. A forecast must know whose "
                    "each row is, and when it was recorded: complete the row, or remove it."
                )
        return history

    def _check_ahead(self, ahead: Ahead, ids: pd.Index) -> np.ndarray:
        """Return the time ahead for each patient."""
        if isinstance(ahead, pd.Series | Mapping):
            ahead = pd.Series(ahead)
            if not ahead.index.is_unique:
                raise InputError("ahead must be indexed by id, with each patient once.")
            cells = ahead.reindex(ids)
            times = np.full(len(ids), np.nan) if cells.dtype.kind in "mM" else as_numbers(cells)
            if (wrong := ~(times >= 0)).any():
                raise InputError(
                    "ahead must be indexed by id, with a number of 0 or more for every patient, "
                    f"but has none for {listing(ids[wrong], 3)}."
                )
        else:
            check_number("ahead", ahead, 0)
            times = np.full(len(ids), float(ahead))
        clock = self.clock
        if times.max() > (limit := _FARTHEST_AHEAD * clock.longest_span):
            counted = f"counts visits, since {clock.visit!r} only numbers them"
            timed = f"is in the unit of {clock.visit!r}" + f" ({clock.unit}s)" * bool(clock.unit)
            raise InputError(
                f"ahead can be {limit:g} at most, not {times.max():g}: hardly any training patient "
                f"was followed for more than {clock.longest_span:g}. "
                f"It {counted if clock.is_numbered else timed}."
            )
        return times


def thinned(cohort: Cohort, n_variables: int) -> Cohort:
    """Keep only as many whole patients as a forecaster has use for."""
    most, everyone = min(_MOST_ROWS, _MOST_CELLS // n_variables), np.arange(len(cohort))
    kept = Rows(everyone, cohort.groups, everyone).thinned(most).codes
    return cohort if len(cohort) <= most else cohort.take(kept)


def encode_present(schema: Schema, table: pd.DataFrame, *, required: list[Hashable]) -> np.ndarray:
    """Return the codes. A column that is not `required` may be absent, and is then missing."""
    keys = set(map(level_key, table))
    is_read = [name in required or level_key(name) in keys for name in schema.names]
    codes = np.full((len(table), len(is_read)), np.nan)
    codes[:, is_read] = Schema(list(compress(schema.columns, is_read))).encode(table)
    return codes


def place_visits(model: Fitted, table: pd.DataFrame, history: History) -> np.ndarray:
    """Place each visit as `transform` does. One at which nothing was measured has no place."""
    codes = encode_present(model.screening_.schema, table, required=[])
    points, missing = model.geometry_.embedding.embed(codes).points, np.isnan(codes)
    pseudotimes = model.geometry_.place(model.routes_, points, missing).pseudotime
    return history.gather(np.where(missing.all(axis=1), np.nan, pseudotimes))


def _ordered(value: np.ndarray, low: np.ndarray, high: np.ndarray) -> Estimate:
    return Estimate(value, np.minimum(low, value), np.maximum(high, value))


def _in_own_units(column: Column, codes: Estimate) -> Estimate:
    """Bounds are levels that can occur. Between numbered levels, the forecast is their mean."""
    if column.kind == "nominal":
        unbounded = column.decode(np.full(len(codes.value), np.nan))
        return Estimate(column.decode(codes.value), unbounded, unbounded)
    if column.kind == "continuous":
        assert column.span
        return _ordered(*np.maximum(codes, 0 if column.span[0] >= 0 else -np.inf))
    codes = _ordered(codes.value, np.rint(codes.low), np.rint(codes.high))
    if all(isinstance(level, Real | np.bool_) for level in column.levels):
        levels = np.array(column.levels, dtype=float)
        return Estimate(*(np.interp(each, np.arange(len(levels)), levels) for each in codes))
    return Estimate(*map(column.decode, codes))
