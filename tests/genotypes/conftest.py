import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from phenotree import genotypes as gt
from phenotree.genotypes.io.plink import write_set

FLIP = str.maketrans("ACGT", "TGCA")


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    gt.simulate_status(gt.simulate_genotypes(folder / "raw", 123, 300)).write(folder / "set.v1")
    return gt.read_cohort(folder / "set.v1")


@pytest.fixture
def copy(cohort, tmp_path):
    for suffix in (".bed", ".bim", ".fam"):
        shutil.copy(cohort.paths[0].with_suffix(suffix), tmp_path / f"set{suffix}")
    return tmp_path / "set.bed"


@pytest.fixture(scope="session")
def gwas(cohort):
    rng = np.random.default_rng(0)
    effect = rng.normal(0, 0.1, 300).round(4)
    return cohort.snps.assign(effect=effect, p=10 ** -rng.integers(1, 200, 300).astype(float))


@pytest.fixture(scope="session")
def expected(cohort, gwas):
    dosages = cohort.genotypes().astype(float)
    dosages = np.where(np.isnan(dosages), np.nanmean(dosages, axis=0), dosages)
    return dosages @ (gwas["effect"] * (gwas["a1"] != gwas["a2"].str.translate(FLIP)))


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A simulated cohort of 900, and a GWAS of 900 others."""
    folder = tmp_path_factory.mktemp("genotypes")
    everyone = gt.simulate_genotypes(folder / "all", 1800, 2000)
    everyone = gt.simulate_status(everyone, n_causal=4, heritability=0.8, interaction=0.5)
    gt.association_scan(everyone.take(slice(900, None))).to_csv(folder / "gwas.csv", index=False)
    return everyone.take(slice(900)), folder / "gwas.csv"


@pytest.fixture(scope="session")
def five(tmp_path_factory):
    """Five people. v1 and v2 are in full linkage, and v5 and v6 lie on X and MT."""
    copies = [[0, 1, 2, 2, 0], [0, 1, 2, 2, 0], [1, 2, 0, 1, 0], [2, np.nan, 1, 0, 0]]
    copies += [[2, 0, 1, 1, 0], [0, 2, 2, 0, 0]]
    ids = list("abcde")
    people = pd.DataFrame({"fid": ids, "iid": ids}).assign(father=0, mother=0, sex=0, phenotype=-9)
    snps = pd.DataFrame({"chrom": ["1", "1", "2", "3", "X", "MT"], "pos": range(100, 700, 100)})
    snps = snps.assign(id=[f"v{number}" for number in range(1, 7)], a1="C", a2="T")
    prefix = tmp_path_factory.mktemp("five") / "five"
    write_set(prefix, people, snps, [np.array(copies).T])
    return gt.read_cohort(prefix)


@pytest.fixture
def plink2(tmp_path):
    """Run plink2 in the test's folder, or skip."""
    if not shutil.which("plink2"):
        pytest.skip("plink2 is not installed")

    def run(*options):
        command = ["plink2", "--threads", "1", "--memory", "1000", *map(str, options)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr

    return run
