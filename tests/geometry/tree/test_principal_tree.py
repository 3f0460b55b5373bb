import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.base import clone

from phenotree.core.errors import InputError
from phenotree.geometry.tree.assignment import NOBODY, assign, new_assignment, new_nearest
from phenotree.geometry.tree.elastic import NO_NODE, Elasticity, Tree, edges_of, new_system, settle
from phenotree.geometry.tree.energy import elastic_energy
from phenotree.geometry.tree.estimator import PrincipalTree
from phenotree.geometry.tree.rows import rows_from_points


def cloud(n_rows, n_columns=3, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns))


def star(n_arms, n_rows=900, noise=0.03):
    """Noisy unit arms along the axes, so that the tips are the rows of the identity matrix."""
    rng = np.random.default_rng(0)
    along = np.eye(n_arms)[rng.integers(n_arms, size=n_rows)] * rng.random((n_rows, 1))
    return along + noise * rng.normal(size=along.shape)


def degrees(tree):
    return np.bincount(tree.edges_.ravel())


def assert_is_tree(nodes, edges, n_nodes):
    assert nodes.dtype == np.float64
    assert edges.dtype == np.int64
    assert len(nodes) == n_nodes
    assert edges.shape == (n_nodes - 1, 2)
    assert np.isfinite(nodes).all()
    graph = coo_array((np.ones(len(edges)), edges.T), shape=(n_nodes, n_nodes))
    assert connected_components(graph, directed=False)[0] == 1


def dense_solution(X, owner, edges, stretch, bend, branch_penalty):
    """Write each term of the energy as a line of one least-squares problem, and solve that."""
    unit = np.eye(len(edges) + 1)
    adjacency = sum(np.outer(unit[a], unit[b]) + np.outer(unit[b], unit[a]) for a, b in edges)
    degree = adjacency.sum(axis=1)
    springs = [
        np.sqrt(stretch + branch_penalty * max(degree[a] - 2, degree[b] - 2, 0))
        * (unit[a] - unit[b])
        for a, b in edges
    ]
    stars = np.sqrt(bend) * (unit - adjacency / degree[:, None])[degree > 1]
    design = np.vstack([unit[owner] / np.sqrt(len(X)), springs, stars])
    target = np.zeros((len(design), X.shape[1]))
    target[: len(X)] = X / np.sqrt(len(X))
    nodes = np.linalg.lstsq(design, target)[0]
    return nodes, np.square(design @ nodes - target).sum()


class TestEnergy:
    NODES = np.array([[0.0, 0], [2, 0], [0, 1], [-1, 0], [4, 1]])
    EDGES = np.array([[0, 1], [0, 2], [3, 0], [1, 4]])
    X = np.array([[0.0, 4], [2, -1]])

    @pytest.mark.parametrize(("radius", "misfit"), [(None, (9 + 1) / 2), (2, (4 + 1) / 2)])
    def test_by_hand(self, radius, misfit):
        stretching = (0.5 + 0.25) * (4 + 1 + 1) + 0.5 * 5
        bending = 3 * (2 / 9 + 1 / 4)
        energy = elastic_energy(
            self.X,
            self.NODES,
            self.EDGES,
            stretch=0.5,
            bend=3,
            branch_penalty=0.25,
            trimming_radius=radius,
        )
        assert energy == pytest.approx(misfit + stretching + bending)


class TestKernels:
    @pytest.mark.parametrize("n_columns", [1, 4, 7])
    def test_two_nearest_nodes_within_the_radius(self, n_columns):
        X, nodes = cloud(300, n_columns), cloud(9, n_columns, seed=1)
        squared_radius = n_columns / 2
        rows = rows_from_points(X, 1 / len(X), squared_radius)
        nearest = new_nearest(rows, len(nodes))
        assign(rows, nodes, nearest, new_assignment(rows, len(nodes)), with_second=True)

        distances = cdist(X, nodes, "sqeuclidean")
        expected = np.where(np.sort(distances) < squared_radius, distances.argsort(), NOBODY)
        assert_array_equal(nearest.first[: len(X)], expected[:, 0])
        assert_array_equal(nearest.second[: len(X)], expected[:, 1])
        assign(rows, nodes, nearest, new_assignment(rows, len(nodes)), with_second=False)
        assert_array_equal(nearest.first[: len(X)], expected[:, 0])

    @pytest.mark.parametrize(
        "parent",
        [
            [0],
            [0, 1, 2, 3, 4],
            [0, 0, 0, 0, 0],
            [0, 1, 1, 1, 1, 2, 2, 2, 5],
            np.random.default_rng(0).integers(np.arange(1, 40)),
        ],
        ids=["edge", "chain", "star", "nested stars", "random"],
    )
    def test_solver_matches_dense_least_squares(self, parent):
        X, n_nodes = cloud(60), len(parent) + 1
        tree = Tree(cloud(n_nodes, seed=1), np.array([NO_NODE, *parent], np.int64))
        elasticity = Elasticity(0.05, 0.3, 0.02)
        rows = rows_from_points(X, 1 / len(X), 100.0)
        assignment = new_assignment(rows, n_nodes)
        assign(rows, tree.nodes, new_nearest(rows, n_nodes), assignment, with_second=False)

        energy = settle(tree, assignment.moments, 100.0, elasticity, new_system(n_nodes, 3))

        nodes, least = dense_solution(X, assignment.owner, edges_of(tree), *elasticity)
        assert_allclose(tree.nodes, nodes, atol=1e-6)
        assert energy == pytest.approx(least)


