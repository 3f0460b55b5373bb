"""Each allele gets its own entry of VEP's or bcftools' lists, and the right transcript's."""

import numpy as np
import pytest

from phenotree.variants import read_variants

BCSQ = '##INFO=<ID=BCSQ,Number=.,Description="">'


@pytest.fixture
def vep(vcf):
    def read(fields, *records, header=()):
        line = f'##INFO=<ID=CSQ,Number=.,Description="Format: Allele|Consequence|{fields}">'
        return read_variants(vcf(*records, header=[line, *header]))

    return read


@pytest.mark.parametrize(
    ("alleles", "entries", "genes"),
    [
        ("GT GTTT,GTTTT", "TTT:A TTTT:B", ["A", "B"]),
        ("GT GTTT,GTTTT", "TT:A TTT:B", ["A", "B"]),  # With --minimal.
        ("GT AT,G", "A:A -:B", ["A", "B"]),
        ("GT AT,G", "AT:A G:B", ["A", "B"]),
        ("GACT GAC,G", "AC:A -:B", ["A", "B"]),
        ("GACT GAC,G", "-:A -:B", ["", ""]),  # Only ALLELE_NUM could tell these apart.
    ],
)
def test_veps_names_for_alleles(vep, alleles, entries, genes):
    listed = ",".join(entry.replace(":", "|intron_variant|") for entry in entries.split())
    assert vep("SYMBOL", f"1 5 . {alleles} . . CSQ={listed}")["gene"].fillna("").tolist() == genes


def test_allele_numbers_settle_equal_names(vep):
    record = "1 5 . GACT GAC,G . . CSQ=-|frameshift_variant|1,-|inframe_deletion|2"
    assert vep("ALLELE_NUM", record)["consequence"][1] == "inframe_deletion"


@pytest.mark.parametrize(
    ("mane", "other", "gene"),
    [
        ("missense_variant", "stop_gained|B|nonsense_mediated_decay", "A"),
        ("intron_variant", "stop_gained|B|nonsense_mediated_decay", "A"),
        ("synonymous_variant", "missense_variant|B|protein_coding", "A"),
        ("intron_variant", "non_coding_transcript_exon_variant|B|lncRNA", "A"),
        ("intron_variant", "stop_gained|B|protein_coding", "B"),
        ("upstream_gene_variant", "intron_variant|B|lncRNA", "B"),
    ],
)
def test_mane_select_is_reported_unless_it_hides_another_gene(vep, mane, other, gene):
    record = f"1 5 . A G . . CSQ=G|{other}|YES|,G|{mane}|A|protein_coding|YES|NM_1.1"
    assert vep("SYMBOL|BIOTYPE|CANONICAL|MANE_SELECT", record)["gene"].tolist() == [gene]


def test_dbnsfps_residues_never_overrule_the_transcripts_own(vep):
    records = ["1 5 . A G . . CSQ=G|synonymous_variant|L|Q|X", "1 9 . A G . . CSQ=G|intron||K|E"]
    table = vep("Amino_acids|aaref|aaalt", *records)
    assert table["consequence"].tolist() == ["synonymous_variant", "intron_variant"]
    assert table["aa_alt"].fillna("").tolist() == ["L", ""]


def test_a_blank_frequency_is_zero_only_where_the_source_could_hold_the_variant(vep):
    records = [
        "1 1 . A G . . gnomAD_AF=0.3;CSQ=G|missense_variant|YES||",
        "1 2 . A G . . CSQ=G|missense_variant|YES|0.5|",
        "1 3 . A G . . CSQ=G|intron_variant|YES||",
        "1 4 . AT A . . CSQ=-|frameshift_variant|YES||",
        "1 5 . A G . . CSQ=G|intron_variant|YES||,G|missense_variant||0.5|0.125",
    ]
    fields = "CANONICAL|REVEL_score|gnomAD_genomes_AF"
    np.testing.assert_array_equal(vep(fields, *records)["gnomad_af"], [0, 0, np.nan, np.nan, 0.125])
    both = vep(fields, *records, header=["##INFO=<ID=gnomAD_AF,Number=A>"])
    np.testing.assert_allclose(both["gnomad_af"], [0.3, 0, 0, 0, 0.125])
    exomes = vep("CANONICAL|SIFT|gnomADe_AF", *records)
    np.testing.assert_array_equal(exomes["gnomad_af"], [0, 0, np.nan, 0, 0.125])


def test_clinvars_fields_and_hgvs_names_inside_csq(vep):
    entry = (
        "G|synonymous|77|Likely_benign&other|criteria_provided&_multiple_submitters&_no_conflicts"
    )
    record = f"1 5 rs9 A G . . CSQ={entry}|T1:c.9A>G|P1:p.Lys3%3D"
    row = vep("ClinVar|ClinVar_CLNSIG|ClinVar_CLNREVSTAT|HGVSc|HGVSp", record).iloc[0]
    shown = row[["clinvar_id", "label", "stars", "rsid", "hgvs_c", "hgvs_p"]].tolist()
    assert shown == ["77", 0, 2, "rs9", "c.9A>G", "p.Lys3="]
    assert vep("CLIN_SIG", "1 5 . A G . . CSQ=G|missense|pathogenic&likely_pathogenic")["label"][0]


def test_bcftools_pointers_lead_either_way_and_across_pieces(vcf, monkeypatch):
    monkeypatch.setattr("phenotree.variants.io.scanning._PIECE_BYTES", 4)
    joint = "stop_gained|A|T|protein_coding|-|4H>4*|10C>T+12C>A"
    records = [
        "1 10 . C T,G . . BCSQ=@12,missense|A|T|protein_coding|-|4H>4D|10C>G",
        f"1 12 . C A . . BCSQ={joint}",
        "2 10 . C T . . BCSQ=@12",
    ]
    terms = read_variants(vcf(*records, header=[BCSQ]))["consequence"].fillna("").tolist()
    assert terms == ["stop_gained", "missense_variant", "stop_gained", ""]
