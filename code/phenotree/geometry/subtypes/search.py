"""Find the subtypes among points, and keep those that are real."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from phenotree.geometry.subtypes.evidence import Evidence, Halves
from phenotree.geometry.subtypes.grouping import Grouping, absorbed, first_nodes, group
from phenotree.geometry.subtypes.links import Links
from phenotree.geometry.subtypes.mixture import Criterion, Mixture, by_bic

#: The level of the test for any subtypes, and then of the test for each.
ALPHA_OVERALL, ALPHA_EACH = 0.01, 0.05
# With this many patients there is power to spare, and each subtype must pass the stricter level.
_MANY_PATIENTS = 2_000
#: Below this Jaccard index a cluster has dissolved (Hennig 2007, Comput Stat Data Anal 52:258).
REPLICATED = 0.5
# In a large cohort any trifle is significant.
_MATERIAL_EXCESS = 1.03
_LEADING = 4


@dataclass(frozen=True)
class Sample:
    """The rows in which subtypes are sought."""

    #: Principal components of the scores, leading one first.
    points: np.ndarray
    #: The axes of those components, with a row for each score.
    axes: np.ndarray
    #: The least noise variance that each score is taken to have.
    floors: np.ndarray
    #: Each row's patient. The even and the odd are the two halves.
    patients: np.ndarray
    #: Returns the same components of rows from tables without subtypes.
    draw_null: Callable[[], np.ndarray]


class Finding(NamedTuple):
    #: It may use only the leading components.
    mixture: Mixture
    grouping: Grouping
    evidence: Evidence


def find_subtypes(sample: Sample, fewest_patients: float) -> Finding:
    """Return the subtypes that beat the null and recur in halves. One subtype means none."""
    null, axes = cache(sample.draw_null), sample.axes
    floor = (axes.T * sample.floors) @ axes
    whole = _search(sample, floor, Criterion(floor, 0.1, 0.8), null, fewest_patients)
    if whole.grouping.n_subtypes > 1 or len(whole.grouping.nodes) > 2:
        return whole
    # A faint structure cannot pay for means in every dimension, but may show in the leading ones.
    # Those average over many variables, so that discrete levels need little blurring there.
    floor = floor[:_LEADING, :_LEADING].copy()
    faint = _search(sample, floor, Criterion(0.2 * floor, 0.0, 0.4), null, fewest_patients)
    return faint if faint.grouping.n_subtypes > 1 else whole


def _search(
    sample: Sample,
    floor: np.ndarray,
    criterion: Criterion,
    null: Callable[[], np.ndarray],
    fewest_patients: float,
) -> Finding:
    width, patients = len(floor), sample.patients
    points, axes = np.ascontiguousarray(sample.points[:, :width]), sample.axes[:, :width]
    n_patients = int(patients.max()) + 1
    mixture = by_bic(points, criterion, n_patients)
    links = Links(mixture, points, floor, n_patients / len(points))
    grouping = group(mixture, links, first_nodes(mixture, links, axes))
    undivided = group(mixture, links, [tuple(range(len(mixture.means)))])
    if grouping.n_subtypes == 1 and len(grouping.nodes) < 3:
        return Finding(mixture, undivided, Evidence.of_none())

    halves = Halves(points, criterion, patients, null()[:, :width], mixture)
    memberships = mixture.expect(points)[0]

    def judge(grouping: Grouping) -> tuple[Evidence, np.ndarray]:
        labels = (grouping.members @ memberships).argmax(axis=0)
        sizes = [len(np.unique(patients[labels == each])) for each in range(grouping.n_subtypes)]
        return halves.judge(labels, grouping.n_subtypes), np.array(sizes)

    evidence, sizes = judge(grouping)
    if (p_value := evidence.p_value) > ALPHA_OVERALL:
        return Finding(mixture, undivided, Evidence.of_none(p_value))
    while not (is_real := _are_real(evidence, n_patients) & (sizes >= fewest_patients))[1:].all():
        is_real[0] = True  # The core, or the largest, is what the others stand out from.
        weakest = np.where(is_real, np.inf, evidence.replication - evidence.p_values).argmin()
        rejected = np.flatnonzero(grouping.labels == weakest).tolist()
        grouping = group(mixture, links, absorbed(mixture, grouping.nodes, rejected))
        evidence, sizes = judge(grouping)
    if grouping.n_subtypes == 1:  # Whatever beat the null, a single curve explains it.
        return Finding(mixture, grouping, Evidence.of_none())
    return Finding(mixture, grouping, evidence._replace(p_value=p_value))


def _are_real(evidence: Evidence, n_patients: int) -> np.ndarray:
    alpha = ALPHA_EACH if n_patients < _MANY_PATIENTS else ALPHA_OVERALL
    beats_null = (evidence.p_values <= alpha) & (evidence.excess >= _MATERIAL_EXCESS)
    return beats_null & (evidence.replication >= REPLICATED)
