import numpy as np
import pytest

from phenotree.geometry.tree.layout import metro_layout
from phenotree.geometry.tree.placement import place_softly, project
from phenotree.geometry.tree.skeleton import Skeleton
from phenotree.geometry.tree.tidying import extend, prune, segment_sizes, subdivide, tidy

#                6
#                5
# 0 -- 1 -- 2 -- 3 -- 4 -- 8, with the twig 7 hanging from 1
NODES = np.array([[0, 0], [1, 0], [2, 0], [3, 0], [4, 0], [3, 1], [3, 2], [1, -1], [5, 0.0]])
TREE = Skeleton(NODES, np.array([[0, 1], [1, 2], [2, 3], [3, 4], [3, 5], [5, 6], [1, 7], [4, 8]]))
TRUNK = np.column_stack([np.linspace(-1, 5.5, 200), np.zeros(200)])


def test_segments_run_between_leaves_and_forks():
    segments = {frozenset(segment) for segment in TREE.segments()}
    assert segments == set(map(frozenset, [{0, 1}, {1, 7}, {1, 2, 3}, {3, 4, 8}, {3, 5, 6}]))


def test_distances_follow_the_edges():
    assert TREE.distances()[7].tolist() == [2, 1, 2, 3, 4, 4, 5, 0, 5]


def test_rows_project_on_their_nearest_point():
    projection = project(np.array([[1.75, 0.5], [3.2, 1.5], [9, 3]]), TREE)
    assert projection.edge.tolist() == [1, 5, 7]
    np.testing.assert_allclose(projection.fraction, [0.75, 0.5, 1])
    np.testing.assert_allclose(projection.distance, [0.5, 0.2, 5])


def test_soft_placement_is_the_weighted_mean_over_edges():
    corner = Skeleton(np.array([[0, 0], [2, 0], [2, 2.0]]), np.array([[0, 1], [1, 2]]))
    depths = corner.distances()[0][corner.edges][:, :, None]
    _, soft = place_softly(np.array([[1.0, 0.5]]), corner, depths, variance=0.5)
    weights = np.exp([-0.25, -1.0])
    assert soft[0, 0] == pytest.approx(weights @ [1.0, 2.5] / weights.sum())


def test_pruning_removes_the_emptier_twig_and_keeps_real_branches():
    pruned = prune(TREE, TRUNK)
    assert sorted(pruned.nodes[pruned.leaves].tolist()) == [[0, 0], [3, 2], [5, 0]]


def test_extension_reaches_the_farthest_overhanging_row():
    extended = extend(TREE, TRUNK)
    assert extended.nodes[len(NODES) :].tolist() == [[-1, 0], [5.5, 0]]
    depths = project(TRUNK, extended).interpolate(extended, extended.distances()[len(NODES)])
    np.testing.assert_allclose(depths, TRUNK[:, 0] + 1, atol=1e-9)


@pytest.mark.parametrize(("smallest", "segments"), [(8, 3), (9, 1)])
def test_a_segment_below_the_minimum_size_is_removed(smallest, segments):
    rows = np.vstack([TRUNK, np.tile([3, 1.5], (8, 1))])
    sizes = segment_sizes(tidy(TREE, rows, smallest), rows)
    assert len(sizes) == segments
    assert sizes.sum() == 208


def test_subdividing_adds_nodes_and_keeps_the_shape():
    finer = subdivide(TREE)
    assert len(finer.edges) > len(TREE.edges)
    np.testing.assert_allclose(finer.distances()[:9, :9], TREE.distances())


def test_the_layout_keeps_edge_lengths_and_nodes_apart():
    layout = metro_layout(TREE)
    lengths = np.linalg.norm(np.diff(layout[TREE.edges], axis=1), axis=2)
    np.testing.assert_allclose(lengths, 1, atol=0.15)
    assert (np.linalg.norm(layout[:, None] - layout, axis=2) + np.eye(9)).min() > 0.8
