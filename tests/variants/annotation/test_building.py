"""Building a store."""

import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import phenotree as pt
from phenotree.variants import (
    Lookup,
    build_store,
)

pytestmark = pytest.mark.xdist_group("variants")


def test_two_spellings_of_one_indel_become_one_record(write_vcf, simulation, bases, tmp_path):
    run = next(p for p in range(10, 900) if bases[p - 1] != bases[p] == bases[p + 1])
    rows = [
        (run, bases[run - 1 : run + 1], bases[run - 1], "CLNSIG=Benign"),
        (run + 1, bases[run : run + 2], bases[run], "CLNSIG=Pathogenic"),
    ]
    given = write_vcf("in.vcf", rows, "CLNSIG")
    table = build_store(given, tmp_path / "s.parquet", reference=simulation.sources["reference"])
    assert (table["pos"].tolist(), table["label"].isna().all()) == ([run], True)
    assert sum(table.attrs["skipped"].values()) == 1
    assert Lookup(tmp_path / "s.parquet").ask("1-{}-{}-{}".format(*rows[1])).is_known


def test_a_failed_build_names_the_record_and_keeps_the_old_store(
    write_vcf, cli, simulation, variants, folder, bases, tmp_path
):
    store = Path(shutil.copy(folder / "variants.parquet", tmp_path))
    before, wrong = store.read_bytes(), "A" if bases[49] != "A" else "C"
    cases = {
        f"1:50 {wrong}>T has REF {wrong}, but the reference has {bases[49]}": (50, wrong, "T"),
        "1:999999 A>T lies outside chromosome 1": (999999, "A", "T"),
    }
    for message, row in cases.items():
        given = write_vcf("in.vcf", [row])
        status, _, errors = cli(
            "variants", "build", given, "--reference", *simulation.sources["reference"]
        )
        assert (status, store.read_bytes() == before) == (2, True)
        assert message in errors


def test_stored_formats_carry_versions_and_newer_ones_are_refused(
    variants, predictor, folder, tmp_path
):
    table = pq.read_table(folder / "variants.parquet")
    about = json.loads(table.schema.metadata[b"phenotree.variants"])
    assert (about["format_version"], about["build"]) == (2, "SimGenome1")
    assert about["sources"]["genes"][0]["path"] == "sources/SimGenome1.genes.gff3"
    newer = {"phenotree.variants": json.dumps(about | {"format_version": 3})}
    pq.write_table(table.replace_schema_metadata(newer), tmp_path / "newer.parquet")
    with pytest.raises(pt.InputError, match="store format 3"):
        Lookup(tmp_path / "newer.parquet")

    with zipfile.ZipFile(folder / "variants.phenotree") as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".txt", ".parquet"}
    loaded = pt.load(folder / "variants.phenotree")
    pd.testing.assert_frame_equal(loaded.predict(variants[:50]), predictor.predict(variants[:50]))
    assert [model.format_version_ for model in loaded.models_.values()] == [1, 1]
    loaded.sequence.format_version_ = 2
    loaded.save(tmp_path / "newer.phenotree")
    with pytest.raises(pt.InputError, match="model is in format 2"):
        pt.load(tmp_path / "newer.phenotree").predict(variants[:5])
