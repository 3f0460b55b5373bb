"""Put one variable's codes on a common scale, and take them back."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from phenotree.storage.archive import storable

#: How far from the mean, in standard deviations, a variable may put a whole group of rows.
FARTHEST_SCORE = 3.5
_TAME_SKEW, _TAME_KURTOSIS = 0.75, 4.5
_SHAPE_SAMPLE = 1_000
# In multiples of the interquartile range, gentlest first.
_REACHES = 2.0 ** np.arange(3, -7, -1)


def normal_scores(counts: np.ndarray) -> np.ndarray:
    """Score ordered levels by the normal quantile at the middle of each level's rows.

    A level held by 1% of the rows scores 2.6, where z-scoring would put it at 9.9.
    """
    counts = np.maximum(counts, 0.5)  # A level may be absent from a resample.
    return ndtri((np.cumsum(counts) - counts / 2) / counts.sum())


@storable("LevelScale", "scores")
@dataclass(frozen=True)
class LevelScale:
    """Strictly increasing scores for the levels of a binary or ordinal variable."""

    scores: np.ndarray
    width = 1

    @classmethod
    def fit(cls, counts: np.ndarray, *, standardise: bool) -> Self:
        scores = normal_scores(counts)
        return cls(standardised(scores, counts) if standardise else scores)

    def score(self, codes: np.ndarray) -> np.ndarray:
        if len(self.scores) == 2:  # Most clinical variables, and many times faster than interp.
            return (self.scores[0] + codes * (self.scores[1] - self.scores[0]))[:, None]
        return np.interp(codes, np.arange(len(self.scores)), self.scores)[:, None]

    def unscore(self, scores: np.ndarray) -> np.ndarray:
        if len(self.scores) == 2:
            return np.clip(
                (scores[:, 0] - self.scores[0]) / (self.scores[1] - self.scores[0]), 0, 1
            )
        return np.interp(scores[:, 0], self.scores, np.arange(len(self.scores)))


@storable("DummyScale", "absent present")
@dataclass(frozen=True)
class DummyScale:
    """A column for each level of a nominal variable, scored like a binary one."""

    absent: np.ndarray
    present: np.ndarray

    @classmethod
    def fit(cls, counts: np.ndarray, *, standardise: bool) -> Self:
        splits = np.column_stack([counts.sum() - counts, counts])
        scores = np.array([LevelScale.fit(n, standardise=standardise).scores for n in splits])
        # Two rows that differ do so in two dummies, which should count as one difference.
        absent, present = scores.T / (1 if standardise else np.sqrt(2))
        return cls(absent, present)

    @property
    def width(self) -> int:
        return len(self.present)

    def score(self, codes: np.ndarray) -> np.ndarray:
        scores = np.where(codes[:, None] == np.arange(self.width), self.present, self.absent)
        scores[np.isnan(codes)] = np.nan
        return scores

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Read estimated scores as each level's probability, which may stray outside 0 to 1."""
        return (scores - self.absent) / (self.present - self.absent)

    def unscore(self, scores: np.ndarray) -> np.ndarray:
        return np.where(
            np.isnan(scores).any(axis=1), np.nan, self.probabilities(scores).argmax(axis=1)
        )


@storable("ContinuousScale", "mean deviation anchor reach")
@dataclass(frozen=True)
class ContinuousScale:
    """A z-score, taken after the gentlest compression that tames a long tail.

    The compression is asinh((x − anchor) / reach): linear within `reach` of the anchor and
    logarithmic beyond. Unlike a logarithm it takes any value, and unlike ranks it inverts exactly.
    """

    mean: float
    deviation: float
    anchor: float = 0.0
    reach: float | None = None
    width = 1

    @classmethod
    def fit(cls, values: np.ndarray, *, standardise: bool) -> Self:
        ordered = np.sort(values)
        if not len(ordered) or ordered[0] == ordered[-1]:
            return cls(ordered[0] if len(ordered) else 0.0, 1.0)
        if standardise:
            return cls(ordered.mean(), ordered.std())
        sample = ordered[
            np.linspace(0, len(ordered) - 1, min(len(ordered), _SHAPE_SAMPLE), dtype=int)
        ]
        if _wildness(sample) <= 1:
            return cls(ordered.mean(), ordered.std())
        anchor, reach = _gentlest_compression(sample)
        compressed = np.arcsinh((ordered - anchor) / reach)
        mean = compressed.mean()
        # No compression tames a column of mostly zeros, so that is scaled down instead.
        tail = max(_quantile(compressed, 0.999) - mean, mean - _quantile(compressed, 0.001))
        return cls(mean, max(compressed.std(), tail / FARTHEST_SCORE), anchor, reach)

    def score(self, codes: np.ndarray) -> np.ndarray:
        if self.reach is not None:
            codes = np.arcsinh((codes - self.anchor) / self.reach)
        return ((codes - self.mean) / self.deviation)[:, None]

    def unscore(self, scores: np.ndarray) -> np.ndarray:
        values = scores[:, 0] * self.deviation + self.mean
        return values if self.reach is None else np.sinh(values) * self.reach + self.anchor

    def expected(self, scores: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Return the mean value of normally distributed scores. `unscore` gives their median."""
        stretch = 1 if self.reach is None else np.exp(variances[:, 0] * self.deviation**2 / 2)
        return self.anchor + (self.unscore(scores) - self.anchor) * stretch


Scale = LevelScale | DummyScale | ContinuousScale


def standardised(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Give level scores mean 0 and variance 1 over the rows."""
    weights = np.maximum(counts, 0.5)
    weights = weights / weights.sum()
    centred = scores - weights @ scores
    return centred / np.sqrt(weights @ centred**2)


def _gentlest_compression(ordered: np.ndarray) -> tuple[float, float]:
    """Anchor at the end away from the tail or, if that tames too little, in the middle."""
    distinct = np.unique(ordered)
    reaches = (_quantile(distinct, 0.75) - _quantile(distinct, 0.25)) * _REACHES
    trials = []
    for proportion in (0.01 if _shape(ordered)[0] > 0 else 0.99, 0.5):
        anchor = _quantile(ordered, proportion)
        wildness = _wildness(np.arcsinh((ordered - anchor) / reaches[:, None]))
        if wildness.min() <= 1:
            return anchor, reaches[np.argmax(wildness <= 1)]
        trials.append(
            (wildness.min(), anchor, reaches[np.argmax(wildness <= 1.1 * wildness.min())])
        )
    return min(trials)[1:]


def _quantile(ordered: np.ndarray, proportion: float) -> float:
    return ordered[round(proportion * (len(ordered) - 1))]


def _wildness(values: np.ndarray) -> np.ndarray:
    """Measure skew and kurtosis along the last axis, so that 1 is as much as is tolerated."""
    skew, kurtosis = _shape(values)
    return np.maximum(np.abs(skew) / _TAME_SKEW, kurtosis / _TAME_KURTOSIS)


def _shape(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = values.shape[-1]
    centred = values - values.sum(axis=-1, keepdims=True) / count
    squares = centred * centred
    variance = squares.sum(axis=-1) / count
    skew = np.vecdot(squares, centred) / count / variance**1.5
    return skew, np.vecdot(squares, squares) / count / variance**2
