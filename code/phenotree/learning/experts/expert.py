"""What a learner must offer in order to be tuned and stacked."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import logit

_FEWEST_VALUES = 6


class Fit(Protocol):
    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        """Return a column for each value that the learner was fitted with."""


class Expert(NamedTuple):
    """A learner and its grid, which is a few variants by many values of one knob.

    One call fits a variant at all the values, so a path or a run of boosting is paid for once.
    """

    #: Takes rows, labels, a variant, the knob's values and a generator.
    fit: Callable[[np.ndarray, np.ndarray, Any, np.ndarray, np.random.Generator], Fit]
    #: Words a variant and a value, as a format string.
    wording: str = ""
    #: The knob's first and last value, from the simplest model to the most flexible. More than
    #: two are taken as they stand.
    span: tuple[float, ...] = (1,)
    #: A small grid tries only the first.
    variants: tuple[Any, ...] = (None,)
    #: Which of an encoder's matrices it learns from.
    view: str = "features"
    #: Whether training rows may be read back from a fit.
    embeds_rows: bool = False

    def grid(self, size: int) -> list[tuple[Any, np.ndarray]]:
        """Return variants with their values: `size` settings in all, where there are so many."""
        variants = self.variants[: max(1, size // _FEWEST_VALUES)]
        values = np.array(self.span, dtype=float)
        if len(values) == 2:
            values = np.geomspace(values[0], values[1], size // len(variants))
        return [(variant, values) for variant in variants]


def whole(values: np.ndarray) -> np.ndarray:
    return np.rint(values).astype(np.int64)


def bounded_logit(chances: np.ndarray) -> np.ndarray:
    """Keep a learner that is certain from drowning out the others."""
    return logit(np.clip(chances, 0.005, 0.995))
