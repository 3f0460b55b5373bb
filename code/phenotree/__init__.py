"""From an incomplete, mixed-type biomedical table to a report that can be trusted and shared."""

from typing import TYPE_CHECKING

from phenotree.errors import InputError
from phenotree.imports import on_first_use

if TYPE_CHECKING:
    from phenotree import causal as causal
    from phenotree import datasets as datasets
    from phenotree import genotypes as genotypes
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
    from phenotree.tables.stacked import StackedClassifier as StackedClassifier
    from phenotree.trajectories.model import TrajectoryModel as TrajectoryModel
    from phenotree.tree.estimator import PrincipalTree as PrincipalTree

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
    "StackedClassifier": "tables.stacked",
    "SVDImputer": "impute.svd",
    "TrajectoryModel": "trajectories.model",
    "compare_imputers": "comparison.compare",
    "load": "models",
    "read_table": "tables.reading",
}
_SUBPACKAGES = dict.fromkeys(["causal", "datasets", "genotypes", "variants"])

__all__ = ["InputError", *_HOMES, *_SUBPACKAGES]
__getattr__, __dir__ = on_first_use(__name__, _HOMES | _SUBPACKAGES)
