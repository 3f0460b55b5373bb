"""Chained equations: each incomplete variable is drawn in turn from all the others."""

from collections.abc import Sequence

import numpy as np

from phenotree.impute.multiple.design import Design, Target, Variable
from phenotree.impute.multiple.draws import (
    Generator,
    LevelDraws,
    choose,
    draw_linear,
    match_means,
)
from phenotree.impute.regressions import LeafMatch
from phenotree.learning.forest import BinnedRows

ROUNDS, DONORS = 10, 5


class ChainedEquations:
    """Draws completed copies of some variables, each from a chain of its own.

    Amounts and grades are drawn by `method`, and categories by logistic regression. With
    `patients`, a variable that never differs within a patient is drawn once for each.
    """

    def __init__(
        self,
        variables: Sequence[Variable],
        *,
        patients: np.ndarray | None = None,
        method: str = "pmm",
        donors: int = DONORS,
        rounds: int = ROUNDS,
    ) -> None:
        self.design = Design(variables, patients)
        self._method, self._donors, self._rounds = method, donors, rounds
        targets = [self.design.target(i) for i, each in enumerate(variables) if each.missing.any()]
        self.targets = sorted(targets, key=lambda target: len(target.missing))
        #: The chain's state.
        self.values = [each.values.copy() for each in variables]
        self.levels: dict[int, LevelDraws] = {}

    def draw(self, rng: Generator) -> list[np.ndarray]:
        """Run a new chain. Return the values of every variable, with none missing."""
        for target in self.targets:
            seen = self.values[target.index][target.donors]
            self.impute(target, rng.choice(seen, len(target.recipients)))
            if self.design.variables[target.index].n_levels:
                self.levels[target.index] = LevelDraws(seen)
        for target in self.targets * self._rounds:
            self.update(target, rng)
        return [each.copy() for each in self.values]

    def update(self, target: Target, rng: Generator) -> None:
        if not len(target.recipients):
            return
        seen = self.values[target.index][target.donors]
        if levels := self.levels.get(target.index):
            rows, wanted = self._rows(target)
            drawn = levels.levels[choose(levels.chances(rows, seen, wanted, rng), rng)]
        elif self._method == "forest" and len(target.predictors) > 1:
            rows, wanted = self._rows(target)
            binned = BinnedRows.of(rows)
            drawn = LeafMatch.fit(binned, seen, self._donors, rng).predict(binned.like(wanted), rng)
        else:
            drawn = self._by_regression(target, seen, rng)
        self.impute(target, drawn)

    def impute(self, target: Target, drawn: np.ndarray) -> None:
        values = self.values[target.index]
        values[target.recipients] = drawn
        values[target.missing] = values[target.sources]
        self.design.put(target.index, values)

    def _rows(self, target: Target) -> tuple[np.ndarray, np.ndarray]:
        """Return the predictors of the donors and of the recipients, without the intercept."""
        columns = self.design.matrix.T[target.predictors[1:]]
        return columns.take(target.donors, axis=1).T, columns.take(target.recipients, axis=1).T

    def _by_regression(self, target: Target, seen: np.ndarray, rng: Generator) -> np.ndarray:
        design = self.design
        # The donors' cross-products, from whichever side has fewer rows.
        is_most = len(target.donors) > len(target.others)
        part = design.matrix.T.take(target.others if is_most else target.donors, axis=1)
        products = design.products - part @ part.T if is_most else part @ part.T
        model = draw_linear(products, design.blocks[target.index].start, target.predictors, rng)
        wanted = (design.matrix @ model.slopes)[target.recipients]
        if self._method == "bayes":
            mean, spread = design.scales[target.index]
            return mean + spread * rng.normal(wanted, model.noise)
        fitted = (design.matrix @ model.fitted_slopes)[target.donors]
        return seen[match_means(fitted, wanted, self._donors, rng)]
