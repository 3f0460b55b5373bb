"""Write files so that a reader sees the old one or the new one, never a part."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# Where a formula would start. A plain signed number, or a lone sign, is harmless. Where the comma
# marks decimals, a spreadsheet ignores our quotes and starts a cell after each ; and line break.
_FORMULA = re.compile(r"(?<![^;\n])(?![+-][\d.]*\Z)(?=\s*[=+\-@])")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Delete what a writer of `path` left when it was killed."""
    for draft in path.parent.glob(f".[0-9]*.{glob.escape(path.name)}"):
        draft.unlink()


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file whole, or not at all."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def to_csv(table: pd.DataFrame) -> str:
    """Render a table as CSV in which no text can run as a spreadsheet formula."""
    safe = table.copy()
    for name, column in table.items():
        if column.dtype.kind == "O":
            safe[name] = column.map({value: _inert(value) for value in column.dropna().unique()})
    return safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _inert(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = re.sub("\r\n?", "\n", value)  # A lone CR would go unquoted, and start a new row.
    return _FORMULA.sub("'", text)
