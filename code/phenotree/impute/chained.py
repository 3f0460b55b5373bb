"""Chained equations and missForest."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from phenotree.core.errors import check_choice, check_number
from phenotree.core.seeds import stream
from phenotree.impute.base import Imputer
from phenotree.impute.constant import ConstantImputer
from phenotree.impute.gaussian import GaussianImputer, bent_positive
from phenotree.impute.multiple.chain import ROUNDS, ChainedEquations
from phenotree.impute.multiple.design import Variable
from phenotree.impute.regressions import BayesianDraw, ForestMean, LeafMatch, MeanMatch
from phenotree.learning.forest import BinnedRows
from phenotree.storage.archive import storable
from phenotree.tables.io.reading import as_table
from phenotree.tables.kinds import KindSpec


class ChainedImputer(Imputer):
    """Predict each incomplete variable from the others in turn, for a few rounds.

    The chain only regresses, so nominal variables come from `GaussianImputer`. So do those that
    were complete in the training rows, which saves fitting a model that is seldom used.
    """

    rounds: int
    random_state: int | None
    _uses_trees: bool

    def _learn(self, rows: Any, values: np.ndarray, rng: np.random.Generator) -> Any:
        raise NotImplementedError

    def _check_options(self) -> None:
        check_number("rounds", self.rounds, 1, whole=True)

    def _fit(self, codes: np.ndarray) -> None:
        self._check_options()
        rng, missing = stream(self.random_state, "chained fit"), np.isnan(codes)
        self.gaussian_ = GaussianImputer(random_state=self.random_state)
        self.gaussian_.fit_codes(self.schema_, codes)
        is_ordered = [column.kind != "nominal" for column in self.schema_.columns]
        self.chained_ = is_ordered & missing.any(axis=0) & ~missing.all(axis=0)
        scores = self._scores(codes, rng)
        self.means_ = np.nanmean(scores, axis=0)
        self.edges_ = BinnedRows.of(scores).edges if self._uses_trees else None
        missing, imputed = np.isnan(scores), np.where(np.isnan(scores), self.means_, scores)
        fewest_first = np.argsort(missing.sum(axis=0), kind="stable")
        self.steps_ = []
        for column in [
            each for each in fewest_first.tolist() if missing[:, each].any()
        ] * self.rounds:
            wanted = missing[:, column]
            model = self._learn(
                self._others(imputed[~wanted], column), imputed[~wanted, column], rng
            )
            imputed[wanted, column] = model.predict(self._others(imputed[wanted], column), rng)
            self.steps_.append((column, model))

    def _estimate(self, codes: np.ndarray) -> np.ndarray:
        rng = stream(self.random_state, "chained draws")
        missing = np.isnan(scores := self._scores(codes, rng))
        imputed = np.where(missing, self.means_, scores)
        for column, model in self.steps_:
            if (wanted := missing[:, column]).any():
                imputed[wanted, column] = model.predict(self._others(imputed[wanted], column), rng)
        return self.gaussian_.quantifier_.unscore(imputed)

    def _others(self, rows: np.ndarray, column: int) -> np.ndarray | BinnedRows:
        rows = rows * (np.arange(rows.shape[1]) != column)
        return rows if self.edges_ is None else BinnedRows(np.empty(0), self.edges_).like(rows)

    def _scores(self, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        gaussian = self.gaussian_
        # Draws here only feed the regressions. What is returned is clipped to the training range.
        imputed = (
            gaussian.draw_codes(codes, rng, keep_positive=False)
            if self.is_stochastic
            else gaussian.impute_codes(codes)
        )
        return gaussian.quantifier_.score_codes(np.where(self.chained_, codes, imputed))


@storable(
    "MICEImputer",
    "method donors rounds kinds impute_skipped random_state",
    fitted="schema_ constants_ skips_ gaussian_ chained_ means_ edges_ steps_",
)
class MICEImputer(ChainedImputer):
    """One random draw by chained equations (van Buuren and Groothuis-Oudshoorn 2011).

    Parameters
    ----------
    method
        "pmm" copies the value of a training row with a like prediction, "bayes" draws from a
        Bayesian linear regression, and "forest" copies from a row in the same leaf of a forest.
    donors
        How many training rows "pmm" and "forest" choose among.
    rounds
        How often each variable is predicted in turn.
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
    >>> imputed = pt.MICEImputer(rounds=1).fit_transform(labs)
    >>> bool(labs.isna().any(axis=None)), bool(imputed.isna().any(axis=None))
    (True, False)
    """

    is_stochastic = True

    def __init__(
        self,
        *,
        method: str = "pmm",
        donors: int = 5,
        rounds: int = 3,
        kinds: Mapping[Any, KindSpec] | None = None,
        impute_skipped: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.donors = donors
        self.rounds = rounds
        self.kinds = kinds
        self.impute_skipped = impute_skipped
        self.random_state = random_state

    def multiple_imputations(
        self, table: pd.DataFrame, n_imputations: int = 20
    ) -> list[pd.DataFrame]:
        """Return completed copies of `table` to analyse one by one and combine with `pool`.

        Each comes from a chain of its own, of at least ten rounds. Binary and nominal variables
        are drawn by logistic regression. Include the analysis's outcome among the columns, or its
        associations are diluted.

        Parameters
        ----------
        table
            A raw table. The imputer need not have been fitted.
        n_imputations
            The number of copies.
        """
        check_number("n_imputations", n_imputations, 1, whole=True)
        self._check_options()
        table = as_table(table)
        writer = ConstantImputer(kinds=self.kinds, impute_skipped=self.impute_skipped).fit(table)
        codes, columns = writer.schema_.encode(table), writer.schema_.columns
        chains = ChainedEquations(
            list(map(Variable.of, columns, codes.T, strict=True)),
            method=self.method,
            donors=self.donors,
            rounds=max(self.rounds, ROUNDS),
        )
        copies = []
        for number in range(n_imputations):
            drawn = chains.draw(stream(self.random_state, "multiple imputations", number))
            valid = [
                column.snap(bent_positive(column, values), clip=False)
                for column, values in zip(columns, drawn, strict=True)
            ]
            copies.append(writer.impute_table(table, codes, np.column_stack(valid)))
        return copies

    @property
    def _uses_trees(self) -> bool:  # type: ignore[override]
        return self.method == "forest"

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("MICE method", self.method, ["pmm", "bayes", "forest"])
        check_number("donors", self.donors, 1, whole=True)

    def _learn(self, rows: Any, values: np.ndarray, rng: np.random.Generator) -> Any:
        if self.method == "forest":
            return LeafMatch.fit(rows, values, self.donors, rng)
        if self.method == "pmm":
            return MeanMatch.fit(rows, values, self.donors)
        return BayesianDraw.fit(rows, values)


@storable(
    "MissForestImputer",
    "n_trees rounds kinds impute_skipped random_state",
    fitted="schema_ constants_ skips_ gaussian_ chained_ means_ edges_ steps_",
)
class MissForestImputer(ChainedImputer):
    """Chained random forests (Stekhoven and Bühlmann 2012), which impute their mean.

    Parameters
    ----------
    n_trees
        The size of each forest.
    rounds
        How often each variable is predicted in turn.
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
    >>> imputed = pt.MissForestImputer(n_trees=5, rounds=1).fit_transform(labs)
    >>> bool(labs.isna().any(axis=None)), bool(imputed.isna().any(axis=None))
    (True, False)
    """

    _uses_trees = True

    def __init__(
        self,
        *,
        n_trees: int = 20,
        rounds: int = 2,
        kinds: Mapping[Any, KindSpec] | None = None,
        impute_skipped: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.n_trees = n_trees
        self.rounds = rounds
        self.kinds = kinds
        self.impute_skipped = impute_skipped
        self.random_state = random_state

    def _check_options(self) -> None:
        super()._check_options()
        check_number("n_trees", self.n_trees, 1, whole=True)

    def _learn(self, rows: Any, values: np.ndarray, rng: np.random.Generator) -> Any:
        return ForestMean.fit(rows, values, self.n_trees, rng)
