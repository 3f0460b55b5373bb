"""The comparison study: which way of handling missing values predicts a label best."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "compare_methods": "compare",
    "labelled_cohort": "study",
    "missingness_mechanisms": "missingness",
    "narrative": None,
    "plots": None,
    "simulate_missingness": "simulation",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
