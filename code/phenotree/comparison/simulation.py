"""Remove values by known mechanisms, beyond those really missing, and compare the methods again."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import pandas as pd

from phenotree.comparison.grid import run_grid, status_of, tabulate
from phenotree.comparison.protocol import IMPUTED, PEERS, Protocol, choose_methods
from phenotree.comparison.splitting import Split, sample_of
from phenotree.comparison.trials import DONE, Cell
from phenotree.core.effort import for_effort
from phenotree.core.seeds import stream
from phenotree.impute.amputation import MECHANISMS, ampute
from phenotree.learning.labelled import Labelled

NONE_ADDED = "none"
_SCENARIO = ["mechanism", "rate", "method"]


def simulation_protocol(effort: str) -> Protocol:
    """Every scenario repeats the grid, so each is lighter than the comparison itself."""
    return for_effort(
        effort,
        quick=Protocol(500, 1, 1, 40, 1, 4, 15),
        standard=Protocol(1_500, 2, 1, 60, 1, 8, 60),
        full=Protocol(10_000, 5, 1, 200, 3, 50, 1_800),
    )


def simulate_missingness(
    data: Labelled,
    *,
    rates: Sequence[float] = (0.1, 0.3, 0.5),
    methods: Sequence[str] | None = None,
    effort: str = "quick",
    checkpoint: str | Path | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Return mean test scores for each mechanism, rate, method and learner.

    Rate 0, under the mechanism "none", is the table as it is. The reconstruction error is that
    of the removed cells.

    Parameters
    ----------
    data
        From `labelled_cohort`.
    rates
        The proportions of the observed cells to remove, under each of MCAR, MAR and MNAR.
    methods, effort, checkpoint, n_jobs, random_state
        As for `compare_imputers`.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.comparison import simulate_missingness, labelled_cohort
    >>> data = labelled_cohort(pt.datasets.open_labelled("simulated"))
    >>> found = simulate_missingness(data, rates=[0.3], methods=["native"], n_jobs=1)
    >>> found["mechanism"].tolist()
    ['none', 'MCAR', 'MAR', 'MNAR']
    """
    protocol = simulation_protocol(effort)
    chosen = [method for method in choose_methods(methods) if method not in PEERS]
    data = sample_of(data, protocol.rows, stream(random_state, "simulated rows"))
    codes = data.cohort.codes
    keys, series = [], []
    for mechanism, rate in [(NONE_ADDED, 0.0), *product(MECHANISMS, rates)]:
        splits = []
        for number in range(protocol.splits):
            rng = stream(random_state, f"{mechanism} amputation", number)
            removed = None if mechanism == NONE_ADDED else ampute(codes, mechanism, rate, rng)
            splits.append(Split.of(data, number, random_state, removed))
        for method in chosen:
            keys.append(dict(zip(_SCENARIO, (mechanism, rate, method), strict=True)))
            series.append([Cell(method, split, protocol, (IMPUTED,)) for split in splits])

    rows = []
    for key, trials in zip(keys, run_grid(series, checkpoint, n_jobs), strict=True):
        if (status := status_of(trials)) != DONE:
            rows.append(key | {"status": status})
            continue
        error = (
            tabulate(trials, "reconstruction")
            .get("reconstruction_error", pd.Series(dtype=float))
            .mean()
        )
        for learner, scores in tabulate(trials, "scores").groupby("learner"):
            means = scores[["mcc", "auc"]].mean().to_dict()
            rows.append(
                key | {"learner": learner, **means, "reconstruction_error": error, "status": status}
            )
    return pd.DataFrame(
        rows, columns=[*_SCENARIO, "learner", "mcc", "auc", "reconstruction_error", "status"]
    )
