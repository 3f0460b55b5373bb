"""Imputers by name, as study files and notebooks choose them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from phenotree.core.errors import check_choice, unknown_name
from phenotree.impute.base import Imputer
from phenotree.impute.boosted import BoostedImputer
from phenotree.impute.chained import MICEImputer, MissForestImputer
from phenotree.impute.constant import STRATEGIES, ConstantImputer
from phenotree.impute.gaussian import GaussianImputer, PPCAImputer
from phenotree.impute.neighbours import KNNImputer
from phenotree.impute.svd import SVDImputer

IMPUTERS: dict[str, Callable[..., Imputer]] = {
    **{strategy: partial(ConstantImputer, strategy=strategy) for strategy in STRATEGIES},
    "knn": KNNImputer,
    "svd": SVDImputer,
    "svd_complete": partial(SVDImputer, method="complete"),
    "ppca": PPCAImputer,
    "gaussian": GaussianImputer,
    "boosted": BoostedImputer,
    "mice_pmm": partial(MICEImputer, method="pmm"),
    "mice_bayes": partial(MICEImputer, method="bayes"),
    "mice_forest": partial(MICEImputer, method="forest"),
    "missforest": MissForestImputer,
}


def make_imputer(name: str, *, random_state: int | None = 0, **options: Any) -> Imputer:
    """Build the imputer called `name`, with `options` in place of its defaults."""
    check_choice("imputer", name, IMPUTERS)
    imputer = IMPUTERS[name]()
    known = imputer.get_params()
    for option in options.keys() - known.keys():
        raise unknown_name(f"option, for the imputer {name!r}, called", option, known)
    seed = {"random_state": random_state} if "random_state" in known else {}
    return imputer.set_params(**seed, **options)
