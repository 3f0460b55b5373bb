"""What the comparison's scores do and do not show."""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from phenotree.comparison.protocol import IMPUTED, TEST_PROPORTION, WITH_INDICATORS
from phenotree.impute.constant import STRATEGIES
from phenotree.stats.metrics import overlap_factor, resampled_margin

CANDIDATE = ["method", "features", "learner"]
_FREE = {*STRATEGIES, "native"}


class Candidate(NamedTuple):
    method: str
    features: str
    learner: str


class Difference(NamedTuple):
    """A mean difference in MCC over the same splits, with its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, differences: pd.Series) -> Self:
        mean, margin = differences.mean(), resampled_margin(differences.to_numpy(), TEST_PROPORTION)
        return cls(float(mean), float(mean - margin), float(mean + margin))


@dataclass(frozen=True)
class Verdict:
    """The candidate with the highest mean MCC, and how much that means."""

    best: Candidate
    #: Whether the best beats chance, allowing for its having been picked among many.
    is_predictable: bool
    #: Candidates that the best has not been shown to beat, itself included, best first.
    tied: list[Candidate]
    cheapest: Candidate
    #: The method that beats every other, if one does.
    winner: str | None
    #: For each learner, the gain from indicators, averaged over the imputers.
    indicator_gain: dict[str, Difference]
    #: For each learner, the gain of the elaborate imputers over the constant imputers, on average.
    elaborate_gain: dict[str, Difference]

    @classmethod
    def of(cls, scores: pd.DataFrame, test_groups: float) -> Self:
        by_split = mcc_by_split(scores)
        values = by_split.to_numpy()
        candidates = [Candidate(*key) for key in by_split.index]
        is_predictable = _beats_chance(values, test_groups)
        # Beating every rival, each at the usual level, is already a strict test of a winner.
        behind = values[0] - values
        is_beaten = behind.mean(axis=1) > resampled_margin(behind, TEST_PROPORTION) + 1e-12
        tied = list(compress(candidates, ~(is_beaten & is_predictable)))
        seconds = scores.groupby(CANDIDATE)["seconds"].median()
        has_rivals = len({each.method for each in candidates}) > 1
        stands_alone = len({each.method for each in tied}) == 1
        imputed = scores[scores["features"] == IMPUTED]
        is_constant = imputed["method"].isin(STRATEGIES)
        return cls(
            best=candidates[0],
            is_predictable=bool(is_predictable),
            tied=tied,
            # Constant imputers cost too little to time, so among them the higher MCC decides.
            cheapest=min(
                tied, key=lambda each: 0 if each.method in _FREE else seconds[tuple(each)] + 1
            ),
            winner=candidates[0].method if has_rivals and stands_alone else None,
            indicator_gain=_gains(scores[scores["features"] == WITH_INDICATORS], imputed),
            elaborate_gain=_gains(imputed[~is_constant], imputed[is_constant]),
        )


def mcc_by_split(scores: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each candidate, best first, and a column for each split."""
    table = scores.pivot_table(index=CANDIDATE, columns="split", values="mcc", sort=False)
    return table.iloc[np.argsort(-table.mean(axis="columns").to_numpy(), kind="stable")]


def _beats_chance(values: np.ndarray, test_groups: float) -> bool:
    """Test the first row's mean against 0, allowing for its being the best of all the rows.

    A few splits cannot estimate their own variance. Under chance it is at most one over the
    number of independent test rows, and all the candidates' splits show whether it is more.
    """
    variance = max(1 / test_groups, values.var(axis=1, ddof=1).mean())
    error = np.sqrt(variance * overlap_factor(values.shape[1], TEST_PROPORTION))
    return bool(values[0].mean() > ndtri(1 - 0.025 / len(values)) * error)


def _gains(these: pd.DataFrame, those: pd.DataFrame) -> dict[str, Difference]:
    ours, theirs = (part.groupby(["learner", "split"])["mcc"].mean() for part in (these, those))
    differences = (ours - theirs).dropna()
    return {str(learner): Difference.of(each) for learner, each in differences.groupby("learner")}
