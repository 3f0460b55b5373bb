"""What was done to the table before the tree, and why."""

import numpy as np
import pandas as pd

from phenotree.report.wording import counted, joined, percent
from phenotree.stats.disclosure import Grouping, count_text, proportion_text
from phenotree.tables import audit
from phenotree.tables.cells import is_missing
from phenotree.trajectories.study import Progress

SHAPES_TREE = "shapes the tree"
_ROLE_USES = {
    "id": "identifies patients",
    "outcome": "outcome",
    "time": "follow-up time",
    "visit": "time of the visit",
    "ignored": "ignored",
    "described": "described only",
}


def column_table(progress: Progress) -> pd.DataFrame:
    """Each column's kind, its proportion of missing values, and what it is used for."""
    screening = progress.model.screening_
    kinds = {column.name: column.kind for column in screening.usable.columns}
    shaping = set(screening.schema.names)
    covariates = [screening.schema.names[index] for index in screening.covariates]
    rows = []
    for name, cells in progress.data.table.items():
        if name in covariates:
            use = "adjusted for"
        elif name in shaping:
            use = SHAPES_TREE
        elif name in screening.schema.left_out:
            use = f"left out: it {screening.schema.left_out[name]}"
        else:
            use = (
                _ROLE_USES[screening.roles[name]]
                if name in screening.roles
                else "marks the reference rows"
            )
        rows.append(
            (
                name,
                progress.source.label(name),
                kinds.get(name, ""),
                proportion_text(int(is_missing(cells).sum()), len(cells)),
                use,
            )
        )
    table = pd.DataFrame(rows, columns=["Column", "Label", "Kind", "Missing", "Use"])
    return table if progress.source.labels else table.drop(columns="Label")


def concerns(progress: Progress) -> pd.DataFrame:
    return audit.audit(progress.data).rename(columns=str.capitalize)


def removed_rows(progress: Progress) -> str:
    """Say how many rows the filter holds back, and whether their outcomes differ."""
    model = progress.model
    fits = model.fitting_rows(progress.data)[1]
    limit = f"more than {model.max_row_missing:.0%} of the variables"
    if fits.all():
        return f"No row lacks {limit}."
    text = (
        f"{count_text(int((~fits).sum()), len(fits)).capitalize()} rows lacking {limit} did not "
        "shape the tree. They are still placed on it, with a flag."
    )
    for endpoint in progress.data.endpoints[:1]:
        values, weights = endpoint.observe(strata=fits)
        groups = np.array([~fits, fits]) & ~np.isnan(values)
        hidden = Grouping(groups, progress.data.groups).hidden(values[:, None], [True], ["outcome"])
        if endpoint.outcome.is_event and groups.any(axis=1).all() and not hidden.any():
            out, kept = (
                percent(np.average(values[rows], weights=weights[rows])) for rows in groups
            )
            title = endpoint.title(progress.source.labels)
            text += f" {title}: {out} of them, and {kept} of the rest."
    return text


def leak_warning(progress: Progress, notes: pd.DataFrame | None = None) -> str:
    notes = concerns(progress) if notes is None else notes
    return audit.leak_warning(
        notes.rename(columns=str.lower), progress.model.screening_.schema.names
    )


def quantify_finding(progress: Progress, notes: pd.DataFrame) -> list[str]:
    table, screening = progress.data.table, progress.model.screening_
    patients = progress.data.n_patients
    size = counted(patients, "patient")
    if patients < len(table):
        size = f"{counted(len(table), 'record')} of {size}"
    kinds = pd.Series([column.kind for column in screening.schema.columns])
    kinds = kinds.drop(list(screening.covariates)).value_counts()
    summary = (
        f"The table has {size} and {counted(table.shape[1], 'column')}, of which {kinds.sum():,} "
        f"shape the tree: {joined(f'{count:,} {kind}' for kind, count in kinds.items())}."
    )
    if left_out := screening.schema.left_out:
        names = joined((f"“{progress.source.label(name)}”" for name in left_out), 8)
        summary += f" Left out as too sparse, identifying or unusable: {names}."
    return [progress.reading(), summary, removed_rows(progress), leak_warning(progress, notes)]


def impute_finding(progress: Progress, trial: pd.DataFrame) -> list[str]:
    model = progress.model
    missing = np.isnan(progress.data.encode(model.screening_.schema))
    if not missing.any():
        return [
            "No value of the tree's variables is missing. The imputer is kept for new patients."
        ]
    rank = (
        f" with {counted(model.imputer_.rank_, 'component')}"
        if hasattr(model.imputer_, "rank_")
        else ""
    )
    text = (
        f"The imputer “{model.imputer}”{rank} estimated the missing values: "
        f"{proportion_text(int(missing.sum()), missing.size)} of the cells."
    )
    trial = trial[(trial["constant_error"] > 0) & (trial["missing"] > 0)]
    if len(trial):
        saved = np.average(1 - trial["error"] / trial["constant_error"], weights=trial["missing"])
        text += (
            f" On known values hidden for a test, it made {percent(abs(saved))} "
            f"{'less' if saved >= 0 else 'more'} error than imputing the typical value."
        )
    return [
        text,
        "Imputed values only position patients on the tree. Later pages summarise observed values.",
    ]
