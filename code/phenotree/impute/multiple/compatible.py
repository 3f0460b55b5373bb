"""Imputation that agrees with the model to be fitted (Bartlett et al. 2015).

Ordinary chained equations regress a predictor on the outcome, which no Cox model implies, and no
other model does if the predictor is skewed. Here a value is drawn in proportion to its chance
given the other predictors, times the likelihood that the model then gives the row's outcome.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtri

from phenotree.impute.multiple.chain import ChainedEquations
from phenotree.impute.multiple.design import Target, Variable
from phenotree.impute.multiple.draws import Generator, LevelDraws, choose, draw_linear
from phenotree.impute.multiple.outcome_models import Likelihood, OutcomeModel

#: Ordinary rounds forget their start faster, so they come first.
ORDINARY_ROUNDS, COMPATIBLE_ROUNDS = 3, 7
_CANDIDATES = 12


class CompatibleEquations:
    """Draws completed copies of the predictors, the outcome's variables and the auxiliaries.

    Amounts predict one another through their normal scores, whatever their shape, and only
    observed values are imputed. `models` makes the outcome's model, or one for each cause.
    """

    def __init__(
        self,
        predictors: Sequence[Variable],
        outcome: Sequence[Variable],
        auxiliaries: Sequence[Variable],
        models: Sequence[Callable[[], OutcomeModel]],
        patients: np.ndarray | None = None,
    ) -> None:
        self._predictors, self._models = predictors, models
        self._scales = [_NormalScores(each) for each in predictors]
        scored = [scale.variable for scale in [*self._scales, *map(_NormalScores, auxiliaries)]]
        count = len(predictors)
        self._chain = chain = ChainedEquations(
            [*scored[:count], *outcome, *scored[count:]], patients=patients, rounds=ORDINARY_ROUNDS
        )
        # An outcome's mean over the patient's other rows stays in, unless it is a time to an event.
        design = chain.design
        of_outcome = (
            design.own_columns(count)
            if len(outcome) == 1
            else np.arange(design.blocks[count].start, design.blocks[count + len(outcome) - 1].stop)
        )
        self._covariates = np.delete(np.arange(len(design.products)), of_outcome)
        self._weighted = {
            target.index: np.intersect1d(target.predictors, self._covariates)
            for target in chain.targets
            if target.index < count and design.is_by_row(target.index)
        }

    def draw(self, rng: Generator) -> list[np.ndarray]:
        """Run a new chain. Return the values of each predictor, and then of the outcome."""
        chain, count = self._chain, len(self._predictors)
        chain.draw(rng)
        models = [new() for new in self._models]
        levels = {index: LevelDraws(chain.values[index]) for index in chain.levels}
        for _ in range(COMPATIBLE_ROUNDS):
            columns = self._model_columns()
            likelihoods = [model.draw(columns, chain.values[count], rng) for model in models]
            # The other draws come last, since they would outdate the linear predictors.
            for target in sorted(chain.targets, key=lambda each: each.index not in self._weighted):
                if target.index in self._weighted:
                    self._update(target, levels.get(target.index), likelihoods, rng)
                else:
                    chain.update(target, rng)
        values = map(_NormalScores.values, self._scales, chain.values[:count], strict=True)
        return [*values, chain.values[count].copy()]

    def _model_columns(self) -> np.ndarray:
        """Return the covariates, with each predictor as the model has it and not as its score."""
        design = self._chain.design
        columns = design.matrix.T[self._covariates[1:]].T
        for index, scale in enumerate(self._scales):
            if not scale.variable.n_levels:
                columns[:, design.blocks[index].start - 1] = scale.linear(self._chain.values[index])
        return columns

    def _update(
        self,
        target: Target,
        levels: LevelDraws | None,
        likelihoods: Sequence[Likelihood],
        rng: Generator,
    ) -> None:
        chain, index, rows = self._chain, target.index, target.recipients
        own, values = chain.design.own_columns(index) - 1, chain.values[index]
        if levels:
            covariates = chain.design.matrix.T[self._weighted[index][1:]].T
            chances = levels.chances(covariates, values, covariates[rows], rng)
            log_weights, pool = np.log(chances + 1e-300), levels.levels
            candidates = np.broadcast_to(np.arange(len(pool))[:, None], chances.shape)
            columns, now = (
                self._predictors[index].columns(each) / chain.design.scales[index][1]
                for each in (pool, values[rows])
            )
        else:
            pool, candidates, log_weights = self._propose_amounts(target, rng)
            columns = self._scales[index].linear(pool)[:, None]
            now = columns[-len(rows) :]
        proposed = [
            each.linear[rows] - now @ each.slopes[own] + (columns @ each.slopes[own])[candidates]
            for each in likelihoods
        ]
        for each, linear in zip(likelihoods, proposed, strict=True):
            log_weights += each.log_of(rows, linear)
        chosen = choose(np.exp(log_weights - log_weights.max(axis=0)), rng), np.arange(len(rows))
        for each, linear in zip(likelihoods, proposed, strict=True):
            each.linear[rows] = linear[chosen]
        chain.impute(target, pool[candidates[chosen]])

    def _propose_amounts(
        self, target: Target, rng: Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a pool of scores, (candidates, recipients) places in it, and their log weights.

        Each recipient gets a candidate from every stratum of the variable's distribution. Its
        present value stands for its own stratum, which makes so few candidates an exact Gibbs step.
        """
        design, values, rows = (
            self._chain.design,
            self._chain.values[target.index],
            target.recipients,
        )
        order = rng.permutation(len(values))
        order = order[values[order].argsort()]
        weights = rng.exponential(size=len(values))  # A Bayesian bootstrap.
        weights /= weights.sum()
        positions = np.empty(len(values))
        positions[order] = (ends := weights.cumsum()) - weights / 2
        size = -(-2 * len(values) // _CANDIDATES)
        grid = (np.arange(size * _CANDIDATES) + rng.random()) / (size * _CANDIDATES)
        pool = np.append(values[order[ends[:-1].searchsorted(grid)]], values[rows])
        candidates = rng.integers(size, size=(_CANDIDATES, len(rows)))
        candidates += size * np.arange(_CANDIDATES)[:, None]
        each = np.arange(len(rows))
        candidates[(positions[rows] * _CANDIDATES).astype(int), each] = len(grid) + each

        own = design.blocks[target.index].start
        model = draw_linear(design.products, own, self._weighted[target.index], rng)
        expected = design.matrix @ model.slopes
        scores = ((pool - values.mean()) / design.scales[target.index][1])[candidates]
        # The normal density given the covariates, over the one that the candidates already have.
        pull = expected[rows] - expected.mean()
        return (
            pool,
            candidates,
            (
                scores**2 / (2 * design.matrix[:, own].var())
                - (scores - pull) ** 2 / (2 * model.noise**2)
            ),
        )


class _NormalScores:
    """A variable with its amounts replaced by their normal scores, and the way back."""

    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        if not variable.n_levels:
            seen = variable.values[~variable.missing]
            self._amounts, which, counts = np.unique(seen, return_inverse=True, return_counts=True)
            self._scores = ndtri((counts.cumsum() - counts / 2) / len(seen))
            self._mean, self._spread = seen.mean(), seen.std()
            self.variable = Variable(variable.values.copy())
            self.variable.values[~variable.missing] = self._scores[which]

    def values(self, scores: np.ndarray) -> np.ndarray:
        if self.variable.n_levels:
            return scores.copy()
        return np.interp(scores, self._scores, self._amounts)

    def linear(self, scores: np.ndarray) -> np.ndarray:
        """Return standardised amounts."""
        return (self.values(scores) - self._mean) / self._spread
