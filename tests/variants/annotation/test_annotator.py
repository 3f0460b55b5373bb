"""Annotating from sources."""

import shutil

import numpy as np
import pandas as pd
import pyBigWig
import pysam
import pysam.bcftools
import pytest

import phenotree as pt
from phenotree.variants import annotate, read_variants
from phenotree.variants.io.columns import KEY
from phenotree.variants.model.features import features_of

pytestmark = pytest.mark.xdist_group("variants")
CONSTRAINT = "variants/sources/gnomad_v2.1.1_lof_metrics_by_gene.tsv.gz"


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
    pd.testing.assert_frame_equal(
        annotate(some, **copies).drop(columns="filter"), variants.iloc[::40]
    )


def test_a_variant_alone_has_the_features_it_had_in_training(variants, lookup):
    for _, row in variants.groupby("consequence").head(1)[::-1].iterrows():
        alone = lookup.annotator(row[KEY].to_frame().T)
        stored = variants.loc[[row.name]]
        pd.testing.assert_frame_equal(features_of(alone, "full"), features_of(stored, "full"))


def test_left_alignment_agrees_with_bcftools(write_vcf, simulation, bases, tmp_path):
    rows = [(p, bases[p - 1 : p + p % 3 + 1], bases[p - 1]) for p in range(20, 900, 3)]
    rows += [(p, bases[p - 1], bases[p - 1] + bases[p - 2 : p]) for p in range(21, 900, 7)]
    given, reference = write_vcf("in.vcf", rows), simulation.sources["reference"][0]
    arguments = ["-f", reference, "-o", tmp_path / "out.vcf", given]
    pysam.bcftools.norm(*map(str, arguments), catch_stdout=False)
    ours = annotate(read_variants(given), reference=reference)
    assert (ours["pos"] != [row[0] for row in rows]).sum() > 100
    theirs = read_variants(tmp_path / "out.vcf")
    assert sorted(ours[KEY].to_numpy().tolist()) == sorted(theirs[KEY].to_numpy().tolist())


def test_absent_from_gnomad_differs_from_not_covered_or_filtered(write_vcf):
    records = [
        (500, "A", "C,G", "AC=1,6;AN=100;nhomalt=0,2", "PASS"),
        (510, "A", "G", "AC=9;AN=100;nhomalt=0", "AS_VQSR"),
    ]
    gnomad = write_vcf("g.vcf", records, "AC", "AN", "nhomalt")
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


@pytest.mark.parametrize("name", ["gnomad", "cadd", "spliceai", "dbnsfp", "constraint", "genes"])
def test_a_file_of_the_wrong_kind_is_refused(simulation, variants, name):
    with pytest.raises(pt.InputError, match=r"clinvar.vcf.gz is not"):
        annotate(variants, reference=simulation.sources["reference"], **{name: simulation.clinvar})


def test_real_consequences_agree_with_clinvars_and_the_wrong_build_is_named(real_data):
    panel = read_variants(real_data("variants/clinvar/clinvar_20260226_panel.grch38.vcf.gz"))
    reference = real_data("variants/reference/brca_masked.grch38.fa.gz")
    called = annotate(
        panel, reference=reference, genes=real_data("variants/reference/brca.grch38.gff3")
    )
    coding = called["consequence"].isin(["missense_variant", "stop_gained", "synonymous_variant"])
    snvs = called[coding & (called["ref"].str.len() + called["alt"].str.len() == 2)]
    snvs = snvs[panel["consequence"][snvs.index].notna()]
    assert len(snvs) > 20_000
    with pysam.VariantFile(panel.attrs["file"]) as file:  # ClinVar lists every transcript's term.
        listed = {record.id: str(record.info.get("MC")) for record in file}
    pairs = zip(
        snvs["clinvar_id"], snvs["consequence"].replace("stop_gained", "nonsense"), strict=True
    )
    assert np.mean([term in listed[name] for name, term in pairs]) > 0.999
    old = read_variants(real_data("variants/clinvar/clinvar_20180701_brca1.grch37.vcf.gz"))
    with pytest.raises(pt.InputError, match=r"is on GRCh37, but .* is on GRCh38"):
        annotate(old, reference=reference)


@pytest.mark.parametrize("name", ["v2.1_exomes_chr1.grch37", "v4.0_genomes_chr1.grch38"])
def test_real_gnomad_frequencies_are_gnomads_own(real_data, name):
    path = real_data(f"variants/sources/gnomad_{name}.vcf.gz")
    raw = pd.read_csv(path, sep="\t", comment="#", header=None, usecols=[6, 7])
    passed, stated = raw[6] == "PASS", raw[7].str.extract(";AF=([^;]+)")[0].astype(float)
    table = annotate(read_variants(path)[KEY], gnomad=path)
    assert passed.sum() > 5
    np.testing.assert_allclose(table["gnomad_af"][passed], stated[passed], rtol=1e-4)


def test_real_constraint_of_both_versions(real_data):
    asked = pd.DataFrame(
        {"chrom": "1", "pos": 1, "ref": "A", "alt": "G", "gene": ["MED13", "AAGAB"]}
    )
    assert annotate(asked, constraint=real_data(CONSTRAINT))["loeuf"][0] == pytest.approx(0.03)
    newer = real_data("variants/sources/gnomad_v4.1_constraint_subset.tsv.gz")
    assert annotate(asked, constraint=newer)["loeuf"][1] == pytest.approx(1.156)


def test_gnomads_joint_files_count_the_half_that_passed(write_vcf):
    counts = "AC_joint=30;AN_joint=600;nhomalt_joint=2;AC_genomes=1;AN_genomes=100"
    records = [
        (pos, "A", "G", counts, name)
        for pos, name in enumerate(["PASS", "EXOMES_FILTERED", "BOTH_FILTERED"], start=1)
    ]
    joint = write_vcf("joint.vcf", records, "AC_joint", "AN_joint", "nhomalt_joint")
    asked = pd.DataFrame({"chrom": "1", "pos": [1, 2, 3], "ref": "A", "alt": "G"})
    np.testing.assert_allclose(annotate(asked, gnomad=joint)["gnomad_af"], [0.05, 0.01, np.nan])
    with pytest.raises(pt.InputError, match="already add up"):
        annotate(asked, gnomad=[joint, write_vcf("exomes.vcf", [], "AC", "AN", "nhomalt")])


@pytest.mark.parametrize(
    ("old", "chroms"), [("ACGT", ["MT", "MT"]), ("TTCGT", ["NC_001807.4", "MT"])]
)
def test_a_reference_with_two_mitochondria(vcf, tmp_path, old, chroms):
    (tmp_path / "two.fa").write_text(f">chrM\n{old}\n>chrMT\nACGT\n>chr1\nGGGGGGGGA\n")
    header = [f"##contig=<ID=chrM,length={len(old)}>", "##contig=<ID=chrMT,length=4>"]
    records = [f"chrM 1 . {old[0]} G . . .", "chrMT 2 . C G . . .", "chr1 9 . A G . . ."]
    table = annotate(read_variants(vcf(*records, header=header)), reference=tmp_path / "two.fa")
    assert table["chrom"].tolist() == [*chroms, "1"]
