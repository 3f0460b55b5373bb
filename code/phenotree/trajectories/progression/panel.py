"""Forecast all of a cohort's variables together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from phenotree.geometry.components import principal_axes
from phenotree.stats.estimates import FEWEST_PATIENTS, Estimate
from phenotree.storage.archive import storable
from phenotree.tables.quantifier import Quantifier
from phenotree.tables.scales import ContinuousScale
from phenotree.tables.schema import Schema
from phenotree.trajectories.progression import kalman
from phenotree.trajectories.progression.history import History
from phenotree.trajectories.progression.marker import Course, Marker

# A value further out than this is more often a slip than a finding, and would mislead for long.
_FARTHEST_SCORE = 5.0
_MOST_CONTEXT = 64
# A variable that differs between so few visits, such as sex, is fixed, and those are slips.
_RAREST_CHANGE = 0.005


class Known(NamedTuple):
    """What was known at each visit. The matrices have a row a visit and a column a score."""

    history: History
    #: Since the patient's first visit, in typical spans of follow-up.
    times: np.ndarray
    scores: np.ndarray
    latest: np.ndarray
    means: np.ndarray
    #: The filter's estimate of the true value.
    levels: np.ndarray
    context: np.ndarray

    def course(self, index: int) -> Course:
        values, latest, means = (each[:, index] for each in (self.scores, self.latest, self.means))
        return Course(self.history, self.times, values, latest, means, self.context)

    @property
    def changes(self) -> np.ndarray:
        """How far each level is from the patient's usual."""
        return np.nan_to_num(self.levels - self.means)

    def course_of(self, values: np.ndarray) -> Course:
        """Follow something else, such as pseudotime, against the same context."""
        latest, means = self.history.latest(values), self.history.running_means(values)
        return Course(self.history, self.times, values, latest, means, self.context)


@storable("Panel", "quantifier span markers is_fixed informs centre axes")
@dataclass(frozen=True)
class Panel:
    """A `Marker` for each score of each variable."""

    quantifier: Quantifier
    #: The markers' unit of time.
    span: float
    markers: list[Marker]
    #: Mark the scores that never change, and those that may inform other variables' forecasts.
    is_fixed: np.ndarray
    informs: np.ndarray
    #: Take a visit's summaries to their leading principal components, which are the context.
    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(
        cls,
        schema: Schema,
        codes: np.ndarray,
        history: History,
        *,
        span: float,
        informs: np.ndarray,
        groups: np.ndarray,
    ) -> tuple[Self, Known]:
        """`codes` has the table's rows, `informs` marks its variables, and `groups` is by visit."""
        quantifier = Quantifier().fit_codes(schema, codes)
        scores, times = _scores(quantifier, codes, history), history.elapsed / span
        is_fixed = _are_fixed(scores, history)
        markers = [
            Marker.uncorrected(
                kalman.CONSTANT if fixed else kalman.fit_dynamics(values, times, history.patients)
            )
            for values, fixed in zip(scores.T, is_fixed, strict=True)
        ]
        informs = np.repeat(informs, [scale.width for scale in quantifier.scales_])
        known = _follow(markers, scores, history, times)
        summaries = _summaries(known, informs, is_fixed)
        centre, variances, axes = principal_axes(summaries[:: -(-len(summaries) // 10_000)])
        axes = axes[:, variances > 1e-9][:, :_MOST_CONTEXT]
        known = known._replace(context=(summaries - centre) @ axes)
        markers = [
            marker if is_fixed[index] else marker.corrected(known.course(index), groups)
            for index, marker in enumerate(markers)
        ]
        return cls(quantifier, span, markers, is_fixed, informs, centre, axes), known

    @property
    def schema(self) -> Schema:
        return self.quantifier.schema_

    @property
    def changing(self) -> list[int]:
        """The places of the ordered variables that change between visits."""
        return [
            index
            for index, block in enumerate(self.quantifier.blocks)
            if self.schema.columns[index].kind != "nominal" and not self.is_fixed[block].all()
        ]

    def follow(self, codes: np.ndarray, history: History) -> Known:
        scores = _scores(self.quantifier, codes, history)
        known = _follow(self.markers, scores, history, history.elapsed / self.span)
        summaries = _summaries(known, self.informs, self.is_fixed)
        return known._replace(context=(summaries - self.centre) @ self.axes)

    def forecast(
        self, known: Known, latest: np.ndarray, visits: np.ndarray, ahead: np.ndarray
    ) -> Iterator[Estimate]:
        """Yield each variable's codes `ahead` of `visits`, where its codes were last `latest`.

        `ahead` is in units of `span`. The central value is a median, which no long tail can move.
        """
        quantifier = self.quantifier
        for scale, block, last in zip(quantifier.scales_, quantifier.blocks, latest.T, strict=True):
            forecasts = [
                self.markers[index].forecast(known.course(index), visits, ahead)
                for index in range(block.start, block.stop)
            ]
            codes = [scale.unscore(np.column_stack(each)) for each in zip(*forecasts, strict=True)]
            is_settled = self.is_fixed[block].all() & ~np.isnan(last)
            yield Estimate(*(np.where(is_settled, last, each) for each in codes))


@storable("Derived", "scale marker")
@dataclass(frozen=True)
class Derived:
    """Forecasts something that is worked out from the variables, such as pseudotime."""

    scale: ContinuousScale
    marker: Marker

    @classmethod
    def fit(cls, values: np.ndarray, known: Known, groups: np.ndarray) -> Self:
        scale = ContinuousScale.fit(values[~np.isnan(values)], standardise=True)
        course = known.course_of(scale.score(values)[:, 0])
        dynamics = kalman.fit_dynamics(course.values, known.times, known.history.patients)
        return cls(scale, Marker.uncorrected(dynamics).corrected(course, groups))

    def forecast(
        self, values: np.ndarray, known: Known, visits: np.ndarray, ahead: np.ndarray
    ) -> Estimate:
        scores = self.marker.forecast(
            known.course_of(self.scale.score(values)[:, 0]), visits, ahead
        )
        return Estimate(*(self.scale.unscore(each[:, None]) for each in scores))


def _scores(quantifier: Quantifier, codes: np.ndarray, history: History) -> np.ndarray:
    scores = np.clip(quantifier.score_codes(codes), -_FARTHEST_SCORE, _FARTHEST_SCORE)
    return np.asfortranarray(history.gather(scores))


def _are_fixed(scores: np.ndarray, history: History) -> np.ndarray:
    """Mark the scores that hardly ever change, or that were hardly ever measured twice."""
    earlier, later = history.pairs(1)
    changes = np.abs(scores[later] - history.latest(scores)[earlier])
    repeats = (~np.isnan(changes)).sum(axis=0)
    return ((changes > 1e-9).sum(axis=0) <= _RAREST_CHANGE * repeats) | (repeats < FEWEST_PATIENTS)


def _follow(
    markers: list[Marker], scores: np.ndarray, history: History, times: np.ndarray
) -> Known:
    levels = np.empty_like(scores)
    for index, marker in enumerate(markers):
        states = kalman.filtered(marker.dynamics, scores[:, index], times, history.patients)
        levels[:, index] = states[:, 0] + states[:, 2]
    latest, means = history.latest(scores), history.running_means(scores)
    return Known(history, times, scores, latest, means, levels, np.empty((len(times), 0)))


def _summaries(known: Known, informs: np.ndarray, is_fixed: np.ndarray) -> np.ndarray:
    return np.hstack([known.levels[:, informs], known.changes[:, informs & ~is_fixed]])
