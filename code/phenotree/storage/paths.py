"""Checks on the paths that users give."""

from collections.abc import Iterable
from pathlib import Path

from phenotree.core.errors import InputError


def existing(path: str | Path) -> Path:
    """Return the path of a file, or say why it is not one."""
    if not Path(path).is_file():
        problem = "is a folder, not a file" if Path(path).is_dir() else "does not exist"
        raise InputError(f"{path} {problem}.")
    return Path(path)


def plink_set(name: str | Path) -> list[Path]:
    """Return a PLINK set's .bed, .bim and .fam, given their common name or any one of them."""
    path, suffixes = Path(name), (".bed", ".bim", ".fam")
    prefix = path.with_suffix("") if path.suffix in suffixes else path
    return [Path(f"{prefix}{suffix}") for suffix in suffixes]


def refuse_overwriting(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    """Refuse an output that is one of the inputs, by any path."""
    if output and output.resolve() in [Path(path).resolve() for path in inputs if path]:
        raise InputError(f"Writing {output} would overwrite an input.")
