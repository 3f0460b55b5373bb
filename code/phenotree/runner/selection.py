"""Work out from the command line which studies to run, and the roles of their columns."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from phenotree.core.errors import InputError
from phenotree.runner.inputs import files_of
from phenotree.runner.studies import Study, known_studies, load_study, study_of_table


def select_studies(
    names: list[str], table: Path | None, analysis: str
) -> tuple[list[Study], list[str]]:
    """Return the studies to run, and a line for each that is passed over for want of data."""
    if table and names:
        raise InputError("Give either --table or studies, not both.")
    if table:
        return [study_of_table(table, analysis)], []
    if analysis != "trajectories":
        raise InputError("--analysis needs --table. A named study has its own notebooks.")
    if names:
        return [load_study(name) for name in dict.fromkeys(names)], []
    chosen, absent = [], []
    for study in map(load_study, known_studies()):
        if not study.by_default:
            continue
        if datasets := study.absent_datasets():
            remedies = "; ".join(dataset.remedy for dataset in datasets)
            absent.append(f"{study.name} is skipped. To get its data: {remedies}")
        elif lacking := [x for x, names in study.extras.items() if not all(map(find_spec, names))]:
            absent.append(f'{study.name} is skipped. It needs: pip install ".[{lacking[0]}]"')
        else:
            try:
                files_of(study.table)
            except InputError as error:
                absent.append(f"{study.name} is skipped: {error}")
            else:
                chosen.append(study)
    return chosen, absent


def role_parameters(
    id: str | None, outcomes: list[str], time: str | None, visit: str | None, ignore: list[str]
) -> dict[str, Any]:
    roles = {"id": id, "outcomes": outcomes, "time": time, "visit": visit, "ignore": ignore}
    roles |= {"group": id, "label": outcomes}  # What the comparison calls them.
    return {role: columns for role, columns in roles.items() if columns}