class TestFit:
    def test_two_nodes_by_hand(self):
        # Nodes at ±y cost (1 − y)² + λ(2y)², which is least at y = 1 / (1 + 4λ).
        tree = PrincipalTree(n_nodes=2, stretch=0.25).fit([[-1], [1]])
        assert_allclose(np.sort(tree.nodes_.ravel()), [-0.5, 0.5])
        assert tree.energy_ == pytest.approx(0.5)

    @pytest.mark.parametrize("n_rows", [900, 20_000])
    def test_nodes_cannot_be_bettered_for_their_rows(self, n_rows):
        X = star(3, n_rows)
        tree = PrincipalTree(n_nodes=15).fit(X)
        _, least = dense_solution(X, tree.predict(X), tree.edges_, 0.05, 0.1, 0.01)
        assert tree.energy_ == pytest.approx(least, rel=1e-4)

    @pytest.mark.parametrize(("n_arms", "n_rows"), [(3, 900), (5, 900), (3, 20_000)])
    def test_planted_star_is_recovered(self, n_arms, n_rows):
        tree = PrincipalTree(n_nodes=30, stretch=0.01, bend=0.02).fit(star(n_arms, n_rows))
        leaves, forks = tree.nodes_[degrees(tree) == 1], tree.nodes_[degrees(tree) > 2]
        assert len(leaves) == n_arms
        assert cdist(np.eye(n_arms), leaves).min(axis=1).max() < 0.25
        assert np.linalg.norm(forks, axis=1).max() < 0.2

    def test_rare_branch_of_a_large_table_is_found(self):
        X = np.vstack([cloud(50_000), cloud(10) + np.array([300, 0, 0])])
        tree = PrincipalTree(n_nodes=10, stretch=1e-5, bend=1e-5, branch_penalty=0).fit(X)
        assert tree.nodes_[:, 0].max() > 250

    def test_curve_never_branches(self):
        tree = PrincipalTree(n_nodes=25, topology="curve").fit(star(5))
        assert all(np.bincount(edges.ravel()).max() <= 2 for _, edges in tree.path_)

    def test_path_holds_a_better_tree_at_each_size(self):
        X = star(4)
        tree = PrincipalTree(n_nodes=20).fit(X)
        for size, (nodes, edges) in zip(range(2, 21), tree.path_, strict=True):
            assert_is_tree(nodes, edges, size)
        energies = [elastic_energy(X, nodes, edges) for nodes, edges in tree.path_]
        assert (np.diff(energies) < 0).all()
        assert energies[-1] == tree.energy_

    @pytest.mark.parametrize("n_rows", [900, 20_000])
    def test_trimmed_outliers_do_not_pull(self, n_rows):
        clean = star(3, n_rows)
        X = np.vstack([1e7 * cloud(20), clean])
        options = {"n_nodes": 20, "trimming_radius": 0.5}
        tree, ideal = PrincipalTree(**options).fit(X), PrincipalTree(**options).fit(clean)
        assert cdist(tree.nodes_, clean).min(axis=1).max() < 0.2
        assert (degrees(tree) == 1).sum() == 3
        expected = (n_rows * ideal.energy_ + 20 * 0.5**2) / len(X)
        assert tree.energy_ == pytest.approx(expected, rel=0.02)

    @pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-200, 0), (1e100, -1e103)])
    def test_units_do_not_matter(self, scale, offset):
        X = star(3)
        plain, moved = (PrincipalTree(n_nodes=12).fit(A) for A in (X, X * scale + offset))
        assert_allclose((moved.nodes_ - offset) / scale, plain.nodes_, atol=1e-4)
        assert_array_equal(moved.predict(X * scale + offset), plain.predict(X))

    def test_constant_columns_change_nothing(self):
        X = star(3)
        padded = PrincipalTree(n_nodes=12).fit(np.column_stack([X, np.full((len(X), 2), 7.0)]))
        assert_allclose(padded.nodes_[:, :3], PrincipalTree(n_nodes=12).fit(X).nodes_)
        assert_allclose(padded.nodes_[:, 3:], 7)

    @pytest.mark.parametrize("topology", ["tree", "curve"])
    @pytest.mark.parametrize(
        ("X", "options"),
        [
            pytest.param(cloud(200, 1), {}, id="one column"),
            pytest.param(cloud(200, 200), {}, id="wide"),
            pytest.param(cloud(2), {}, id="two rows"),
            pytest.param(np.ones((30, 2)), {}, id="one distinct row"),
            pytest.param(np.ones((9000, 2)), {}, id="large, one distinct row"),
            pytest.param(np.repeat(cloud(4), 3000, axis=0), {}, id="large, four distinct rows"),
            pytest.param(cloud(5), {"stretch": 0, "bend": 0, "branch_penalty": 0}, id="limp"),
            pytest.param(cloud(200), {"stretch": 1e6, "bend": 1e6}, id="rigid"),
            pytest.param(cloud(200), {"trimming_radius": 1e-30}, id="all trimmed"),
            pytest.param(cloud(9000), {"trimming_radius": 1e-30}, id="large, all trimmed"),
            pytest.param(cloud(200), {"n_nodes": 3}, id="three nodes"),
            pytest.param(cloud(500), {"n_nodes": 200}, id="many nodes"),
        ],
    )
    def test_awkward_input_gives_a_tree_no_worse_than_a_point(self, X, options, topology):
        tree = PrincipalTree(**{"n_nodes": 12, "topology": topology, **options}).fit(X)
        assert_is_tree(tree.nodes_, tree.edges_, tree.n_nodes)
        assert tree.energy_ <= X.var(axis=0).sum() * (1 + 1e-9)

    def test_result_depends_on_the_seed_but_not_on_threads(self):
        X = cloud(100_000)
        one, three, reseeded = (
            PrincipalTree(n_nodes=8, **options).fit(X).nodes_
            for options in ({"n_jobs": 1}, {"n_jobs": 3}, {"random_state": 1})
        )
        assert_array_equal(one, three)
        assert not np.array_equal(one, reseeded)

    def test_concurrent_fits_match_serial_ones(self):
        def fit(seed):
            return PrincipalTree(n_nodes=15).fit(cloud(1000, seed=seed)).nodes_

        with ThreadPoolExecutor(4) as pool:
            assert_array_equal(list(pool.map(fit, range(8))), [fit(seed) for seed in range(8)])


