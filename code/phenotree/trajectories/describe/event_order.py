"""The order in which markers become abnormal along each trajectory."""

from collections.abc import Hashable
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import isotonic_regression
from scipy.special import ndtri

from phenotree.core.errors import InputError, check_number
from phenotree.core.seeds import stream
from phenotree.learning.splits import resample_groups
from phenotree.trajectories.describe.measures import is_demographic
from phenotree.trajectories.describe.paths import rows_along, stretched_ranks
from phenotree.trajectories.fit.geometry import Geometry
from phenotree.trajectories.fit.routes import Position, Routes
from phenotree.trajectories.fit.screening import Rows, Screening

#: A marker is abnormal once its mean is this many of normal patients' SDs from theirs.
ABNORMAL = 1.0
NO_TRAJECTORY = (
    "There is no trajectory: the subtypes are separate clusters, and no patients lie on the way "
    "from the root's to another. So no pseudotime, and no order of events, can be told."
)
COLUMNS = [
    "trajectory", "marker", "direction", "position", "position_low", "position_high",
    "onset", "onset_low", "onset_high", "support",
]  # fmt: skip
_MOST_ROWS, _MOST_MARKERS, _MOST_BINS, _ROWS_PER_BIN = 20_000, 20, 40, 10
_LEAST_SUPPORT, _ALPHA = 0.8, 0.01
# Without controls or a core, normal is this proportion of the rows, nearest to the root.
_NEAR_ROOT, _FEWEST_NORMAL = 0.15, 20
# A finding that no normal patient has would otherwise be infinitely abnormal.
_LEAST_DISCRETE_SPREAD = 0.5


class _Markers(NamedTuple):
    names: list[Hashable]
    #: Observed scores, less any covariates.
    values: np.ndarray
    least_spreads: np.ndarray

    def deviations(self, means: np.ndarray, normal_weights: np.ndarray) -> np.ndarray:
        """Express means in the standard deviations of the normal rows, from their mean."""
        values, weights = self.values[normal_weights > 0], normal_weights[normal_weights > 0]
        counts = weights @ ~np.isnan(values)
        with np.errstate(divide="ignore", invalid="ignore"):
            centres = weights @ np.nan_to_num(values) / counts
            spreads = np.sqrt(weights @ np.nan_to_num(values - centres) ** 2 / (counts - 1))
            return (means - centres) / np.maximum(spreads, self.least_spreads)


def event_order(
    screening: Screening,
    geometry: Geometry,
    routes: Routes,
    rows: Rows,
    n_resamples: int,
    seed: int | None,
) -> pd.DataFrame:
    """Return `TrajectoryModel.event_order`."""
    check_number("n_resamples", n_resamples, 20, whole=True)
    if not routes.trajectories():
        raise InputError(NO_TRAJECTORY)
    rows = rows.take(screening.fits(rows.codes)).thinned(_MOST_ROWS)
    if len(rows.codes) < 2 * _FEWEST_NORMAL:
        raise InputError(
            f"An order of events needs {2 * _FEWEST_NORMAL} rows that are complete enough to "
            f"place, and the table has {len(rows.codes)}."
        )
    points = geometry.embedding.embed(rows.codes).points
    position = geometry.place(routes, points, np.isnan(rows.codes))
    markers = _markers(screening, geometry, rows.codes)
    is_normal = rows.is_control if rows.is_control.any() else _at_root(geometry, routes, position)
    if not markers.names:
        return pd.DataFrame(columns=COLUMNS)
    rng, count = stream(seed, "event order"), len(points)
    weights = np.array(
        [np.ones(count)]
        + [
            np.bincount(resample_groups(rows.patients, count, rng), minlength=count)
            for _ in range(n_resamples)
        ]
    )
    tables = [
        _order(markers, is_normal, np.where(on, position.pseudotime, np.nan), weights, rng).assign(
            trajectory=name
        )
        for name, on in rows_along(routes, position.projection.edge, position.pseudotime).items()
        if on.sum() >= 2 * _ROWS_PER_BIN
    ]
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
    chances = table.filter(like="p_position_").fillna(0)
    return pd.concat([table[COLUMNS], chances], axis="columns")


def _markers(screening: Screening, geometry: Geometry, codes: np.ndarray) -> _Markers:
    columns, embedding = screening.schema.columns, geometry.embedding
    starts, stops = np.transpose([(each.start, each.stop) for each in embedding.quantifier.blocks])
    scores = embedding.scores(codes)
    observed = np.where(np.isnan(codes).repeat(stops - starts, axis=1), np.nan, scores)
    chosen = [
        index
        for index, column in enumerate(columns)
        if column.kind != "nominal"
        and index not in screening.covariates
        and not is_demographic(column.name)
    ]
    chosen = list(compress(chosen, _goes_with_another(observed, starts[chosen])))
    is_discrete = [columns[index].kind != "continuous" for index in chosen]
    return _Markers(
        [columns[index].name for index in chosen],
        observed[:, starts[chosen]],
        _LEAST_DISCRETE_SPREAD * scores[:, starts[chosen]].std(axis=0) * is_discrete + 1e-9,
    )


