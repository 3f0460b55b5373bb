"""Asking about variants."""

import io
import sys

import pandas as pd
import pytest

import phenotree as pt
from phenotree.variants import (
    Lookup,
)
from phenotree.variants.app import batch
from phenotree.variants.names.parsing import parse_name

pytestmark = pytest.mark.xdist_group("variants")


def test_a_missing_extra_is_named(monkeypatch, variants, folder):
    monkeypatch.setitem(sys.modules, "ferro_hgvs", None)
    with pytest.raises(pt.InputError, match=r"needs ferro_hgvs.*\[variants\]"):
        Lookup(folder / "variants.parquet").ask("SIM1 c.5A>G")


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
    assert parse_name(text).keys == [("1", 331523, "A", "G")]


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


def test_every_allele_of_a_sample_is_accounted_for(lookup, variants, sample_vcf):
    harmful = variants.query("chrom == '1' and label == 1 and consequence == 'stop_gained'")
    one, two, three = (
        "chr1 {pos} id{pos} {ref} {alt}".format_map(r) for r in harmful[:3].to_dict("records")
    )
    path = sample_vcf(
        f"{one},<DEL> . PASS . GT 0/1 0/2",
        f"{two} . PASS . GT 0/0 0/0",
        f"{three} . LowQual . GT 0/0 1/1",
        "chr9 5 far A G . . . GT 0/1 0/0",
    )
    table = lookup.ask_file(path)
    assert table["status"].tolist() == [
        "ok",
        "skipped: ALT is *, . or symbolic",
        "not carried",
        "failed filter",
        "skipped: the reference has no sequence there",
    ]
    assert table["record"].tolist() == [1, 1, 2, 3, 4]
    assert table["label"].notna().tolist() == [True, False, False, True, False]
    assert table.iloc[4][["input", "id", "carriers"]].tolist() == ["chr9:5 A>G", "far", "ann"]
    assert sum(table.attrs["skipped"].values()) == 2
    assert lookup.ask_file(path, samples=["bo"])["status"][0] == "not carried"


def test_a_pathogenic_variant_in_the_same_codon_is_shown_and_forbids_a_benign_call(
    lookup, variants
):
    missense = variants[variants["consequence"] == "missense_variant"]
    harmful = missense[missense["label"] == 1]
    codon = ["gene", "protein_pos"]
    pairs = missense[missense["label"].isna()].merge(harmful, on=codon, suffixes=("", "_mate"))
    table = lookup.ask_file(lookup.store, reasons=False)
    found = table.merge(pairs, on=["chrom", "pos", "ref", "alt"])
    assert len(found) == len(pairs) > 5
    for row in found.to_dict("records"):
        criterion = "PS1" if row["aa_alt"] == row["aa_alt_mate"] else "PM5"
        assert f"{criterion}: {row['hgvs_c_mate']}" in row["same_codon"]
    assert "benign" not in set(found["call"])
    answer = lookup.ask("{chrom}-{pos}-{ref}-{alt}".format_map(row))
    assert "; ".join(answer.same_codon) == row["same_codon"]


@pytest.mark.parametrize("id", ["rs1", "=1+1"])
def test_a_large_result_is_written_like_a_small_one(lookup, simulation, monkeypatch, id):
    table = lookup.ask_file(simulation.sample).assign(id=id)
    small, large = io.BytesIO(), io.BytesIO()
    batch.write_csv([table], small)
    monkeypatch.setattr(batch, "_MANY_ROWS", 1)
    batch.write_csv([table[:9], table[9:]], large)
    one, other = (pd.read_csv(io.BytesIO(stream.getvalue())) for stream in (small, large))
    pd.testing.assert_frame_equal(one, other, check_dtype=False)
    assert not other["id"].str.startswith("=").any()
