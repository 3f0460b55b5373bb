"""Compiled EM for Student-t mixtures. Arrays have a column for each row of the table."""

import numpy as np
from numba import njit

_compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")

_DEGREES_OF_FREEDOM = 8
_MOST_STEPS = 60
_TINY = 1e-300


@_compiled
def _student(squares: np.ndarray, dimensions: int, blur: float) -> np.ndarray:
    """Return unnormalised densities at squared distances, which become EM's weights in place."""
    # An odd dimension gets 7 degrees of freedom, so that the power is whole and needs no `pow`.
    power = (_DEGREES_OF_FREEDOM + dimensions) // 2
    weights, densities = squares.ravel(), np.ones(squares.size)
    for cell in range(len(weights)):
        weights[cell] = 2 * power / (2 * power - dimensions + blur + weights[cell])
    factors = weights.copy()
    while power:
        if power & 1:
            for cell in range(len(factors)):
                densities[cell] *= factors[cell]
        for cell in range(len(factors)):
            factors[cell] *= factors[cell]
        power >>= 1
    return densities.reshape(squares.shape)


@_compiled
def squared_distances(columns: np.ndarray, centres: np.ndarray) -> np.ndarray:
    squares, norms = centres @ columns, np.zeros(columns.shape[1])
    for axis in range(len(columns)):
        for row in range(len(norms)):
            norms[row] += columns[axis, row] ** 2
    for k in range(len(centres)):
        own = np.dot(centres[k], centres[k])
        for row in range(len(norms)):
            squares[k, row] = norms[row] + own - 2 * squares[k, row]
    return squares


@_compiled
def expect(
    white: np.ndarray, centres: np.ndarray, proportions: np.ndarray, blur: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the memberships, EM's weights and the densities of whitened rows."""
    weights = squared_distances(white, centres)
    memberships, densities = _student(weights, len(white), blur), np.full(white.shape[1], _TINY)
    for k in range(len(centres)):
        for row in range(len(densities)):
            memberships[k, row] = memberships[k, row] * proportions[k] + _TINY
            densities[row] += memberships[k, row]
    for k in range(len(centres)):
        for row in range(len(densities)):
            memberships[k, row] /= densities[row]
    return memberships, weights, densities


@_compiled
def converge(
    columns: np.ndarray,
    memberships: np.ndarray,
    weights: np.ndarray,
    floor: np.ndarray,
    tolerance: float,
    crispness: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, float]:
    """Run EM from given memberships. Return the fields of a `Mixture`.

    Each row is taken to be blurred by the covariance `floor`, in the likelihood as in the fit.
    """
    dimensions, count = columns.shape
    scaled, previous = np.empty_like(columns), -(_TINY**-1)
    for _ in range(_MOST_STEPS):
        sizes, masses, row_weights = np.empty(len(weights)), np.empty(len(weights)), np.zeros(count)
        for k in range(len(weights)):
            size = mass = 1e-6
            for row in range(count):
                weights[k, row] *= memberships[k, row]
                size += memberships[k, row]
                mass += weights[k, row]
                row_weights[row] += weights[k, row]
            sizes[k], masses[k] = size, mass
        for axis in range(dimensions):
            for row in range(count):
                scaled[axis, row] = columns[axis, row] * row_weights[row]
        sums = weights @ columns.T
        means = sums / masses.reshape(-1, 1)
        scatter = (scaled @ columns.T - means.T @ sums) / masses.sum() + floor
        whitening = _lower_inverse(np.linalg.cholesky(scatter))
        proportions = sizes / sizes.sum()
        blur = np.dot((whitening @ floor).ravel(), whitening.ravel())

        memberships, weights, densities = expect(
            whitening @ columns, means @ whitening.T, proportions, blur
        )
        log_likelihood = 0.0
        for axis in range(dimensions):
            log_likelihood += count * np.log(whitening[axis, axis])
        for row in range(count):
            log_likelihood += np.log(densities[row])
        if log_likelihood - previous < tolerance:
            break
        previous = log_likelihood
    entropy = 0.0
    for membership in memberships.ravel():
        entropy -= membership * np.log(membership) if membership > 1e-6 else 0.0
    return means, whitening, proportions, blur, log_likelihood - crispness * entropy


@_compiled
def _lower_inverse(lower: np.ndarray) -> np.ndarray:
    inverse = np.zeros(lower.shape)
    for i in range(len(lower)):
        inverse[i, i] = 1
        for k in range(i):
            for j in range(k + 1):
                inverse[i, j] -= lower[i, k] * inverse[k, j]
        for j in range(i + 1):
            inverse[i, j] /= lower[i, i]
    return inverse


@_compiled
def try_additions(
    white: np.ndarray,
    densities: np.ndarray,
    centres: np.ndarray,
    proportions: np.ndarray,
    blur: float,
    steps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each centre as one more component. Return them and their proportions, the best first."""
    count = len(densities)
    proportions, gains = proportions.copy(), np.zeros(len(centres))
    for step in range(steps):
        weights = squared_distances(white, centres)
        ratios, masses = _student(weights, len(white), blur), np.empty(len(centres))
        for k in range(len(centres)):
            size, mass, proportion = 0.0, _TINY, proportions[k]
            for row in range(count):
                own = proportion * ratios[k, row]
                total = own + (1 - proportion) * densities[row]
                ratios[k, row] = total
                weights[k, row] *= own / total
                size += own / total
                mass += weights[k, row]
            proportions[k], masses[k] = min(size / count, 0.9), mass
            if step == steps - 1:
                for row in range(count):
                    gains[k] += np.log(ratios[k, row])
        centres = weights @ white.T / masses.reshape(-1, 1)
    order = np.argsort(-gains)
    return centres[order], proportions[order]
