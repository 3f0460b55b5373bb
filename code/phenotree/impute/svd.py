"""Impute from a low-rank model of the quantified table.

Both methods are those of Golovenkin et al. (2020), GigaScience 9:giaa128. Components are shrunk
and cells weighted by the noise that is left, so a row with few observed cells stays near the mean.
"""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, Literal

import numpy as np

from phenotree.core.errors import InputError, check_choice
from phenotree.core.sampling import sample_rows
from phenotree.core.seeds import stream
from phenotree.geometry.components import principal_axes
from phenotree.impute.base import Imputer
from phenotree.impute.low_rank import LowRankModel
from phenotree.storage.archive import storable
from phenotree.tables.kinds import KindSpec
from phenotree.tables.quantifier import Quantifier

_RANKS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32)
_HIDDEN_PROPORTION = 0.1
# As a proportion of the error at rank 1.
_NEGLIGIBLE_GAIN = 0.005
_FIT_ROWS, _SEARCH_ROWS = 20_000, 2_000
_FIT_ROUNDS, _SEARCH_ROUNDS = 25, 3
# It stops once imputations move by this proportion of the noise's standard deviation.
_TOLERANCE = 0.05
_FEWEST_COMPLETE_ROWS = 10


@storable(
    "SVDImputer",
    "method rank kinds impute_skipped random_state",
    fitted="schema_ constants_ skips_ quantifier_ rank_errors_ rank_ model_",
)
class SVDImputer(Imputer):
    """Impute by projecting each row's observed cells on principal components.

    Parameters
    ----------
    method
        "missing" learns the components from all rows, alternating a fit with imputing again.
        "complete" learns them from the complete rows.
    rank
        The number of components. None takes the one that best predicts cells hidden for the
        purpose. "eigenvalue" counts the eigenvalues above a tenth of the largest, as published.
    kinds
        Overrides the inferred kind of a column: a kind's name, or an ordinal's levels in order.
    impute_skipped
        Also impute what is missing by design: skipped questions, and visits after death.
    random_state
        Seeds every random step.

    Attributes
    ----------
    rank_
        The number of components used.
    rank_errors_
        For each rank tried, the mean squared error on the hidden cells' scores.
    left_out_
        The reason for each column that passes through, such as dates or free text.
    skipped_
        For each column that is sometimes missing by design, where it is left so.

    Examples
    --------
    >>> import phenotree as pt
    >>> labs = pt.datasets.simulate_cohort(100).table.filter(like="lab")
    >>> imputed = pt.SVDImputer(rank=2).fit_transform(labs)
    >>> bool(labs.isna().any(axis=None)), bool(imputed.isna().any(axis=None))
    (True, False)
    """

    def __init__(
        self,
        *,
        method: Literal["missing", "complete"] = "missing",
        rank: int | Literal["eigenvalue"] | None = None,
        kinds: Mapping[Any, KindSpec] | None = None,
        impute_skipped: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.rank = rank
        self.kinds = kinds
        self.impute_skipped = impute_skipped
        self.random_state = random_state

    def _fit(self, codes: np.ndarray) -> None:
        check_choice("SVD method", self.method, ["missing", "complete"])
        rng = stream(self.random_state, "SVD imputer")
        self.quantifier_ = Quantifier().fit_codes(self.schema_, codes)
        if self.method == "complete":
            codes = _complete_rows(codes)
        codes = sample_rows(codes, _FIT_ROWS, rng)
        scores = self.quantifier_.score_codes(codes)
        self.rank_errors_: dict[int, float] = {}
        self.rank_ = self._choose_rank(codes, scores, rng)
        self.model_, _ = _alternate(scores, _impute_means(scores), self.rank_, _FIT_ROUNDS)

    def _estimate(self, codes: np.ndarray) -> np.ndarray:
        return self.quantifier_.unscore(self.model_.impute(self.quantifier_.score_codes(codes)))

    def _choose_rank(self, codes: np.ndarray, scores: np.ndarray, rng: np.random.Generator) -> int:
        if self.rank is None:
            self.rank_errors_ = self._try_ranks(sample_rows(codes, _SEARCH_ROWS, rng), rng)
            return _simplest_good_rank(self.rank_errors_)
        if self.rank == "eigenvalue":
            _, variances, _ = principal_axes(_impute_means(scores))
            return max(1, int((variances > variances[0] / 10).sum()))
        if not isinstance(self.rank, Integral) or not 1 <= self.rank <= min(scores.shape):
            raise InputError(
                f"rank must be None, 'eigenvalue' or a whole number from 1 to {min(scores.shape)} "
                f"for this table, not {self.rank!r}."
            )
        return int(self.rank)

    def _try_ranks(self, codes: np.ndarray, rng: np.random.Generator) -> dict[int, float]:
        truth = self.quantifier_.score_codes(codes)
        # Hiding codes, not scores, hides a nominal variable's dummies together.
        shown = self.quantifier_.score_codes(
            np.where(rng.random(codes.shape) < _HIDDEN_PROPORTION, np.nan, codes)
        )
        hidden = np.isnan(shown) & ~np.isnan(truth)
        imputed = _impute_means(shown)
        errors: dict[int, float] = {}
        for rank in _RANKS:
            _, imputed = _alternate(shown, imputed, rank, _SEARCH_ROUNDS)
            errors[rank] = float(np.square((imputed - truth)[hidden]).sum() / max(hidden.sum(), 1))
            past_best = _RANKS.index(rank) - _RANKS.index(_simplest_good_rank(errors))
            if past_best >= 3 or rank >= 0.75 * min(truth.shape) - 1:
                break
        return errors


def _simplest_good_rank(errors: dict[int, float]) -> int:
    good_enough = min(errors.values()) + _NEGLIGIBLE_GAIN * errors[1]
    return min(rank for rank, error in errors.items() if error <= good_enough)


def _alternate(
    scores: np.ndarray, imputed: np.ndarray, rank: int, rounds: int
) -> tuple[LowRankModel, np.ndarray]:
    """Refit and impute in turn, starting from `imputed`, until the imputations settle."""
    scores, missing = np.ascontiguousarray(scores), np.isnan(scores).sum(axis=0)
    for _ in range(rounds):
        model = LowRankModel.of(principal_axes(imputed), rank, 1 - missing / len(scores))
        previous, imputed = imputed, model.impute(scores)
        if np.linalg.norm(imputed - previous) <= _TOLERANCE * np.sqrt(missing @ model.noise):
            break
    return model, imputed


def _impute_means(scores: np.ndarray) -> np.ndarray:
    seen = ~np.isnan(scores)
    return np.where(seen, scores, np.nansum(scores, axis=0) / np.maximum(seen.sum(axis=0), 1))


def _complete_rows(codes: np.ndarray) -> np.ndarray:
    complete = codes[~np.isnan(codes).any(axis=1)]
    if len(complete) < _FEWEST_COMPLETE_ROWS:
        raise InputError(
            f"The 'complete' SVD method needs {_FEWEST_COMPLETE_ROWS} complete rows, and the table "
            f"has {len(complete)}. The 'missing' method needs none."
        )
    return complete