class TestInterface:
    def test_any_layout_gives_the_same_tree_and_is_left_unchanged(self):
        X = np.asfortranarray(star(3))
        X.flags.writeable = False
        tree = PrincipalTree(n_nodes=10)
        assert_array_equal(clone(tree).fit(X).nodes_, tree.fit(pd.DataFrame(star(3))).nodes_)

    def test_predict_gives_the_nearest_node_and_matches_columns_by_name(self):
        table = pd.DataFrame(star(3), columns=["a", "b", "c"])
        tree = PrincipalTree(n_nodes=10).fit(table)
        assert_array_equal(
            tree.predict(table[["c", "a", "b"]]), cdist(table, tree.nodes_).argmin(1)
        )
        with pytest.raises(InputError, match=r"lacks columns .* 'b'"):
            tree.predict(table[["a", "c"]])
        with pytest.raises(InputError, match="2 columns, but the tree was fitted to 3"):
            tree.predict(cloud(5, 2))

    def test_predict_before_fit(self):
        with pytest.raises(InputError, match="Call fit first"):
            PrincipalTree().predict(cloud(5))

    @pytest.mark.parametrize(
        ("X", "message"),
        [
            ([[0, 1], [2, np.inf]], "inf in column 1, row 1"),
            (pd.DataFrame({"age": [1, None, 3]}, dtype="Int64"), "nan in column 'age', row 1"),
            (pd.DataFrame({"sex": ["f", "m"]}), "only numbers"),
            ([[0, 1]], "at least 2 rows"),
            ([0, 1, 2], "rows and columns"),
            ([[0], [1e200]], "Rescale"),
        ],
    )
    def test_bad_data(self, X, message):
        with pytest.raises(InputError, match=message):
            PrincipalTree().fit(X)

    @pytest.mark.parametrize(
        ("option", "value"),
        [
            ("n_nodes", 1),
            ("n_nodes", 2.5),
            ("stretch", -1),
            ("bend", np.nan),
            ("branch_penalty", "high"),
            ("trimming_radius", 0),
            ("topology", "circle"),
            ("engine", "fast"),
            ("random_state", -1),
            ("n_jobs", 0),
        ],
    )
    def test_bad_option(self, option, value):
        with pytest.raises(InputError, match=f"{option}.*{value}"):
            PrincipalTree(**{option: value}).fit(cloud(20))


class TestElpigraph:
    @pytest.mark.parametrize("topology", ["tree", "curve"])
    def test_native_energy_is_as_low(self, topology):
        pytest.importorskip("elpigraph")
        X = star(4, n_rows=300, noise=0.1) + 5
        peer, ours = (
            PrincipalTree(n_nodes=14, topology=topology, engine=engine).fit(X)
            for engine in ("elpigraph", "native")
        )
        assert_is_tree(peer.nodes_, peer.edges_, 14)
        assert 0.85 * peer.energy_ < ours.energy_ <= 1.005 * peer.energy_

    def test_absence_names_the_extra(self, monkeypatch):
        monkeypatch.setitem(sys.modules, "elpigraph", None)
        with pytest.raises(InputError, match=r'pip install ".\[elpigraph\]"'):
            PrincipalTree(engine="elpigraph").fit(cloud(20))
