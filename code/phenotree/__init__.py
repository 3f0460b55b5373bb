"""From an incomplete, mixed-type biomedical table to a report that can be trusted and shared."""

from typing import TYPE_CHECKING

from phenotree.core.errors import InputError
from phenotree.core.imports import on_first_use

if TYPE_CHECKING:
    from phenotree import causal as causal
    from phenotree import datasets as datasets
    from phenotree import genotypes as genotypes
    from phenotree import variants as variants
    from phenotree.comparison.compare import compare_imputers as compare_imputers
    from phenotree.geometry.tree.estimator import PrincipalTree as PrincipalTree
    from phenotree.impute.boosted import BoostedImputer as BoostedImputer
    from phenotree.impute.chained import MICEImputer as MICEImputer
    from phenotree.impute.chained import MissForestImputer as MissForestImputer
    from phenotree.impute.constant import ConstantImputer as ConstantImputer
    from phenotree.impute.gaussian import GaussianImputer as GaussianImputer
    from phenotree.impute.gaussian import PPCAImputer as PPCAImputer
    from phenotree.impute.neighbours import KNNImputer as KNNImputer
    from phenotree.impute.svd import SVDImputer as SVDImputer
    from phenotree.learning.classifier import StackedClassifier as StackedClassifier
    from phenotree.loading import load as load
    from phenotree.regression.analysis import regress as regress
    from phenotree.stats.pooling import pool as pool
    from phenotree.tables.io.reading import read_table as read_table
    from phenotree.tables.quantifier import Quantifier as Quantifier
    from phenotree.trajectories.model import TrajectoryModel as TrajectoryModel

_HOMES = {
    "BoostedImputer": "impute.boosted",
    "GaussianImputer": "impute.gaussian",
    "ConstantImputer": "impute.constant",
    "KNNImputer": "impute.neighbours",
    "MICEImputer": "impute.chained",
    "MissForestImputer": "impute.chained",
    "PPCAImputer": "impute.gaussian",
    "pool": "stats.pooling",
    "PrincipalTree": "geometry.tree.estimator",
    "Quantifier": "tables.quantifier",
    "StackedClassifier": "learning.classifier",
    "SVDImputer": "impute.svd",
    "TrajectoryModel": "trajectories.model",
    "compare_imputers": "comparison.compare",
    "load": "loading",
    "read_table": "tables.io.reading",
    "regress": "regression.analysis",
}
_SUBPACKAGES = dict.fromkeys(["causal", "datasets", "genotypes", "variants"])

__all__ = ["InputError", *_HOMES, *_SUBPACKAGES]
__getattr__, __dir__ = on_first_use(__name__, _HOMES | _SUBPACKAGES)
