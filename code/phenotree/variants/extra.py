"""The libraries that only this study needs."""

from importlib import import_module
from typing import Any

from phenotree.errors import InputError


def require(module: str) -> Any:
    """Import a library of the `variants` extra, or say how to get it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {module}, which is in the extra 'variants'. In phenotree's folder, run: "
            'pip install ".[variants]"'
        ) from error
