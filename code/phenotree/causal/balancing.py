"""Ways to cut the tie between a yes/no outcome and a stratum, such as a site or a confounder."""

import numpy as np

from phenotree.core.sampling import sample_rows


def cross_table(labels: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Count the rows of each stratum without and with the outcome, as (strata, 2)."""
    return np.bincount(2 * strata + labels, minlength=2 * int(strata.max()) + 2).reshape(-1, 2)


def deconfounding_weights(labels: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Weigh each row by the proportion of the other class in its stratum.

    Both classes then weigh the same in every stratum, and a stratum with one class drops out.
    These are overlap weights (Li, Morgan and Zaslavsky 2018, J Am Stat Assoc 113:390), which
    unlike inverse probabilities never exceed 1.
    """
    strata = strata.astype(int)
    table = cross_table(labels, strata)
    return table[strata, 1 - labels] / table.sum(axis=1)[strata]


def balanced_rows(labels: np.ndarray, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the largest random sample with as many of either class in every stratum."""
    cells = [
        sample_rows(np.flatnonzero((strata == stratum) & (labels == label)), fewest, rng)
        for stratum, fewest in enumerate(cross_table(labels, strata).min(axis=1))
        for label in (False, True)
    ]
    return np.sort(np.concatenate(cells))
