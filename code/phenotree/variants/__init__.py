"""Variant pathogenicity: from a VCF to two calibrated models, a lookup and a dashboard."""

from phenotree.core.imports import on_first_use

_HOMES = {
    "Lookup": "app.lookup",
    "PathogenicityModel": "model.pathogenicity",
    "Predictor": "model.predictor",
    "SeveralAlleles": "app.lookup",
    "VariantStudy": "study",
    "annotate": "annotation.annotator",
    "build_store": "annotation.building",
    "collinear_pairs": "model.features",
    "evaluate": "model.evaluation",
    "feature_table": "model.features",
    "narrative": None,
    "plots": None,
    "read_variants": "io.reading",
    "simulate_sources": "simulation",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