def _goes_with_another(scores: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """A curve may bend through a variable that is only noise, which would then seem to change."""
    centred = np.nan_to_num(scores - np.nan_to_num(pd.DataFrame(scores).mean()))
    centred /= np.linalg.norm(centred, axis=0) + 1e-12
    correlations = np.abs(centred[:, tested].T @ centred)
    correlations[np.arange(len(tested)), tested] = 0
    return correlations.max(axis=1) * np.sqrt(len(scores)) > -ndtri(_ALPHA / 2 / scores.shape[1])


def _at_root(geometry: Geometry, routes: Routes, position: Position) -> np.ndarray:
    if routes.root == geometry.core:
        return position.segment == 1
    count = max(round(_NEAR_ROOT * len(position.segment)), _FEWEST_NORMAL)
    return np.argsort(np.argsort(position.pseudotime, kind="stable")) < count


def _order(
    markers: _Markers,
    is_normal: np.ndarray,
    times: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Order the markers of one trajectory, by the rows' own `weights` and then each resample's."""
    bins = _bins(times)
    moments = bins @ np.nan_to_num(times) / bins.sum(axis=1)
    seen, values = ~np.isnan(markers.values), np.nan_to_num(markers.values)

    def profile(row_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weighted = bins * row_weights
        counts = weighted @ seen
        means = weighted @ values / np.maximum(counts, 1e-12)
        return markers.deviations(means, row_weights * is_normal).T, counts.T

    deviations, counts = profile(weights[0])
    rises, falls = (
        np.array([_rising(*each)[-1] for each in zip(sign * deviations, counts, strict=True)])
        for sign in (1, -1)
    )
    signs, heights = np.where(rises >= falls, 1, -1), np.maximum(rises, falls)
    chosen = np.argsort(-heights, kind="stable")[: min(_MOST_MARKERS, (heights >= ABNORMAL).sum())]
    onsets = np.array([
        [_onset(moments, _rising(signs[i] * deviations[i], counts[i])) for i in chosen]
        for deviations, counts in map(profile, weights)
    ])  # fmt: skip
    support = np.isfinite(onsets[1:]).mean(axis=0)
    kept = np.flatnonzero(support >= _LEAST_SUPPORT)
    kept = kept[np.argsort(onsets[0, kept], kind="stable")]
    chosen, onset, resampled = chosen[kept], onsets[0, kept], onsets[1:, kept]
    # Markers that are abnormal from the start, or never, tie. Their order is left to chance.
    positions = 1 + np.lexsort([rng.random(resampled.shape), resampled]).argsort(axis=1)
    numbers = np.arange(1, len(kept) + 1)
    low, high = np.quantile([positions, resampled], [0.025, 0.975], axis=1, method="nearest")
    return pd.DataFrame({
        "marker": pd.Series([markers.names[index] for index in chosen], dtype=object),
        "direction": np.where(signs[chosen] > 0, "high", "low"),
        "position": numbers,
        "position_low": low[0].astype(int),
        "position_high": high[0].astype(int),
        "onset": onset,
        "onset_low": low[1],
        "onset_high": high[1],
        "support": support[kept],
        **{f"p_position_{number}": (positions == number).mean(axis=0) for number in numbers},
    })  # fmt: skip


def _bins(times: np.ndarray) -> sparse.csr_array:
    """Group the rows that have a time into a (bins, rows) matrix, with no bin of only a few."""
    rows = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    marks = np.linspace(1, len(rows), _MOST_BINS + 1)[1:-1]
    cuts = [0]
    for cut in np.searchsorted(stretched_ranks(times[rows]), marks):
        if cuts[-1] + _ROWS_PER_BIN <= cut <= len(rows) - _ROWS_PER_BIN:
            cuts.append(cut)
    return sparse.csr_array((np.ones(len(rows)), rows, [*cuts, len(rows)]), (len(cuts), len(times)))


def _rising(deviations: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Fit a curve that never falls. A bin in which the marker was not measured has no say."""
    known = np.flatnonzero((counts > 0) & np.isfinite(deviations))
    if not len(known):
        return np.zeros(len(counts))
    curve = isotonic_regression(deviations[known], weights=counts[known]).x
    return np.interp(np.arange(len(counts)), known, curve)


def _onset(moments: np.ndarray, curve: np.ndarray) -> float:
    return float(np.interp(ABNORMAL, curve, moments, right=np.inf))
