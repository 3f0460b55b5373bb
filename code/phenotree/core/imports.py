"""Import late: a package's public names, and the libraries that only an extra installs."""

from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from phenotree.core.errors import InputError

_EXTRAS = {
    "bed_reader": "genotypes",
    "cyvcf2": "genotypes",
    "dash": "variants",
    "distributed": "cluster",
    "elpigraph": "elpigraph",
    "fancyimpute": "fancyimpute",
    "ferro_hgvs": "variants",
    "isal": "genotypes",
    "pgenlib": "genotypes",
    "pyBigWig": "variants",
    "pysam": "variants",
}


def is_installed(module: str) -> bool:
    """Whether a library of one of the extras can be used."""
    if module == "fancyimpute":
        from importlib.metadata import version  # Slow to import.

        # uv leaves it behind when it goes back to the latest scikit-learn, under which it fails.
        major, minor = map(int, version("scikit-learn").split(".")[:2])
        if (major, minor) >= (1, 8):
            return False
    return find_spec(module) is not None


def require(module: str) -> Any:
    """Import a library of one of the extras, or say how to get it."""
    if not is_installed(module):
        extra = _EXTRAS[module]
        raise InputError(
            f"This needs {module}, which is in the extra {extra!r}. {how_to_install(extra)}"
        )
    return import_module(module)


def how_to_install(extra: str) -> str:
    """Say in one sentence how to add an extra, both for pip and for a clone that uv manages."""
    # uv takes away on its next run whatever else was installed, so the extra goes in the command.
    options = f"--extra {extra}" + " --no-group latest" * (extra == "fancyimpute")
    return (
        f'To add it, run `pip install ".[{extra}]"` in phenotree\'s folder or, with uv, '
        f"start your command with `uv run {options}`."
    )


def on_first_use(
    package: str, homes: Mapping[str, str | None]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a package's `__getattr__` and `__dir__`, which keep `phenotree --help` instant.

    `homes` gives the module that defines each name, or None if the name is itself a subpackage.
    """

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"{package}.{homes[name] or name}")
        return getattr(module, name) if homes[name] else module

    return find, lambda: sorted(import_module(package).__all__)
