"""The `phenotree` command. Each command imports what it needs, so that `--help` is instant."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from phenotree.core.effort import Effort
from phenotree.core.errors import InputError
from phenotree.genotypes import commands as genotype_commands
from phenotree.trajectories import commands as trajectory_commands
from phenotree.variants import commands as variant_commands

app = typer.Typer(
    help="From an incomplete, mixed-type biomedical table to a report that can be trusted.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.add_typer(variant_commands.app, name="variants")
app.add_typer(genotype_commands.app, name="genotypes")


class Analysis(StrEnum):
    trajectories = "trajectories"
    comparison = "comparison"
    validation = "validation"
    variants = "variants"
    genotypes = "genotypes"
    repositories = "repositories"
    audit = "audit"
    regression = "regression"


def _column(help: str) -> Any:
    return Option(metavar="COL", help=help)


@app.command()
def run(
    studies: Annotated[list[str] | None, Argument(help="Study names or study files.")] = None,
    table: Annotated[Path | None, Option(metavar="FILE", help="Analyse your own table.")] = None,
    analysis: Annotated[Analysis, Option(help="What to do with --table.")] = Analysis.trajectories,
    id: Annotated[str | None, _column("The column that identifies a patient, or a gene.")] = None,
    outcome: Annotated[
        list[str] | None, _column("An outcome, or COL=LEVEL to name its event. Repeatable.")
    ] = None,
    time: Annotated[
        list[str] | None,
        _column("Follow-up time for the first outcome. Give it twice for a start and an end date."),
    ] = None,
    horizon: Annotated[
        float | None, Option(metavar="TIME", help="The time by which risk is reported.")
    ] = None,
    visit: Annotated[str | None, _column("Orders a patient's rows: a number or a date.")] = None,
    ignore: Annotated[list[str] | None, _column("A column to leave out. Repeatable.")] = None,
    predictor: Annotated[
        list[str] | None, _column("A predictor in a regression. Repeatable.")
    ] = None,
    adjust: Annotated[
        list[str] | None, _column("A covariate to take out of every variable. Repeatable.")
    ] = None,
    reference: Annotated[
        list[str] | None, Option(metavar="COL=LEVEL", help="What is normal, or a reference level.")
    ] = None,
    guide: Annotated[
        str | None, Option(metavar="outcome", help="Map the routes to the first outcome.")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where results go.")] = Path(),
    effort: Annotated[Effort | None, Option(help="How much resampling to do.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Set a notebook parameter.")
    ] = None,
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Cores to use.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="URL", help="Resample on this Dask scheduler's workers.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Run finished steps again.")] = False,
) -> None:
    """Run studies and render their reports. With none named, run all whose data are here."""
    from phenotree.runner.driver import Driver
    from phenotree.runner.roles import role_parameters
    from phenotree.runner.selection import select_studies
    from phenotree.runner.steps import parse_settings

    chosen, passed_over = select_studies(studies or [], table, analysis.value)
    flags = {
        "id": id, "outcome": outcome, "time": time, "horizon": horizon, "visit": visit,
        "ignore": ignore, "adjust": adjust, "reference": reference, "predictor": predictor,
        "guide": guide,
    }  # fmt: skip
    overrides = role_parameters(flags, chosen) | parse_settings(settings or [], chosen)
    if effort:
        overrides["effort"] = effort.value
    status = Driver(out.absolute(), overrides, force=force, jobs=jobs, scheduler=scheduler).run(
        chosen
    )
    for line in passed_over:
        print(line)
    raise typer.Exit(status)


app.command()(trajectory_commands.place)


@app.command()
def fetch(
    names: Annotated[list[str], Argument(help="Catalogued data sets.")],
    mirror: Annotated[str | None, Option(metavar="URL", help="Download from here instead.")] = None,
) -> None:
    """Download data sets into $PHENOTREE_DATA (default data/raw) and check their SHA-256."""
    from phenotree.datasets.catalogue import find_dataset
    from phenotree.datasets.fetching import fetch

    for dataset in [find_dataset(name) for name in names]:
        print(f"{dataset.name}: {fetch(dataset, mirror) or 'ships with phenotree'}")


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Copy the notebooks and study files into a folder, for editing."""
    from phenotree.runner.studies import copy_shipped

    print(f"Copied {len(copy_shipped(folder))} files. In {folder}, `phenotree run` uses them.")


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="phenotree")
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"Could not read or write a file: {error}", file=sys.stderr)
        sys.exit(1)
