"""PP3 and BP4: how strongly a missense variant's score speaks for or against pathogenicity.

The strengths are those of Pejaver et al. 2022 (Am J Hum Genet 109:2163).
"""

import numpy as np

STRENGTHS = {"supporting": 2.41, "moderate": 5.79, "strong": 33.5}
NO_EVIDENCE = "indeterminate"
EVIDENCE = [
    *(f"BP4 {s}" for s in reversed(STRENGTHS)),
    NO_EVIDENCE,
    *(f"PP3 {s}" for s in STRENGTHS),
]
_BINS, _RESAMPLES, _WINDOW_ROWS, _WINDOW_PROPORTION = 200, 200, 100, 0.06


def evidence_thresholds(
    scores: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    genes: np.ndarray,
    rng: np.random.Generator,
) -> dict[str, float]:
    """Return the score from which each strength holds, given scores of held-out genes.

    A strength needs its local likelihood ratio, at the cautious end of a 95% interval from
    resampling genes, at that score and at every more extreme one. One that is never reached is
    left out.
    """
    if min(labels.sum(), (~labels).sum()) < _WINDOW_ROWS / 2:
        return {}
    edges = np.unique(np.quantile(scores, np.linspace(0, 1, _BINS + 1)))
    if (count := len(edges) - 1) < 2:
        return {}
    bins = np.searchsorted(edges[1:-1], scores, side="right")
    reach = int(np.ceil(max(_WINDOW_ROWS / len(scores), _WINDOW_PROPORTION) * count / 2))
    windows = np.abs(np.subtract.outer(np.arange(count), np.arange(count))) <= reach
    genes = np.unique(genes, return_inverse=True)[1]
    ratios = np.empty((2, _RESAMPLES, count))
    for draw in range(_RESAMPLES):
        times = np.bincount(rng.choice(genes.max() + 1, genes.max() + 1), minlength=genes.max() + 1)
        sides = [np.bincount(bins, times[genes] * weights * s, count) for s in (labels, ~labels)]
        for way, (own, other) in enumerate([sides, sides[::-1]]):
            # One contrary variant is added: a window with none does not prove an infinite ratio.
            ratios[way, draw] = (windows @ own / (windows @ other + 1)) * (
                other.sum() / max(own.sum(), 1)
            )
    pathogenic, benign = np.quantile(ratios, 0.025, axis=1)
    pathogenic, benign = (
        np.minimum.accumulate(pathogenic[::-1])[::-1],
        np.minimum.accumulate(benign),
    )
    thresholds = {}  # A ratio is that of its bin's middle, so it surely holds from the far edge.
    for strength, needed in STRENGTHS.items():
        if (pathogenic >= needed).any():
            thresholds[f"PP3 {strength}"] = float(edges[1:][pathogenic >= needed][0])
        if (benign >= needed).any():
            thresholds[f"BP4 {strength}"] = float(edges[:-1][benign >= needed][-1])
    return thresholds


def evidence_of(scores: np.ndarray, thresholds: dict[str, float]) -> np.ndarray:
    evidence = np.full(len(scores), NO_EVIDENCE, dtype=object)
    for name, threshold in thresholds.items():  # From weakest to strongest.
        evidence[scores >= threshold if name.startswith("PP3") else scores < threshold] = name
    return evidence
