"""Building, training and asking, on a simulated genome whose truth is known."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pyBigWig
import pysam.bcftools
import pytest
from playwright.sync_api import expect, sync_playwright
from sklearn.metrics import roc_auc_score

import phenotree as pt
from phenotree.variants import (
    Lookup,
    PathogenicityModel,
    Predictor,
    annotate,
    build_store,
    read_variants,
)
from phenotree.variants.app.dashboard import _app
from phenotree.variants.app.lookup import parse_variant
from phenotree.variants.io.columns import GNOMAD, KEY
from phenotree.variants.model import training
from phenotree.variants.model.evaluation import calibration_error
from phenotree.variants.model.features import collinear_pairs, features_of, is_missense
from phenotree.variants.simulation import simulate_sources

pytestmark = pytest.mark.xdist_group("variants")
HEADER = "##fileformat=VCFv4.2\n##contig=<ID=1>\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("it's [a] study")


@pytest.fixture(scope="module")
def simulation(folder):
    return simulate_sources(folder / "sources")


@pytest.fixture(scope="module")
def variants(simulation, folder):
    return build_store(simulation.clinvar, folder / "variants.parquet", **simulation.sources)


@pytest.fixture(scope="module")
def predictor(variants, folder):
    fitted = Predictor().fit(variants)
    fitted.save(folder / "variants.phenotree")
    return fitted


@pytest.fixture(scope="module")
def lookup(predictor, folder):
    return Lookup(folder / "variants.parquet", folder / "variants.phenotree")


@pytest.fixture(scope="module")
def bases(simulation):
    return simulation.sources["reference"][0].read_text().split()[1]


def name_of(row):
    return "{chrom}-{pos}-{ref}-{alt}".format_map(row)


def new_missense(simulation):
    return simulation.truth.query("not is_known and kind == 'missense'").iloc[0]


def write_vcf(path, rows, header=HEADER):
    lines = [
        f"1\t{pos}\t.\t{ref}\t{alt}\t.\t{'.' if len(x) < 2 else x[1]}\t{x[0] if x else '.'}\n"
        for pos, ref, alt, *x in rows
    ]
    path.write_text(header + "".join(lines))
    return path


def declaring(*keys):
    return HEADER.replace(
        "##contig", "".join(f"##INFO=<ID={k},Number=A>\n" for k in keys) + "##contig"
    )


def test_every_source_is_joined_to_the_right_variant(simulation, variants):
    both = variants.merge(simulation.truth, on=KEY, suffixes=("", "_true"), validate="1:1")
    assert len(both) == simulation.truth["is_known"].sum()
    missense = both[both["kind"] == "missense"]
    assert set(missense["consequence"]) <= {"missense_variant", "start_lost"}
    for ours, true in {"aa_ref": "aaref", "aa_alt": "aaalt", "protein_pos": "aapos"}.items():
        assert missense[ours].tolist() == missense[true].tolist()
    assert set(both.loc[both["kind"] == "splice", "splice_distance"]) == {1, 2}
    assert (both["gene"] == both["gene_true"]).all()
    assert set(both["protein_length"]) == {149}
    np.testing.assert_allclose(missense["revel"], missense["revel_true"], rtol=1e-6)
    for ours, true in {
        "cadd_raw": "cadd",
        "spliceai_al": "splicing",
        "loeuf": "loeuf_true",
    }.items():
        np.testing.assert_allclose(both[ours], both[true], rtol=1e-6)
    seen = both[(both["exomes"] > 0) & (both["genomes"] > 0)]
    np.testing.assert_allclose(seen["gnomad_af"], (seen["exomes"] + seen["genomes"]) / 120e3, 1e-6)
    track = pd.read_csv(simulation.sources["conservation"][0], sep="\t", names=list("cspv"))
    snvs = both[both["ref"].str.len() == 1].assign(c=lambda t: "chr" + t["chrom"], p=both["pos"])
    np.testing.assert_allclose(snvs["phylop"], snvs.merge(track, on=["c", "p"])["v"], rtol=1e-6)


def test_streamed_sources_give_what_indexed_ones_do(simulation, variants, tmp_path):
    copies = {
        name: [shutil.copy(path, tmp_path) for path in paths]
        for name, paths in simulation.sources.items()
    }
    some = read_variants(simulation.clinvar).iloc[::40]
    pd.testing.assert_frame_equal(annotate(some, **copies), variants.iloc[::40])


def test_a_variant_alone_has_the_features_it_had_in_training(variants, lookup):
    for _, row in variants.groupby("consequence").head(1)[::-1].iterrows():
        alone = lookup.annotator(row[KEY].to_frame().T)
        stored = variants.loc[[row.name]]
        pd.testing.assert_frame_equal(features_of(alone, "full"), features_of(stored, "full"))


def test_left_alignment_agrees_with_bcftools(simulation, bases, tmp_path):
    rows = [(p, bases[p - 1 : p + p % 3 + 1], bases[p - 1]) for p in range(20, 900, 3)]
    rows += [(p, bases[p - 1], bases[p - 1] + bases[p - 2 : p]) for p in range(21, 900, 7)]
    given, reference = write_vcf(tmp_path / "in.vcf", rows), simulation.sources["reference"][0]
    arguments = ["-f", reference, "-o", tmp_path / "out.vcf", given]
    pysam.bcftools.norm(*map(str, arguments), catch_stdout=False)
    ours = annotate(read_variants(given), reference=reference)
    assert (ours["pos"] != [row[0] for row in rows]).sum() > 100
    theirs = read_variants(tmp_path / "out.vcf")
    assert sorted(ours[KEY].to_numpy().tolist()) == sorted(theirs[KEY].to_numpy().tolist())


def test_two_spellings_of_one_indel_become_one_record(simulation, bases, tmp_path):
    run = next(p for p in range(10, 900) if bases[p - 1] != bases[p] == bases[p + 1])
    rows = [
        (run, bases[run - 1 : run + 1], bases[run - 1], "CLNSIG=Benign"),
        (run + 1, bases[run : run + 2], bases[run], "CLNSIG=Pathogenic"),
    ]
    given = write_vcf(tmp_path / "in.vcf", rows, declaring("CLNSIG"))
    table = build_store(given, tmp_path / "s.parquet", reference=simulation.sources["reference"])
    assert (table["pos"].tolist(), table["label"].isna().all()) == ([run], True)
    assert sum(table.attrs["skipped"].values()) == 1
    assert Lookup(tmp_path / "s.parquet").ask("1-{}-{}-{}".format(*rows[1])).is_known


def test_absent_from_gnomad_differs_from_not_covered_or_filtered(tmp_path):
    records = [
        (500, "A", "C,G", "AC=1,6;AN=100;nhomalt=0,2", "PASS"),
        (510, "A", "G", "AC=9;AN=100;nhomalt=0", "AS_VQSR"),
    ]
    gnomad = write_vcf(tmp_path / "g.vcf", records, declaring("AC", "AN", "nhomalt"))
    asked = pd.DataFrame({"chrom": "1", "pos": [500, 505, 510, 9000], "ref": "A", "alt": "G"})
    table = annotate(asked, gnomad=[gnomad, gnomad])
    np.testing.assert_allclose(table["gnomad_af"], [0.06, 0, np.nan, np.nan])
    assert table["gnomad_nhomalt"][0] == 2
    with pytest.raises(pt.InputError, match=r"has REF A at 1:500 T>G.*another build"):
        annotate(asked.assign(ref="T"), gnomad=gnomad)


def test_tracks_count_from_zero(tmp_path):
    (tmp_path / "ccr.bed").write_text("#chrom\tstart\tend\tccr_pct\tgene\n1\t10\t12\t95.5\tX\n")
    with pyBigWig.open(str(tmp_path / "phylop.bw"), "w") as track:
        track.addHeader([("chr1", 100)])
        track.addEntries(["chr1"], [10], ends=[12], values=[7.5])
    asked = pd.DataFrame({"chrom": "1", "pos": [10, 11, 12, 13], "ref": "A", "alt": "G"})
    table = annotate(asked, ccr=tmp_path / "ccr.bed", conservation=tmp_path / "phylop.bw")
    np.testing.assert_array_equal(table["ccr_pct"], [np.nan, 95.5, 95.5, np.nan])
    np.testing.assert_array_equal(table["phylop"], [np.nan, 7.5, 7.5, np.nan])
    with pytest.raises(pt.InputError, match=r"on GRCh38, but .*ccr.bed is on GRCh37"):
        annotate(asked, build="hg38", ccr=tmp_path / "ccr.bed")


def test_a_failed_build_names_the_record_and_keeps_the_old_store(
    cli, simulation, variants, folder, bases, tmp_path
):
    store = Path(shutil.copy(folder / "variants.parquet", tmp_path))
    before, wrong = store.read_bytes(), "A" if bases[49] != "A" else "C"
    cases = {
        f"1:50 {wrong}>T has REF {wrong}, but the reference has {bases[49]}": (50, wrong, "T"),
        "1:999999 A>T lies outside chromosome 1": (999999, "A", "T"),
    }
    for message, row in cases.items():
        given = write_vcf(tmp_path / "in.vcf", [row])
        status, _, errors = cli(
            "variants", "build", given, "--reference", *simulation.sources["reference"]
        )
        assert (status, store.read_bytes() == before) == (2, True)
        assert message in errors


@pytest.mark.parametrize("name", ["gnomad", "cadd", "spliceai", "dbnsfp", "constraint", "genes"])
def test_a_file_of_the_wrong_kind_is_refused(simulation, variants, name):
    with pytest.raises(pt.InputError, match=r"clinvar.vcf.gz is not"):
        annotate(variants, reference=simulation.sources["reference"], **{name: simulation.clinvar})


def test_a_missing_extra_is_named(monkeypatch, variants, folder):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(pt.InputError, match=r"needs duckdb.*\[variants\]"):
        Lookup(folder / "variants.parquet")


def test_stored_formats_carry_versions_and_newer_ones_are_refused(
    variants, predictor, folder, tmp_path
):
    table = pq.read_table(folder / "variants.parquet")
    about = json.loads(table.schema.metadata[b"phenotree.variants"])
    assert (about["format_version"], about["build"]) == (1, "SimGenome1")
    assert about["sources"]["genes"][0]["path"] == "sources/SimGenome1.genes.gff3"
    newer = {"phenotree.variants": json.dumps(about | {"format_version": 2})}
    pq.write_table(table.replace_schema_metadata(newer), tmp_path / "newer.parquet")
    with pytest.raises(pt.InputError, match="store format 2"):
        Lookup(tmp_path / "newer.parquet")

    with zipfile.ZipFile(folder / "variants.phenotree") as archive:
        assert {Path(name).suffix for name in archive.namelist()} == {".json", ".txt"}
    loaded = pt.load(folder / "variants.phenotree")
    pd.testing.assert_frame_equal(loaded.predict(variants[:50]), predictor.predict(variants[:50]))
    assert [model.format_version_ for model in loaded.models_.values()] == [1, 1]
    loaded.sequence.format_version_ = 2
    loaded.save(tmp_path / "newer.phenotree")
    with pytest.raises(pt.InputError, match="model is in format 2"):
        pt.load(tmp_path / "newer.phenotree").predict(variants[:5])


def test_models_are_calibrated_on_new_genes_with_or_without_a_source(tmp_path):
    # Genes differ at random, so it takes many of them to measure calibration.
    many = simulate_sources(tmp_path, n_genes=300, per_gene=30, random_state=1)
    table = annotate(read_variants(many.clinvar), **many.sources).dropna(subset="label")
    test = table[table["chrom"] == "2"]
    for model in Predictor().fit(table[table["chrom"] == "1"]).models_.values():
        for absent in ([], ["phylop"], GNOMAD, test.filter(like="spliceai").columns):
            chances = model.predict_proba(test.drop(columns=absent))[:, 1]
            assert calibration_error(test["label"].to_numpy() == 1, chances) < 0.04
            assert roc_auc_score(test["label"], chances) > 0.85


def test_thinning_a_large_table_keeps_its_prevalence(variants, monkeypatch):
    monkeypatch.setattr(training, "_MOST_ROWS", 1500)
    monkeypatch.setattr(training, "_ONE_HOLDOUT_FROM", 500)
    known = variants.dropna(subset="label")
    chances = PathogenicityModel().fit(known).predict_proba(known)[:, 1]
    assert chances.mean() == pytest.approx(known["label"].mean(), abs=0.05)


def test_training_repeats_with_its_seed_and_needs_enough_genes(variants, predictor):
    again = PathogenicityModel().fit(variants).predict_proba(variants)
    np.testing.assert_array_equal(again, predictor.sequence.predict_proba(variants))
    with pytest.raises(pt.InputError, match="in 2 genes"):
        PathogenicityModel().fit(variants[variants["gene"].isin(["SIM1", "SIM2"])])


def test_a_score_that_training_never_saw_changes_nothing(variants, predictor):
    full = predictor.models_["full"]
    np.testing.assert_array_equal(
        full.predict_proba(variants.assign(mpc=2.0)), full.predict_proba(variants)
    )


def test_each_variant_goes_to_the_model_its_data_allow(variants, predictor):
    rows = variants[is_missense(variants)].iloc[[0] * 3].reset_index(drop=True)
    rows = rows.drop(columns=[*GNOMAD, "cadd_raw", "cadd_phred", "revel"])
    rows["gnomad_af"] = [0, np.nan, 0]
    rows.loc[2, "consequence"] = None
    result = predictor.predict(rows)
    assert result["model"].fillna("none").tolist() == ["full", "sequence", "none"]
    assert result["probability"].isna().tolist() == [False, False, True]
    assert result["evidence"][0] == result["evidence"][1]


def test_the_prior_moves_the_probability_by_bayes_rule(variants, predictor):
    rows, full = variants[:200], predictor.models_["full"]
    assert full.prevalence_ == pytest.approx(variants["label"].mean())
    as_trained, rare = (predictor.predict(rows, prior=p) for p in (full.prevalence_, 0.01))
    np.testing.assert_allclose(as_trained["probability"], full.predict_proba(rows)[:, 1])
    odds = as_trained["likelihood_ratio"] / 99
    np.testing.assert_allclose(rare["probability"], odds / (1 + odds))
    assert ((rare["call"] == "pathogenic") == (rare["probability"] > 0.75)).all()
    is_low, points_to_harm = rare["probability"] < 0.25, rare["likelihood_ratio"] > 1
    assert (is_low & points_to_harm).any()
    assert ((rare["call"] == "benign") == (is_low & ~points_to_harm)).all()
    # The reasons account for all of a prediction but a constant.
    assert np.ptp(full.decision_function(rows) - full.contributions(rows).sum(axis=1)) < 1e-6


def test_collinear_features_are_found(variants):
    pairs = collinear_pairs(features_of(variants, "sequence")[["loeuf", "pli", "phylop"]])
    assert pairs.to_numpy().tolist() == [["loeuf", "pli", pytest.approx(-1)]]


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


def test_lookup_gives_records_predictions_and_refusals(lookup, simulation, variants):
    known = lookup.ask(name_of(variants[variants["label"] == 1].iloc[0]))
    assert (known.variant["significance"], known.prediction) == ("Pathogenic", None)
    row = new_missense(simulation)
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


def test_the_commands_from_build_to_lookup(cli, simulation, tmp_path):
    options = [
        x for name, paths in simulation.sources.items() for p in paths for x in (f"--{name}", p)
    ]
    assert cli("variants", "build", simulation.clinvar, *options, "--features", "f.csv")[0] == 0
    features = pt.read_table(tmp_path / "f.csv")
    assert ("phylop" in features, "revel" in features) == (True, False)
    assert cli("variants", "train")[0] == 0
    assert cli("variants", "predict", simulation.sample, "--out", "p.csv")[0] == 0
    assert pd.read_csv(tmp_path / "p.csv")["call"].count() == (~simulation.truth["is_known"]).sum()
    output = cli("variants", "lookup", name_of(new_missense(simulation)))[1]
    assert all(word in output for word in ("Likelihood ratio", "not for diagnosis", "simulated"))
    assert cli("variants", "predict", simulation.sample, "--annotated")[0] == 2
    assert cli("variants", "predict", simulation.sample, "--out", "variants.parquet")[0] == 2
    assert "has no tree" in cli("place", "variants.phenotree", "f.csv")[2]


def test_the_dashboard_refuses_an_upload_past_the_limit(lookup, monkeypatch):
    monkeypatch.setattr("phenotree.core.limits.MOST_UPLOAD_BYTES", 2**20)
    app = _app(lookup, 0.1)
    (upload,) = [c["callback"] for c in app.callback_map.values() if "contents" in str(c["inputs"])]
    answer = upload.__wrapped__("data:," + "A" * 2**21, None, "big.vcf")
    assert "big.vcf is over the limit of 1 MB" in str(answer)


@pytest.fixture
def dashboard(predictor, folder):
    command = [sys.executable, "-m", "phenotree", "variants", "dashboard", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().removeprefix("Open ").strip()
        finally:
            server.terminate()


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_the_dashboard_in_a_browser(dashboard, simulation, lookup, tmp_path):
    assert dashboard.startswith("http://127.0.0.1:")
    requests, problems, query = [], [], name_of(new_missense(simulation))
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(dashboard)
        expect(page.locator("main")).to_contain_text("not for diagnosis")
        expect(page.locator("main")).to_contain_text("These data are simulated")
        page.get_by_label("Variant").fill("<b>bold</b>")
        page.get_by_label("Variant").press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("Cannot read '<b>bold</b>'")
        page.get_by_label("Variant").fill(query)
        page.get_by_label("Prior").fill("0.5")
        page.get_by_role("button", name="Look up").click()
        expect(page.locator("#answer")).to_contain_text(lookup.ask(query).prediction["reasons"])
        expect(page.locator("#answer")).to_contain_text("given a prior of 50%")
        expect(page.locator("#answer .point").first).to_be_visible()
        page.locator("input[type=file]").set_input_files(simulation.sample)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        saved = pd.read_csv(download.value.path())
        page.locator("input[type=file]").set_input_files(
            write_vcf(tmp_path / "bad.vcf", [("x", "A", "G")])
        )
        expect(page.get_by_role("alert")).to_contain_text("bad.vcf: the record")
    expected = lookup.ask_file(simulation.sample, prior=0.5)
    np.testing.assert_allclose(saved["probability"], expected["probability"])
    assert not problems
    assert all(url.startswith((dashboard, "blob:", "data:")) for url in requests)
