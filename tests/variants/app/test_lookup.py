"""Asking about variants."""

import sys

import pytest

import phenotree as pt
from phenotree.variants import (
    Lookup,
)
from phenotree.variants.app.lookup import parse_variant

pytestmark = pytest.mark.xdist_group("variants")


def test_a_missing_extra_is_named(monkeypatch, variants, folder):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(pt.InputError, match=r"needs duckdb.*\[variants\]"):
        Lookup(folder / "variants.parquet")


@pytest.mark.parametrize(
    "text",
    [
        "chr1:331523 A>G",
        "1-331523-A-G",
        " CHR1:331,523 a/g",
        "1:g.331523A>G",
        "chr1, position 331523, A>G",
    ],
)
def test_ways_to_write_a_variant(text):
    assert parse_variant(text) == ("1", 331523, "A", "G")


def test_lookup_gives_records_predictions_and_refusals(
    new_missense, name_of, lookup, simulation, variants
):
    known = lookup.ask(name_of(variants[variants["label"] == 1].iloc[0]))
    assert (known.variant["significance"], known.prediction) == ("Pathogenic", None)
    row = new_missense
    new = lookup.ask(name_of(row))
    assert (new.is_known, new.variant["aa_alt"]) == (False, row["aaalt"])
    table = lookup.ask_file(simulation.sample)
    same = table[table.apply(name_of, axis=1) == name_of(row)].iloc[0]
    assert same[["probability", "reasons"]].tolist() == [
        new.prediction[k] for k in ("probability", "reasons")
    ]
    refusals = {
        "1'; DROP TABLE x": "Cannot read",
        "7-100-A-G": "no sequence at 7:100",
        f"1-{row['pos']}-{row['alt']}-{row['ref']}": "but the reference has",
    }
    for text, message in refusals.items():
        with pytest.raises(pt.InputError, match=message):
            lookup.ask(text)
