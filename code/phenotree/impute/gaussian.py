"""Impute from a multivariate normal model of the quantified table."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from phenotree.core.errors import InputError, check_number
from phenotree.core.sampling import sample_rows
from phenotree.core.seeds import stream
from phenotree.impute.base import Imputer
from phenotree.impute.conditional import (
    Completion,
    Normal,
    fit_normal,
    independent_normal,
)
from phenotree.storage.archive import storable
from phenotree.tables.io.reading import as_table
from phenotree.tables.kinds import KindSpec
from phenotree.tables.quantifier import Quantifier
from phenotree.tables.scales import ContinuousScale, DummyScale
from phenotree.tables.schema import Column

# Time grows with the cube of this.
_MOST_SCORES = 2_000
_FIT_ROWS = 100_000
_RIDGES = np.geomspace(1e-4, 0.9, 24)


class NormalImputer(Imputer):
    """EM in which each step tames the eigenvalues of the correlation matrix."""

    random_state: int | None

    def _spectra(self, eigenvalues: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return tamed eigenvalues, a row for each candidate, and each one's degrees of freedom."""
        raise NotImplementedError

    def _fit(self, codes: np.ndarray) -> None:
        codes = sample_rows(codes, _FIT_ROWS, stream(self.random_state, "normal imputer"))
        self.quantifier_ = Quantifier().fit_codes(self.schema_, codes)
        scores = self.quantifier_.score_codes(codes)
        if scores.shape[1] > _MOST_SCORES:
            raise InputError(
                f"{type(self).__name__} takes up to {_MOST_SCORES:,} columns, counting each level "
                f"of a nominal one, and the table has {scores.shape[1]:,}. Use SVDImputer."
            )
        self.model_ = self.refit(scores, independent_normal(scores))

    def refit(self, scores: np.ndarray, start: Normal, tolerance: float = 0.1) -> Normal:
        """Return the model for other rows, already scored."""
        regularise = partial(self._precision, observed=(~np.isnan(scores)).sum(axis=0))
        return fit_normal(np.ascontiguousarray(scores), start, regularise, tolerance)

    def _precision(self, covariance: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """Invert the candidate that predicts each column from the others best.

        Generalised cross-validation (Golub, Heath and Wahba 1979) judges that from the
        covariance alone, so that no cells need be hidden and no fit repeated.
        """
        deviations = np.sqrt(np.maximum(np.diag(covariance), 1e-3))
        scale = np.outer(deviations, deviations)
        eigenvalues, axes = np.linalg.eigh(covariance / scale)
        eigenvalues = np.maximum(eigenvalues, 0)
        spectra, freedom = self._spectra(eigenvalues)
        squares = (axes**2).T
        residuals = (eigenvalues / spectra**2) @ squares / ((1 / spectra) @ squares) ** 2
        optimism = np.maximum(1 - freedom[:, None] / np.maximum(observed, 1), 0.02) ** 2
        # A dummy is no test: its siblings give it away here, but are missing with it in use.
        widths = [each.width for each in self.quantifier_.scales_]
        weights = (
            deviations**2 * observed * np.repeat([1 if w == 1 else 1e-6 for w in widths], widths)
        )
        best = ((residuals / optimism) @ weights).argmin()
        return (axes / spectra[best]) @ axes.T / scale

    def _estimate(self, codes: np.ndarray) -> np.ndarray:
        return self.expected_codes(self.complete(codes))

    def complete(self, codes: np.ndarray) -> Completion:
        return self.model_.complete(self.quantifier_.score_codes(codes))

    def expected_codes(self, completion: Completion) -> np.ndarray:
        estimates = self.quantifier_.unscore(completion.rows)
        parts = zip(self.quantifier_.scales_, self.quantifier_.blocks, strict=True)
        for index, (scale, block) in enumerate(parts):
            if isinstance(scale, ContinuousScale) and scale.reach is not None:
                estimates[:, index] = scale.expected(
                    completion.rows[:, block], completion.variances[:, block]
                )
        return estimates


@storable(
    "GaussianImputer",
    "ridge kinds impute_skipped random_state",
    fitted="schema_ constants_ skips_ quantifier_ model_",
)
class GaussianImputer(NormalImputer):
    """Impute conditional means under a normal model, fitted by regularised EM.

    Parameters
    ----------
    ridge
        The proportion by which correlations are shrunk towards 0. None chooses it from the data.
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
    >>> imputed = pt.GaussianImputer().fit_transform(labs)
    >>> bool(labs.isna().any(axis=None)), bool(imputed.isna().any(axis=None))
    (True, False)
    """

    def __init__(
        self,
        *,
        ridge: float | None = None,
        kinds: Mapping[Any, KindSpec] | None = None,
        impute_skipped: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.ridge = ridge
        self.kinds = kinds
        self.impute_skipped = impute_skipped
        self.random_state = random_state

    def multiple_imputations(
        self, table: pd.DataFrame, n_imputations: int = 20
    ) -> list[pd.DataFrame]:
        """Return completed copies of `table` to analyse one by one and combine with `pool`.

        Each is drawn from a model fitted to a bootstrap sample of `table`, so that the copies
        differ by the uncertainty of the model as well as of the cells (Honaker and King 2010).
        Include the analysis's outcome among the columns, or its associations are diluted.

        Parameters
        ----------
        table
            A raw table. The imputer need not have been fitted.
        n_imputations
            The number of copies.
        """
        check_number("n_imputations", n_imputations, 1, whole=True)
        table = as_table(table)
        # Shrinkage that predicts best would bias estimates towards 0, so there is next to none.
        ridge = self.ridge or min(0.5, max(1, table.shape[1] / 10) / max(len(table), 1))
        imputer = clone(self).set_params(ridge=ridge).fit(table)
        codes = imputer.schema_.encode(table)
        rng = stream(self.random_state, "multiple imputations")
        scores = imputer.quantifier_.score_codes(sample_rows(codes, _FIT_ROWS, rng))
        copies = []
        for _ in range(n_imputations):
            resample = scores[rng.integers(len(scores), size=len(scores))]
            model = imputer.refit(resample, imputer.model_, tolerance=0.002)
            copies.append(imputer.impute_table(table, codes, imputer.draw_codes(codes, rng, model)))
        return copies

    def draw_codes(
        self,
        codes: np.ndarray,
        rng: np.random.Generator,
        model: Normal | None = None,
        *,
        keep_positive: bool = True,
    ) -> np.ndarray:
        """Impute `codes` by one random draw, which may lie beyond the training values."""
        draw = partial(self._draw, model or self.model_, rng)
        if keep_positive:
            return self._impute(codes, lambda rows: self._positive(draw(rows)), clip=False)
        return self._impute(codes, draw, clip=False)

    def _positive(self, draws: np.ndarray) -> np.ndarray:
        columns = self.schema_.columns
        return np.column_stack([*map(bent_positive, columns, draws.T, strict=True)])

    def _draw(self, model: Normal, rng: np.random.Generator, codes: np.ndarray) -> np.ndarray:
        scores = self.quantifier_.score_codes(codes)
        means, draws = (
            model.complete(scores).rows,
            self.quantifier_.unscore(model.complete(scores, rng).rows),
        )
        parts = zip(self.quantifier_.scales_, self.quantifier_.blocks, strict=True)
        # Rounding a normal draw would distort the levels' proportions, so they are drawn by chance.
        for index, (scale, block) in enumerate(parts):
            if isinstance(scale, DummyScale):
                cumulative = np.clip(scale.probabilities(means[:, block]), 1e-9, 1).cumsum(axis=1)
                draws[:, index] = (
                    cumulative < cumulative[:, -1:] * rng.random((len(codes), 1))
                ).sum(axis=1)
            elif self.schema_.columns[index].kind == "binary":
                draws[:, index] = rng.random(len(codes)) < scale.unscore(means[:, block])
        return draws

    def _spectra(self, eigenvalues: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.ridge is not None:
            check_number("ridge", self.ridge, 1e-9, 1)
        ridges = (_RIDGES if self.ridge is None else np.array([self.ridge]))[:, None]
        spectra = (1 - ridges) * eigenvalues + ridges
        return spectra, (1 - ridges / spectra).sum(axis=1)


@storable(
    "PPCAImputer",
    "rank kinds impute_skipped random_state",
    fitted="schema_ constants_ skips_ quantifier_ model_",
)
class PPCAImputer(NormalImputer):
    """Probabilistic PCA (Tipping and Bishop 1999): a few components, plus equal noise in all.

    Parameters
    ----------
    rank
        The number of components. None chooses it from the data.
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
    >>> imputed = pt.PPCAImputer(rank=2).fit_transform(labs)
    >>> bool(labs.isna().any(axis=None)), bool(imputed.isna().any(axis=None))
    (True, False)
    """

    def __init__(
        self,
        *,
        rank: int | None = None,
        kinds: Mapping[Any, KindSpec] | None = None,
        impute_skipped: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.rank = rank
        self.kinds = kinds
        self.impute_skipped = impute_skipped
        self.random_state = random_state

    def _spectra(self, eigenvalues: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.rank is not None:
            check_number("rank", self.rank, 1, whole=True)
        ranks = (
            np.arange(1, len(eigenvalues) // 2 + 2) if self.rank is None else np.array([self.rank])
        )
        is_noise = np.arange(len(eigenvalues)) < np.maximum(len(eigenvalues) - ranks, 1)[:, None]
        noise = (is_noise * eigenvalues).sum(axis=1) / is_noise.sum(axis=1)
        return np.maximum(np.where(is_noise, noise[:, None], eigenvalues), 1e-6), ranks


def bent_positive(column: Column, draws: np.ndarray) -> np.ndarray:
    """Bend the draws below a positive variable's least value, so that they only near 0."""
    if column.kind != "continuous" or not column.span or (least := column.span[0]) <= 0:
        return draws
    bent = np.maximum(least**2 / (2 * least - np.minimum(draws, least)), column.is_whole)
    return np.where(draws < least, bent, draws)
