"""Real public data sets, with their column presets, and seeded simulators."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "CATALOGUE": "catalogue",
    "Dataset": "catalogue",
    "load": "catalogue",
    "simulate_cohort": "simulation",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
