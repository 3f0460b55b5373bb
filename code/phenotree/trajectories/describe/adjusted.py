"""Regressions that allow for covariates, on the patients who have them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc
from scipy.stats import rankdata

from phenotree.stats import survival
from phenotree.stats.censoring import EVENT
from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.stats.logistic import Logistic, fit_logistic, log_loss
from phenotree.tables.schema import Column

# Keeps the fit finite where a rare level separates its rows, and moves no other.
_RIDGE = 1e-6


class Slope(NamedTuple):
    value: float = np.nan
    error: float = np.nan


def design_of(columns: Sequence[Column], codes: np.ndarray) -> np.ndarray:
    """Return a term for each amount or grade, and an indicator for every other level."""
    terms = [
        column.amounts(values)[:, None]
        if column.kind in ("continuous", "ordinal")
        else np.where(
            np.isnan(values)[:, None], np.nan, values[:, None] == range(len(column.levels))
        )
        for column, values in zip(columns, codes.T, strict=True)
    ]
    return np.hstack([np.empty((len(codes), 0)), *terms])


def basis_of(design: np.ndarray) -> np.ndarray:
    """Return centred, uncorrelated terms of unit variance that span the same space."""
    if not design.size:
        return design[:, :0]
    centred = design - design.mean(axis=0)
    left, sizes, _ = np.linalg.svd(centred / (centred.std(axis=0) + 1e-12), full_matrices=False)
    return left[:, sizes > 1e-6 * np.sqrt(len(design))] * np.sqrt(len(design))


class Adjusted:
    """One variable and the covariates, among the rows in which all are known."""

    def __init__(self, values: np.ndarray, design: np.ndarray, *, is_proportion: bool) -> None:
        self._rows = ~np.isnan(values) & ~np.isnan(design).any(axis=1)
        self._values, self._basis = values[self._rows], basis_of(design[self._rows])
        self._is_proportion = is_proportion
        self._df = len(self._values) - self._basis.shape[1] - 1

    def difference(self, is_in: np.ndarray) -> tuple[float, float]:
        """Return a group's Cohen's d or h from the rest, at equal covariates, and its p."""
        if not self._is_estimable(is_in):
            return np.nan, np.nan
        group, left = self._left(is_in[self._rows] * 1.0), self._left(self._values)
        gap = group @ left / (group @ group)
        if self._is_proportion:
            means = self._values.mean() + gap * (np.array([1, 0]) - is_in[self._rows].mean())
            effect = 2 * np.subtract(*np.arcsin(np.sqrt(np.clip(means, 0, 1))))
        else:
            effect = gap / np.sqrt(np.sum((left - gap * group) ** 2) / (self._df - 1) + 1e-300)
        return float(effect), self._p(is_in[self._rows, None] * 1.0)

    def trend(self, times: np.ndarray) -> tuple[float, float]:
        """Return the partial rank correlation with `times`, and p for a rise, fall or hump."""
        if not self._is_estimable(times):
            return np.nan, np.nan
        line = rankdata(times[self._rows]) / len(self._values) - 0.5
        rho = np.corrcoef(self._left(line), self._left(rankdata(self._values)))[0, 1]
        return float(rho), self._p(np.column_stack([line, line**2]))

    def log_odds_slope(self, times: np.ndarray) -> Slope:
        if not self._is_estimable(times):
            return Slope()
        terms = np.column_stack([times[self._rows] - times[self._rows].mean(), self._basis])
        fit = self._logistic(terms)
        fitted, design = fit.predict(terms), np.column_stack([terms, np.ones(len(terms))])
        information = (design.T * fitted * (1 - fitted)) @ design + _RIDGE * np.eye(len(design.T))
        return Slope(fit.coefficients[0], np.sqrt(np.linalg.inv(information)[0, 0]))

    def explained(self) -> float:
        """Return the covariates' adjusted R² or, for a proportion, McFadden's adjusted one."""
        if self._df < FEWEST_PATIENTS or not np.ptp(self._values):
            return 0.0
        if self._is_proportion:
            deviance = self._deviance(self._basis) + 2 * self._basis.shape[1]
            return 1 - deviance / self._deviance(self._basis[:, :0])
        return 1 - np.sum(self._left(self._values) ** 2) / self._df / self._values.var(ddof=1)

    def _is_estimable(self, term: np.ndarray) -> bool:
        """Neither side may be constant, or a mere restatement of the covariates."""
        return self._df > FEWEST_PATIENTS and all(
            self._left(each).var() > 1e-9 * each.var() > 0
            for each in (term[self._rows] * 1.0, self._values)
        )

    def _p(self, terms: np.ndarray) -> float:
        """By the likelihood ratio for a proportion, and by the F test on ranks for an amount."""
        terms = basis_of(self._left(terms))
        count = terms.shape[1]
        if self._is_proportion:
            gain = self._deviance(self._basis) - self._deviance(np.hstack([terms, self._basis]))
            return float(chdtrc(count, max(gain, 0)))
        left = self._left(rankdata(self._values))
        explained, df = np.sum((left @ terms) ** 2) / len(left), self._df - count
        return float(fdtrc(count, df, explained / count / max(left @ left - explained, 1e-9) * df))

    def _left(self, values: np.ndarray) -> np.ndarray:
        centred = values - values.mean(axis=0)
        return centred - self._basis @ (self._basis.T @ centred) / len(centred)

    def _logistic(self, terms: np.ndarray) -> Logistic:
        return fit_logistic(terms, self._values == 1, ridge=_RIDGE, tolerance=1e-12)

    def _deviance(self, terms: np.ndarray) -> float:
        return 2 * log_loss(self._values == 1, self._logistic(terms).log_odds(terms)).sum()


def informative_rows(times: np.ndarray, status: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Mark the rows for a Cox model. A level without events has no hazard, and tells nothing."""
    rows = ~np.isnan(times) & ~np.isnan(status) & ~np.isnan(design).any(axis=1)
    levels = design[:, np.isin(design[rows], [0, 1]).all(axis=0)] == 1
    return rows & ~levels[:, ~levels[rows & (status == EVENT)].any(axis=0)].any(axis=1)


def adjusted_hazard_p(
    follow_up: tuple[np.ndarray, np.ndarray], term: np.ndarray, design: np.ndarray
) -> float:
    """Return Wald's p for one term of a Cox model, among the rows that have it."""
    rows = informative_rows(*follow_up, np.column_stack([design, 0 * term]))
    times, status = (each[rows] for each in follow_up)
    if (status == EVENT).sum() < FEWEST_PATIENTS:
        return np.nan
    fit = survival.cox(times, status, np.column_stack([term[rows], basis_of(design[rows])]))
    return float(chdtrc(1, (fit.log_ratios[0] / fit.errors[0]) ** 2))
