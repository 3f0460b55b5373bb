"""What must hold for any table or cloud of points. The examples are the same in every run."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import phenotree as pt
from phenotree.impute.catalogue import IMPUTERS, make_imputer
from phenotree.storage.atomic import to_csv

seeded = settings(derandomize=True, deadline=None, database=None)
SEEDS = st.integers(0, 2**16)
WORDS = ["left", "right", "Zürich", 'the "other"', "a, b", "c; d", "<b>", "$x{0}", "../y", "=A1"]
COLUMNS = {
    "measure": lambda rng, n: rng.normal(0, 10 ** rng.uniform(0, 4), n).round(2),
    "skewed": lambda rng, n: rng.lognormal(1, 0.4, n).round(4),
    "count": lambda rng, n: rng.poisson(3, n),
    "flag": lambda rng, n: rng.choice(["yes", "no"], n),
    "grade": lambda rng, n: rng.choice(["mild", "moderate", "severe"], n),
    "word": lambda rng, n: rng.choice(rng.choice(WORDS, 4, replace=False), n),
}


@st.composite
def tables(draw):
    rng, rows = np.random.default_rng(draw(SEEDS)), draw(st.integers(25, 80))
    kinds = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=6))
    columns = {f"{kind} {at}": COLUMNS[kind](rng, rows) for at, kind in enumerate(kinds)}
    table = pd.DataFrame(columns)
    table = table.mask(rng.random(table.shape) < draw(st.sampled_from([0, 0.1, 0.4])))
    return table.assign(age=rng.normal(60, 9, rows).round(1))


@settings(seeded, max_examples=200)
@given(
    table=tables(),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    gap=st.sampled_from(["", "NA", "N/A", "?", ".", "null"]),
    title=st.sampled_from(["", "Our cohort\n\n"]),
)
def test_a_table_is_read_as_it_was_written(
    tmp_path_factory, table, marks, encoding, ending, quoting, gap, title
):
    text = table.to_csv(index=False, sep=marks[0], decimal=marks[1], quoting=quoting, na_rep=gap)
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(title + text, encoding, newline=ending)
    pd.testing.assert_frame_equal(pt.read_table(path), table, check_dtype=False)


@seeded
@given(tables(), st.booleans(), st.booleans())
def test_quantifying_loses_nothing(table, optimal_scaling, standardise):
    quantifier = pt.Quantifier(optimal_scaling=optimal_scaling, standardise=standardise).fit(table)
    back = quantifier.inverse_transform(quantifier.transform(table))
    pd.testing.assert_frame_equal(back, table[back.columns], check_dtype=False)
    assert {*back, *quantifier.left_out_} == set(table)


@pytest.mark.parametrize("name", IMPUTERS)
@settings(seeded, max_examples=6)
@given(tables())
def test_an_imputer_fills_every_gap_with_a_possible_value_and_changes_nothing_else(name, table):
    assume(name != "svd_complete" or len(table.dropna()) >= 10)
    filled = make_imputer(name).fit_transform(table)
    assert filled.notna().all().all()
    pd.testing.assert_frame_equal(filled.mask(table.isna()), table)
    for column in table.filter(regex="flag|grade|word|count"):
        seen = table[column].dropna()
        assert set(filled[column]) <= {*seen, *(range(20) if "count" in column else ())}


@seeded
@given(SEEDS, st.integers(20, 300), st.integers(1, 8), st.integers(2, 20), st.booleans())
def test_any_points_give_one_tree_among_them_that_moves_with_them(
    seed, rows, width, size, is_curve
):
    rng = np.random.default_rng(seed)
    points = rng.standard_t(4, (rows, width)) + 4 * rng.integers(3, size=(rows, 1))
    options = {"n_nodes": size, "topology": "curve" if is_curve else "tree"}
    tree = pt.PrincipalTree(**options).fit(points)
    assert (tree.nodes_.shape, tree.edges_.shape) == ((size, width), (size - 1, 2))
    links = sparse.coo_array((np.ones(size - 1), tree.edges_.T), shape=(size, size))
    assert connected_components(links, directed=False)[0] == 1
    assert not is_curve or np.bincount(tree.edges_.ravel()).max() <= 2
    to_nodes = ((points[:, None] - tree.nodes_) ** 2).sum(axis=2).min(axis=1)
    assert to_nodes.mean() <= points.var(axis=0).sum()
    assert pt.PrincipalTree(**options).fit(points).nodes_.tolist() == tree.nodes_.tolist()
    moved = pt.PrincipalTree(**options).fit(points + 100).nodes_ - 100
    to_moved = ((points[:, None] - moved) ** 2).sum(axis=2).min(axis=1)
    assert to_moved.mean() == pytest.approx(to_nodes.mean(), rel=0.25)


@seeded
@given(st.text("=+-@ \t\r\n1.A(),;\"'", min_size=1))
def test_no_cell_of_a_written_csv_starts_a_formula(text):
    written = to_csv(pd.DataFrame({text: [text], "number": [-1.5]}))
    header, row = csv.reader(io.StringIO(written, newline=""))
    assert (header[0], row[1]) == (row[0], "-1.5")
    assert row[0].replace("'", "").split() == text.replace("'", "").split()
    assert not row[0].lstrip().startswith(tuple("=+-@")) or not row[0][1:].strip("1.")
