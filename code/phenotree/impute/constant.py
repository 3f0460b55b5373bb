"""Impute one value for each column."""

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


@storable(
    "ConstantImputer",
    "strategy kinds impute_skipped",
    fitted="schema_ constants_ skips_ fills_=statistics_",
)
class ConstantImputer(Imputer):
    """Impute zero, the minimum, maximum, mean, median or mode, or an outlying value.

    The outlying value lies ten ranges above the maximum. A graded variable takes the level
    nearest to the statistic. A nominal one takes its commonest level, or its rarest as outlier.

    Parameters
    ----------
    strategy
        "zero", "minimum", "maximum", "mean", "median", "mode" or "outlier".
    kinds
        Overrides the inferred kind of a column: a kind's name, or an ordinal's levels in order.
    impute_skipped
        Also impute what is missing by design: skipped questions, and visits after death.

    Attributes
    ----------
    left_out_
        The reason for each column that passes through, such as dates or free text.
    skipped_
        For each column that is sometimes missing by design, where it is left so.

    Examples
    --------
    >>> import pandas as pd
    >>> import phenotree as pt
    >>> table = pd.DataFrame({"crp": [1.5, 2.5, 9.0, None]})
    >>> pt.ConstantImputer(strategy="median").fit_transform(table)["crp"].tolist()
    [1.5, 2.5, 9.0, 2.5]
    """

    _stays_in_range = False

    def __init__(
        self,
        *,
        strategy: str = "median",
        kinds: Mapping[Any, KindSpec] | None = None,
        impute_skipped: bool = False,
    ) -> None:
        self.strategy = strategy
        self.kinds = kinds
        self.impute_skipped = impute_skipped

    def _fit(self, codes: np.ndarray) -> None:
        check_choice("strategy", self.strategy, STRATEGIES)
        columns = self.schema_.columns
        if self.strategy == "zero":
            self.statistics_ = np.array([_code_of_zero(column) for column in columns])
        else:
            statistic = SimpleImputer(strategy=_STATISTICS[self.strategy], keep_empty_features=True)
            self.statistics_ = statistic.fit(
                np.where(np.isnan(codes).all(axis=0), 0, codes)
            ).statistics_
        for index, column in enumerate(columns):
            if column.kind == "nominal":
                counts = (codes[:, index, None] == np.arange(len(column.levels))).sum(axis=0)
                self.statistics_[index] = (
                    counts.argmin() if self.strategy == "outlier" else counts.argmax()
                )

    def _estimate(self, codes: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self.statistics_, codes.shape)


def _code_of_zero(column: Column) -> float:
    if column.span is None or column.kind == "continuous":
        return 0.0
    return float(np.abs(column.levels).argmin())
