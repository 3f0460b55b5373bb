"""Each kind of weight, against sums that can be done by hand on the cohort `five`."""

import gzip
from dataclasses import replace

import numpy as np
import pysam
import pytest

import phenotree as pt
from phenotree import genotypes as gt

V1, V3 = np.array([0, 1, 2, 2, 0]), np.array([1, 2, 0, 1, 0])
BOTH = 0.3 * V1 - 0.7 * V3
PGS = "###PGS CATALOG SCORING FILE\n#pgs_id=PGS1\n"


@pytest.fixture(params=["\t", ";"], ids=["plain", "as a spreadsheet saves it"])
def written(request, tmp_path):
    """Semicolons send a file through the reader of users' tables, which must agree."""

    def write(rows, header=""):
        lines = [request.param.join(line.split(" ")) for line in rows.split("|")]
        text = header + "\n".join(lines).replace("~", "") + "\n"
        (path := tmp_path / "weights.txt").write_text(text)
        return path

    return write


def reasons(score):
    counts = score.attrs["alignment"]
    lost = {why: n for why, n in counts.items() if n and not why.startswith(("given", "used"))}
    assert counts["given"] == counts["used"] + sum(lost.values())
    return lost


CASES = {
    "a weight that is an effect": ("SNP A1 A2 weight|v1 C T 0.3|v3 C T -0.7", BOTH, {}),
    "METAL with standard errors": (
        "MarkerName Allele1 Allele2 Effect Weight log(P) Direction|v1 c t 0.3 900 -4 ++"
        "|v3 c t -0.7 900 -2 --",
        BOTH, {},
    ),
    "GWAS-SSF": (
        "chromosome base_pair_location effect_allele other_allele beta standard_error p_value rsid"
        "|1 100 C T 0.3 #NA 1e-9 #NA|2 300 C #NA -0.7 0.1 #NA #NA|3 400 C T #NA #NA #NA v4",
        BOTH, {"without an effect": 1},
    ),
    "the GWAS Catalog's older harmonised form": (
        "hm_rsid hm_chrom hm_pos hm_other_allele hm_effect_allele hm_beta effect_allele beta"
        "|NA 1 100 T C 0.3 T -0.3|v3 NA NA T C -0.7 C -0.7|NA NA NA NA NA NA C 5",
        BOTH, {"without an effect": 1},
    ),
    "a beta, an odds ratio or a hazard ratio by row": (
        "SNP A1 BETA OR hazard_ratio|v1 C 0.3 9 9|v2 C NA NA 3|v3 C NA 0.5 9|v4 C NA 0 NA",
        (0.3 + np.log(3)) * V1 + np.log(0.5) * V3, {"without an effect": 1},
    ),
    "recessive and dominant": (
        "rsID effect_allele effect_weight is_dominant is_recessive"
        "|v1 C 1 False True|v3 C 0.5 TRUE ~",
        (V1 == 2) + 0.5 * (V3 > 0), {},
    ),
    "recessive and dominant in the other allele": (
        "rsID effect_allele effect_weight is_dominant is_recessive"
        "|v1 T 1 FALSE TRUE|v3 T 0.5 TRUE FALSE",
        (V1 == 0) + 0.5 * (V3 < 2), {},
    ),
    "three models of one SNP": (
        "rsID effect_allele effect_weight is_dominant is_recessive|v1 C 1 FALSE TRUE"
        "|v1 C 0.5 TRUE FALSE|v1 C -0.1 FALSE FALSE|v3 C 1 TRUE TRUE",
        (V1 == 2) + 0.5 * (V1 > 0) - 0.1 * V1, {"both dominant and recessive": 1},
    ),
    "a missing call under a recessive weight": (
        "rsID effect_allele effect_weight is_recessive|v4 C 1 TRUE", [1, 0.25, 0, 0, 0], {},
    ),
    "weights by dosage": (
        "rsID effect_allele effect_weight dosage_0_weight dosage_1_weight dosage_2_weight"
        "|v1 T ~ 0.2 -1 3|v3 C -0.7 ~ ~ ~|v4 C ~ ~ 1 2",
        np.array([3, -1, 0.2])[V1] - 0.7 * V3, {"without an effect": 1},
    ),
    "weights by dosage alone": (
        "rsID effect_allele dosage_0_weight dosage_1_weight dosage_2_weight"
        "|v1 C 0 1 0", V1 == 1, {},
    ),
    "weights that one SNP cannot give": (
        "rsID effect_allele effect_weight is_haplotype is_diplotype"
        " is_interaction inclusion_criteria"
        "|v1 C 0.3 FALSE FALSE FALSE ~|v2 C 9 TRUE FALSE FALSE ~|v3 C 9 FALSE TRUE FALSE ~"
        "|v4 C 9 FALSE FALSE TRUE ~|v4 C 8 FALSE FALSE FALSE carriers|v4 ~ 7 FALSE FALSE FALSE ~",
        0.3 * V1,
        {"of a haplotype or diplotype": 2, "of an interaction": 1, "with inclusion criteria": 1,
         "without an effect allele": 1},
    ),
    "harmonised positions, never mixed with the author's": (
        "chr_name chr_position effect_allele effect_weight hm_chr hm_pos hm_inferOtherAllele"
        "|1 200 C 0.3 1 100 T|2 7 C -0.7 2 300 A/T|3 400 C 9 ~ ~ ~",
        BOTH, {"absent from the cohort": 1},
    ),
    "a cohort on the author's build": (
        "chr_name chr_position effect_allele effect_weight hm_chr hm_pos"
        "|1 100 C 0.3 1 111|2 300 C -0.7 2 333",
        BOTH, {},
    ),
    "merged rsIDs": (
        "rsID effect_allele effect_weight hm_rsID|old C 0.3 v1|v3 C -0.7 ~", BOTH, {},
    ),
    "an inferred other allele that shows the strand to be unknown": (
        "rsID effect_allele effect_weight hm_inferOtherAllele|v1 C 0.3 T|v3 C 1 G",
        0.3 * V1, {"with other alleles": 1},
    ),
    "X and MT": ("SNP A1 BETA|v1 C 0.3|v5 C 2|v6 C -3", 0.3 * V1, {"on X, Y or MT": 2}),
    "covariates and copies": (
        "SNP A1 TEST BETA|v1 C ADD 0.3|v1 C age -2|v1 C ADD 0.3",
        0.3 * V1, {"of a covariate or another test": 1, "repeated": 1},
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_weight_gives_its_sum_and_the_rest_are_counted(five, written, case):
    rows, expected, lost = CASES[case]
    score = gt.polygenic_score(five, path := written(rows, PGS))
    assert score.to_numpy() == pytest.approx(np.asarray(expected, float))
    assert reasons(score) == lost
    if "author's build" not in case:
        again = gt.polygenic_score(five, gt.read_gwas(path))
        assert (again.to_numpy(), reasons(again)) == (pytest.approx(score.to_numpy()), lost)


@pytest.mark.parametrize(
    ("kind", "weights", "effects"),
    [
        ("OR", (1.5, 0.9), np.log([1.5, 0.9])),
        ("OR/HR", (3, 2.5), np.log([3, 2.5])),
        ("OR", (0.2, 0.1), (0.2, 0.1)),  # The Catalog has already taken the logarithm.
        ("log(OR)", (1.1, 0.9), (1.1, 0.9)),
        ("NR", (1, 1), (1, 1)),  # A count of risk alleles.
    ],
)
def test_the_weight_type_says_whether_weights_are_ratios(five, written, kind, weights, effects):
    rows = "rsID effect_allele effect_weight|v1 C {}|v3 C {}".format(*weights)
    score = gt.polygenic_score(five, written(rows, f"{PGS}#weight_type={kind}\n"))
    assert score.to_numpy() == pytest.approx(np.dot(effects, [V1, V3]))


@pytest.mark.parametrize(
    ("columns", "weaker", "stronger"),
    [
        ("P", "1e-320", "1e-330"),
        ("P", "9E-500", "1.5E-500"),
        ("P", "1e-999", "3.1e-20000"),
        ("LOG10P", "330", "331"),
        ("log(P)", "-330", "-331"),
        ("SE", "0.002", "0.001"),
        ("P SE", "0 0.002", "0 0.001"),
        ("P neg_log_10_p_value", "0 400", "0 500"),
        ("P SE", "0.01 0.1", "NA 0.01"),
    ],
)
def test_the_smallest_p_leads_however_small(five, written, columns, weaker, stronger):
    path = written(f"SNP A1 BETA {columns}|v1 C 0.2 {weaker}|v2 C 0.3 {stronger}")
    for gwas in (path, gt.read_gwas(path)):
        assert gt.clump(five, gwas)["lead"].tolist() == ["v2", "v2"]
        score = gt.polygenic_score(five, gwas, clump=True, threshold=0.5)
        assert score.to_numpy() == pytest.approx(0.3 * V1)
        assert reasons(score) == {"in another's clump": 1}


def test_rows_that_a_threshold_drops_are_counted(five, written):
    path = written("SNP A1 BETA P|v1 C 0.3 0.001|v3 C -1 0.2|v4 C 1 NA")
    score = gt.polygenic_score(five, path, threshold=0.01)
    assert reasons(score) == {"without a p-value": 1, "with p above 0.01": 1}


@pytest.mark.parametrize(
    ("rows", "header", "message"),
    [
        ("MarkerName Allele1 Allele2 Weight Zscore|v1 c t 900 -4", "", "Weight is the sample size"),
        ("rsID effect_allele effect_weight is_dominant|v1 C 1 maybe", PGS, "holds 'MAYBE'"),
        (
            "rsID effect_allele effect_weight|v1 C 1",
            f"{PGS}#variants_number=7\n",
            "1 rows.*cut short",
        ),
        ("SNP A1 BETA|v5 C 1", "", "1 on X, Y or MT"),
        ("SNP A1 BETA|v1 C NA", "", "No row has an effect"),
    ],
)
def test_a_file_that_cannot_give_a_score_is_named(five, written, rows, header, message):
    with pytest.raises(pt.InputError, match=f"weights.txt.*{message}"):
        gt.polygenic_score(five, written(rows, header))


def test_bgzip_is_read_and_a_cut_in_any_compressed_file_is_noticed(five, written, tmp_path):
    path, packed = written("SNP A1 BETA|v1 C 0.3|v3 C -0.7"), tmp_path / "weights.tsv.bgz"
    pysam.tabix_compress(str(path), str(packed))
    assert gt.polygenic_score(five, packed).to_numpy() == pytest.approx(BOTH)
    packed.write_bytes(packed.read_bytes()[:-28])
    (plain := tmp_path / "weights.gz").write_bytes(gzip.compress(path.read_bytes())[:-9])
    for cut in (packed, plain):
        with pytest.raises(pt.InputError, match=f"{cut.name}.*cut short"):
            gt.polygenic_score(five, cut)


def test_a_missing_call_takes_the_founders_mean(five, written):
    family = replace(five, people=five.people.assign(father=["0", "0", "0", "a", "a"]))
    assert gt.polygenic_score(family, written("SNP A1 BETA|v4 C 2")).tolist() == [4, 3, 2, 0, 0]


def test_a_row_with_several_positions_does_not_spoil_the_rest(five, tmp_path):
    rows = ["chr_name chr_position effect_allele effect_weight is_haplotype is_interaction"]
    rows += [
        "1 100 C 0.3 False False",
        "1 100;200 C;T 9 True False",
        "1_x_2 100_x_300 C_x_C 9 False True",
    ]
    (tmp_path / "score.txt").write_text(PGS + "\n".join(rows).replace(" ", "\t"))
    score = gt.polygenic_score(five, tmp_path / "score.txt")
    assert score.to_numpy() == pytest.approx(0.3 * V1)
    assert reasons(score) == {"of a haplotype or diplotype": 1, "of an interaction": 1}
