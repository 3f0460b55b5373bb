"""Consequences and HGVS names from gene models."""

import pandas as pd

from phenotree.variants import annotate, read_variants
from phenotree.variants.io.amino_acids import NAMES

#        Met   Trp   Ile   Arg   Lys   Lys   Gln   Asp   Ter
CODING = "ATG" "TGG" "ATA" "CGA" "AAG" "AAG" "CAG" "GAT" "TAA"  # fmt: skip
BASES = "C" * 30 + CODING + "GCTGACTGATAGC" + "C" * 30
PLAIN = "biotype=protein_coding"


def asked(*changes, chrom="1"):
    """Positions count from the start codon."""
    rows = [(chrom, 30 + int(pos), ref, alt) for pos, ref, alt in map(str.split, changes)]
    return pd.DataFrame(rows, columns=["chrom", "pos", "ref", "alt"])


def test_the_mitochondrion_has_its_own_genetic_code(one_exon_genes):
    sources = one_exon_genes(BASES, ("A", "chr1", 31, 57, PLAIN), ("M", "chrM", 31, 57, PLAIN))
    changes = ["6 G A", "9 A G", "10 C A"]
    table = annotate(pd.concat([asked(*changes), asked(*changes, chrom="chrM")]), **sources)
    kinds = table["consequence"].str.partition("_")[0].tolist()
    assert kinds == ["stop", "missense", "synonymous", "synonymous", "synonymous", "stop"]
    assert table["hgvs_p"].tolist()[3:] == ["p.Trp2=", "p.Met3=", "p.Arg4Ter"]


def test_names_and_consequences_of_each_kind_of_change(one_exon_genes):
    cases = {
        "2 T C": ("c.2T>C", "p.Met1?", "start_lost"),
        "12 AAAG A": ("c.16_18del", "p.Lys6del", "inframe_deletion"),
        "12 A AAAG": ("c.16_18dup", "p.Lys6dup", "inframe_insertion"),
        "6 G GCCC": ("c.6_7insCCC", "p.Trp2_Ile3insPro", "inframe_insertion"),
        "4 TGGATA CCC": ("c.4_9delinsCCC", "p.Trp2_Ile3delinsPro", "inframe_deletion"),
        "7 AT GGGGG": ("c.7_8delinsGGGGG", "p.Ile3delinsGlyGly", "inframe_insertion"),
        "7 ATA TAT": ("c.7_9inv", "p.Ile3Tyr", "missense_variant"),
    }
    sources = one_exon_genes(BASES, ("A", "chr1", 31, 57, PLAIN))
    found = annotate(asked(*cases), **sources)[["hgvs_c", "hgvs_p", "consequence"]]
    assert list(map(tuple, found.to_numpy())) == list(cases.values())


def test_a_readthrough_gene_does_not_take_the_place_of_mane_select(one_exon_genes):
    genes = [
        ("A-B", "chr1", 32, 58, "biotype=nonsense_mediated_decay;tag=Ensembl_canonical"),
        ("A", "chr1", 31, 57, "tag=MANE_Select"),
    ]
    row = annotate(asked("12 A C"), **one_exon_genes(BASES, *genes)).iloc[0]
    assert (row["gene"], row["consequence"]) == ("A", "synonymous_variant")


def test_real_names_agree_with_snpeffs_and_residues_with_veps(real_data):
    genome = {
        "reference": real_data("variants/reference/brca_masked.grch37.fa.gz"),
        "genes": real_data("variants/reference/brca2_ensembl.grch37.gff3"),
    }
    theirs = read_variants(real_data("variants/annotated/snpeff_first300.grch37.vcf.gz"))
    theirs = theirs[theirs["gene"] == "BRCA2"]
    ours = annotate(theirs, **genome)
    assert len(ours) == 4
    # SnpEff spells out duplicated bases, writes a stop as *, and gives frameshifts in short.
    assert (
        ours["hgvs_c"].tolist() == theirs["hgvs_c"].str.replace("dup.+", "dup", regex=True).tolist()
    )
    short = (
        ours["hgvs_p"].str.replace(r"[A-Z][a-z]{2}fs.*", "fs", regex=True).str.replace("Ter", "*")
    )
    assert short.tolist() == theirs["hgvs_p"].tolist()

    theirs = read_variants(real_data("variants/labelled/capice_vep_scores.grch37.tsv.gz"))
    is_snv = theirs["ref"].str.len() + theirs["alt"].str.len() == 2
    theirs = theirs[(theirs["gene"] == "BRCA2") & is_snv & theirs["aa_ref"].notna()]
    theirs = theirs[theirs["protein_pos"] > 1]
    new = theirs["aa_alt"].map(NAMES).mask(theirs["aa_alt"] == theirs["aa_ref"], "=")
    names = "p." + theirs["aa_ref"].map(NAMES) + theirs["protein_pos"].astype(int).astype(str) + new
    assert len(names) > 400
    assert annotate(theirs, **genome)["hgvs_p"].tolist() == names.tolist()
