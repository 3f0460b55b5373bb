"""Reading VCFs."""

import gzip

import numpy as np
import pysam
import pysam.bcftools
import pytest

import phenotree as pt
from phenotree.variants import (
    read_variants,
)
from phenotree.variants.io import scanning

CLINVAR = ["CLNSIG", "CLNREVSTAT"]


def test_alleles_are_split_respelled_and_counted_when_skipped(keys_of, vcf):
    table = read_variants(
        vcf("chr1 10 . a g,*,<DEL> . . .", "chrM 5 . CTT C,CT,ATT . . .", "2 7 . A . . . .")
    )
    assert keys_of(table) == ["1-10-A-G", "MT-5-CTT-C", "MT-5-CT-C", "MT-5-C-A"]
    assert table.attrs["skipped"] == {"ALT is *, . or symbolic": 3}


def test_clinvar_classes_and_stars(vcf):
    cases = {
        "Pathogenic/Likely_pathogenic": 1,
        "Likely_pathogenic,_low_penetrance|risk_factor": 1,
        "Benign/Likely_benign": 0,
        "Conflicting_classifications_of_pathogenicity": np.nan,
        "Uncertain_significance": np.nan,
    }
    reviews = [
        "practice_guideline",
        "reviewed_by_expert_panel",
        "criteria_provided,_multiple_submitters,_no_conflicts",
        "criteria_provided,_conflicting_classifications",
        "no_assertion_criteria_provided",
    ]
    records = [
        f"1 {pos} . A G . . CLNSIGCONF=Benign;XCLNSIG=Benign;CLNREVSTAT={review};CLNSIG={name}"
        for pos, (name, review) in enumerate(zip(cases, reviews, strict=True), start=1)
    ]
    path = vcf(*records, keys=CLINVAR)
    np.testing.assert_array_equal(read_variants(path)["label"], list(cases.values()))
    assert read_variants(path)["stars"].tolist() == [4, 3, 2, 1, 0]
    assert read_variants(path, min_stars=3)["pos"].tolist() == [1, 2]


def test_each_allele_gets_its_own_canonical_transcript(vcf):
    entries = [
        "G|stop_gained|X|T1|||||",
        "G|missense_variant|X|T2.4|YES|deleterious(0.02)|T1&T2|0.9&0.3|0.25",
        "T|synonymous_variant|X|T2.4|YES||||",
    ]
    indels = "-|frameshift_variant|X|T2|YES||||,TTTT|inframe_insertion|X|T2|YES||||"
    path = vcf(
        f"1 5 . A G,T . . CSQ={','.join(entries)}",
        f"1 9 . CT C,CTTTT . . CSQ={indels}",
        keys=["CSQ"],
    )
    table = read_variants(path)
    terms = ["missense_variant", "synonymous_variant", "frameshift_variant", "inframe_insertion"]
    assert table["consequence"].tolist() == terms
    assert table.loc[0, ["sift", "revel"]].tolist() == pytest.approx([0.02, 0.3])
    assert table["gnomad_af"].tolist() == [0.25, 0, 0, 0]
    assert read_variants(path, transcript="most_severe")["consequence"][0] == "stop_gained"


def test_a_split_record_does_not_take_its_siblings_annotation(vcf):
    path = vcf("1 5 . A T . . CSQ=G|stop_gained|X|T1|YES||||", keys=["CSQ"])
    assert read_variants(path)["consequence"].isna().all()


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("1 9 . A", r"line 5 \('1 9 . A'\), has 4 tab-separated fields, not 8"),
        ("1 9x . A G . . .", "the position '9x'"),
        ("1 9 . A hello . . .", "1:9 A>HELLO are not DNA"),
        ("1 9 . A G . . CSQ=G|missense", "CSQ entry of 1:9 A>G has too few fields"),
    ],
)
def test_a_malformed_record_is_named(vcf, record, message, monkeypatch):
    monkeypatch.setattr(scanning, "_PIECE_BYTES", 4)
    with pytest.raises(pt.InputError, match=message):
        read_variants(vcf("1 5 . A G . . .", record, keys=["CSQ"]))


