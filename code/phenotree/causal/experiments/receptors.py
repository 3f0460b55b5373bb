"""Batch effects when single receptors are classified: experiment 3 of Pavlović et al."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from phenotree.causal.airr.kmers import encode_kmers, kmer_names, squared
from phenotree.causal.airr.motifs import Signal, implant
from phenotree.causal.airr.recombination import naive_repertoires
from phenotree.causal.airr.repertoires import Repertoires
from phenotree.causal.balancing import deconfounding_weights
from phenotree.causal.experiments.cohorts import IMMUNE
from phenotree.causal.experiments.lasso import Split, Tuning, balanced_error, fit_lasso
from phenotree.causal.experiments.trials import CORRECTIONS, Trial, intervene, judge, scores_on_test
from phenotree.causal.graph import Bernoulli, CausalGraph, Node
from phenotree.core.errors import check_choice, check_number
from phenotree.core.seeds import draw_seed, stream
from phenotree.stats.logistic import LessOuter, Matrix
from phenotree.stats.significance import q_values

BATCH = Signal(["CAA"], positions=[104], mutation=0.8)
_TUNING = Tuning(3, balanced_error, grid=(0.0001, 0.001, 0.01, 0.1, 1), scales_in_folds=False)
_PROBES = 1000
_FALSE_DISCOVERY_RATE = 0.05
_proportions = partial(Bernoulli, exact=True)


@dataclass(frozen=True, kw_only=True)
class ReceptorBatches:
    """Two training batches, of which one has most of the binders and most of the batch's motif.

    The correction "in_folds" knows each receptor's batch. "published" knows instead whether it
    was given the batch's motif, and corrects all training rows before they are put in folds.
    """

    has_batches: bool = True
    correction: str | None = None
    size: int = 5000

    def __post_init__(self) -> None:
        check_choice("correction", self.correction, CORRECTIONS if self.has_batches else [None])
        check_number("size", self.size, 100, whole=True)

    @property
    def target(self) -> CausalGraph:
        return CausalGraph(
            batch=_proportions(0.5),
            immune_motif=_proportions(0.4),
            binds=_proportions({False: 0.25, True: 0.875}, "immune_motif"),
            batch_motif=_proportions(0.5 * self.has_batches),
            receptor=Node(_receptors, "immune_motif", "batch_motif"),
        )

    @property
    def source(self) -> CausalGraph:
        binding = {(0, 0): 3 / 84, (0, 1): 7 / 16, (1, 0): 3 / 4, (1, 1): 63 / 64}
        confounded = self.target.replace(
            immune_motif=_proportions({0: 0.16, 1: 0.64}, "batch"),
            binds=_proportions(binding, "batch", "immune_motif"),
            batch_motif=_proportions({0: 0.15, 1: 0.85}, "batch"),
        )
        return confounded if self.has_batches else self.target

    def run(self, seed: int) -> Trial:
        training, test = (
            graph.sample(self.size, random_state=draw_seed(stream(seed, population)))
            for population, graph in [("source", self.source), ("target", self.target)]
        )
        rows, labels = _encode(training), training["binds"]
        prepared: Matrix | Split = rows
        if self.correction == "in_folds":
            prepared = partial(correct_by_batch, rows, labels, training["batch"])
        elif self.correction == "published":
            prepared = partial(correct_by_carrier, rows, labels, training["batch_motif"])
        model = fit_lasso(prepared, labels, stream(seed, "folds"), tuning=_TUNING)
        causes = dict.fromkeys(
            ["immune_motif", "batch_motif"][: 1 + self.has_batches], (False, True)
        )
        probes = draw_seed(stream(seed, "interventions"))
        responses = intervene(self.source, causes, _encode, _PROBES, probes)
        scores = scores_on_test(model, _encode(test), test["binds"])
        return judge(model, scores, kmer_names(), responses)


def correct_by_batch(
    rows: sparse.csr_array,
    labels: np.ndarray,
    batch: np.ndarray,
    seen: np.ndarray,
    unseen: np.ndarray,
) -> tuple[Matrix, Matrix]:
    """Rescale the k-mers that differ between two batches to their average, as `seen` rows show it.

    Batches are compared within each label. Subtracting the difference instead would write the
    batch into every zero, from where a lasso reads it back.
    """
    weights = deconfounding_weights(batch[seen], labels[seen])
    sides = np.array([weights * (batch[seen] == side) for side in (False, True)])
    sides /= sides.sum(axis=1, keepdims=True)
    levels, errors = sides @ rows[seen], np.sqrt((sides**2).sum(axis=0) @ squared(rows[seen]))
    p = 2 * ndtr(-np.abs(levels[1] - levels[0]) / np.where(errors > 0, errors, np.nan))
    differs = (q_values(p) < _FALSE_DISCOVERY_RATE) & (levels > 0)
    factors = np.divide(levels.mean(axis=0), levels, out=np.ones_like(levels), where=differs)
    corrected = rows.copy()
    corrected.data *= factors[np.repeat(1 * batch, np.diff(rows.indptr)), rows.indices]
    return corrected[seen], corrected[unseen]


def correct_by_carrier(
    rows: sparse.csr_array,
    labels: np.ndarray,
    carriers: np.ndarray,
    seen: np.ndarray,
    unseen: np.ndarray,
) -> tuple[Matrix, Matrix]:
    """Subtract from the carriers each k-mer's least-squares slope on them, fitted to all rows."""
    slopes = np.linalg.pinv(np.column_stack([np.ones(len(labels)), labels, carriers]))[-1] @ rows
    first, second = (LessOuter(rows[part], 1.0 * carriers[part], slopes) for part in (seen, unseen))
    return first, second


def _encode(drawn: dict[str, Any]) -> sparse.csr_array:
    return encode_kmers(drawn["receptor"], norm="l1")


def _receptors(
    rng: np.random.Generator, count: int, immune_motif: np.ndarray, batch_motif: np.ndarray
) -> Repertoires:
    # About 42% hold an immune motif by nature, and are passed over.
    drawn = naive_repertoires(1, 2 * count + 200, random_state=rng).singly()
    is_plain = ~drawn.junctions.str.contains("|".join(IMMUNE.patterns)).to_numpy()
    drawn = drawn[np.flatnonzero(is_plain & IMMUNE.fits(drawn))[:count]]
    drawn = implant(drawn, IMMUNE, 1 * immune_motif, random_state=rng)
    return implant(drawn, BATCH, 1 * batch_motif, may_share=True, random_state=rng)
