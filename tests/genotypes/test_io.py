import gzip
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree import genotypes as gt

FLIP = str.maketrans("ACGT", "TGCA")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    gt.simulate_status(gt.simulate_genotypes(folder / "raw", 123, 300)).write(folder / "set.v1")
    return gt.read_cohort(folder / "set.v1")


@pytest.fixture
def copy(cohort, tmp_path):
    for suffix in (".bed", ".bim", ".fam"):
        shutil.copy(cohort.bed.path.with_suffix(suffix), tmp_path / f"set{suffix}")
    return tmp_path / "set.bed"


@pytest.fixture(scope="module")
def gwas(cohort):
    rng = np.random.default_rng(0)
    effect = rng.normal(0, 0.1, 300).round(4)
    return cohort.snps.assign(effect=effect, p=10 ** -rng.integers(1, 200, 300).astype(float))


@pytest.fixture(scope="module")
def expected(cohort, gwas):
    dosages = cohort.genotypes().astype(float)
    dosages = np.where(np.isnan(dosages), np.nanmean(dosages, axis=0), dosages)
    return dosages @ (gwas["effect"] * (gwas["a1"] != gwas["a2"].str.translate(FLIP)))


def named(gwas, **names):
    table = gwas.assign(odds=np.exp(gwas["effect"]), log10p=-np.log10(gwas["p"]), freq=0.3)
    return table[list(names)].rename(columns=names)


def lined_up(table):
    return table.to_string(index=False, float_format=lambda value: f"{value:.12g}")


DIALECTS = {
    "METAL": lambda g: named(
        g.assign(a1=g["a1"].str.lower(), a2=g["a2"].str.lower()),
        id="MarkerName", a1="Allele1", a2="Allele2", effect="Effect", p="P-value",
    ).to_csv(sep="\t", index=False),
    "R, quoted, with a BOM": lambda g: "\ufeff" + named(
        g, id="SNP", a1="A1", a2="A2", odds="OR_A1", p="P.value"
    ).to_csv(index=False, quoting=2),
    "PLINK 1": lambda g: lined_up(
        named(g, chrom="CHR", id="SNP", pos="BP", a1="A1", a2="A2", p="P", odds="OR")
    ),
    "PLINK 2": lambda g: pd.concat([
        named(g.assign(ref=g["a1"], test="ADD"), chrom="#CHROM", pos="POS", id="ID", ref="REF",
              a2="ALT", a1="A1", test="TEST", odds="OR", p="P"),
        named(g.assign(ref=g["a1"], test="age", effect=1), chrom="#CHROM", pos="POS", id="ID",
              ref="REF", a2="ALT", a1="A1", test="TEST", odds="OR", p="P"),
    ]).to_csv(sep="\t", index=False),
    "REGENIE": lambda g: named(
        g, chrom="CHROM", pos="GENPOS", id="ID", a2="ALLELE0", a1="ALLELE1", effect="BETA",
        log10p="LOG10P",
    ).to_csv(sep=" ", index=False),
    "SAIGE": lambda g: named(
        g, id="MarkerID", a2="Allele1", a1="Allele2", freq="AF_Allele2", effect="BETA", p="p.value"
    ).to_csv(sep="\t", index=False),
    "PGS Catalog": lambda g: "###PGS CATALOG SCORING FILE\n#pgs_id=simulated\n" + named(
        g, id="rsID", a1="effect_allele", effect="effect_weight"
    ).to_csv(sep="\t", index=False),
    "decimal commas": lambda g: named(g, id="SNP", a1="EA", a2="NEA", effect="b", p="p").to_csv(
        sep=";", decimal=",", index=False
    ),
    "positions for ids": lambda g: named(
        g.assign(id="chr" + g["chrom"] + ":" + g["pos"].astype(str) + ":A:G"),
        id="SNP", a1="A1", a2="A2", effect="BETA", p="P",
    ).to_csv(index=False),
    "other strand, shuffled": lambda g: g.assign(
        a1=g["a1"].str.translate(FLIP), a2=g["a2"].str.translate(FLIP)
    ).sample(frac=1, random_state=0).to_csv(index=False),
    "one id for all": lambda g: g.assign(id="sim1").to_csv(index=False),
    "rows twice": lambda g: pd.concat([g, g]).to_csv(index=False),
}  # fmt: skip


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_gives_the_same_score(cohort, gwas, expected, tmp_path, dialect):
    path = tmp_path / "gwas.txt.gz"
    path.write_bytes(gzip.compress(DIALECTS[dialect](gwas).encode()))
    assert gt.polygenic_score(cohort, path).to_numpy() == pytest.approx(expected, abs=1e-8)
    if dialect != "PGS Catalog":
        p = gt.read_gwas(path)["p"]
        assert sorted(p) == pytest.approx(sorted(gwas["p"]), rel=1e-6, abs=0)