def test_a_truncated_file_is_refused(vcf, tmp_path):
    plain = vcf(*(f"1 {pos} . A G . . CLNSIG=Benign" for pos in range(1, 99)), keys=CLINVAR)
    pysam.tabix_compress(str(plain), str(blocks := tmp_path / "blocks.vcf.gz"))
    cuts = {
        "mid.vcf.gz": gzip.compress(plain.read_bytes())[:-30],
        "between_blocks.vcf.gz": blocks.read_bytes()[:-28],
        "plain.vcf": plain.read_bytes()[:-4],
    }
    assert len(read_variants(blocks)) == 98
    for name, content in cuts.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(pt.InputError, match="truncated"):
            read_variants(tmp_path / name)


def test_a_header_of_two_builds_is_refused(vcf):
    header = ["##reference=GRCh38", "##contig=<ID=1,length=249250621>"]
    with pytest.raises(pt.InputError, match=r"mixed.*GRCh38.*GRCh37"):
        read_variants(vcf("1 5 . A G . . .", header=header))


def test_real_clinvar_agrees_with_htslib(real_data):
    path = real_data("variants/clinvar/clinvar_20260226_panel.grch38.vcf.gz")
    table = read_variants(path)
    with pysam.VariantFile(str(path)) as file:
        records = {
            r.id: (r.pos, ",".join(r.info.get("CLNSIG", ())).replace("_", " ")) for r in file
        }
    assert len(table) + sum(table.attrs["skipped"].values()) == len(records)
    expected = [records[name] for name in table["clinvar_id"]]
    assert list(zip(table["pos"], table["significance"].fillna(""), strict=True)) == expected


@pytest.mark.parametrize(
    ("name", "key", "expected"),
    [
        (
            "annotated/snpeff_first300.grch37.vcf.gz",
            "5-112175936-C-T",
            {"gene": "APC", "consequence": "stop_gained", "protein_length": 2843, "aa_ref": "Q"},
        ),
        (
            "annotated/vep_dbnsfp_variantgrid_v5.grch38.vcf.gz",
            "1-69113-T-A",
            {"gene": "OR4F5", "sift": 0.02, "cadd_phred": 22.0, "spliceai_ag": 0.05, "aa_alt": "Q"},
        ),
        ("annotated/spliceai_example.grch37.vcf.gz", "2-152389953-T-C", {"spliceai_dl": 0.71}),
        (
            "annotated/bcsq_clinvar_brca_generated.grch38.vcf.gz",
            "13-32316464-C-G",
            {"consequence": "missense_variant", "aa_ref": "P", "aa_alt": "A", "protein_pos": 2},
        ),
        ("sources/cadd_inclAnno.grch38.tsv.gz", "1-10001-T-A", {"cadd_phred": 7.993}),
        ("sources/dbnsfp2.4_chr4.grch37.txt.gz", "4-55946200-A-C", {"sift": 0.24, "phylop": 3.705}),
    ],
)
def test_real_annotations(keys_of, real_data, name, key, expected):
    table = read_variants(real_data(f"variants/{name}"))
    row = table.iloc[keys_of(table).index(key)]
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    assert table.attrs["build"].lower() in name


def test_a_field_of_number_r_starts_with_the_reference(vcf):
    records = ["1 5 . A G . . gnomAD_AF=0.75,0.25", "1 9 . A G,T . . gnomAD_AF=0.5,0.375,0.125"]
    table = read_variants(vcf(*records, header=["##INFO=<ID=gnomAD_AF,Number=R>"]))
    assert table["gnomad_af"].tolist() == [0.25, 0.375, 0.125]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Likely_pathogenic&_low_penetrance&drug_response", 1),
        ("Benign&association", 0),
        ("Benign&Likely_pathogenic", np.nan),
        ("Pathogenic|Uncertain_significance", np.nan),
        ("risk_factor", np.nan),
    ],
)
def test_classifications_as_vep_joins_them(vcf, text, label):
    table = read_variants(vcf(f"1 5 . A G . . CLNSIG={text}", keys=CLINVAR))
    np.testing.assert_array_equal(table["label"], [label])


def test_compression_is_told_by_content_and_chromosomes_by_accession(vcf, tmp_path, keys_of):
    content = vcf("NC_000023.11 5 . A G . . .").read_bytes()
    for name, saved in {"plain.vcf.gz": content, "packed.vcf": gzip.compress(content)}.items():
        (tmp_path / name).write_bytes(saved)
        table = read_variants(tmp_path / name)
        assert (keys_of(table), table.attrs["build"]) == (["X-5-A-G"], "GRCh38")
