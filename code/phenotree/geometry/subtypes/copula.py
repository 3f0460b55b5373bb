"""Tables without subtypes that keep a real table's marginals, correlations and tail dependence."""

from collections.abc import Collection

import numpy as np
from scipy.special import ndtri

from phenotree.geometry.components import principal_axes

_HERMITE_TERMS = 12
# The inverse of the fewest degrees of freedom that the copula may have.
_HEAVIEST_TAILS = 1 / 3
_CALIBRATION_ROWS, _CALIBRATION_AXES = 800, 40
# The proportion of a latent normal's variance that a column's levels keep.
_NEARLY_CONTINUOUS = 0.97
# Past this many columns, the scores' own correlations stand in for the latent ones.
_WIDEST = 600


def normal_steps(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut a standard normal into levels of these sizes.

    Return the cuts, the density at each, and the mean of each level.
    """
    proportions = counts / counts.sum()
    cuts = ndtri(np.cumsum(proportions)[:-1])
    heights = np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi)
    return cuts, heights, -np.diff(heights, prepend=0, append=0) / proportions


class _Marginal:
    """A column of codes as steps of latent normals: one, or one for each level if it is nominal."""

    def __init__(self, codes: np.ndarray, *, is_nominal: bool) -> None:
        self.rows = np.flatnonzero(~np.isnan(codes))
        values, levels, counts = np.unique(
            codes[self.rows], return_inverse=True, return_counts=True
        )
        self.values, self.counts, self.levels = values, counts, levels
        self.is_nominal = is_nominal and len(values) > 2
        sizes = [[len(levels) - n, n] for n in counts] if self.is_nominal else [counts]
        self.steps = [normal_steps(np.array(each)) for each in sizes]

    def scores(self, levels: np.ndarray) -> list[np.ndarray]:
        """Return the latent normals' expected values at these levels."""
        if self.is_nominal:
            return [steps[2][(levels == n).astype(int)] for n, steps in enumerate(self.steps)]
        return [self.steps[0][2][levels]]

    def cut(self, latent: np.ndarray) -> np.ndarray:
        """Deal the real levels out to the observed rows of each table, rank for rank."""
        latent = latent[..., self.rows]
        levels = np.empty(latent.shape[1:], dtype=int)
        if not self.is_nominal:
            np.put_along_axis(levels, latent[0].argsort(), np.sort(self.levels), axis=1)
            return levels
        for level in np.argsort(self.counts, kind="stable"):
            chosen = latent[level].argsort()[:, -self.counts[level] :]
            np.put_along_axis(levels, chosen, level, axis=1)
            np.put_along_axis(latent, chosen[None], -np.inf, axis=2)
        return levels


class Copula:
    """A Student-t copula, which is Gaussian unless the table's extremes go together.

    Correlations are those of the latent variables, so they are polychoric where columns are
    discrete. Each table drawn has the real values of each column, and the real missing cells.
    """

    def __init__(
        self, codes: np.ndarray, nominal: Collection[int], rng: np.random.Generator
    ) -> None:
        self.shape = codes.shape
        self.marginals = [
            _Marginal(column, is_nominal=index in nominal) for index, column in enumerate(codes.T)
        ]
        real = self._scores([each.levels[None] for each in self.marginals])[:, 0]
        is_wide = len(real) > _WIDEST
        self.root = real if is_wide else _square_root(self._latent_correlations(real))
        self.tails = self._matching_tails(real, rng)

    def draw(self, n_tables: int, rng: np.random.Generator) -> np.ndarray:
        """Return the codes of several tables, one below another."""
        tables = np.full((self.shape[1], n_tables, self.shape[0]), np.nan)
        drawn = self._levels(n_tables, self.tails, rng)
        for column, marginal, levels in zip(tables, self.marginals, drawn, strict=True):
            column[:, marginal.rows] = marginal.values[levels]
        return tables.reshape(self.shape[1], -1).T

    def _levels(self, n_tables: int, tails: float, rng: np.random.Generator) -> list[np.ndarray]:
        count = n_tables * self.shape[0]
        latent = self.root @ rng.standard_normal((self.root.shape[1], count))
        if tails > 0:
            latent /= np.sqrt(rng.chisquare(1 / tails, count) * tails)
        ends = np.cumsum([len(each.steps) for each in self.marginals])[:-1]
        blocks = np.split(latent.reshape(len(latent), n_tables, -1), ends)
        return [each.cut(block) for each, block in zip(self.marginals, blocks, strict=True)]

    def _scores(self, levels: list[np.ndarray]) -> np.ndarray:
        """Return normal scores by latent variable, table and row, with 0 where one is missing."""
        width = sum(len(each.steps) for each in self.marginals)
        scores = np.zeros((width, len(levels[0]), self.shape[0]))
        targets = iter(scores)
        for marginal, each in zip(self.marginals, levels, strict=True):
            for score in marginal.scores(each):
                next(targets)[:, marginal.rows] = score
        return scores

    def _latent_correlations(self, scores: np.ndarray) -> np.ndarray:
        """Invert Mehler's series, which gives the scores' covariance for a latent correlation."""
        seen = np.zeros((len(self.marginals), self.shape[0]))
        for row, marginal in zip(seen, self.marginals, strict=True):
            row[marginal.rows] = 1
        seen = seen.repeat([len(each.steps) for each in self.marginals], axis=0)
        observed = scores @ scores.T / np.maximum(seen @ seen.T, 1)
        steps = [each for marginal in self.marginals for each in marginal.steps]
        terms = np.array([_hermite(*each) for each in steps])
        # The series ends at its first term if either variable is continuous.
        correlations = np.clip(observed / (np.outer(terms[:, 0], terms[:, 0]) + 1e-12), -1, 1)
        is_discrete = terms[:, 0] < _NEARLY_CONTINUOUS
        among, terms = np.ix_(is_discrete, is_discrete), terms[is_discrete].T
        series = terms[:, :, None] * terms[:, None, :]
        solved = np.zeros(series.shape[1:])
        for step in 0.5 ** np.arange(1, 11):
            implied = solved * np.polynomial.polynomial.polyval(solved, series, tensor=False)
            solved += step * np.sign(observed[among] - implied)
        correlations[among] = solved
        np.fill_diagonal(correlations, 1)
        return correlations

    def _matching_tails(self, real: np.ndarray, rng: np.random.Generator) -> float:
        """Return 1/ν at which rows lie as unevenly far from the centre as the real ones do."""
        _, variances, axes = principal_axes(real.T)
        whitening = (axes / np.sqrt(variances + 0.1)).T[:_CALIBRATION_AXES]
        n_tables = -(-_CALIBRATION_ROWS // self.shape[0])

        def unevenness(scores: np.ndarray) -> float:
            white = whitening @ scores.reshape(len(scores), -1)
            return float(np.log((white**2).sum(axis=0) + 0.1 * len(white)).var())

        ends = [0, _HEAVIEST_TAILS]
        drawn = [unevenness(self._scores(self._levels(n_tables, each, rng))) for each in ends]
        return float(np.interp(unevenness(real), drawn, ends))


def _hermite(cuts: np.ndarray, heights: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return a step function's coefficients on the normalised Hermite polynomials."""
    orders = np.arange(1, _HERMITE_TERMS + 1)
    polynomials = np.polynomial.hermite_e.hermevander(cuts, _HERMITE_TERMS - 1)
    return (np.diff(means) * heights) @ polynomials / np.sqrt(np.cumprod(orders))


def _square_root(correlations: np.ndarray) -> np.ndarray:
    """Pairwise correlations need not fit together. Drop what of them is impossible."""
    variances, axes = np.linalg.eigh(correlations)
    return axes[:, variances > 0] * np.sqrt(variances[variances > 0])
