"""The figures of the trajectory study. None shows a single patient."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "imputation_accuracy": "preparation",
    "missingness": "preparation",
    "observed_and_imputed": "preparation",
    "scree": "preparation",
    "accuracy_against_complexity": "diagnostics",
    "manifold_panel": "diagnostics",
    "null_distributions": "diagnostics",
    "refit_agreement": "diagnostics",
    "forecast_errors": "forecast",
    "patient_forecast": "forecast",
    "speeds": "forecast",
    "risk_overview": "risk",
    "route_contributions": "risk",
    "second_cohort": "risk",
    "metro_map": "metro",
    "movement_map": "overlays",
    "pie_map": "overlays",
    "subgroup_map": "overlays",
    "support_map": "overlays",
    "width_map": "overlays",
    "across_trajectories": "pseudotime",
    "along_trajectory": "pseudotime",
    "pseudotime_heatmap": "pseudotime",
    "association_heatmap": "segments",
    "cumulative_hazards": "segments",
    "survival_by_segment": "segments",
    "positional_variance": "subtypes",
    "subtype_overview": "subtypes",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
