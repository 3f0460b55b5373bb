"""A random forest for yes/no labels, built to be tuned out of bag hundreds of times.

It is Breiman's (2001) forest on binned features. Missing values go down whichever side of a split
fits better. Every node keeps its size and its positives, so one grown forest also answers for
every larger minimum node size. A tree also takes labels that are any small whole numbers, for the
split with the least Gini impurity is the one with the least variance.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import boolean, njit
from numba.extending import intrinsic

_BINS = 63
_MISSING = _BINS
_LOW = (1 << 32) - 1


class Nodes(NamedTuple):
    """One tree. A node's children are neighbours, and a leaf's `left` is 0."""

    feature: np.ndarray
    #: Bins up to this one go left.
    threshold: np.ndarray
    missing_go_left: np.ndarray
    left: np.ndarray
    size: np.ndarray
    positives: np.ndarray


class BinnedRows(NamedTuple):
    """Features as bin numbers, with the bins' edges."""

    bins: np.ndarray
    edges: list[np.ndarray]

    @classmethod
    def of(cls, rows: np.ndarray, smallest_bin: int = 1) -> BinnedRows:
        edges = [_edges(column, smallest_bin) for column in np.sort(rows, axis=0).T]
        return cls(np.empty(0), edges).like(rows)

    def like(self, rows: np.ndarray) -> BinnedRows:
        """Bin other rows by the same edges."""
        bins = np.empty(rows.shape[::-1], dtype=np.uint8)
        for feature, (edges, column) in enumerate(zip(self.edges, rows.T, strict=True)):
            bins[feature] = np.where(np.isnan(column), _MISSING, np.searchsorted(edges, column))
        return BinnedRows(bins, self.edges)


class Forest:
    """Grow trees on `rows`. Predictions have a column for each of the rising `node_sizes`.

    A node with fewer rows than the node size is not split. Rows of one group enter or leave a
    bootstrap sample together, so that `out_of_bag` is honest about unseen groups. With a
    `smallest_leaf`, a row drawn twice counts once, so that each leaf has so many different rows.
    """

    def __init__(
        self,
        rows: BinnedRows,
        labels: np.ndarray,
        *,
        groups: np.ndarray,
        n_trees: int,
        max_features: int,
        node_sizes: Sequence[int],
        rng: np.random.Generator,
        smallest_leaf: int = 1,
    ) -> None:
        self.node_sizes = np.array(node_sizes, dtype=np.int64)
        groups = np.unique(groups, return_inverse=True)[1]
        count, labels = groups.max() + 1, labels.astype(np.int32)
        votes, voters = np.zeros((len(labels), len(node_sizes))), np.zeros(len(labels))
        self.trees = []
        for _ in range(n_trees):
            weights = np.bincount(rng.integers(count, size=count), minlength=count)[groups]
            weights = np.minimum(weights, 1) if smallest_leaf > 1 else weights
            tree = grow_tree(rows, labels, weights, max_features, node_sizes[0], rng, smallest_leaf)
            self.trees.append(tree)
            _vote(rows.bins, np.flatnonzero(weights == 0), tree, self.node_sizes, votes)
            voters += weights == 0
        never_out = (voters == 0)[:, None]
        self.out_of_bag = np.where(never_out, labels.mean(), votes / (voters[:, None] + never_out))

    def predict(self, rows: BinnedRows) -> np.ndarray:
        """Return each row's probability of being positive."""
        return mean_vote(self.trees, rows, self.node_sizes)


