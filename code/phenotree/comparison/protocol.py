"""What is compared, and how hard."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from phenotree.core.effort import for_effort
from phenotree.core.errors import InputError, check_choice
from phenotree.core.imports import is_installed
from phenotree.impute.catalogue import IMPUTERS

TEST_PROPORTION = 0.3
IMPUTED, WITH_INDICATORS, UNIMPUTED = "imputed", "imputed + indicators", "unimputed"

#: Ways to predict without imputing.
WITHOUT_IMPUTING = ("native", "reduced")
#: fancyimpute's classes. They cannot impute new rows, so only their reconstruction is measured.
PEERS = {"fancy_svd": "IterativeSVD", "fancy_soft": "SoftImpute", "fancy_knn": "KNN"}
METHODS = (*IMPUTERS, *WITHOUT_IMPUTING, *PEERS)

# What each imputer tries besides its defaults, likeliest first.
_ALTERNATIVES: dict[str, list[dict[str, Any]]] = {
    "knn": [{"n_neighbors": 30}, {"n_neighbors": 3}],
    "svd": [{"rank": 2}, {"rank": "eigenvalue"}],
    "svd_complete": [{"rank": 2}, {"rank": "eigenvalue"}],
    "ppca": [{"rank": 2}, {"rank": 8}],
    "gaussian": [{"ridge": 0.5}, {"ridge": 0.001}],
    "mice_pmm": [{"donors": 20}, {"rounds": 10}],
    "mice_bayes": [{"rounds": 1}, {"rounds": 10}],
    "mice_forest": [{"donors": 20, "rounds": 1}, {"rounds": 10}],
    "missforest": [{"rounds": 1, "n_trees": 10}, {"rounds": 5, "n_trees": 100}],
}


@dataclass(frozen=True)
class Protocol:
    #: A larger table is sampled down to this many.
    rows: int
    splits: int
    #: How many settings each imputer tries.
    settings: int
    trees: int
    #: How often a stochastic imputer completes the test rows.
    draws: int
    #: How many patterns of missingness get a reduced-feature model of their own.
    patterns: int
    #: CPU seconds for one method on one split.
    time_budget: float

    @classmethod
    def of(cls, effort: str) -> Protocol:
        return for_effort(
            effort,
            quick=cls(2_000, 5, 1, 60, 2, 8, 30),
            standard=cls(6_000, 6, 2, 100, 3, 24, 180),
            full=cls(200_000, 15, 3, 400, 10, 500, 7_200),
        )

    def grid(self, method: str) -> list[dict[str, Any]]:
        return [{}, *_ALTERNATIVES.get(method, [])][: self.settings]


def choose_methods(names: Sequence[str] | str | None) -> list[str]:
    """Check the methods named. By default take all, and the peers if they are installed."""
    if names is None:
        return [name for name in METHODS if name not in PEERS or is_installed("fancyimpute")]
    chosen = list(dict.fromkeys([names] if isinstance(names, str) else names))
    for name in chosen:
        check_choice("method", name, METHODS)
    if not chosen:
        raise InputError("No method is named. Leave methods as None to compare them all.")
    return chosen
