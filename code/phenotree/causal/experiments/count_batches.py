"""Batch effects in RNA-seq counts: the transcriptomic experiment of Pavlović et al."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from phenotree.causal.experiments.lasso import Tuning, balanced_error, fit_lasso
from phenotree.causal.experiments.trials import CORRECTIONS, Responses, Trial, judge, scores_on_test
from phenotree.causal.graph import Bernoulli, CausalGraph, Node
from phenotree.causal.rnaseq.combat import ComBatSeq
from phenotree.causal.rnaseq.counts import whole_counts
from phenotree.causal.rnaseq.expression import (
    differential_expression,
    dispersion_trend,
    shrunken_dispersions,
    size_factors,
)
from phenotree.core.errors import InputError, check_choice, check_number
from phenotree.core.sampling import sample_rows
from phenotree.core.seeds import draw_seed, stream

FALSE_DISCOVERY_RATE = 0.1
_SAMPLES = 60
# The defaults of glmnet, with which the published models were tuned.
_TUNING = Tuning(10, balanced_error, steps=100, depth=0.01)
_PSEUDOCOUNT = 0.01


class Baseline(NamedTuple):
    """Genes to draw from, and the trend `floor + excess / mean` of their dispersions."""

    means: np.ndarray
    dispersions: np.ndarray
    floor: float
    excess: float

    @classmethod
    def assumed(cls) -> Self:
        """An invented stand-in for the published table, which is not available to us."""
        means = stream(0, "baseline").lognormal(5.5, 1.3, 20_000)
        return cls(means, 0.2 + 3 / means, 0.2, 3)

    @classmethod
    def fit(cls, counts: pd.DataFrame) -> Self:
        """Fit to real counts with a row for each sample. Only expressed genes are used."""
        reads = whole_counts(counts)
        sizes, genes = size_factors(reads), reads[:, reads.mean(axis=0) >= 10].T
        if len(genes) < 20:
            raise InputError(f"A baseline needs 20 genes averaging 10 reads, not {len(genes)}.")
        means = (genes / sizes).mean(axis=1)
        dispersions = shrunken_dispersions(genes, sizes, np.zeros(len(reads)))
        return cls(means, dispersions, *dispersion_trend(means, dispersions))


@dataclass(frozen=True, kw_only=True)
class CountBatches:
    """60 samples in two batches, each with 80% of one group. One gene in ten truly differs.

    The correction "in_folds" fits ComBat-seq to each fold's training samples, and carries it to
    the others by their batch. "published" fits it once, before the folds, and spares the test.
    """

    has_batches: bool = True
    correction: str | None = None
    genes: int = 5000
    log2_fold_change: float = 1.25
    baseline: Baseline | None = None

    def __post_init__(self) -> None:
        check_choice("correction", self.correction, CORRECTIONS if self.has_batches else [None])
        check_number("genes", self.genes, 40, whole=True)
        check_number("log2_fold_change", self.log2_fold_change, 0, 5)

    @property
    def source(self) -> CausalGraph:
        proportions = partial(Bernoulli, exact=True)
        graph = CausalGraph(
            batch=proportions(0.5),
            group=proportions({False: 0.2, True: 0.8}, "batch"),
            counts=Node(self._counts, "batch", "group"),
        )
        return graph if self.has_batches else graph.do(batch=False).replace(group=proportions(0.5))

    @property
    def raised_in_group(self) -> np.ndarray:
        """For each gene, the group in which it is raised, or -1."""
        return np.resize([0, *[-1] * 9, 1, *[-1] * 9], self.genes)

    @property
    def raised_in_batch(self) -> np.ndarray:
        return np.where(self.has_batches, np.arange(self.genes) >= self.genes // 2, -1)

    def run(self, seed: int) -> Trial:
        drawn = self.source.sample(_SAMPLES, random_state=draw_seed(stream(seed, "source")))
        counts, batch, labels = drawn["counts"], drawn["batch"], drawn["group"]
        # As many from each pairing of batch and group, so that the test is not confounded.
        cells, rng = 2 * batch + labels, stream(seed, "test samples")
        each = 4 if self.has_batches else 9
        test = np.concatenate(
            [sample_rows(np.flatnonzero(cells == c), each, rng) for c in range(4)]
        )
        training = np.setdiff1d(np.arange(_SAMPLES), test)

        known, new, removed = counts[training], counts[test], np.zeros(self.genes)
        if self.correction:
            combat = ComBatSeq()
            known = combat.fit_transform(known, batch[training], labels[training]).to_numpy()
        if self.correction == "in_folds":
            new = combat.transform(new, batch[test]).to_numpy()
            removed = np.diff(combat.effects_, axis=0)[0] / np.log(2)

        def split(seen: np.ndarray, unseen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            if self.correction != "in_folds" or not len(unseen):
                return _logs(known[seen]), _logs(known[unseen])
            own, seen, unseen = ComBatSeq(), training[seen], training[unseen]
            fitted = own.fit_transform(counts[seen], batch[seen], labels[seen])
            return _logs(fitted), _logs(own.transform(counts[unseen], batch[unseen]))

        model = fit_lasso(split, labels[training], stream(seed, "folds"), tuning=_TUNING)
        is_true = self.raised_in_group >= 0
        is_called = differential_expression(known, labels[training])["q"] < FALSE_DISCOVERY_RATE
        scores = scores_on_test(model, _logs(new), labels[test]) | {
            "genes_found": float(is_called[is_true].mean()),
            "false_discoveries": float(is_called[~is_true].sum() / max(is_called.sum(), 1)),
        }
        signal, nuisance = (
            self.log2_fold_change * (1.0 * (raised == 1) - (raised == 0))
            for raised in (self.raised_in_group, self.raised_in_batch)
        )
        names = [f"gene {number + 1}" for number in range(self.genes)]
        return judge(model, scores, names, Responses(signal, nuisance - removed))

    def _counts(
        self, rng: np.random.Generator, count: int, batch: np.ndarray, group: np.ndarray
    ) -> np.ndarray:
        baseline = self.baseline or Baseline.assumed()
        genes = rng.integers(len(baseline.means), size=self.genes)
        counts = _draw(rng, count, baseline.means[genes], baseline.dispersions[genes])

        def redraw_higher(samples: np.ndarray, is_raised: np.ndarray) -> None:
            if samples.any():
                block = np.ix_(samples, is_raised)
                means = 2 ** (_logs(counts[block]).mean(axis=0) + self.log2_fold_change)
                dispersions = baseline.floor + baseline.excess / np.maximum(means, 1)
                counts[block] = _draw(rng, samples.sum(), means, dispersions)

        for level in (0, 1):
            redraw_higher(batch == level, self.raised_in_batch == level)
            for side in (0, 1):
                redraw_higher((batch == level) & (group == side), self.raised_in_group == side)
        return counts


def _draw(
    rng: np.random.Generator, samples: int, means: np.ndarray, dispersions: np.ndarray
) -> np.ndarray:
    chances = 1 / (1 + dispersions * means)
    return rng.negative_binomial(1 / dispersions, chances, (samples, len(means)))


def _logs(counts: np.ndarray | pd.DataFrame) -> np.ndarray:
    return np.log2(np.asarray(counts) + _PSEUDOCOUNT)