def grow_tree(
    rows: BinnedRows,
    labels: np.ndarray,
    weights: np.ndarray,
    max_features: int,
    node_size: int,
    rng: np.random.Generator,
    smallest_leaf: int = 1,
) -> Nodes:
    """Grow one tree, in which each row counts as often as its whole weight says."""
    room = np.zeros((len(Nodes._fields), 2 * len(labels) + 1), dtype=np.int32)
    # A row's weight and its weighted label share a word, so that one addition counts both.
    labels = labels.astype(np.int64)
    loads = weights.astype(np.int64) * ((1 << 32) + labels)
    used = _grow(
        rows.bins, labels, loads, np.flatnonzero(weights).astype(np.uint32), max_features,
        node_size, smallest_leaf, rng.integers(1, 2**63, 1, dtype=np.uint64), Nodes(*room),
    )  # fmt: skip
    return Nodes(*room[:, :used].copy())


def mean_vote(trees: Sequence[Nodes], rows: BinnedRows, node_sizes: np.ndarray) -> np.ndarray:
    everyone = np.arange(rows.bins.shape[1])
    votes = np.zeros((len(everyone), len(node_sizes)))
    for tree in trees:
        _vote(rows.bins, everyone, tree, node_sizes, votes)
    return votes / len(trees)


def edges_after(ordered: np.ndarray, places: np.ndarray, smallest_bin: int) -> np.ndarray:
    """Cut halfway after each of the rising `places`, unless that would leave a bin too small."""
    kept = [-1]
    for place in places.tolist():
        if kept[-1] + smallest_bin <= place < len(ordered) - smallest_bin:
            kept.append(place)
    places = np.array(kept[1:], dtype=int)
    return (ordered[places] + ordered[places + 1]) / 2


def _edges(ordered: np.ndarray, smallest_bin: int) -> np.ndarray:
    ordered = ordered[~np.isnan(ordered)]
    steps = np.flatnonzero(np.diff(ordered))
    if len(steps) >= _BINS:
        # Both sides of each quantile's value, so that an imputed constant gets its own bin.
        after = np.searchsorted(steps, np.linspace(0, len(ordered), _BINS - 7)[1:-1])
        after, repeats = np.unique(np.minimum(after, len(steps) - 1), return_counts=True)
        steps = steps[np.union1d(after, np.maximum(after[repeats > 1] - 1, 0))]
    return edges_after(ordered, steps, smallest_bin)


@njit(cache=True, nogil=True, error_model="numpy")
def _grow(
    bins: np.ndarray,
    labels: np.ndarray,
    loads: np.ndarray,
    rows: np.ndarray,
    max_features: int,
    node_size: int,
    smallest_leaf: int,
    random: np.ndarray,
    tree: Nodes,
) -> int:
    """Grow one tree breadth first, reordering `rows` so that each node's are together."""
    spans = np.empty((len(tree.left), 2), dtype=np.int64)
    features = np.arange(len(bins))
    histogram = np.zeros(_BINS + 1, dtype=np.int64)
    spans[0, 0], spans[0, 1] = 0, len(rows)
    node, count = 0, 1
    while node < count:
        start, stop = spans[node, 0], spans[node, 1]
        total, is_mixed = 0, False
        for row in rows[start:stop]:
            total += loads[row]
            is_mixed |= labels[row] != labels[rows[start]]
        size, positives = total >> 32, total & _LOW
        tree.size[node], tree.positives[node], tree.left[node] = size, positives, 0
        best, tried, drawn = 0.0, 0, 0
        # A feature that is constant in this node does not count as tried.
        while size >= node_size and is_mixed and tried < max_features and drawn < len(bins):
            pick = drawn + _next_below(random, len(bins) - drawn)
            feature = features[pick]
            features[pick], features[drawn] = features[drawn], feature
            drawn += 1
            occupied = np.uint64(0)
            for row in rows[start:stop]:
                histogram[bins[feature, row]] += loads[row]
                occupied |= np.uint64(1) << np.uint64(bins[feature, row])
            purity, threshold, missing_go_left = _best_split(
                histogram, occupied, total, smallest_leaf
            )
            tried += purity > 0
            if purity > best:
                best, tree.feature[node] = purity, feature
                tree.threshold[node], tree.missing_go_left[node] = threshold, missing_go_left
        if best > 0:
            middle = start
            for position in range(start, stop):
                row = rows[position]
                rows[position], rows[middle] = rows[middle], row
                middle += _goes_left(bins[tree.feature[node], row], tree, node)
            spans[count, 0], spans[count, 1] = start, middle
            spans[count + 1, 0], spans[count + 1, 1] = middle, stop
            tree.left[node] = count
            count += 2
        node += 1
    return count


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _best_split(
    histogram: np.ndarray, occupied: np.uint64, total: int, smallest_leaf: int
) -> tuple[float, int, bool]:
    """Return the split with the least Gini impurity, and leave the histogram empty.

    Its purity is 0 if the feature is constant. `occupied` has a bit for each bin that has rows.
    """
    size, positives = total >> 32, total & _LOW
    missing, histogram[_MISSING] = histogram[_MISSING], 0
    occupied &= ~(np.uint64(1) << np.uint64(_MISSING))
    best, threshold, missing_go_left = 0.0, 0, False
    below = 0
    while occupied:
        level: Any = _trailing_zeros(occupied)
        occupied &= occupied - np.uint64(1)
        below += histogram[level]
        histogram[level] = 0
        for with_missing in range(1 + (missing > 0)):
            load = below + with_missing * missing
            left_size, left = load >> 32, float(load & _LOW)
            if smallest_leaf <= left_size <= size - smallest_leaf:
                purity = left**2 / left_size + (positives - left) ** 2 / (size - left_size)
                if purity > best:
                    # Halfway to the next bin that has rows, as a split on raw values would be.
                    above = _trailing_zeros(occupied) if occupied else np.uint64(_MISSING)
                    best, threshold = purity, int(np.int64(level) + np.int64(above) - 1) // 2
                    missing_go_left = with_missing == 1 if missing else 2 * left_size > size
    return best, threshold, missing_go_left


