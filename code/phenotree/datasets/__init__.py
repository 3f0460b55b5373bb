"""Real public data sets, with their column presets, and seeded simulators."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "CATALOGUE": "catalogue",
    "Dataset": "catalogue",
    "Source": "sources",
    "encode_diabetes": "diabetes",
    "load": "catalogue",
    "open_labelled": "labelling",
    "read_diabetes": "diabetes",
    "simulate_cohort": "simulation",
    "simulate_visits": "simulation",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
