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
from phenotree.learning.parallel import parallel_map
from phenotree.storage.atomic import write_text


def run_grid(
    series: Sequence[Sequence[Cell]], checkpoint: str | Path | None, n_jobs: int | None
) -> list[list[Trial]]:
    """Run series of cells, such as one method's splits. One whose first cell fails stops there."""
    run = partial(_run_or_recall, folder=Path(checkpoint)) if checkpoint else run_cell
    trials = [[trial] for trial in parallel_map(run, [cells[0] for cells in series], n_jobs)]
    rest = [
        (index, cell)
        for index, cells in enumerate(series)
        if trials[index][0].status == DONE
        for cell in cells[1:]
    ]
    for (index, _), trial in zip(
        rest, parallel_map(run, [cell for _, cell in rest], n_jobs), strict=True
    ):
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


def _run_or_recall(cell: Cell, folder: Path) -> Trial:
    split = cell.split
    key = [
        version("phenotree"),
        cell.method,
        asdict(cell.protocol),
        cell.feature_sets,
        split.number,
        split.seed,
    ]
    key += [repr(split.quantifier.schema_), list(split.train), list(split.test)]
    path = folder / f"{cell.method}-{joblib.hash(key)}.json"
    if path.is_file():
        return Trial(**json.loads(path.read_bytes()))
    trial = run_cell(cell)
    write_text(path, json.dumps(asdict(trial)))
    return trial
