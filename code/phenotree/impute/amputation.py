"""Remove values by a known mechanism, on top of those that a table lacks."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import rankdata

from phenotree.core.errors import check_choice, check_number

MECHANISMS = ("MCAR", "MAR", "MNAR")
# The log odds of removal rise by this much from the lowest value of its cause to the highest.
_STRENGTH = 6.0


def ampute(codes: np.ndarray, mechanism: str, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Mark about `rate` of the observed cells for removal.

    MCAR removes any cell alike. MNAR favours a variable's own high values. MAR favours rows that
    are high on another variable, one of the most complete fifth, which lose nothing themselves.
    """
    check_choice("mechanism", mechanism, MECHANISMS)
    check_number("The rate of added missing values", rate, 0.001, 0.75)
    seen = ~np.isnan(codes)
    ranks = rankdata(codes, axis=0, nan_policy="omit") / np.maximum(seen.sum(axis=0), 1)
    causes = np.nan_to_num(ranks, nan=0.5) * (mechanism != "MCAR")
    at_risk = seen.copy()
    if mechanism == "MAR":
        width = codes.shape[1]
        spared = np.lexsort(np.array([rng.random(width), -seen.sum(axis=0)]))[: max(1, width // 5)]
        causes = causes[:, rng.choice(spared, width)]
        at_risk[:, spared] = False
    if not at_risk.any():
        return at_risk
    proportion = min(rate * seen.sum() / at_risk.sum(), 0.95)
    pushes = _STRENGTH * causes[at_risk]
    shift = brentq(lambda shift: expit(shift + pushes).mean() - proportion, -30, 30)
    return at_risk & (rng.random(codes.shape) < expit(shift + _STRENGTH * causes))
