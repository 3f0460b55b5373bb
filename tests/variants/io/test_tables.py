"""Reading tables of variants."""

import pandas as pd
import pytest

import phenotree as pt
from phenotree.variants import annotate, read_variants


@pytest.mark.parametrize(
    "header",
    [
        "chrom pos ref alt CONSEQUENCE symbol AMINO-ACIDS Gnom.Ad.Af Phylo-P",
        '"CHROM" "POS" "REF" "ALT" "Consequence" "SYMBOL" "Amino_acids" "gnomAD_AF" "phyloP"',
    ],
)
def test_a_tables_names_may_be_respelled_or_quoted(tmp_path, header):
    quote = header[0] * (header[0] == '"')
    cells = ["1", "10", "A", "G", "missense_variant", "AGRN", "K/R", "0.25", "4.5"]
    lines = [header.split(), [f"{quote}{cell}{quote}" for cell in cells]]
    (tmp_path / "t.tsv").write_text("".join("\t".join(line) + "\n" for line in lines))
    row = read_variants(tmp_path / "t.tsv").iloc[0]
    assert row[["gene", "aa_alt", "gnomad_af", "phylop"]].tolist() == ["AGRN", "R", 0.25, 4.5]


def test_veps_own_table(tsv):
    table = read_variants(
        tsv(
            "## assembly version GRCh38.p14",
            "## SYMBOL : Gene symbol",
            "## CANONICAL : Indicates if transcript is canonical",
            "## SIFT : SIFT prediction and/or score",
            "#Uploaded_variation Location Allele Feature Consequence Amino_acids Extra",
            "1_50_A/G 1:50 G T1 stop_gained W/* SYMBOL=X",
            "1_50_A/G 1:50 G T2 missense_variant K/R SYMBOL=X;CANONICAL=YES;SIFT=0.5",
            "1_61_T/- 1:61 - T2 frameshift_variant - SYMBOL=X",
        )
    )
    shown = table[["pos", "gene", "consequence", "aa_alt", "sift"]][:1].to_numpy().tolist()
    assert shown == [[50, "X", "missense_variant", "R", 0.5]]
    assert table.loc[1, ["pos", "ref", "alt"]].tolist() == [60, "NT", "N"]
    assert (table.attrs["build"], table.attrs["skipped"]) == ("GRCh38", {})


def test_dbnsfp_4_serves_both_builds(tsv):
    path = tsv(
        "#chr pos(1-based) ref alt aaref aaalt hg19_chr hg19_pos(1-based) VEP_canonical REVEL",
        "1 200 A G K R 1 100 .;YES 0.9;0.2",
        "1 300 A T K X . . YES .",
    )
    assert read_variants(path)["consequence"].tolist() == ["missense_variant", "stop_gained"]
    for build, pos in {"GRCh38": 200, "hg19": 100}.items():
        asked = pd.DataFrame({"chrom": ["chr1"], "pos": [pos], "ref": ["a"], "alt": ["g"]})
        assert annotate(asked, build=build, dbnsfp=path)["revel"].tolist() == pytest.approx([0.2])


def test_a_csv_of_variants_reads_like_a_tab_separated_one(tsv, tmp_path):
    path = tsv("chrom pos ref alt gene label", "1 5 A G X 1", "X 9 C T Y 0", "2 4 G T Z NA")
    (tmp_path / "same.csv").write_text(path.read_text().replace("\t", ";"))
    pd.testing.assert_frame_equal(read_variants(tmp_path / "same.csv"), read_variants(path))


def test_headers_match_in_any_case_and_odd_numbers_are_not_guessed(tsv):
    header = "CHROM POS REF ALT GENE CONSEQUENCE PHYLOP"
    table = read_variants(tsv(header, "1 5 A G X missense 0.5"))
    assert table.loc[0, ["gene", "consequence", "phylop"]].tolist() == [
        "X",
        "missense_variant",
        0.5,
    ]
    for cell in ("0,767", "(0.2)"):
        with pytest.raises(pt.InputError, match="PHYLOP holds"):
            read_variants(tsv(header, f"1 5 A G X missense {cell}"))


def test_cadds_gerp_is_that_of_the_base(tsv):
    header = "#Chrom Pos Ref Alt GerpRS GerpRSpval GerpS RawScore"
    assert read_variants(tsv(header, "1 5 A G 900 0.01 -2.5 1"))["gerp"].tolist() == [-2.5]


def test_alphamissense_is_a_source_that_states_its_build(tsv):
    header = "#CHROM POS REF ALT genome transcript_id am_pathogenicity"
    path = tsv(header, "chr1 5 A G hg19 T1 0.25", "chr1 5 A G hg19 T2 0.75")
    asked = pd.DataFrame({"chrom": "1", "pos": 5, "ref": "A", "alt": ["G", "T"]})
    assert annotate(asked, alphamissense=path)["alphamissense"].fillna(-1).tolist() == [0.75, -1]
    with pytest.raises(pt.InputError, match="builds are mixed"):
        annotate(asked, build="GRCh38", alphamissense=path)


def test_blank_rows_are_passed_over_and_a_lone_x_is_a_chromosome(tmp_path):
    rows = [f"{1 + pos % 22},{pos},A,G" for pos in range(1, 300)] + [",,,", " ", "X,5,A,G"]
    for name, separator in {"given.csv": ",", "given.tsv": "\t"}.items():
        (tmp_path / name).write_text(
            "\n".join(["chrom,pos,ref,alt", *rows]).replace(",", separator)
        )
        chroms = read_variants(tmp_path / name)["chrom"].tolist()
        assert (len(chroms), chroms[-1]) == (300, "X")
