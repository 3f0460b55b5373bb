"""How a stack and its simpler rivals do on people whom none of them has seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from phenotree.genotypes.io.genotype_set import GenotypeSet
from phenotree.genotypes.stack.model import STACK, RiskModel
from phenotree.genotypes.stack.repositories import Opinions, RepositoryStack
from phenotree.stats.delong import estimate_auc
from phenotree.stats.estimates import FEWEST_PATIENTS

EVERYONE = "everyone"


@dataclass(frozen=True)
class Evaluation:
    #: A column for the stack, and one for each rival.
    log_odds: pd.DataFrame
    labels: np.ndarray
    families: np.ndarray
    #: Each person's repository, or other part of the test.
    parts: np.ndarray
    threshold: float

    @classmethod
    def of(
        cls, parts: Mapping[str, tuple[pd.DataFrame, np.ndarray, np.ndarray]], threshold: float
    ) -> Self:
        """Join parts, each given as log-odds, labels and family numbers."""
        tables, labels, families = zip(*parts.values(), strict=True)
        sizes = [len(each) for each in labels]
        starts = np.repeat(np.cumsum([0, *sizes[:-1]]), sizes)
        return cls(
            pd.concat(tables, ignore_index=True),
            np.concatenate(labels),
            np.concatenate(families) + starts,
            np.repeat(list(parts), sizes),
            threshold,
        )

    @property
    def chances(self) -> np.ndarray:
        return expit(self.log_odds[STACK].to_numpy())

    def summary(self, part: str = EVERYONE) -> pd.DataFrame:
        """Return each model's AUC, and the stack's paired `gain` over it, with 95% intervals."""
        rows = (self.parts == part) | (part == EVERYONE)
        labels, families = self.labels[rows], self.families[rows]
        columns = ["auc", "low", "high", "gain", "gain_low", "gain_high"]
        table = pd.DataFrame(np.nan, self.log_odds.columns.rename("model"), columns)
        if min(labels.sum(), (~labels).sum()) < FEWEST_PATIENTS:
            return table
        aucs = {name: estimate_auc(labels, c.to_numpy()[rows]) for name, c in self.log_odds.items()}
        for name, own in aucs.items():
            gain = aucs[STACK] - own
            paired = gain.value + np.array([0, -1, 1]) * gain.margin(families)
            table.loc[name] = [own.value, *own.interval(families), *paired]
        return table

    def by_part(self) -> pd.DataFrame:
        return pd.concat(
            {part: self.summary(part) for part in pd.unique(self.parts)}, names=["part"]
        )

    def confusion(self) -> np.ndarray:
        """Count controls, then cases, by whether the stack calls them control or case."""
        calls = self.chances > self.threshold
        return np.bincount(2 * self.labels + calls, minlength=4).reshape(2, 2)


def evaluate(model: RiskModel, held_out: GenotypeSet | Mapping[str, GenotypeSet]) -> Evaluation:
    """Test a model on people who did not train it.

    Parameters
    ----------
    model
        A fitted `MetaLearner` or `RepositoryStack`.
    held_out
        The people. A dict of them is also judged by part.

    Examples
    --------
    >>> import phenotree as pt
    >>> gt = pt.genotypes
    >>> cohort = gt.simulate_status(gt.simulate_genotypes("simulated", 200, 100), n_causal=2)
    >>> training, test = cohort.split()
    >>> model = gt.MetaLearner(experts=["logistic"], effort="quick").fit(training)
    >>> bool(gt.evaluate(model, test).summary().loc["stack", "auc"] > 0.5)
    True
    """
    parts = held_out if isinstance(held_out, Mapping) else {EVERYONE: held_out}
    known = {str(name): part.take(~np.isnan(part.status)) for name, part in parts.items()}
    return Evaluation.of(
        {name: (model.compared(p), p.status == 1, p.families) for name, p in known.items()},
        model.threshold_,
    )


def evaluate_opinions(model: RepositoryStack, opinions: Sequence[Opinions]) -> Evaluation:
    """Test a stack on the people whom each repository held out, without their genotypes."""
    parts = {
        each.repository: (
            model.compared_from(each)[rows],
            each.is_case[rows],
            np.arange(rows.sum()),
        )
        for each in opinions
        for rows in [each.is_held_out]
    }
    return Evaluation.of(parts, model.threshold_)
