"""Negative-binomial models of read counts, fitted to all genes at once.

Counts are (genes, samples) here. A count with mean μ and dispersion φ has variance μ + φμ².
"""

import math

import numpy as np
from numba import njit
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize_scalar
from scipy.special import betainc

_MOST_STEPS = 100


def profile_likelihood(
    counts: np.ndarray, sizes: np.ndarray, groups: np.ndarray, dispersions: np.ndarray
) -> np.ndarray:
    """Return each gene's log likelihood at each dispersion, up to a constant, as (genes, those).

    Each group has a mean of its own, in proportion to the samples' `sizes`. The adjustment of
    Cox and Reid allows for having fitted them (McCarthy, Chen and Smyth 2012, NAR 40:4288).
    """
    order = np.argsort(groups, kind="stable")
    edges = np.cumsum([0, *np.unique(groups, return_counts=True)[1]])
    ordered = np.ascontiguousarray(counts[:, order], dtype=np.int64)
    return _profile(ordered, sizes[order] / sizes.mean(), edges, np.array(dispersions, float))


def common_dispersion(counts: np.ndarray, sizes: np.ndarray, groups: np.ndarray) -> float:
    """Return the one dispersion, of at most 4, that suits all genes best."""

    def loss(fourth_root: float) -> float:
        return -profile_likelihood(counts, sizes, groups, np.array([fourth_root**4])).sum()

    found = minimize_scalar(loss, bounds=(0.01, 4**0.25), options={"xatol": 1e-5})
    return float(found.x**4)


def peaks(grid: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Return where the spline through each row of `heights` is highest. The grid is even."""
    fine = np.linspace(grid[0], grid[-1], 16 * (len(grid) - 1) + 1)
    curves = heights @ _spline_basis(grid)(fine).T
    top = np.clip(curves.argmax(axis=1), 1, len(fine) - 2)
    before, at, after = (curves[np.arange(len(curves)), top + step] for step in (-1, 0, 1))
    bend = np.maximum(2 * at - before - after, 1e-300)
    return fine[top] + np.clip((after - before) / 2, -bend, bend) / bend * (fine[1] - fine[0])


def fit_log_means(
    counts: np.ndarray, sizes: np.ndarray, design: np.ndarray, dispersions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit log μ = log size + design · β by Newton's method. Return β and its information.

    `dispersions` is by gene, as (genes, 1), or by cell.
    """
    # A trace of a read keeps the estimate finite where a group has none.
    counts = counts + 1e-4 * sizes / sizes.mean()
    dispersions = np.broadcast_to(dispersions, counts.shape)
    products = np.einsum("si,sj->sij", design, design).reshape(len(design), -1)
    square = (-1, design.shape[1], design.shape[1])
    coefficients = np.log((counts + 0.5) / sizes) @ np.linalg.pinv(design).T
    moving = np.arange(len(counts))
    for _ in range(_MOST_STEPS):
        seen, phi = counts[moving], dispersions[moving]
        means = sizes * np.exp(coefficients[moving] @ design.T)
        damping = 1 / (1 + phi * means)
        curvature = (means * (1 + phi * seen) * damping**2) @ products
        slope = ((seen - means) * damping) @ design
        steps = np.linalg.solve(curvature.reshape(square), slope[..., None])[..., 0]
        longest = np.abs(steps).max(axis=1)
        coefficients[moving] += steps / np.maximum(longest, 1)[:, None]
        if not len(moving := moving[longest > 1e-4]):
            break
    means = sizes * np.exp(coefficients @ design.T)
    return coefficients, (means / (1 + dispersions * means) @ products).reshape(square)


def cdf(counts: np.ndarray, means: np.ndarray, dispersions: np.ndarray) -> np.ndarray:
    return betainc(1 / dispersions, counts + 1, 1 / (1 + dispersions * means))


def quantile(
    levels: np.ndarray, means: np.ndarray, dispersions: np.ndarray, near: np.ndarray
) -> np.ndarray:
    """Return the least counts whose `cdf` reaches `levels`, searching from the counts `near`."""
    return _walk(levels, means, dispersions, near, cdf(near, means, dispersions))


def _spline_basis(grid: np.ndarray) -> CubicSpline:
    """Return splines that end like the cubic through the last four points.

    That is the rule of Forsythe, Malcolm and Moler (1977), which R uses and SciPy lacks.
    """
    unit = np.eye(len(grid))
    first, second, third = (np.diff(unit, order, axis=0) for order in (1, 2, 3))
    bends = np.linalg.solve(
        np.vstack([first[[0, -1]], unit[1:-1] + second / 6]), np.vstack([third[[0, -1]], second])
    )
    ends = [(2, bend / (grid[1] - grid[0]) ** 2) for bend in bends[[0, -1]]]
    return CubicSpline(grid, unit, bc_type=ends)


@njit(cache=True, nogil=True, error_model="numpy")
def _walk(
    levels: np.ndarray,
    means: np.ndarray,
    dispersions: np.ndarray,
    near: np.ndarray,
    reached: np.ndarray,
) -> np.ndarray:
    """Step a count at a time, for each probability follows cheaply from its neighbour's."""
    found = np.empty(len(levels), np.int64)
    for cell in range(len(levels)):
        count, total, level = near[cell], reached[cell], levels[cell] * (1 - 1e-12)
        shape = 1 / dispersions[cell]
        odds = means[cell] / (means[cell] + shape)
        mass = math.exp(
            math.lgamma(count + shape) - math.lgamma(shape) - math.lgamma(count + 1)
            + count * math.log(odds) + shape * math.log1p(-odds)
        )  # fmt: skip
        while total < level and mass > 0:
            mass *= odds * (count + shape) / (count + 1)
            count, total = count + 1, total + mass
        while count > 0 and total - mass >= level and mass > 0:
            count, total = count - 1, total - mass
            mass *= (count + 1) / (odds * (count + shape))
        found[cell] = count
    return found


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _profile(
    counts: np.ndarray, sizes: np.ndarray, edges: np.ndarray, dispersions: np.ndarray
) -> np.ndarray:
    heights, log_sizes = np.zeros((len(counts), len(dispersions))), np.log(sizes)
    for column, phi in enumerate(dispersions):
        shape = 1 / phi
        # Most counts are small and recur, so their log-gamma is looked up.
        log_gamma = np.array([math.lgamma(count + shape) for count in range(4096)])
        for gene in range(len(counts)):
            for group in range(len(edges) - 1):
                first, last, reads, size = edges[group], edges[group + 1], 0.0, 0.0
                for at in range(first, last):
                    reads, size = reads + counts[gene, at], size + sizes[at]
                if not reads:
                    continue
                rate, information = reads / size, 0.0
                for _ in range(_MOST_STEPS):
                    slope, curvature, information = 0.0, 0.0, 0.0
                    for at in range(first, last):
                        mean, count = rate * sizes[at], counts[gene, at]
                        damping = 1 / (1 + phi * mean)
                        slope += (count - mean) * damping
                        curvature += mean * (1 + phi * count) * damping**2
                        information += mean * damping
                    step = slope / curvature
                    if abs(step) < 1e-6:
                        break
                    rate *= math.exp(min(max(step, -1), 1))
                height = reads * math.log(rate * phi) - math.log(information) / 2
                for at in range(first, last):
                    count = counts[gene, at]
                    height += log_gamma[count] if count < 4096 else math.lgamma(count + shape)
                    height += count * log_sizes[at] - log_gamma[0]
                    height -= (count + shape) * math.log(1 + phi * rate * sizes[at])
                heights[gene, column] += height
    return heights
