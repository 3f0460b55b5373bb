"""Name groups of patients by what sets them apart."""

from collections.abc import Sequence

import numpy as np

from phenotree.stats.estimates import FEWEST_PATIENTS
from phenotree.trajectories.describe.measures import Measure

# Cohen's d or h. Below this a difference is too small to name a group by.
_NOTABLE = 0.3
# A finding names a group only if this proportion of the group has it.
_CHARACTERISTIC = 0.3
# Two measures this correlated say the same thing.
_SAME_THING = 0.7


def leading_features(
    measures: Sequence[Measure], groups: Sequence[np.ndarray], others: Sequence[np.ndarray]
) -> list[str]:
    """Return, for each group, its two largest differences from its comparison group."""
    features = defining_features(measures, groups, others, 2)
    return [
        ", ".join(each) or ("unremarkable" if other.any() else "all patients")
        for each, other in zip(features, others, strict=True)
    ]


def defining_features(
    measures: Sequence[Measure],
    groups: Sequence[np.ndarray],
    others: Sequence[np.ndarray],
    most: int,
) -> list[list[str]]:
    """Return phrases for each group's largest differences from its comparison group."""
    measures = [measure for measure in measures if measure.role == "variable"]
    if not measures:
        return [[] for _ in groups]
    values = np.column_stack([measure.values for measure in measures])
    seen = ~np.isnan(values)
    centre = np.nansum(values, axis=0) / np.maximum(seen.sum(axis=0), 1)
    centred = np.where(seen, values - centre, 0)
    deviation = np.sqrt((centred**2).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)) + 1e-300
    is_proportion = np.array([measure.is_proportion for measure in measures])

    def mean(rows: np.ndarray) -> np.ndarray:
        count = seen[rows].sum(axis=0)
        return centre + centred[rows].sum(axis=0) / np.where(count < FEWEST_PATIENTS, np.nan, count)

    names = []
    for group, other in zip(groups, others, strict=True):
        inside, outside = mean(group), mean(other)
        angles = np.arcsin(np.sqrt(np.clip([inside, outside], 0, 1)))
        effect = np.where(
            is_proportion, 2 * (angles[0] - angles[1]), (inside - outside) / deviation
        )
        effect[is_proportion & (np.where(effect > 0, inside, 1 - inside) < _CHARACTERISTIC)] = 0
        names.append(_distinct(measures, np.nan_to_num(effect), centred / deviation, most))
    return names


def _distinct(
    measures: Sequence[Measure], effect: np.ndarray, z: np.ndarray, most: int
) -> list[str]:
    chosen: dict[int, str] = {}
    for index in np.argsort(-np.abs(effect), kind="stable"):
        if abs(effect[index]) < _NOTABLE or len(chosen) == most:
            break
        phrase = measures[index].phrases[int(effect[index] < 0)]
        repeats = any(
            measures[index].column == measures[other].column
            or abs(np.mean(z[:, index] * z[:, other])) > _SAME_THING
            for other in chosen
        )
        if phrase and not repeats:
            chosen[index] = phrase
    return list(chosen.values())
