"""Linear, logistic and Cox models of an incomplete table, by multiple imputation."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "fit_plan": "analysis",
    "narrative": None,
    "open_regression": "study",
    "plots": None,
    "shift_imputations": "sensitivity",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