def test_swapped_alleles_shift_everybody_alike_and_are_counted(cohort, gwas, expected):
    swapped = gwas.assign(a1=gwas["a2"], a2=gwas["a1"], effect=-gwas["effect"])
    usable = np.flatnonzero(gwas["a1"] != gwas["a2"].str.translate(FLIP))
    swapped.loc[usable[0], ["a1", "a2"]] = ["AT", "ATT"]
    swapped.loc[usable[1], ["id", "pos"]] = ["elsewhere", 1]
    clashing = swapped.iloc[[usable[2]]].assign(effect=9.0)
    score = gt.polygenic_score(cohort, pd.concat([swapped, clashing]))
    assert score.attrs["alignment"] == {
        "given": 301, "absent from the cohort": 1, "with other alleles": 1, "repeated": 2,
        "strand-ambiguous": 300 - len(usable), "used": len(usable) - 3,
        "used, matched by position": 0, "used, alleles swapped": len(usable) - 3,
        "used, strand flipped": 0,
    }  # fmt: skip
    assert np.ptp(score - gt.polygenic_score(cohort, gwas.drop(usable[:3]))) < 1e-9
    assert score.index.tolist() == cohort.people["iid"].tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda g: g.assign(effect=np.exp(g["effect"])), "median of 0.99, as odds ratios would be"),
        (lambda g: g.rename(columns={"effect": "OR"}), "odds ratios below 0"),
        (lambda g: g.assign(p=-np.log10(g["p"])), "call the column LOG10P"),
        (lambda g: g.assign(effect="(0.2)"), "holds '.0.2.', which is not a number"),
        (lambda g: g.drop(columns="a1"), r"No column gives the effect allele \(A1\)"),
        (
            lambda g: g.assign(id="rs" + g["id"], pos=g["pos"] + 7),
            "0 of 300 SNPs are aligned. Left out: 300 absent.*genome builds.*rssim1 at 1:6007",
        ),
        (lambda g: g.assign(id="", pos=g["pos"] + 6000), "genome builds"),
        (lambda g: g.assign(a1="1", a2="2"), "300 with other alleles.*coded as numbers"),
    ],
)
def test_a_doubtful_gwas_is_refused(cohort, gwas, change, message):
    with pytest.raises(pt.InputError, match=message):
        gt.polygenic_score(cohort, change(gwas))


def test_a_snp_that_does_not_vary_matches_by_its_one_allele(cohort, gwas):
    person = cohort.take([5])
    lacks_a1 = person.genotypes()[0] == 0
    is_usable = gwas["a1"] != gwas["a2"].str.translate(FLIP)
    alone = replace(person, snps=person.snps.assign(a1=person.snps["a1"].mask(lacks_a1, "")))
    assert gt.polygenic_score(alone, gwas).iloc[0] == pytest.approx(
        np.nan_to_num(person.genotypes()[0]) @ (gwas["effect"] * is_usable)
    )


def status_table(cohort):
    table = cohort.people[["fid", "iid"]].assign(status=cohort.status.astype(int))
    return table.set_axis(["FID", "IID", "PHENO"], axis="columns").sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "write",
    [
        lambda t: t.to_csv(index=False),
        lambda t: t.assign(PHENO=t["PHENO"] + 1).to_csv(index=False, header=False, sep=" "),
        lambda t: t.drop(columns="FID").to_csv(index=False, header=False, sep="\t"),
        lambda t: lined_up(t.rename(columns={"FID": "#FID"})),
        lambda t: t.assign(age=50).rename(columns={"IID": "ID"}).to_csv(index=False, sep=";"),
        lambda t: t.assign(PHENO=t["PHENO"].map({0: "Control", 1: "Case"})).to_csv(index=False),
    ],
)
def test_phenotypes_are_joined_by_id_however_they_are_coded(cohort, tmp_path, write):
    (tmp_path / "status.txt").write_text(write(status_table(cohort)))
    read = gt.read_cohort(cohort.bed.path, tmp_path / "status.txt")
    assert read.status.tolist() == cohort.status.tolist()
    assert not read.notes


def test_unknown_status_and_absent_people_are_neither_case_nor_control(cohort, tmp_path):
    table = status_table(cohort).sort_index().assign(PHENO=cohort.status + 1)
    table.loc[:2, "PHENO"] = [-9, 0, np.nan]
    table.drop(3).to_csv(tmp_path / "status.csv", index=False)
    read = gt.read_cohort(cohort.bed.path, tmp_path / "status.csv")
    assert np.isnan(read.status[:4]).all()
    assert read.status[4:].tolist() == cohort.status[4:].tolist()
    assert read.notes == ["1 of the 123 people have no row in status.csv."]
    assert len(read.labelled()) == 119


