"""Seek subtypes among a cohort's rows, and tell which one any row belongs to."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.special import softmax

from phenotree.core.seeds import stream
from phenotree.geometry.subtypes import kernels
from phenotree.geometry.subtypes.copula import Copula, normal_steps
from phenotree.geometry.subtypes.search import Finding, Sample, find_subtypes
from phenotree.storage.archive import storable
from phenotree.trajectories.fit.embedding import Embedding
from phenotree.trajectories.fit.screening import FEWEST_ROWS, Rows

MOST_ROWS = 10_000
_MOST_COMPONENTS, _PATIENTS_PER_COMPONENT = 30, 10
_NULL_ROWS, _NULL_CELLS = 3_000, 1_000_000
# The least noise that a score has: a ridge, so that no near-duplicate variables dominate, and most
# of what a discrete variable's levels hide of a normal one, so that no level becomes a subtype.
_RIDGE, _WITHIN_LEVELS = 0.03, 0.75
# A yes or no that the others predict this well restates them, as a diagnosis does its own class.
# It gets more noise, or one recorded fact would count several times and pass for a subtype.
_RESTATED, _RESTATED_NOISE = (0.86, 0.94), 5
_FEWEST_PATIENTS, _RAREST = 5, 0.005


@storable("Subtypes", "topology centres proportions blur members p_value p_values replication")
@dataclass(frozen=True)
class Subtypes:
    """A Student-t mixture in a space where its noise is round, and the evidence for it."""

    #: "arms", "tree" or "clusters".
    topology: str
    centres: np.ndarray
    proportions: np.ndarray
    blur: float
    #: Has a row for each subtype that marks its components.
    members: np.ndarray
    p_value: float
    p_values: np.ndarray
    replication: np.ndarray

    @classmethod
    def of(cls, finding: Finding, rotation: np.ndarray) -> Self:
        mixture, grouping, evidence = finding
        return cls(
            grouping.topology,
            mixture.centres @ rotation,
            mixture.proportions,
            mixture.blur,
            grouping.members,
            evidence.p_value,
            evidence.p_values,
            evidence.replication,
        )

    def probabilities(self, points: np.ndarray, known: np.ndarray | float = 1.0) -> np.ndarray:
        """Return a column for each subtype.

        `known` is the proportion of a row's evidence that was observed and not imputed. With none,
        the probabilities are the subtypes' own proportions.
        """
        columns = np.ascontiguousarray(points.T)
        memberships = kernels.expect(columns, self.centres, self.proportions, self.blur)[0]
        priors = (self.members @ self.proportions)[:, None]
        evidence = np.log(self.members @ memberships / priors)
        return softmax(np.log(priors) + known * evidence, axis=0).T


def search(
    embedding: Embedding,
    rows: Rows,
    n_components: int | None,
    fewest_patients: float,
    seed: int | None,
) -> Finding | None:
    """Search the leading components of `embedding`. Only the null tables depend on the seed."""
    scores = embedding.unadjusted_scores(rows.codes)
    n_patients = len(np.unique(rows.patients))
    if n_patients < FEWEST_ROWS or (embedding.guide and not embedding.guide.predicts):
        return None
    width = n_components or min(_MOST_COMPONENTS, n_patients // _PATIENTS_PER_COMPONENT)
    axes = embedding.axes[:, embedding.variances > 1e-9][:, :width]
    points = (embedding.adjustment.residuals(scores) - embedding.mean) @ axes
    # In order along the first component, every second patient makes a half that is like the other.
    patients = np.unique(rows.patients, return_inverse=True)[1]
    positions = np.bincount(patients, points[:, 0]) / np.bincount(patients)
    patients = np.argsort(np.argsort(positions, kind="stable"))[patients]
    order = np.argsort(patients, kind="stable")
    null = partial(_draw_null, replace(embedding, axes=axes), rows.codes[order], seed)
    floors = _floors(embedding, rows.codes, scores)
    sample = Sample(points[order], axes, floors, patients[order], null)
    return find_subtypes(sample, fewest_patients or max(_FEWEST_PATIENTS, _RAREST * n_patients))


def _floors(embedding: Embedding, codes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the least noise variance of each score."""
    hidden, is_tick = [], []
    for scale, column in zip(embedding.quantifier.scales_, codes.T, strict=True):
        for score in scale.score(column[~np.isnan(column)]).T:
            counts = np.unique(score, return_counts=True)[1]
            hidden.append(1 - counts @ normal_steps(counts)[2] ** 2 / max(len(score), 1))
            is_tick.append(len(counts) == 2)
    floors = _WITHIN_LEVELS * np.array(hidden)
    if embedding.adjustment.linear:
        floors *= embedding.adjustment.stretches**2
    if 1 < sum(is_tick) < len(scores) / 2:
        ticks = scores[:, is_tick] - scores[:, is_tick].mean(axis=0)
        gram = ticks.T @ ticks
        explained = 1 - 1 / np.diag(np.linalg.inv(gram + np.eye(len(gram)))) / (np.diag(gram) + 1)
        floors[is_tick] *= np.interp(explained, _RESTATED, [1, _RESTATED_NOISE])
    if embedding.guide:
        return embedding.guide.noise + floors * scores.var(axis=0)
    return _RIDGE + floors


def _draw_null(embedding: Embedding, codes: np.ndarray, seed: int | None) -> np.ndarray:
    """Put tables without subtypes through the steps that the real one took."""
    rng, columns = stream(seed, "tables without subtypes"), embedding.quantifier.schema_.columns
    nominal = [index for index, column in enumerate(columns) if column.kind == "nominal"]
    n_tables = max(2, -(-min(_NULL_ROWS, _NULL_CELLS // len(columns)) // len(codes)))
    scores = embedding.unadjusted_scores(Copula(codes, nominal, rng).draw(n_tables, rng))
    adjustment = embedding.adjustment.refitted(scores, np.zeros(len(scores), dtype=bool))
    residuals = adjustment.residuals(scores)
    return (residuals - residuals.mean(axis=0)) @ embedding.axes
