"""Run the cells of a comparison, in parallel and so that finished ones survive an interruption."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path

import joblib
import pandas as pd

from phenotree.comparison.trials import DONE, Cell, Trial, run_cell
from phenotree.core.parallel import parallel_map
from phenotree.storage.atomic import write_text


def run_grid(
    series: Sequence[Sequence[Cell]], checkpoint: str | Path | None, n_jobs: int | None
) -> list[list[Trial]]:
    """Run series of cells, such as one method's splits. One whose first cell fails stops there."""
    run = partial(_run_cells, checkpoint=checkpoint, n_jobs=n_jobs)
    trials = [[trial] for trial in run([cells[0] for cells in series])]
    rest = [
        (index, cell)
        for index, cells in enumerate(series)
        if trials[index][0].status == DONE
        for cell in cells[1:]
    ]
    for (index, _), trial in zip(rest, run([cell for _, cell in rest]), strict=True):
        trials[index].append(trial)
    return trials


def status_of(trials: Sequence[Trial]) -> str:
    return next((trial.status for trial in trials if trial.status != DONE), DONE)


def tabulate(trials: Sequence[Trial], part: str) -> pd.DataFrame:
    """Gather the `scores`, `tuning` or `reconstruction` of trials, under their method and split."""
    rows = []
    for trial in trials:
        found = getattr(trial, part)
        for row in filter(None, found if isinstance(found, list) else [found]):
            rows.append({"method": trial.method, "split": trial.split} | row)
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["method", "split"])


def _run_cells(cells: list[Cell], checkpoint: str | Path | None, n_jobs: int | None) -> list[Trial]:
    if not checkpoint:
        return parallel_map(run_cell, cells, n_jobs)

    def path_of(cell: Cell) -> Path:
        split = cell.split
        key = [
            version("phenotree"), asdict(cell.protocol), cell.feature_sets, split.number,
            split.seed, repr(split.quantifier.schema_), list(split.train), list(split.test),
        ]  # fmt: skip
        return Path(checkpoint, f"{cell.method}-{joblib.hash(key)}.json")

    def keep(cell: Cell, trial: Trial) -> None:
        write_text(paths[id(cell)], json.dumps(asdict(trial)))

    paths = {id(cell): path_of(cell) for cell in cells}
    undone = [cell for cell in cells if not paths[id(cell)].is_file()]
    parallel_map(run_cell, undone, n_jobs, on_result=keep)
    return [Trial(**json.loads(paths[id(cell)].read_bytes())) for cell in cells]
