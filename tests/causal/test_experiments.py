"""The graph simulator, and the experiments that are declared on it. All data are simulated."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import phenotree as pt
from phenotree.causal import Balance, Bernoulli, CausalGraph, CohortShift, Node, Selection
from phenotree.causal.balancing import balanced_rows, deconfounding_weights
from phenotree.causal.experiments.lasso import Tuning, fit_lasso
from phenotree.causal.experiments.published import PUBLISHED
from phenotree.causal.experiments.receptors import (
    ReceptorBatches,
    correct_by_batch,
    correct_by_carrier,
)
from phenotree.causal.experiments.remedies import breaking_points
from phenotree.causal.experiments.scenarios import make_scenario

GRAPH = CausalGraph(
    ill=Bernoulli({True: 0.82, False: 0.18}, "old"), old=Bernoulli(0.7), coin=Bernoulli(0.5)
)


def markers(rng, count, old, ill):
    return (
        rng.normal(size=(count, 5)) + np.outer(old, [4, 0, 0, 0, 0]) + np.outer(ill, np.eye(5)[1])
    )


def ageing(target_share):
    source = CausalGraph(**GRAPH.nodes, markers=Node(markers, "old", "ill"))
    target = source.replace(old=Bernoulli(target_share))
    return CohortShift(
        source=source, target=target, features="markers", outcome="ill", confounder="old", size=600
    )


def test_proportions_follow_the_laws_of_probability():
    drawn = GRAPH.sample(200_000)
    assert drawn["ill"].mean() == pytest.approx(0.7 * 0.82 + 0.3 * 0.18, abs=0.005)
    balanced = CausalGraph(**GRAPH.nodes, kept=Balance("ill")).sample(200_000)
    assert balanced["ill"].sum() == 100_000
    by_bayes = (0.574 / 0.628 + 0.126 / 0.372) / 2
    assert balanced["old"].mean() == pytest.approx(by_bayes, abs=0.005)


def test_an_intervention_is_not_an_observation():
    forced, plain = GRAPH.do(ill=True).sample(1000), GRAPH.sample(1000)
    assert forced["ill"].all()
    assert (forced["old"] == plain["old"]).all()
    assert GRAPH.do(old=False).sample(100_000)["ill"].mean() == pytest.approx(0.18, abs=0.005)


def test_selection_ties_causes_that_were_independent():
    agree = Selection(lambda old, coin: np.where(old == coin, 0.8, 0.2), "old", "coin")
    graph = CausalGraph(old=Bernoulli(0.5), coin=Bernoulli(0.5), kept=agree)
    for population, proportion in [(graph, 0.8), (graph.without("kept"), 0.5)]:
        drawn = population.sample(100_000)
        assert (drawn["old"] == drawn["coin"]).mean() == pytest.approx(proportion, abs=0.005)


def test_the_receptor_batches_have_the_published_counts():
    drawn = ReceptorBatches().source.sample(5000)
    for batch, counts in [(False, [400, 250, 375]), (True, [1600, 2250, 2125])]:
        found = [
            drawn[n][drawn["batch"] == batch].sum()
            for n in ("immune_motif", "binds", "batch_motif")
        ]
        assert found == pytest.approx(counts, abs=1)
    has_motif = drawn["receptor"].junctions.str.contains("Y.Q|P.H|L.F")
    assert (has_motif == drawn["immune_motif"]).mean() > 0.999


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: CausalGraph(a=Bernoulli(0.5, "b"), b=Bernoulli(0.5, "a")), "cycle: . → . → ."),
        (lambda: GRAPH.replace(ill=Bernoulli(0.5, "olf")), "parent of 'ill'.*Did you mean 'old'"),
        (lambda: Bernoulli(1.2), "from 0 to 1, not 1.2"),
        (lambda: Bernoulli({True: -1}, "old"), "'old' = True must be a number from 0 to 1"),
        (lambda: GRAPH.replace(ill=Bernoulli(lambda x: 2 * x, "old")).sample(9), "node 'ill'"),
        (lambda: GRAPH.replace(ill=Bernoulli({True: 1}, "old")).sample(99), "no probability"),
        (lambda: CausalGraph(kept=Selection(0)).sample(5), "'kept' keeps nobody"),
        (lambda: CausalGraph(a=Bernoulli(1), kept=Balance("a")).sample(8), "only 4 of the 8"),
        (lambda: CausalGraph(a=Node(lambda rng, count: 1)).sample(3), "one entry for each"),
        (lambda: pt.causal.run_scenario("confounder_stabel"), "mean 'confounder_stable'"),
        (lambda: pt.causal.run_scenario("confounder_stable", sise=3), "mean 'size'"),
        (lambda: pt.causal.run_scenario("confounder_stable", repetitions=0), "repetitions"),
    ],
)
def test_a_faulty_declaration_is_named(attempt, message):
    with pytest.raises(pt.InputError, match=message):
        attempt()


def test_a_graph_is_drawn_with_an_arrow_for_each_parent():
    (axes,) = pt.causal.draw_graph(GRAPH).axes
    assert sorted(text.get_text() for text in axes.texts) == ["", "coin", "ill", "old"]


def test_the_lasso_is_scikit_learns_on_scaled_columns():
    rows, labels, *_ = ageing(0.7).cohort("source", 0)
    model = fit_lasso(rows, labels, np.random.default_rng(0), tuning=Tuning(grid=(0.05,)))
    scaled = StandardScaler().fit_transform(rows)
    peer = LogisticRegression(l1_ratio=1, alpha=20, solver="saga", tol=1e-8).fit(scaled, labels)
    assert model.predict(rows) == pytest.approx(peer.predict_proba(scaled)[:, 1], abs=2e-3)


def test_repetitions_differ_but_depend_on_neither_their_number_nor_the_workers():
    small = {"size": 60, "junctions": 50}
    few = pt.causal.run_scenario("confounder_stable", repetitions=2, n_jobs=1, **small)
    more = pt.causal.run_scenario("confounder_stable", repetitions=4, n_jobs=2, **small)
    assert few.equals(more.head(2))
    assert more["test_log_loss"].is_unique


@pytest.mark.parametrize(
    "name", ["confounder_stable", "confounder_large_shift", "selection_without_signal"]
)
def test_full_size_cohorts_give_the_published_errors(name):
    runs = pt.causal.run_scenario(name, repetitions=3, n_jobs=1)
    _, low, high = PUBLISHED[name].test_error
    assert low <= runs["test_error"].median() <= high
    assert (runs["nuisance_effect"].abs() > runs["signal_effect"].abs()).all()


def test_a_model_of_confounded_receptors_learns_the_batch():
    plain, corrected = (
        make_scenario(name).run(0) for name in ("receptors_uncorrected", "receptors_corrected")
    )
    assert corrected.scores["test_error"] < plain.scores["test_error"] - 0.02
    assert {"YEQ", "PQH", "LFF"} <= set(plain.features.query("origin == 'signal'")["feature"])
    assert "nuisance" in set(plain.features["origin"])


def test_corrections_of_receptors_use_the_rows_that_they_claim_to():
    drawn = ReceptorBatches().source.sample(1000)
    rows, labels = pt.causal.encode_kmers(drawn["receptor"], k=2, norm="l1"), drawn["binds"]
    seen, unseen = np.arange(800), np.arange(800, 1000)
    flipped = labels ^ (np.arange(1000) >= 800)
    first, second = (
        correct_by_batch(rows, y, drawn["batch"], seen, unseen) for y in (labels, flipped)
    )
    assert all((a != b).nnz == 0 for a, b in zip(first, second, strict=True))
    assert (first[0] != rows[seen]).nnz

    carriers = drawn["batch_motif"]
    design = np.column_stack([np.ones(1000), labels, carriers])
    slopes = np.linalg.lstsq(design, rows.toarray())[0][-1]
    published = correct_by_carrier(rows, labels, carriers, seen, unseen)[0] @ np.eye(400)
    assert published == pytest.approx((rows.toarray() - np.outer(carriers, slopes))[seen])


def test_remedies_cut_the_tie_and_survive_a_shift_that_breaks_the_plain_model():
    _, labels, strata, _ = ageing(0.7).cohort("source", 0)
    weights = deconfounding_weights(labels, strata)
    kept = balanced_rows(labels, strata, np.random.default_rng(0))
    for level in (0, 1):
        assert np.average(labels, weights=weights * (strata == level)) == pytest.approx(0.5)
        assert labels[kept][strata[kept] == level].mean() == 0.5

    sweep = pt.causal.sweep_shift(ageing, "target_share", [0.5, 0.2, 0], repetitions=3, n_jobs=1)
    errors = sweep.query("value == 0").groupby("remedy")["test_error"].median()
    # The one true marker is a standard deviation apart, which allows an error of 0.31.
    assert errors.drop("none").max() < 0.37 < errors["none"]
    points = breaking_points(sweep)
    assert 0 < points["none"] < 0.5
    assert points.drop("none").isna().all()
