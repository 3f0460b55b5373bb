"""A stack of experts for any mixed-type table with a yes/no label."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from phenotree.core.errors import InputError, listing
from phenotree.learning.encoding import TableEncoder
from phenotree.learning.experts.pool import Experts, choose_experts
from phenotree.learning.labelled import Labelled
from phenotree.learning.stacking import Stack, both_classes
from phenotree.learning.tuning import Folds
from phenotree.storage.archive import storable, write_archive
from phenotree.tables.cells import is_missing
from phenotree.tables.cohort import Cohort
from phenotree.tables.io.reading import as_table

_GROUPS = "(groups)"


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
    effort
        "quick", "standard" or "full": how often the folds are repeated, and how many settings.
    n_jobs
        Worker processes. None takes one for each core.
    random_state
        Seeds the folds and the experts.

    Examples
    --------
    >>> import phenotree as pt
    >>> table = pt.datasets.simulate_cohort(150, n_variables=4).table
    >>> variables = table.drop(columns=["pid", "died", "years"])
    >>> stack = pt.StackedClassifier(experts=["lda", "naive_bayes"], effort="quick")
    >>> stack.fit(variables, table["died"]).predict_proba(variables).shape
    (150, 2)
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

    def fit(self, table: pd.DataFrame | Cohort, y: Any = None, groups: Any = None) -> Self:
        """Learn from the rows that have a label. Rows of one group stay in one fold.

        A cohort brings its own label and groups.
        """
        if isinstance(table, Cohort):
            data = Labelled.of(table)
            classes, cohort, labels = np.arange(2), data.cohort, data.labels
        else:
            classes, cohort, labels = _read(as_table(table), y, groups)
        if not cohort.names or not (experts := choose_experts(self.experts)):
            raise InputError("A stack needs at least one column and one expert.")
        folds = Folds.of(
            cohort.variables[cohort.schema.names], labels, cohort.groups, TableEncoder.of,
            effort=self.effort, seed=self.random_state, n_jobs=self.n_jobs,
        )  # fmt: skip
        self.classes_, self.encoder_ = classes, folds.encoder
        self.stack_ = Stack.of(
            folds, folds.tune(experts), ["features"] if self.with_features else []
        )
        return self

    def predict_proba(self, table: pd.DataFrame) -> np.ndarray:
        check_is_fitted(self)
        return both_classes(self.stack_.log_odds(self.encoder_.transform(as_table(table))))

    def predict(self, table: pd.DataFrame) -> np.ndarray:
        likelier = self.predict_proba(table).argmax(axis=1)
        return np.asarray(self.classes_)[likelier]

    def save(self, path: str | Path) -> None:
        write_archive(path, self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags


def _read(table: pd.DataFrame, y: Any, groups: Any) -> tuple[np.ndarray, Cohort, np.ndarray]:
    """Return the classes, the cohort of the labelled rows, and which of them have the second."""
    if y is None:
        raise InputError("A stack requires y to be passed, but the target y is None.")
    y = pd.Series(y if isinstance(y, pd.Series | list) else column_or_1d(y, warn=True))
    for name, given in {"labels": y, "groups": y if groups is None else groups}.items():
        if (count := len(given)) != len(table):
            raise InputError(f"The table has {len(table):,} rows, but there are {count:,} {name}.")
    known = ~is_missing(y)
    classes, labels = np.unique(y[known].to_numpy(), return_inverse=True)
    if len(classes) != 2:
        raise InputError(
            f"The labels must have two values, not {listing(classes)}. Only binary classification "
            "is supported."
        )
    ignore = [y.name] if y.name is not None and y.name in table else []  # The label is no feature.
    ids = {} if groups is None else {_GROUPS: np.asarray(groups)}
    try:
        cohort = Cohort.of(table.assign(**ids), id=_GROUPS if ids else None, ignore=ignore)
    except InputError as error:
        advice = " A stack takes the ids as `groups`." * ("--id" in str(error))
        raise InputError(f"{error}{advice}") from error
    return classes, cohort.take(known), labels == 1
