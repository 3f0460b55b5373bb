"""The likelihood ratios that held-out genes support, and the PP3 and BP4 strengths among them.

The strengths are those of Pejaver et al. 2022 (Am J Hum Genet 109:2163).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

STRENGTHS = {"supporting": 2.41, "moderate": 5.79, "strong": 33.5}
NO_EVIDENCE = "indeterminate"
EVIDENCE = [
    *(f"BP4 {s}" for s in reversed(STRENGTHS)),
    NO_EVIDENCE,
    *(f"PP3 {s}" for s in STRENGTHS),
]
_BINS, _RESAMPLES, _WINDOW_ROWS, _LOCAL = 100, 200, 100, 0.06


class HeldOut(NamedTuple):
    """Labelled variants, with log-odds from a model that never saw their genes."""

    scores: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    genes: np.ndarray

    def take(self, rows: np.ndarray) -> HeldOut:
        return HeldOut(*(values[rows] for values in self))

    @property
    def odds(self) -> float:
        return (self.weights[self.labels].sum() + 1) / (self.weights[~self.labels].sum() + 1)


def supported_odds(
    held: HeldOut, rng: np.random.Generator, widths: Sequence[float] = (_LOCAL,)
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the edges of bins of scores, and the least odds of pathogenic and of benign in each.

    Those are the cautious end of a 95% interval from reweighting genes (the Bayesian bootstrap),
    in a window around the bin, and they hold in every more extreme bin too. `widths` are the
    proportions of the variants that a window may hold: long odds cannot be shown by a few.
    """
    edges = np.unique(np.quantile(held.scores, np.linspace(0, 1, _BINS + 1)))
    edges = edges if len(edges) > 1 else edges.repeat(2)
    count, bins = len(edges) - 1, np.searchsorted(edges[1:-1], held.scores, side="right")
    genes = np.unique(held.genes, return_inverse=True)[1]
    times = rng.standard_exponential((genes.max() + 1, _RESAMPLES))
    sides = [
        coo_array((held.weights * side, (bins, genes)), (count, len(times))).tocsr() @ times
        for side in (held.labels, ~held.labels)
    ]
    # One contrary variant is added: a window with none does not prove infinite odds.
    contrary = -np.log((np.arange(_RESAMPLES) + 0.5) / _RESAMPLES)
    apart, odds = (
        np.abs(np.subtract.outer(np.arange(count), np.arange(count))),
        np.zeros((2, count)),
    )
    for width in widths:
        windows = apart <= np.ceil(max(_WINDOW_ROWS / len(bins), width) * count / 2)
        near = np.array([windows @ side for side in sides])
        odds = np.maximum(odds, np.quantile(near / (near[::-1] + contrary), 0.025, axis=2))
    return edges, np.minimum.accumulate(odds[0, ::-1])[::-1], np.minimum.accumulate(odds[1])


def evidence_thresholds(held: HeldOut, rng: np.random.Generator) -> dict[str, float]:
    """Return the score from which each strength holds. One that is never reached is left out."""
    if min(held.labels.sum(), (~held.labels).sum()) < _WINDOW_ROWS / 2:
        return {}
    edges, pathogenic, benign = supported_odds(held, rng)
    thresholds = {}  # Odds are those of a bin's middle, so they surely hold from its far edge.
    for strength, needed in STRENGTHS.items():
        if (holds := pathogenic / held.odds >= needed)[:-1].any():
            thresholds[f"PP3 {strength}"] = float(edges[1:][holds][0])
        if (holds := benign * held.odds >= needed)[1:].any():
            thresholds[f"BP4 {strength}"] = float(edges[:-1][holds][-1])
    return thresholds


def evidence_of(scores: np.ndarray, thresholds: dict[str, float]) -> np.ndarray:
    evidence = np.full(len(scores), NO_EVIDENCE, dtype=object)
    for name, threshold in thresholds.items():  # From weakest to strongest.
        evidence[scores >= threshold if name.startswith("PP3") else scores < threshold] = name
    return evidence