@njit(cache=True, nogil=True, error_model="numpy")
def _vote(
    bins: np.ndarray, rows: np.ndarray, tree: Nodes, node_sizes: np.ndarray, votes: np.ndarray
) -> None:
    for row in rows:
        node = 0
        for column in range(len(node_sizes) - 1, -1, -1):
            while tree.left[node] and tree.size[node] >= node_sizes[column]:
                node = tree.left[node] + 1 - _goes_left(bins[tree.feature[node], row], tree, node)
            votes[row, column] += tree.positives[node] / tree.size[node]


@njit(cache=True, nogil=True)
def leaf_numbers(bins: np.ndarray, trees: Nodes, starts: np.ndarray) -> np.ndarray:
    """Return each row's leaf in each of the trees that stand end to end from `starts`."""
    leaves = np.empty((len(starts), bins.shape[1]), dtype=np.int32)
    for tree, start in enumerate(starts):
        for row in range(bins.shape[1]):
            node = start
            while trees.left[node]:
                side = 1 - _goes_left(bins[trees.feature[node], row], trees, node)
                node = start + trees.left[node] + side
            leaves[tree, row] = node
    return leaves


@njit(cache=True, nogil=True, inline="always")
def _goes_left(level: int, tree: Nodes, node: int) -> int:
    return (level <= tree.threshold[node]) | ((level == _MISSING) & tree.missing_go_left[node])


@njit(cache=True, nogil=True, inline="always")
def _next_below(state: np.ndarray, limit: int) -> int:
    """Advance Marsaglia's xorshift generator."""
    state[0] ^= state[0] << np.uint64(13)
    state[0] ^= state[0] >> np.uint64(7)
    state[0] ^= state[0] << np.uint64(17)
    return np.int64(state[0] >> np.uint64(32)) * limit >> 32  # type: ignore[return-value]


@intrinsic
def _trailing_zeros(typing_context: Any, bits: Any = None) -> Any:
    """Count the zeros below the lowest bit that is set, in one machine instruction."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(boolean, False))

    return bits(bits), emit
