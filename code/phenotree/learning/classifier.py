"""A stack of experts for any mixed-type table with a yes/no label."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from phenotree.core.errors import InputError, listing
from phenotree.learning.encoding import TableEncoder
from phenotree.learning.experts.pool import Experts, choose_experts
from phenotree.learning.stacking import Stack, both_classes
from phenotree.learning.tuning import Folds
from phenotree.storage.archive import storable, write_archive
from phenotree.tables.cells import is_missing
from phenotree.tables.io.reading import as_table
from phenotree.tables.roles import group_numbers


@storable(
    "StackedClassifier",
    "experts with_features effort n_jobs random_state",
    fitted="classes_ encoder_ stack_",
)
class StackedClassifier(ClassifierMixin, BaseEstimator):
    """Tune many learners on the same folds, and combine their out-of-fold predictions.

    Parameters
    ----------
    experts
        Names from the pool, scikit-learn classifiers, or a dict of either. None takes the pool.
    with_features
        Let the meta-learners see the table too, and not only what the experts say.
    """

    def __init__(
        self,
        *,
        experts: Experts = None,
        with_features: bool = False,
        effort: str = "standard",
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.experts = experts
        self.with_features = with_features
        self.effort = effort
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, table: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        """Learn from the rows that have a label. Rows of one group stay in one fold."""
        table, y, experts = as_table(table), pd.Series(y), choose_experts(self.experts)
        if len(y) != len(table):
            raise InputError(f"The table has {len(table):,} rows, but there are {len(y):,} labels.")
        if y.name is not None and y.name in table:
            table = table.drop(columns=y.name)  # The label is no feature.
        known = ~is_missing(y)
        self.classes_, labels = np.unique(y[known].to_numpy(), return_inverse=True)
        if len(self.classes_) != 2:
            raise InputError(f"The labels must have two values, not {listing(self.classes_)}.")
        if table.columns.empty or not experts:
            raise InputError("A stack needs at least one column and one expert.")
        ids = pd.DataFrame({"id": range(len(y)) if groups is None else np.asarray(groups)})
        folds = Folds.of(
            table[known], labels == 1, group_numbers(ids[known], "id"), TableEncoder.of,
            effort=self.effort, seed=self.random_state, n_jobs=self.n_jobs,
        )  # fmt: skip
        self.encoder_ = folds.encoder
        self.stack_ = Stack.of(
            folds, folds.tune(experts), ["features"] if self.with_features else []
        )
        return self

    def predict_proba(self, table: pd.DataFrame) -> np.ndarray:
        check_is_fitted(self)
        return both_classes(self.stack_.log_odds(self.encoder_.transform(as_table(table))))

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.classes_)[self.predict_proba(table).argmax(axis=1)]

    def save(self, path: str | Path) -> None:
        write_archive(path, self)
