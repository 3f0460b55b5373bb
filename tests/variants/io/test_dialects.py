"""MAF and ANNOVAR tables give the variants that a VCF would."""

import pytest

import phenotree as pt
from phenotree.variants import annotate, read_variants

BASES = "CCATGGCTTGGCACATAGATCGATAACC"
KEYS = ["1-10-G-C", "1-11-GCA-G", "1-17-A-AT"]
MAF = [
    "#version 2.4",
    "Hugo_Symbol|NCBI_Build|Chromosome|Start_Position|Variant_Classification|Reference_Allele|"
    "Tumor_Seq_Allele1|Tumor_Seq_Allele2|Tumor_Sample_Barcode|HGVSp_Short",
    "A|GRCh38|1|10|Missense_Mutation|G|G|C|007|p.W3S",
    "A|GRCh38|1|12|Frame_Shift_Del|CA|-|-|007|p.H4fs",
    "A|GRCh38|1|17|Frame_Shift_Ins|-|-|T|008|p.D6fs",
]
ANNOVAR = [
    "Chr|Start|End|Ref|Alt|Func.refGene|Gene.refGene|ExonicFunc.refGene|AAChange.refGene|Otherinfo",
    "chr1|10|10|G|C|exonic|A|nonsynonymous SNV|A:NM_1:exon1:c.G8C:p.W3S|het|50",
    "chr1|12|13|CA|-|exonic|A|frameshift deletion|A:NM_1:exon1:c.10_11del:p.H4fs|hom|50",
    "chr1|17|17|-|T|exonic|A|frameshift insertion|.|het|50",
]


@pytest.fixture
def table(tmp_path):
    def write(lines, separator="\t"):
        (tmp_path / "given.txt").write_text("\n".join([*lines, ""]).replace("|", separator))
        return tmp_path / "given.txt"

    return write


@pytest.mark.parametrize(
    ("lines", "separator"),
    [(MAF, "\t"), (MAF[1:], ","), (ANNOVAR, "\t")],
    ids=["maf", "csv", "annovar"],
)
def test_indels_get_their_anchor_from_the_reference(
    table, one_exon_genes, keys_of, lines, separator
):
    variants = read_variants(table(lines, separator))
    assert variants["consequence"].tolist() == ["missense_variant", *["frameshift_variant"] * 2]
    assert variants.loc[0, ["gene", "aa_ref", "protein_pos", "aa_alt"]].tolist() == [
        "A",
        "W",
        3,
        "S",
    ]
    assert variants["zygosity"].tolist() == ["heterozygous", "homozygous", "heterozygous"]
    assert keys_of(annotate(variants, reference=one_exon_genes(BASES)["reference"])) == KEYS
    assert sum(annotate(variants).attrs["skipped"].values()) == 2


def test_annovars_input_has_no_header(table, one_exon_genes, keys_of):
    variants = read_variants(table(["|".join(line.split("|")[:5]) for line in ANNOVAR[1:]]))
    assert keys_of(annotate(variants, reference=one_exon_genes(BASES)["reference"])) == KEYS


def test_a_maf_states_its_build_and_its_samples(table):
    variants = read_variants(table([*MAF, MAF[2].replace("007", "008")]), samples=["008"])
    assert (variants.attrs["build"], variants["pos"].tolist()) == ("GRCh38", [17, 10])
    with pytest.raises(pt.InputError, match="builds are mixed"):
        read_variants(table([*MAF, MAF[2].replace("GRCh38", "37")]))
