"""Impute a row from the training rows most like it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import sklearn.impute

from phenotree.core.errors import check_number
from phenotree.core.sampling import sample_rows
from phenotree.core.seeds import stream
from phenotree.impute.base import Imputer
from phenotree.storage.archive import storable
from phenotree.tables.kinds import KindSpec
from phenotree.tables.quantifier import Quantifier

# Time grows with rows × donors.
_MOST_DONORS = 10_000


@storable(
    "KNNImputer",
    "n_neighbors kinds impute_skipped random_state",
    fitted="schema_ constants_ skips_ quantifier_ donors_",
)
class KNNImputer(Imputer):
    """scikit-learn's k-nearest-neighbour imputer on quantified scores. It keeps training rows.

    Parameters
    ----------
    n_neighbors
        How many training rows are averaged.
    kinds
        Overrides the inferred kind of a column: a kind's name, or an ordinal's levels in order.
    impute_skipped
        Also impute what is missing by design: skipped questions, and visits after death.
    random_state
        Seeds every random step.

    Attributes
    ----------
    left_out_
        The reason for each column that passes through, such as dates or free text.
    skipped_
        For each column that is sometimes missing by design, where it is left so.

    Examples
    --------
    >>> import phenotree as pt
    >>> labs = pt.datasets.simulate_cohort(100).table.filter(like="lab")
    >>> imputed = pt.KNNImputer(n_neighbors=5).fit_transform(labs)
    >>> bool(labs.isna().any(axis=None)), bool(imputed.isna().any(axis=None))
    (True, False)
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 10,
        kinds: Mapping[Any, KindSpec] | None = None,
        impute_skipped: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.kinds = kinds
        self.impute_skipped = impute_skipped
        self.random_state = random_state

    def _fit(self, codes: np.ndarray) -> None:
        check_number("n_neighbors", self.n_neighbors, 1, whole=True)
        self.quantifier_ = Quantifier().fit_codes(self.schema_, codes)
        donors = sample_rows(codes, _MOST_DONORS, stream(self.random_state, "donors"))
        self.donors_ = self.quantifier_.score_codes(donors)

    def _estimate(self, codes: np.ndarray) -> np.ndarray:
        imputer = sklearn.impute.KNNImputer(n_neighbors=self.n_neighbors, keep_empty_features=True)
        scores = self.quantifier_.score_codes(codes)
        return self.quantifier_.unscore(imputer.fit(self.donors_).transform(scores))
