"""From an incomplete, mixed-type biomedical table to a report that can be trusted and shared."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from phenotree.errors import InputError

if TYPE_CHECKING:
    from phenotree import datasets as datasets
    from phenotree import variants as variants
    from phenotree.comparison.compare import compare_imputers as compare_imputers
    from phenotree.impute.boosted import BoostedImputer as BoostedImputer
    from phenotree.impute.chained import MICEImputer as MICEImputer
    from phenotree.impute.chained import MissForestImputer as MissForestImputer
    from phenotree.impute.constant import ConstantImputer as ConstantImputer
    from phenotree.impute.gaussian import GaussianImputer as GaussianImputer
    from phenotree.impute.gaussian import PPCAImputer as PPCAImputer
    from phenotree.impute.neighbours import KNNImputer as KNNImputer
    from phenotree.impute.pooling import pool as pool
    from phenotree.impute.svd import SVDImputer as SVDImputer
    from phenotree.models import load as load
    from phenotree.tables.quantifier import Quantifier as Quantifier
    from phenotree.tables.reading import read_table as read_table
    from phenotree.trajectories.model import TrajectoryModel as TrajectoryModel
    from phenotree.tree.estimator import PrincipalTree as PrincipalTree

# Each name is imported on first use, which keeps `import phenotree` and `--help` instant.
_HOMES = {
    "BoostedImputer": "impute.boosted",
    "GaussianImputer": "impute.gaussian",
    "ConstantImputer": "impute.constant",
    "KNNImputer": "impute.neighbours",
    "MICEImputer": "impute.chained",
    "MissForestImputer": "impute.chained",
    "PPCAImputer": "impute.gaussian",
    "pool": "impute.pooling",
    "PrincipalTree": "tree.estimator",
    "Quantifier": "tables.quantifier",
    "SVDImputer": "impute.svd",
    "TrajectoryModel": "trajectories.model",
    "compare_imputers": "comparison.compare",
    "load": "models",
    "read_table": "tables.reading",
}
_SUBPACKAGES = ["datasets", "variants"]

__all__ = ["InputError", *_HOMES, *_SUBPACKAGES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
