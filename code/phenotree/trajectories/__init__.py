"""The trajectory study: a principal tree through a cohort, and what happens along it."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "PlacedCohort": "cohort",
    "Progress": "study",
    "Explorer": "explorer.lab",
    "map_html": "explorer.page",
    "outcome_classes": "describe.classes",
    "most_changing": "describe.curves",
    "flatten_cohort": "describe.manifolds",
    "Progression": "progression.speed",
    "forecast_accuracy": "progression.accuracy",
    "movements": "progression.visits",
    "place_cohort": "validate.second_cohort",
    "validate_cohort": "validate.second_cohort",
    "find_routes": "validate.outcome_routes",
    "narrative": None,
    "plots": None,
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
