"""Has the cohort any structure? Tests against tables that are known to have none."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from phenotree.core.errors import InputError, check_number
from phenotree.core.parallel import parallel_map
from phenotree.core.seeds import stream
from phenotree.geometry.components import principal_axes
from phenotree.learning.splits import one_row_each
from phenotree.tables.quantifier import Quantifier
from phenotree.trajectories.fit.chain import Chain
from phenotree.trajectories.fit.embedding import Embedding
from phenotree.trajectories.fit.screening import FEWEST_ROWS, Rows, Screening

_MOST_PATIENTS = 5_000
BRANCHING, CLUSTERS = "branching", "clusters"
GRADIENT, NO_STRUCTURE = "single gradient", "no structure"
ALPHA = 0.05


@dataclass(frozen=True)
class StructureTest:
    """The answers of `TrajectoryModel.structure_test`."""

    #: "clusters", "branching", "single gradient" or "no structure".
    verdict: str
    #: For branching: the largest of the branches' own. It is 1 for any other verdict.
    p_value: float
    #: For any subtypes. It is 1 if there are none to test, or one curve explains them.
    subtypes_p_value: float
    #: For any dependence between the variables.
    gradient_p_value: float
    #: The first component's proportion of the variance, and the same in each null table.
    gradient: float
    null_gradients: np.ndarray = field(repr=False)
    n_subtypes: int
    n_patients: int


def structure_test(
    chain: Chain, screening: Screening, rows: Rows, n_null: int, n_jobs: int | None
) -> StructureTest:
    """Seek subtypes as a fit does, and compare the first component with permuted tables'."""
    check_number("n_null", n_null, 19, whole=True)
    order = stream(chain.random_state, "tested rows").permutation(len(rows.codes))
    independent = order[one_row_each(rows.patients[order])]
    if len(independent) < FEWEST_ROWS:
        raise InputError(
            f"The test needs {FEWEST_ROWS} distinct patients, and the table has {len(independent)}."
        )
    # The question is about the cohort, so any size or topology that the user fixed is set free.
    free = replace(chain.suited_to(rows.codes), n_nodes=None, topology=None, engine="native")
    if chain.n_nodes:
        free = replace(free, n_components=None, min_segment_size=None)
    geometry = free.run(screening, rows)

    codes = rows.codes[np.sort(independent[:_MOST_PATIENTS])]
    scores = Quantifier(standardise=chain.standardise).fit_codes(screening.schema, codes)
    embedding = geometry.embedding
    measure = partial(_gradient, embedding.quantifier if embedding.guide else scores, embedding)
    permuted = partial(_null_gradient, measure, codes, chain.random_state)
    gradient, nulls = measure(codes), np.array(parallel_map(permuted, range(n_null), n_jobs))
    gradient_p_value = float((1 + (nulls >= gradient).sum()) / (1 + n_null))

    found = geometry.subtypes
    if found:
        verdict = CLUSTERS if found.topology == "clusters" else BRANCHING
    elif embedding.guide and not embedding.guide.predicts:
        verdict = NO_STRUCTURE
    else:
        is_bent = geometry.shape.topology != "line"  # A ring, for one, has no correlation.
        verdict = GRADIENT if gradient_p_value <= ALPHA or is_bent else NO_STRUCTURE
    return StructureTest(
        verdict,
        float(found.p_values[1:].max()) if found and verdict == BRANCHING else 1.0,
        found.p_value if found else 1.0,
        gradient_p_value,
        gradient,
        nulls,
        int(geometry.edge_segments.max()),
        len(independent),
    )


def _null_gradient(
    measure: Callable[[np.ndarray], float], codes: np.ndarray, seed: int | None, number: int
) -> float:
    return measure(_permuted(codes, stream(seed, "permuted columns", number)))


def _permuted(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffle each column's values by themselves, leaving the missing values where they are."""
    shuffled = codes.copy(order="F")
    for values in shuffled.T:
        seen = ~np.isnan(values)
        values[seen] = rng.permutation(values[seen])
    return shuffled


def _gradient(quantifier: Quantifier, embedding: Embedding, codes: np.ndarray) -> float:
    """Missing values count as the mean. An imputer would lend every table structure."""
    scores = quantifier.score_codes(codes)
    scores = embedding.guide.curves.contributions(scores) if embedding.guide else scores
    seen = np.maximum((~np.isnan(scores)).sum(axis=0), 1)
    centred = np.nan_to_num(scores - np.nansum(scores, axis=0) / seen)
    adjustment = embedding.adjustment.refitted(centred, np.zeros(len(codes), dtype=bool))
    variances = principal_axes(adjustment.residuals(centred)).variances
    return float(variances[0] / variances.sum())
