"""The risk of a cohort's first outcome, from all its variables."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from phenotree.core.seeds import stream
from phenotree.stats.delong import indicators
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.storage.archive import storable
from phenotree.tables.cells import level_key
from phenotree.tables.cohort import Cohort
from phenotree.tables.io.reading import as_table
from phenotree.tables.schema import Schema
from phenotree.trajectories.fit.screening import Screening
from phenotree.trajectories.risk.additive import Curves, fit_additive
from phenotree.trajectories.risk.calibration import Link, observe_by_risk
from phenotree.trajectories.risk.predictors import Predictors, without_leaks
from phenotree.trajectories.risk.response import Response, standardised

_MOST_ROWS, _MOST_CELLS, _BLOCK_CELLS = 150_000, 6_000_000, 1_000_000


@storable("RiskModel", "predictors curves link bounds")
@dataclass(frozen=True)
class RiskModel:
    """An additive score, and the curve that turns it into a risk or an expected amount."""

    predictors: Predictors
    curves: Curves
    link: Link
    #: The least and the most that an amount may be expected to be. An event has none.
    bounds: tuple[float, float] | None

    @classmethod
    def fit(
        cls,
        cohort: Cohort,
        names: Sequence[Hashable],
        random_state: int | None,
        *,
        is_plain: bool = False,
    ) -> Self | None:
        """Model the first outcome on the named variables, or return None if either is lacking.

        A model that `is_plain` has no curves: it is ridge logistic or Cox regression.
        """
        schema = Schema([column for column in cohort.schema.columns if column.name in names])
        if not cohort.endpoints or not schema.columns:
            return None
        codes, patients = cohort.encode(schema), cohort.groups
        endpoint, centre, unit = standardised(cohort.endpoints[0])
        response = Response.of(endpoint, patients)
        most = min(_MOST_ROWS, max(_MOST_CELLS // codes.shape[1], 5_000))
        rows, gains = _sample(response, patients, most, stream(random_state, "risk rows"))
        if not len(rows):
            return None
        schema, kept, may_flag = without_leaks(schema, codes[rows], endpoint.take(rows))
        predictors = Predictors.fit(schema, kept, may_flag, random_state)
        response = response.take(rows)
        response = response._replace(weights=response.weights * gains[:, None])
        columns, numbers = predictors.columns(kept), pd.factorize(patients[rows])[0]
        fit = fit_additive(columns, predictors.families, response, numbers, is_plain=is_plain)

        # Those whom a sample favours would hide how many drop out, so it keeps the whole's weights.
        values, weights = (
            observe_by_risk(endpoint.take(rows), fit.held_out, numbers)
            if gains.max() == 1
            else (each[rows] for each in endpoint.observe())
        )
        observed = Response.single(values, weights * gains, is_event=response.is_event)
        link = Link.fit(fit, response, observed, numbers)
        if response.is_event:
            return cls(predictors, fit.curves, link, None)
        amounts = np.sort(centre + unit * values)
        bounds = float(amounts[:FEWEST_PATIENTS].mean()), float(amounts[-FEWEST_PATIENTS:].mean())
        return cls(
            predictors, fit.curves, replace(link, heights=centre + unit * link.heights), bounds
        )

    @property
    def schema(self) -> Schema:
        """The variables. Its `left_out` has those that would give the outcome away."""
        return self.predictors.schema

    def predict(self, table: pd.DataFrame | Cohort) -> np.ndarray:
        return self.predict_codes(*self.encode(table))

    def predict_codes(self, codes: np.ndarray, is_absent: np.ndarray | bool = False) -> np.ndarray:
        scores = [block.sum(axis=1) for block in self._contributions(codes, is_absent)]
        heights = self.link(np.concatenate(scores))
        return expit(heights) if self.bounds is None else np.clip(heights, *self.bounds)

    def explain(self, table: pd.DataFrame | Cohort) -> pd.DataFrame:
        """Share out among the variables each row's difference from the average patient."""
        by_variable = indicators(self.predictors.variables).T
        parts = np.vstack([each @ by_variable for each in self._contributions(*self.encode(table))])
        scores = parts.sum(axis=1, keepdims=True)
        scores[np.abs(scores) < 1e-9] = 1e-9
        parts *= (self.link(scores) - self.link(np.zeros(1))) / scores
        return pd.DataFrame(parts, _frame(table).index, self.schema.names)

    def encode(self, table: pd.DataFrame | Cohort) -> tuple[np.ndarray, np.ndarray]:
        """Return the codes, and mark the variables for which the table has no column."""
        keys, columns = set(map(level_key, _frame(table))), self.schema.columns
        is_absent = np.array([level_key(column.name) not in keys for column in columns])
        present = Schema([columns[index] for index in np.flatnonzero(~is_absent).tolist()])
        found = table.encode(present) if isinstance(table, Cohort) else present.encode(table)
        if not is_absent.any():
            return found, is_absent
        codes = np.full((len(found), len(columns)), np.nan)
        codes[:, ~is_absent] = found
        return codes, is_absent

    def _contributions(
        self, codes: np.ndarray, is_absent: np.ndarray | bool
    ) -> Iterator[np.ndarray]:
        for block in np.array_split(codes, codes.size // _BLOCK_CELLS + 1):
            yield self.curves.contributions(self.predictors.columns(block, is_absent))


def risk_variables(screening: Screening) -> list[Hashable]:
    """Name the tree's variables, its covariates, and those too sparse to shape it.

    What the user set aside to be described may have been recorded later, so it stays out.
    """
    sparse = [name for name in screening.described.names if name in screening.schema.left_out]
    return [n for n in [*screening.schema.names, *sparse] if screening.roles.get(n) != "outcome"]


def _frame(table: pd.DataFrame | Cohort) -> pd.DataFrame:
    return table.table if isinstance(table, Cohort) else as_table(table)


def _sample(
    response: Response, patients: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return about `most` of the rows with an outcome, and how many rows each stands for.

    Patients are drawn whole, and those with a rare event are drawn first.
    """
    rows = np.flatnonzero(response.weights.any(axis=1))
    if len(rows) <= most:
        return rows, np.ones(len(rows))
    events = response.values[:, : response.n_within].any(axis=1) & response.is_event
    is_case = (np.bincount(patients, events) > 0)[patients[rows]]
    n_cases = min(is_case.sum(), max(most / 2, most - (~is_case).sum()))
    chances = np.where(
        is_case, n_cases / max(is_case.sum(), 1), (most - n_cases) / max((~is_case).sum(), 1)
    )
    is_drawn = rng.random(patients.max() + 1)[patients[rows]] < chances
    return rows[is_drawn], chances.max() / chances[is_drawn]
