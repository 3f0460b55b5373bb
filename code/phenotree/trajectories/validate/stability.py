"""Which branches are real, and how sure is each patient's place? Refit the chain and see."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from phenotree.core.errors import check_number
from phenotree.core.parallel import parallel_map
from phenotree.core.seeds import draw_seed, stream
from phenotree.geometry.tree.placement import project
from phenotree.learning.splits import resample_groups
from phenotree.trajectories.fit.chain import Chain
from phenotree.trajectories.fit.geometry import Geometry
from phenotree.trajectories.fit.roots import RootRule
from phenotree.trajectories.fit.screening import Rows, Screening

_MOST_ROWS = 5_000
# Two segments are the same if this proportion of the rows in either is in both.
_SAME_SEGMENT = 0.5


@dataclass(frozen=True)
class Stability[Model]:
    """The answers of `TrajectoryModel.stability`. All describe `model`."""

    #: A copy of the fitted model, without its unsupported branches.
    model: Model = field(repr=False)
    #: For each segment, the proportion of refits that have it.
    support: pd.Series
    #: The support of each segment that was removed.
    removed: list[float]
    #: For each row: `p_segment_1` and so on, `pseudotime_low` and `pseudotime_high`.
    patients: pd.DataFrame = field(repr=False)
    #: For each refit, its leaves, its segments, and its pseudotime's rank correlation with ours.
    refits: pd.DataFrame = field(repr=False)


class RefitInputs(NamedTuple):
    """What a refit needs."""

    screening: Screening
    rows: Rows
    #: The rows that may shape a tree.
    fits: np.ndarray
    root_rule: RootRule


class Refit(NamedTuple):
    """Where one refit puts every row of the cohort."""

    segments: np.ndarray
    #: Pseudotime as a proportion of the rows, since refits differ in their units.
    ranks: np.ndarray
    n_leaves: int
    n_segments: int


def refit_many(chain: Chain, inputs: RefitInputs, count: int, n_jobs: int | None) -> list[Refit]:
    check_number("n_resamples", count, 2, whole=True)
    return parallel_map(
        partial(_refit, chain.suited_to(inputs.rows.codes), inputs), range(count), n_jobs
    )


def drop_unsupported(
    geometry: Geometry, points: np.ndarray, refits: list[Refit], min_support: float
) -> tuple[Geometry, list[float]]:
    """Remove the weakest segment and judge again, since the pieces that it split now rejoin.

    Subtypes stay, since each has passed its own test and recurred in halves.
    """
    removed: list[float] = []
    while geometry.subtypes is None and len(geometry.skeleton.forks):
        supports = support(
            geometry.edge_segments[project(points, geometry.skeleton).edge],
            refits,
            geometry.edge_segments.max(),
        )
        if supports.min() >= min_support:
            break
        removed.append(float(supports.min()))
        # A spurious fork also weakens the real segments around it, so the smallest goes first.
        geometry = geometry.without(int(supports.index[supports < min_support].max()), points)
    return geometry, removed


def support(segments: np.ndarray, refits: list[Refit], count: int) -> pd.Series:
    """Return the proportion of refits in which each segment has a twin, by Jaccard's index."""
    found = np.zeros(count)
    for refit in refits:
        both = _overlap(segments, refit.segments, count)
        either = both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both
        # Half of a curve is no branch, however well it overlaps one.
        is_alike = (refit.n_segments > 1) == (count > 1)
        found += is_alike & ((both / np.maximum(either, 1)).max(axis=1) >= _SAME_SEGMENT)
    return pd.Series(
        found / len(refits), pd.RangeIndex(1, count + 1, name="segment"), name="support"
    )


def summarise[Model](
    model: Model, placed: pd.DataFrame, count: int, refits: list[Refit], removed: list[float]
) -> Stability[Model]:
    """Set the refits beside `placed`, the rows on a model that has `count` segments."""
    segments, times = placed["segment"].to_numpy(), placed["pseudotime"].to_numpy()
    chances = np.zeros((len(placed), count))
    for refit in refits:
        both = _overlap(segments, refit.segments, count)
        twins = both.argmax(axis=0)
        chances[np.arange(len(placed)), twins[refit.segments - 1]] += 1 / len(refits)
    ranks = pd.DataFrame(np.transpose([refit.ranks for refit in refits]), placed.index)
    # A refit in which a row has no pseudotime leaves that row where it is.
    ours = pd.Series(_ranks(times), placed.index)
    bounds = np.quantile(ranks.where(ranks.notna(), ours, axis="index"), [0.025, 0.975], axis=1)
    ordered = np.sort(times[~np.isnan(times)])
    low, high = (
        np.interp(bounds, np.linspace(0, 1, len(ordered)), ordered) if len(ordered) else bounds
    )
    patients = pd.DataFrame(
        chances, placed.index, [f"p_segment_{number}" for number in range(1, count + 1)]
    )
    return Stability(
        model,
        support(segments, refits, count),
        removed,
        patients.assign(
            pseudotime_low=np.minimum(low, times), pseudotime_high=np.maximum(high, times)
        ),
        pd.DataFrame(
            {
                "leaves": [refit.n_leaves for refit in refits],
                "segments": [refit.n_segments for refit in refits],
                "agreement": [ours.corr(ranks[number], min_periods=3) for number in ranks],
            }
        ),
    )


def _refit(chain: Chain, inputs: RefitInputs, number: int) -> Refit:
    rng = stream(chain.random_state, "bootstrap", number)
    fitting = np.flatnonzero(inputs.fits)
    rows = fitting[resample_groups(inputs.rows.patients[fitting], _MOST_ROWS, rng)]
    if chain.min_segment_size:
        chain = replace(
            chain, min_segment_size=max(1, chain.min_segment_size * len(rows) // len(fitting))
        )
    geometry = replace(chain, random_state=draw_seed(rng), engine="native").run(
        inputs.screening, inputs.rows.take(rows), draw=True
    )
    points = geometry.embedding.draw(inputs.rows.codes, rng)
    rule = inputs.root_rule.among(rows)
    root, _ = rule.choose(geometry, points[rows], anywhere=chain.n_nodes is None)
    position = geometry.place(geometry.rooted(root), points, np.isnan(inputs.rows.codes))
    return Refit(
        position.segment.astype(np.int16),
        _ranks(position.pseudotime),
        len(geometry.skeleton.leaves),
        int(geometry.edge_segments.max()),
    )


def _overlap(ours: np.ndarray, theirs: np.ndarray, count: int) -> np.ndarray:
    """Count the rows in each pair of segments, which are numbered from 1."""
    width = int(theirs.max())
    return np.bincount((ours - 1) * width + theirs - 1, minlength=count * width).reshape(
        count, width
    )


def _ranks(times: np.ndarray) -> np.ndarray:
    count = np.count_nonzero(~np.isnan(times))
    return ((rankdata(times, nan_policy="omit") - 1) / max(count - 1, 1)).astype(np.float32)
