import shutil
import subprocess

import pandas as pd
import pytest

from phenotree import genotypes as gt

needs_plink = pytest.mark.skipif(not shutil.which("plink1.9"), reason="plink1.9 is not installed")


def plink(prefix, folder, *options):
    command = ["plink1.9", "--bfile", prefix, "--allow-no-sex", "--out", folder / "out", *options]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return lambda suffix: pd.read_csv(folder / f"out.{suffix}", sep=r"\s+")


def assert_same_as_plink(prefix, gwas, folder, r2=0.1, window_kb=250):
    cohort = gt.read_cohort(prefix)
    clumps = gt.clump(cohort, gwas, r2=r2, window_kb=window_kb)
    table = gt.read_gwas(gwas)
    table = table[table["id"].isin(clumps["id"])][["id", "a1", "effect", "p"]]
    table.to_csv(folder / "gwas.tsv", sep="\t", index=False, header=["SNP", "A1", "BETA", "P"])
    options = ["--clump-p1", 1, "--clump-p2", 1, "--clump-r2", r2, "--clump-kb", window_kb]
    theirs = plink(prefix, folder, "--clump", folder / "gwas.tsv", *options)("clumped")
    leads = {
        member.removesuffix("(1)"): lead
        for lead, members in zip(theirs["SNP"], theirs["SP2"], strict=True)
        for member in [lead, *members.split(",")]
        if member != "NONE"
    }
    assert dict(zip(clumps["id"], clumps["lead"], strict=True)) == leads
    sums = plink(prefix, folder, "--score", folder / "gwas.tsv", "header", "sum")("profile")
    ours = gt.polygenic_score(cohort, gwas).to_numpy()
    assert ours == pytest.approx(sums["SCORESUM"].to_numpy(), rel=1e-5, abs=1e-6)


@needs_plink
@pytest.mark.parametrize(
    ("prefix", "gwas"),
    [
        ("snpstats_chr10/chr10", "snpstats_chr10/base_gwas.tsv"),
        ("1000g_eur_chr22/1000G_eur_chr22", "1000g_eur_chr22/ukb_height_chr22.fastGWA.gz"),
    ],
)
def test_clumps_and_scores_are_plinks_on_real_genotypes(real_data, tmp_path, prefix, gwas):
    bed = real_data(f"genotypes/{prefix}.bed")
    assert_same_as_plink(bed.with_suffix(""), real_data(f"genotypes/{gwas}"), tmp_path)


@needs_plink
@pytest.mark.parametrize(
    ("people", "r2", "window_kb"), [(900, 0.1, 250), (61, 0.5, 60), (9, 0.31, 12)]
)
def test_clumps_and_scores_are_plinks_at_the_edges(world, tmp_path, people, r2, window_kb):
    world[0].take(slice(people)).write(tmp_path / "set")
    assert_same_as_plink(tmp_path / "set", world[1], tmp_path, r2, window_kb)
