"""The space in which the tree grows: principal components of the imputed, quantified table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from phenotree.geometry.components import principal_axes
from phenotree.impute.base import Imputer
from phenotree.storage.archive import storable
from phenotree.tables.quantifier import Quantifier
from phenotree.trajectories.fit.adjustment import Adjustment
from phenotree.trajectories.fit.normalising import Normaliser
from phenotree.trajectories.fit.screening import Rows
from phenotree.trajectories.risk.guide import Guide

_BLOCK_CELLS = 500_000


class Embedded(NamedTuple):
    points: np.ndarray
    #: Each row's squared distance from the space of the components.
    left_over: np.ndarray


@storable(
    "Embedding",
    """imputer quantifier normaliser adjustment mean axes variances
    gap_variances=missing_variances guide""",
)
@dataclass(frozen=True)
class Embedding:
    """The way from a row's codes to its coordinates."""

    imputer: Imputer
    quantifier: Quantifier
    normaliser: Normaliser
    adjustment: Adjustment
    mean: np.ndarray
    #: One column for each coordinate: a principal component, or a mixture of the leading ones.
    axes: np.ndarray
    #: Of every component, kept or not.
    variances: np.ndarray
    #: For each variable, the most variance that its being missing can add to a typical coordinate.
    missing_variances: np.ndarray
    #: If the outcome guides the fit, turns scores into their contributions to its risk.
    guide: Guide | None = None

    @classmethod
    def fit(
        cls,
        imputer: Imputer,
        quantifier: Quantifier,
        normaliser: Normaliser,
        covariates: Sequence[int],
        rows: Rows,
    ) -> Self:
        """Find all the components. `keeping` then picks the leading ones."""
        scores = normaliser.normalise(quantifier.score_codes(imputer.impute_codes(rows.codes)))
        adjustment = Adjustment.fit(quantifier, covariates, scores, rows.is_control)
        guide = None
        if rows.guide:
            guide = Guide.fit(quantifier, scores, adjustment.linear, rows.guide, rows.patients)
            scores = guide.curves.contributions(scores)
            adjustment = adjustment.refitted(scores, rows.is_control)
        mean, variances, axes = principal_axes(adjustment.residuals(scores))
        return cls(
            imputer, quantifier, normaliser, adjustment, mean, axes, variances, np.empty(0), guide
        )

    def along_risk(self) -> Self:
        """Make the sum of the contributions the first component."""
        total = self.axes.sum(axis=0) * (self.variances > 1e-9)
        rotation = np.linalg.qr(np.column_stack([total, np.eye(len(total))]))[0]
        return replace(self, axes=self.axes @ rotation, variances=self.variances @ rotation**2)

    def keeping(self, n_components: int) -> Self:
        return self._with_axes(self.axes[:, :n_components].copy(), self.variances[:n_components])

    def rotated(self, rotation: np.ndarray, n_telling: int) -> Self:
        """Mix the leading components into new coordinates, of which the first few matter."""
        axes = self.axes[:, : len(rotation)] @ rotation
        variances = self.variances[: len(rotation)] @ rotation**2
        return self._with_axes(axes, variances * (np.arange(len(variances)) < n_telling))

    def _with_axes(self, axes: np.ndarray, weights: np.ndarray) -> Self:
        by_score = self.axes**2 @ self.variances * np.average(axes**2, axis=1, weights=weights)
        starts = [block.start for block in self.quantifier.blocks]
        return replace(self, axes=axes, missing_variances=np.add.reduceat(by_score, starts))

    @property
    def variance_kept(self) -> float:
        return float(self.variances[: self.axes.shape[1]].sum() / self.variances.sum())

    def scores(self, codes: np.ndarray) -> np.ndarray:
        return self.adjustment.residuals(self.unadjusted_scores(codes))

    def unadjusted_scores(self, codes: np.ndarray) -> np.ndarray:
        scores = self.quantifier.score_codes(self.imputer.impute_codes(codes))
        scores = self.normaliser.normalise(scores)
        return self.guide.curves.contributions(scores) if self.guide else scores

    def embed(self, codes: np.ndarray) -> Embedded:
        points, left_over = np.empty((len(codes), self.axes.shape[1])), np.empty(len(codes))
        # Turns coordinates into those on orthonormal axes, which `axes` need not be.
        to_orthonormal = np.linalg.pinv(np.linalg.qr(self.axes, mode="r"))
        step = max(1, _BLOCK_CELLS // len(self.mean))
        for start in range(0, len(codes), step):
            rows = slice(start, start + step)
            centred = self.scores(codes[rows]) - self.mean
            points[rows] = centred @ self.axes
            kept = points[rows] @ to_orthonormal
            left_over[rows] = np.vecdot(centred, centred) - np.vecdot(kept, kept)
        return Embedded(points, np.maximum(left_over, 0))

    def draw(self, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return coordinates that vary as much as the missing values leave them uncertain.

        Each incomplete row borrows the error that the imputer makes on a random other row, when
        that row is given the same missing values. This works with any imputer.
        """
        points, missing = self.embed(codes).points, np.isnan(codes)
        rows = np.flatnonzero(missing.any(axis=1))
        donors = rng.integers(len(codes), size=len(rows))
        points[rows] += (
            points[donors] - self.embed(np.where(missing[rows], np.nan, codes[donors])).points
        )
        return points
