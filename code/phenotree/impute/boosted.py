"""Impute by one pass of gradient boosting on top of the Gaussian estimate."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, softmax

from phenotree.core.sampling import sample_rows
from phenotree.core.seeds import draw_seed, stream
from phenotree.impute.base import Imputer
from phenotree.impute.gaussian import GaussianImputer
from phenotree.learning.boosting import boost
from phenotree.storage.archive import storable
from phenotree.tables.kinds import KindSpec
from phenotree.tables.scales import ContinuousScale, DummyScale, LevelScale, Scale

if TYPE_CHECKING:
    from lightgbm import Booster

_FIT_ROWS = 20_000
_FOLDS = 4
# A column with fewer rows off its commonest value has too little to learn from.
_FEWEST_ROWS = 25


@storable("Correction", "scale block deviation cuts slope booster")
@dataclass(frozen=True)
class Correction:
    """What boosting adds to the Gaussian estimate of one variable."""

    scale: Scale
    block: tuple[int, int]
    #: For a continuous variable, the unit of the booster's output.
    deviation: float = 1.0
    #: For an ordinal one, an ordered probit on the Gaussian estimate: level bounds and slope.
    cuts: np.ndarray | None = None
    slope: float = 0.0
    booster: Booster | None = None

    def start(self, rows: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Return the Gaussian estimate, in the terms that the booster's output is added in."""
        means = rows[:, slice(*self.block)]
        if isinstance(self.scale, ContinuousScale):
            return self.scale.expected(means, variances[:, slice(*self.block)]) / self.deviation
        if isinstance(self.scale, DummyScale):
            return np.log(np.clip(self.scale.probabilities(means), 0.01, 1))
        if self.cuts is None:
            return logit(np.clip(self.scale.unscore(means), 0.01, 0.99))
        return np.log(np.diff(ndtr(self.cuts - self.slope * means), axis=1) + 0.005)

    def estimate(self, rows: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """Return a mean amount, a finding's chance, a median grade or the likeliest level."""
        raw = self.start(rows, variances)
        if self.booster is not None:
            raw += self.booster.predict(rows, raw_score=True, num_threads=1)
        if isinstance(self.scale, ContinuousScale):
            return raw * self.deviation
        if isinstance(self.scale, DummyScale):
            return raw.argmax(axis=1)
        return (
            expit(raw)
            if self.cuts is None
            else (softmax(raw, axis=1).cumsum(axis=1) < 0.5).sum(axis=1)
        )


@storable(
    "BoostedImputer",
    "kinds impute_skipped random_state",
    fitted="schema_ constants_ skips_ gaussian_ corrections_",
)
class BoostedImputer(Imputer):
    """The most accurate imputer: boosted trees learn what the Gaussian model misses.

    Each incomplete variable gets one booster, which starts from the Gaussian estimate and stops
    as soon as held-out rows stop gaining. There is no cycle over the variables, so it costs a
    small part of what chained forests do.

    Parameters
    ----------
    kinds
        Overrides the inferred kind of a column: a kind's name, or an ordinal's levels in order.
    impute_skipped
        Also impute what is missing by design: skipped questions, and visits after death.
    random_state
        Seeds every random step.

    Attributes
    ----------
    left_out_
        The reason for each column that passes through, such as dates or free text.
    skipped_
        For each column that is sometimes missing by design, where it is left so.

    Examples
    --------
    >>> import phenotree as pt
    >>> labs = pt.datasets.simulate_cohort(100).table.filter(like="lab")
    >>> imputed = pt.BoostedImputer().fit_transform(labs)
    >>> bool(labs.isna().any(axis=None)), bool(imputed.isna().any(axis=None))
    (True, False)
    """

    def __init__(
        self,
        *,
        kinds: Mapping[Any, KindSpec] | None = None,
        impute_skipped: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.kinds = kinds
        self.impute_skipped = impute_skipped
        self.random_state = random_state

    def _fit(self, codes: np.ndarray) -> None:
        rng = stream(self.random_state, "boosted imputer")
        gaussian = GaussianImputer(random_state=self.random_state).fit_codes(self.schema_, codes)
        self.gaussian_, self.corrections_ = gaussian, dict[int, Correction]()
        incomplete = np.flatnonzero(np.isnan(codes).any(axis=0)).tolist()
        codes = sample_rows(codes, _FIT_ROWS, rng)
        learnable = [index for index in incomplete if _varies_enough(codes[:, index])]
        if not learnable:
            return
        scores = gaussian.quantifier_.score_codes(codes)
        folds = rng.permutation(len(codes)) % _FOLDS
        # The booster must see estimates as good as new rows will get, and no better.
        models = [gaussian.refit(scores[folds != k], gaussian.model_, 0.2) for k in range(_FOLDS)]
        for index in learnable:
            seen = ~np.isnan(codes[:, index])
            rows, fold = scores[seen], folds[seen]
            rows[:, gaussian.quantifier_.blocks[index]] = np.nan
            variances = np.empty_like(rows)
            for k, model in enumerate(models):
                completion = model.complete(rows[fold == k])
                rows[fold == k], variances[fold == k] = completion.rows, completion.variances
            correction, target, objective = self._pose(index, rows, codes[seen, index])
            start = correction.start(rows, variances)
            booster = boost(rows, target, start, objective, held_out=fold == 0, seed=draw_seed(rng))
            self.corrections_[index] = replace(correction, booster=booster)

    def _pose(
        self, index: int, rows: np.ndarray, target: np.ndarray
    ) -> tuple[Correction, np.ndarray, dict[str, Any]]:
        """Return a variable's correction before boosting, its target, and LightGBM's objective."""
        quantifier, column = self.gaussian_.quantifier_, self.schema_.columns[index]
        scale, block = quantifier.scales_[index], quantifier.blocks[index]
        correction = Correction(scale, (block.start, block.stop))
        if column.kind == "continuous":
            deviation = float(target.std())
            return replace(correction, deviation=deviation), target / deviation, {"objective": "l2"}
        if column.kind == "binary":
            return correction, target, {"objective": "binary"}
        levels = np.rint(target).astype(np.intp)
        if isinstance(scale, LevelScale):
            cuts, slope = _ordered_probit(rows[:, block.start], levels, scale)
            correction = replace(correction, cuts=cuts, slope=slope)
        return correction, levels, {"objective": "multiclass", "num_class": len(column.levels)}

    def _estimate(self, codes: np.ndarray) -> np.ndarray:
        completion = self.gaussian_.complete(codes)
        estimates = self.gaussian_.expected_codes(completion)
        for index, correction in self.corrections_.items():
            if (missing := np.isnan(codes[:, index])).any():
                rows, variances = completion.rows[missing], completion.variances[missing]
                estimates[missing, index] = correction.estimate(rows, variances)
        return estimates


def _varies_enough(codes: np.ndarray) -> bool:
    counts = np.unique(codes[~np.isnan(codes)], return_counts=True)[1]
    return bool(counts.sum() - counts.max(initial=0) >= _FEWEST_ROWS)


def _ordered_probit(
    estimates: np.ndarray, levels: np.ndarray, scale: LevelScale
) -> tuple[np.ndarray, float]:
    """Match the levels' proportions, and their correlation with the estimates."""
    counts = np.bincount(levels, minlength=len(scale.scores)) + 0.5
    bounds = ndtri(np.concatenate([[0], np.cumsum(counts)]) / counts.sum())
    truth, spread = scale.scores[levels], estimates.std() + 1e-12
    covariance = np.mean((estimates - estimates.mean()) * truth)
    correlation = np.clip(covariance / (spread * truth.std()), 0, 0.95)
    rest = np.sqrt(1 - correlation**2)
    slope = correlation / (rest * spread)
    return bounds / rest + slope * estimates.mean(), float(slope)
