"""Fill all of a column's gaps with one value."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer

from phenotree.core.errors import check_choice
from phenotree.impute.base import Imputer
from phenotree.storage.archive import storable
from phenotree.tables.kinds import KindSpec
from phenotree.tables.schema import Column

STRATEGIES = ("zero", "minimum", "maximum", "mean", "median", "mode", "outlier")
_STATISTICS: dict[str, str | Callable[[np.ndarray], float]] = {
    "minimum": np.min,
    "maximum": np.max,
    "mean": "mean",
    "median": "median",
    "mode": "most_frequent",
    "outlier": lambda values: values.max() + 10 * np.ptp(values),
}


@storable("ConstantImputer", "strategy kinds", fitted="schema_ constants_ fills_")
class ConstantImputer(Imputer):
    """Fill with zero, the minimum, maximum, mean, median or mode, or an outlying value.

    The outlying value lies ten ranges above the maximum. A graded variable takes the level
    nearest to the statistic. A nominal one takes its commonest level, or its rarest as outlier.
    """

    _stays_in_range = False

    def __init__(
        self, *, strategy: str = "median", kinds: Mapping[Any, KindSpec] | None = None
    ) -> None:
        self.strategy = strategy
        self.kinds = kinds

    def _fit(self, codes: np.ndarray) -> None:
        check_choice("strategy", self.strategy, STRATEGIES)
        columns = self.schema_.columns
        if self.strategy == "zero":
            self.fills_ = np.array([_code_of_zero(column) for column in columns])
        else:
            statistic = SimpleImputer(strategy=_STATISTICS[self.strategy], keep_empty_features=True)
            self.fills_ = statistic.fit(np.where(np.isnan(codes).all(axis=0), 0, codes)).statistics_
        for index, column in enumerate(columns):
            if column.kind == "nominal":
                counts = (codes[:, index, None] == np.arange(len(column.levels))).sum(axis=0)
                self.fills_[index] = (
                    counts.argmin() if self.strategy == "outlier" else counts.argmax()
                )

    def _estimate(self, codes: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self.fills_, codes.shape)


def _code_of_zero(column: Column) -> float:
    if column.span is None or column.kind == "continuous":
        return 0.0
    return float(np.abs(column.levels).argmin())
