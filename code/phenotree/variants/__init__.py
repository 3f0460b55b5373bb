"""Variant pathogenicity: from a VCF to two calibrated models, a lookup and a dashboard."""

from phenotree.imports import on_first_use

_HOMES = {
    "Lookup": "lookup",
    "PathogenicityModel": "model",
    "Predictor": "predictor",
    "annotate": "annotation",
    "build_store": "building",
    "feature_table": "features",
    "read_variants": "reading",
    "simulate_sources": "simulation",
}

__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
