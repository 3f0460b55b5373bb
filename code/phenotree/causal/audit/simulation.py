"""Simulated data from several sites, with as much confounding as is asked for."""

from functools import partial

import numpy as np
import pandas as pd

from phenotree.causal.graph import Bernoulli, CausalGraph, Node
from phenotree.core.errors import check_number

_SITES, _MARKERS = 3, 3


def simulate_sites(
    patients: int = 300,
    *,
    tie: float = 0.2,
    shift: float = 0.6,
    signal: float = 0.6,
    features: int = 30,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Return a table with the columns `site`, `case` and the features, which have an SD of 1.

    Parameters
    ----------
    patients
        The number of rows.
    tie
        The three sites have 0.5 − `tie`, 0.5 and 0.5 + `tie` of cases.
    shift
        From each site to the next, three `batch_` features rise by this.
    signal
        In cases, three `marker_` features are up by this.
    features
        How many there are in all. The rest are noise.
    random_state
        Seeds the draws.

    Examples
    --------
    >>> import phenotree as pt
    >>> pt.causal.simulate_sites(100, features=8).shape
    (100, 10)
    """
    check_number("tie", tie, 0, 0.5)
    check_number("features", features, 2 * _MARKERS, whole=True)
    graph = CausalGraph(
        site=Node(_sites),
        case=Bernoulli({site: 0.5 + tie * (site - 1) for site in range(_SITES)}, "site"),
        values=Node(partial(_values, features, shift, signal), "site", "case"),
    )
    drawn = graph.sample(patients, random_state=random_state)
    kinds = ["marker"] * _MARKERS + ["batch"] * _MARKERS + ["noise"] * (features - 2 * _MARKERS)
    table = pd.DataFrame(drawn["values"], columns=[f"{k}_{n + 1}" for n, k in enumerate(kinds)])
    return table.assign(site=np.array([*"ABC"])[drawn["site"]], case=1 * drawn["case"])


def _sites(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.integers(_SITES, size=count)


def _values(
    features: int,
    shift: float,
    signal: float,
    rng: np.random.Generator,
    count: int,
    site: np.ndarray,
    case: np.ndarray,
) -> np.ndarray:
    values = rng.normal(size=(count, features))
    values[:, :_MARKERS] += signal * case[:, None]
    values[:, _MARKERS : 2 * _MARKERS] += shift * site[:, None]
    return values
