"""What the commands share: common options, and how results and notes are given."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from phenotree.storage.atomic import to_csv, write_text

if TYPE_CHECKING:
    import pandas as pd


def file_option(help: str) -> Any:
    return Option(metavar="FILE", help=help)


Out = Annotated[Path | None, file_option("Write here, not to the screen.")]
Seed = Annotated[int, Option(min=0, help="Seeds every random step.")]


def give_csv(table: pd.DataFrame, out: Path | None) -> None:
    if out:
        write_text(out, to_csv(table))
    else:
        sys.stdout.buffer.write(to_csv(table).encode())


def note(*lines: str) -> None:
    """Speak beside a result, so that the result can be piped."""
    for line in filter(None, lines):
        print(line, file=sys.stderr)
