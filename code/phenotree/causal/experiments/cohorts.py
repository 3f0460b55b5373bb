"""Train on a cohort from one population and test on another: confounders and selection bias.

The two published designs are those of experiments 1 and 2 in Pavlović et al. (arXiv:2204.09291).
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from phenotree.causal.airr.kmers import encode_kmers, kmer_names
from phenotree.causal.airr.motifs import Signal, implant
from phenotree.causal.airr.recombination import naive_repertoires
from phenotree.causal.airr.repertoires import Repertoires
from phenotree.causal.experiments.lasso import Tuning, balanced_error, fit_lasso
from phenotree.causal.experiments.trials import Trial, intervene, judge, scores_on_test
from phenotree.causal.graph import Balance, Bernoulli, CausalGraph, Node, Selection
from phenotree.core.errors import InputError, check_choice, check_number
from phenotree.core.seeds import draw_seed, stream
from phenotree.learning.splits import holdout

IMMUNE = Signal(["YEQ", "PQH", "LFF"], positions=[108, 109], mutation=0.8)
# The published code asks for position 104, which a CDR3 lacks, and so in effect gets any.
CONFOUNDER = Signal(["CAA"], mutation=0.8)
PROTOCOLS = Signal(["QHF"], positions=[114, 115]), Signal(["EAF"], positions=[114, 115])
#: Individuals enough to measure a mean response, since each is compared with themselves.
_PROBES = 100
_CONFOUNDER_RATE, _PROTOCOL_RATE = 0.2, 0.04
_PUBLISHED_TUNING = Tuning(
    5, balanced_error, grid=(0.001, 0.01, 0.1, 1, 10, 100, 1000), scales_in_folds=False
)


class EncodedSample(NamedTuple):
    rows: np.ndarray | sparse.csr_array
    labels: np.ndarray
    #: The confounder's level for each row, numbered from 0.
    strata: np.ndarray
    levels: np.ndarray


@dataclass(frozen=True, kw_only=True)
class CohortShift:
    """A lasso trained on `size` individuals from `source`, and tested on as many from `target`.

    Parameters
    ----------
    features, outcome, confounder
        Names of nodes. The first gives repertoires, whose CDR3 3-mers are counted, or a matrix.
        No model is shown the last, unless as a remedy in `sweep_shift`.
    source, target
        The populations of training and of the test.
    size
        How many individuals are drawn from each.
    tuning
        Which penalties the lasso tries. The default is the published grid.

    Examples
    --------
    >>> import phenotree as pt
    >>> shift = pt.causal.SCENARIOS["confounder_stable"](size=40, junctions=20)
    >>> unshifted = pt.causal.CohortShift(source=shift.source, target=shift.source, size=40)
    >>> len(pt.causal.run_scenario(unshifted, repetitions=1))
    1
    """

    source: CausalGraph
    target: CausalGraph
    features: str = "repertoire"
    outcome: str = "diseased"
    confounder: str | None = None
    size: int = 500
    tuning: Tuning = _PUBLISHED_TUNING

    def __post_init__(self) -> None:
        check_number("size", self.size, 20, whole=True)
        for graph in (self.source, self.target):
            for name in filter(None, [self.features, self.outcome, self.confounder]):
                check_choice("node", name, [n for n in graph.nodes if n not in graph.selections])

    def cohort(self, population: str, seed: int) -> EncodedSample:
        """Draw and encode the "source" or the "target" cohort of one repetition."""
        graph = self.source if population == "source" else self.target
        drawn = graph.sample(self.size, random_state=draw_seed(stream(seed, population)))
        labels = drawn[self.outcome]
        if set(np.unique(labels).tolist()) != {0, 1}:
            raise InputError(
                f"The outcome {self.outcome!r} must be yes/no, with both in the {population}."
            )
        confounder = drawn[self.confounder] if self.confounder else np.zeros(self.size)
        levels, strata = np.unique(confounder, return_inverse=True)
        return EncodedSample(self._encode(drawn), labels == 1, strata, levels)

    def run(self, seed: int) -> Trial:
        """Validate on half of the source cohort, as published. Then refit on all, and test."""
        (rows, labels, _, levels), test = self.cohort("source", seed), self.cohort("target", seed)
        rng = stream(seed, "folds")
        is_held = holdout(labels, np.arange(self.size), 0.5, rng)
        half = fit_lasso(rows[~is_held], labels[~is_held], rng, tuning=self.tuning)
        model = fit_lasso(rows, labels, rng, tuning=self.tuning)
        scores = scores_on_test(model, test.rows, test.labels)
        scores["validation_error"] = half.scores(rows[is_held], labels[is_held])["error"]

        causes = {self.outcome: (False, True)}
        causes |= {self.confounder: (levels[0], levels[-1])} if self.confounder else {}
        probes = draw_seed(stream(seed, "interventions"))
        responses = intervene(self.source, causes, self._encode, _PROBES, probes)
        columns = [f"{self.features} {column}" for column in range(rows.shape[1])]
        return judge(model, scores, kmer_names() if sparse.issparse(rows) else columns, responses)

    def _encode(self, drawn: dict[str, Any]) -> np.ndarray | sparse.csr_array:
        if isinstance(rows := drawn[self.features], Repertoires):
            return encode_kmers(rows, cdr3_only=True)
        if rows.dtype.kind not in "biuf" or not np.isfinite(rows).all():
            raise InputError(f"The features {self.features!r} must be numbers, with none missing.")
        return rows.reshape(len(rows), -1).astype(float)


def confounding(
    *,
    source_share: float,
    target_share: float,
    signal_rate: float = 0.01,
    size: int = 500,
    junctions: int = 500,
) -> CohortShift:
    """A confounder raises the risk and marks the repertoire. Its prevalence then shifts."""
    _check_repertoires(signal_rate, junctions, source_share=source_share, target_share=target_share)
    source = CausalGraph(
        confounder=Bernoulli(source_share),
        diseased=Bernoulli({True: 0.82, False: 0.18}, "confounder"),
        repertoire=Node(partial(_confounded, junctions, signal_rate), "confounder", "diseased"),
        selected=Balance("diseased"),
    )
    return CohortShift(
        source=source,
        target=source.replace(confounder=Bernoulli(target_share)),
        confounder="confounder",
        size=size,
    )


def selection_bias(
    *,
    source_bias: float = 0.8,
    target_bias: float = 0.5,
    signal_rate: float = 0.01,
    size: int = 500,
    junctions: int = 500,
) -> CohortShift:
    """Each hospital has its protocol. A bias is the proportion of cases from the first."""
    _check_repertoires(signal_rate, junctions, source_bias=source_bias, target_bias=target_bias)
    source = CausalGraph(
        hospital=Bernoulli(0.5),
        diseased=Bernoulli(0.5),
        protocol=Bernoulli({True: 1, False: 0}, "hospital"),
        repertoire=Node(partial(_sequenced, junctions, signal_rate), "protocol", "diseased"),
        selected=_recruiting(source_bias),
    )
    is_fair = target_bias == 0.5
    return CohortShift(
        source=source,
        target=source.without("selected")
        if is_fair
        else source.replace(selected=_recruiting(target_bias)),
        confounder="hospital",
        size=size,
    )


def _check_repertoires(signal_rate: float, junctions: int, **proportions: float) -> None:
    check_number("signal_rate", signal_rate, 0, 0.5)
    check_number("junctions", junctions, 20, whole=True)
    for name, proportion in proportions.items():
        check_number(name, proportion, 0, 1)


def _recruiting(bias: float) -> Selection:
    chances = {(h, d): bias if h == d else 1 - bias for h in (True, False) for d in (True, False)}
    return Selection(chances, "hospital", "diseased")


def _confounded(
    junctions: int,
    signal_rate: float,
    rng: np.random.Generator,
    count: int,
    confounder: np.ndarray,
    diseased: np.ndarray,
) -> Repertoires:
    drawn = naive_repertoires(count, junctions, random_state=rng)
    marked = round(_CONFOUNDER_RATE * junctions) * confounder
    drawn = implant(drawn, CONFOUNDER, marked, random_state=rng)
    return implant(drawn, IMMUNE, round(signal_rate * junctions) * diseased, random_state=rng)


def _sequenced(
    junctions: int,
    signal_rate: float,
    rng: np.random.Generator,
    count: int,
    protocol: np.ndarray,
    diseased: np.ndarray,
) -> Repertoires:
    drawn = naive_repertoires(count, junctions, random_state=rng)
    drawn = implant(drawn, IMMUNE, round(signal_rate * junctions) * diseased, random_state=rng)
    marked = rng.poisson(_PROTOCOL_RATE * junctions, count)
    drawn = implant(drawn, PROTOCOLS[0], marked * (protocol == 1), random_state=rng)
    return implant(drawn, PROTOCOLS[1], marked * (protocol == 0), random_state=rng)
