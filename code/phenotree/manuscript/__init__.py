"""A study as one Word file, with its figures beside it at a journal's sizes."""

from phenotree.core.imports import on_first_use

_HOMES = {"write_manuscript": "pack"}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
