"""Compare ways of handling missing values by how well a label is then predicted."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from phenotree.comparison.grid import run_grid, status_of, tabulate
from phenotree.comparison.missingness import missingness_by_label
from phenotree.comparison.protocol import PEERS, TEST_PROPORTION, Protocol, choose_methods
from phenotree.comparison.splitting import Split, comparable, sample_of
from phenotree.comparison.trials import DONE, Cell
from phenotree.comparison.verdict import CANDIDATE, Verdict, mcc_by_split
from phenotree.core.errors import InputError, check_number
from phenotree.core.seeds import stream
from phenotree.datasets.labelling import read_labelled
from phenotree.learning.labelled import Labelled
from phenotree.stats.metrics import METRICS, resampled_margin
from phenotree.stats.significance import combined_p
from phenotree.tables.kinds import KindSpec
from phenotree.tables.roles import Names


@dataclass(frozen=True)
class Comparison:
    """The results of `compare_imputers`."""

    #: A row for each method, feature set and learner, best first, and one for each failed method.
    summary: pd.DataFrame = field(repr=False)
    verdict: Verdict
    #: That no column's missingness is related to the label, from one row of each group.
    missingness_p_value: float
    #: The rows of `summary` for each split.
    scores: pd.DataFrame = field(repr=False)
    #: The MCC of every forest setting.
    tuning: pd.DataFrame = field(repr=False)
    #: Error on hidden cells and CPU seconds, for each imputer and peer at its default setting.
    reconstruction: pd.DataFrame = field(repr=False)
    #: For each method, "done", or why it has no results.
    status: dict[str, str] = field(repr=False)
    n_rows: int
    n_unlabelled: int
    #: How the label was read, with its counts.
    reading: str


def compare_imputers(
    table: pd.DataFrame,
    *,
    label: Hashable,
    group: Hashable | None = None,
    methods: Sequence[str] | None = None,
    effort: str = "quick",
    ignore: Names = None,
    positive: object = None,
    kinds: Mapping[Any, KindSpec] | None = None,
    gap_means: Mapping[Any, float] | None = None,
    time_budget: float | None = None,
    checkpoint: str | Path | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Comparison:
    """Judge each method by a forest and a logistic regression, over repeated 70/30 splits.

    Nothing is fitted on test rows. Rows without a label are left out and counted.

    Parameters
    ----------
    table
        A raw table of mixed types.
    label
        The yes/no column to predict.
    group
        A column, such as gene or patient, whose rows always fall on one side of a split.
    methods
        Names from `phenotree.comparison.protocol.METHODS`. None takes them all.
    effort
        "quick", "standard" or "full": how many rows, splits, settings and trees.
    ignore
        Columns that are no features.
    positive
        The level or levels of the label that count as positive, if that is not evident.
    kinds
        Overrides the inferred kind of a column.
    gap_means
        Columns in which a missing value stands for a known one, such as 0 for an unseen allele.
    time_budget
        CPU seconds that one method may take on one split.
    checkpoint
        A folder in which finished cells of the grid are kept, for an interrupted call to reuse.
    n_jobs
        Worker processes. None takes one for each core.
    random_state
        Seeds the splits, imputers and forests.

    Examples
    --------
    >>> import phenotree as pt
    >>> table = pt.datasets.simulate_cohort(150, n_variables=4).table.drop(columns="years")
    >>> found = pt.compare_imputers(table, label="died", group="pid", methods=["mean"], n_jobs=1)
    >>> found.status
    {'mean': 'done'}
    """
    data = read_labelled(
        table,
        outcomes=label,
        id=group,
        id_is_patient=False,
        ignore=ignore,
        positive=positive,
        kinds=kinds,
        gap_means=gap_means,
    )
    return compare_methods(
        comparable(data),
        methods=methods,
        effort=effort,
        time_budget=time_budget,
        checkpoint=checkpoint,
        n_jobs=n_jobs,
        random_state=random_state,
    )


def prepare(
    data: Labelled, effort: str, time_budget: float | None, random_state: int | None
) -> tuple[Protocol, list[Split]]:
    """Return the protocol and its splits, or refuse a table that cannot be split."""
    protocol = Protocol.of(effort)
    if time_budget is not None:
        check_number("time_budget", time_budget, 0.001)
        protocol = replace(protocol, time_budget=time_budget)
    sample = sample_of(data, protocol.rows, stream(random_state, "compared rows"))
    return protocol, [Split.of(sample, number, random_state) for number in range(protocol.splits)]


def compare_methods(
    data: Labelled,
    *,
    methods: Sequence[str] | None = None,
    effort: str = "quick",
    time_budget: float | None = None,
    checkpoint: str | Path | None = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Comparison:
    """Do the work of `compare_imputers` on a cohort that is already labelled.

    Parameters
    ----------
    data
        From `labelled_cohort`.
    methods, effort, time_budget, checkpoint, n_jobs, random_state
        As for `compare_imputers`.

    Examples
    --------
    >>> import phenotree as pt
    >>> from phenotree.comparison import compare_methods, labelled_cohort
    >>> data = labelled_cohort(pt.datasets.open_labelled("simulated"))
    >>> compare_methods(data, methods=["native"], n_jobs=1).verdict.best.method
    'native'
    """
    chosen = choose_methods(methods)
    protocol, splits = prepare(data, effort, time_budget, random_state)
    series = [[Cell(method, split, protocol) for split in splits] for method in chosen]
    results = dict(zip(chosen, run_grid(series, checkpoint, n_jobs), strict=True))
    status = {method: status_of(trials) for method, trials in results.items()}
    # A method that failed on any split has no paired comparison with the others.
    trials = [trial for method in chosen if status[method] == DONE for trial in results[method]]
    if (scores := tabulate(trials, "scores")).empty:
        reasons = "; ".join(
            f"{name} {'cannot impute new rows' if why == DONE else why}"
            for name, why in status.items()
        )
        raise InputError(f"No method gave predictions: {reasons}.")
    reconstruction = (
        tabulate(trials, "reconstruction")
        .drop(columns="split")
        .groupby("method", sort=False)
        .mean()
    )
    verdict = Verdict.of(scores, float(np.mean([len(np.unique(s.test.groups)) for s in splits])))
    return Comparison(
        summary=_summarise(scores, reconstruction, verdict, status),
        verdict=verdict,
        missingness_p_value=combined_p(missingness_by_label(data)["p"].to_numpy()),
        scores=scores,
        tuning=tabulate(trials, "tuning"),
        reconstruction=reconstruction.reset_index(),
        status=status,
        n_rows=len(splits[0].train.labels) + len(splits[0].test.labels),
        n_unlabelled=data.n_left_out,
        reading=data.reading,
    )


def _summarise(
    scores: pd.DataFrame, reconstruction: pd.DataFrame, verdict: Verdict, status: dict[str, str]
) -> pd.DataFrame:
    by_split = mcc_by_split(scores)
    values = by_split.to_numpy()
    summary = pd.DataFrame(index=by_split.index)
    for name, splits in (("mcc", values), ("behind_best", values[0] - values)):
        mean, margin = splits.mean(axis=1), resampled_margin(splits, TEST_PROPORTION)
        summary[[name, f"{name}_low", f"{name}_high"]] = list(
            zip(mean, mean - margin, mean + margin, strict=True)
        )
    summary[["mcc_low", "mcc_high"]] = summary[["mcc_low", "mcc_high"]].clip(-1, 1)
    summary["is_tied"] = summary.index.isin(verdict.tied)
    grouped = scores.groupby(CANDIDATE)
    averaged = [*METRICS[1:], "mcc_draw_variance", *(f"train_{metric}" for metric in METRICS)]
    summary = summary.join(grouped[averaged].mean()).join(grouped["seconds"].median())
    summary = summary.reset_index().join(reconstruction.filter(like="error"), on="method")
    # An imputer has one cost in every table and figure: that of its default setting.
    costs = summary["method"].map(reconstruction.get("seconds", {}))
    summary["seconds"] = costs.fillna(summary["seconds"])
    failures = [
        {"method": method, "is_tied": False, "status": why}
        for method, why in status.items()
        if why != DONE and method not in PEERS
    ]
    return pd.DataFrame([*summary.assign(status=DONE).to_dict("records"), *failures])
