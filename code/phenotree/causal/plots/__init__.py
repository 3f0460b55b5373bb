"""The figures of the causal experiments and of the shift audit."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "feature_shifts": "audit",
    "performance_by_scheme": "audit",
    "site_overview": "audit",
    "discoveries": "experiments",
    "errors_beside_published": "experiments",
    "largest_coefficients": "experiments",
    "learned_effects": "experiments",
    "remedy_curves": "experiments",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
