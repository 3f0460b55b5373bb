"""`phenotree place`. It imports what it needs when it runs, so that `--help` is instant."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from phenotree.core.errors import InputError, check_choice
from phenotree.report.console import Out, file_option, give_csv, note
from phenotree.storage.atomic import replacing
from phenotree.storage.paths import refuse_overwriting

if TYPE_CHECKING:
    import pandas as pd

    from phenotree.trajectories.model import TrajectoryModel


def place(
    model: Annotated[Path, Argument(help="A model.phenotree from a run.")],
    table: Annotated[Path, Argument(help="The patients to place.")],
    out: Out = None,
    ahead: Annotated[
        float | None,
        Option(metavar="TIME", help="Forecast each patient this long after their last visit."),
    ] = None,
    patient: Annotated[
        str | None, Option(metavar="ID", help="With --ahead, forecast this patient alone.")
    ] = None,
    draw: Annotated[
        Path | None, file_option("Draw that patient's path and forecast, as PNG, SVG or PDF.")
    ] = None,
) -> None:
    """Put new patients on a saved tree, and give their positions or their forecasts as CSV."""
    from phenotree.tables.io.reading import read_table
    from phenotree.trajectories.model import load_tree
    from phenotree.trajectories.study import place_file

    refuse_overwriting(out, [model, table])
    if draw:
        refuse_overwriting(draw, [model, table, out])
        _check_private(draw)
    if (draw and patient is None) or (patient is not None and ahead is None):
        raise InputError("--draw needs --patient, and --patient needs --ahead.")
    fitted = load_tree(model)
    if ahead is None:
        return give_csv(place_file(fitted, table), out)
    visits = read_table(table, text=fitted.text_columns)
    forecasts = fitted.forecast(visits, ahead=ahead)
    if patient is not None:
        if patient not in forecasts.index:
            raise InputError(f"{table} has no patient {patient!r} in {forecasts.index.name!r}.")
        visits, forecasts = (
            visits[visits[forecasts.index.name] == patient],
            forecasts.loc[[patient]],
        )
    if draw:
        _draw(fitted, visits, ahead, draw)
    return give_csv(forecasts.reset_index(), out)


def _check_private(path: Path) -> None:
    check_choice("kind of figure", path.suffix.lower(), [".png", ".svg", ".pdf"])
    for folder in path.resolve().parents:
        # A project may itself lie somewhere under a folder of that name.
        is_above = Path.cwd().is_relative_to(folder) and not (folder / "index.html").exists()
        if folder.name.lower() == "reports" and not is_above:
            raise InputError(
                f"{path} lies in {folder}, which is made to be shared, and the figure shows one "
                "patient's data. Draw it elsewhere."
            )


def _draw(model: TrajectoryModel, visits: pd.DataFrame, ahead: float, path: Path) -> None:
    from phenotree.report.theme import themed
    from phenotree.trajectories.plots.forecast import patient_forecast

    figure = patient_forecast(model, visits, ahead=ahead)
    with replacing(path) as draft, themed():
        draft.touch(mode=0o600)
        figure.savefig(draft)
    note(f"{path} shows one patient's data. Keep it as you keep the table.")
