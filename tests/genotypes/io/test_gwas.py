import gzip

import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree import genotypes as gt

FLIP = str.maketrans("ACGT", "TGCA")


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
