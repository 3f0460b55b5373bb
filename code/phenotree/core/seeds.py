"""Random streams that follow from one seed, yet are independent of each other."""

import zlib

import numpy as np

from phenotree.core.errors import check_number


def stream(seed: int | None, purpose: str, index: int = 0) -> np.random.Generator:
    """Return the generator for one purpose.

    Were each step to use the bare seed, the cells that one hides would be the very cells that
    another, or the user, had just hidden.
    """
    if seed is not None:
        check_number("The seed", seed, 0, whole=True)
    key = (zlib.crc32(purpose.encode()), index)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def generator(random_state: int | np.random.Generator | None, purpose: str) -> np.random.Generator:
    """Accept a seed, or a generator that a caller has already made from one."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    return stream(random_state, purpose)


def draw_seed(rng: np.random.Generator) -> int:
    """Return a seed for a library that takes no generator."""
    return int(rng.integers(2**31 - 1))