def test_covariates_are_joined_by_id_and_never_restate_the_status(cohort, tmp_path):
    table = status_table(cohort).drop(columns="FID").rename(columns={"PHENO": "dx"})
    table = table.assign(age=np.where(table.index == 7, -9, table.index + 20))
    table.assign(dx=table["dx"].map({0: "HC", 1: "PD"})).to_csv(tmp_path / "c.csv", index=False)
    read = gt.read_cohort(cohort.bed.path, covariates=tmp_path / "c.csv", outcome="DX=PD")
    assert read.status.tolist() == cohort.status.tolist()
    assert read.covariates["age"].fillna(27).tolist() == list(range(20, 143))
    assert read.covariates.columns.tolist() == ["age"]
    assert read.covariates["age"].isna().sum() == 1


def test_numbered_people_in_families_are_joined_by_both_ids(cohort, copy, tmp_path):
    fam = cohort.people.assign(fid=np.arange(123) // 3, iid=np.arange(123) % 3 + 1)
    fam.iloc[:, :6].to_csv(copy.with_suffix(".fam"), sep=" ", header=False, index=False)
    table = fam[["fid", "iid"]].assign(age=np.arange(123) + 20.5)
    table[::-1].to_csv(tmp_path / "c.txt", sep=" ", header=False, index=False)
    table.iloc[:6, :2].to_csv(tmp_path / "keep.txt", sep=" ", header=False, index=False)
    read = gt.read_cohort(copy, covariates=tmp_path / "c.txt")
    assert read.covariates.iloc[:, 0].tolist() == table["age"].tolist()
    assert gt.read_cohort(copy, keep=tmp_path / "keep.txt").people.index.tolist() == list(range(6))
    training, test = read.split()
    assert not set(training.people["fid"]) & set(test.people["fid"])
    with pytest.raises(pt.InputError, match="needs a column FID"):
        gt.read_cohort(copy, covariates=table.drop(columns="fid"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(PHENO=-9), "missing for all 123 people"),
        (lambda t: t.assign(PHENO=np.arange(123) / 7), "not case or control: it has 123 values"),
        (lambda t: t.assign(IID="x" + t["IID"]), "None of the 123 rows.*'xsimulated"),
        (lambda t: pd.concat([t, t.assign(PHENO=1)]), "rows that differ for the same id"),
        (
            lambda t: t.assign(age=1).rename(columns={"PHENO": "pd"}),
            "Which column is the phenotype",
        ),
        (lambda t: t.assign(PHENO=0), "0 cases, 123 controls and 0 people of unknown status"),
    ],
)
def test_a_bad_phenotype_is_named(cohort, change, message):
    with pytest.raises(pt.InputError, match=message):
        gt.read_cohort(cohort.bed.path, change(status_table(cohort))).split()


def cut(path, lines):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:lines]))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda bed: bed.write_bytes(bed.read_bytes()[:5000]),
            "4,997 bytes.*need 9,300.*cut short",
        ),
        (
            lambda bed: cut(bed.with_suffix(".fam"), 100),
            "100 people.*about 124 people, if the .fam",
        ),
        (lambda bed: cut(bed.with_suffix(".bim"), 290), "290 SNPs.*300 SNPs, if the .bim"),
        (lambda bed: bed.write_text("chr1\t100\t200\n"), "not a PLINK 1 .bed"),
        (lambda bed: bed.with_suffix(".bim").unlink(), "set.bim does not exist"),
        (lambda bed: bed.with_suffix(".fam").write_text("a b 0 0 1\n"), "Row 1 .* has 5 fields"),
    ],
)
def test_a_damaged_set_is_refused_with_its_counts(copy, damage, message):
    damage(copy)
    with pytest.raises(pt.InputError, match=message):
        gt.read_cohort(copy)


def test_subsets_read_nothing_until_asked_and_then_the_right_cells(cohort, copy):
    whole, part = cohort.genotypes(), gt.read_cohort(copy).take([9, 2, 70]).take_snps([200, 3])
    assert np.array_equal(part.genotypes(), whole[[9, 2, 70]][:, [200, 3]], equal_nan=True)
    part.write(copy.with_name("part"))
    again = gt.read_cohort(copy.with_name("part"))
    assert np.array_equal(again.genotypes(), part.genotypes(), equal_nan=True)
    lazy = gt.read_cohort(copy)
    copy.unlink()
    assert lazy.split()[0].take_snps(["sim7", "sim9"]).snps.index.tolist() == [6, 8]
