"""Work out from the command line which studies to run."""

from importlib.util import find_spec
from pathlib import Path

from phenotree.core.errors import InputError
from phenotree.core.imports import how_to_install
from phenotree.runner.inputs import files_of
from phenotree.runner.studies import Study, known_studies, load_study, study_of_table


def select_studies(
    names: list[str], table: Path | None, analysis: str
) -> tuple[list[Study], list[str]]:
    """Return the studies to run, and what to say of those that are passed over."""
    if table and names:
        raise InputError("Give either --table or studies, not both.")
    if table:
        return [study_of_table(table, analysis)], []
    if analysis != "trajectories":
        raise InputError("--analysis needs --table. A named study has its own notebooks.")
    if names:
        return [load_study(name) for name in dict.fromkeys(names)], []
    studies = [study for study in map(load_study, known_studies()) if study.by_default]
    chosen, without_data, passed_over = [], [], []
    for study in sorted(studies, key=lambda study: study.origin == "simulated"):
        if study.absent_datasets():
            without_data.append(study)
        elif obstacle := _obstacle(study):
            passed_over.append(f"{study.name} was not run. {obstacle}")
        else:
            chosen.append(study)
    return chosen, [*passed_over, _how_to_download(without_data)] if without_data else passed_over


def _obstacle(study: Study) -> str | None:
    for extra, modules in study.extras.items():
        if not all(map(find_spec, modules)):
            return f"It needs the extra {extra!r}. {how_to_install(extra)}"
    try:
        files_of(study.table)
    except InputError as error:
        return str(error)
    return None


def _how_to_download(studies: list[Study]) -> str:
    needs = [study.absent_datasets() for study in studies]
    fetchable = [need for need in needs if all(dataset.url for dataset in need)]
    names = " ".join(sorted({dataset.name for need in fetchable for dataset in need}))
    count = f"{len(studies)} more {'study needs' if len(studies) == 1 else 'studies need'}"
    command = f" For {len(fetchable)}, run `phenotree fetch {names}`." if fetchable else ""
    return f"{count} a download (see data/README.md).{command}"
