"""Variant pathogenicity: from a VCF to two calibrated models, a lookup and a dashboard."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, which keeps `phenotree --help` instant.
_HOMES = {
    "Lookup": "lookup",
    "PathogenicityModel": "model",
    "Predictor": "predictor",
    "annotate": "annotation",
    "build_store": "building",
    "feature_table": "features",
    "read_variants": "reading",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
