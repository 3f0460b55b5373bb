import shutil

import numpy as np
import pytest

from phenotree import genotypes as gt

FLIP = str.maketrans("ACGT", "TGCA")


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    gt.simulate_status(gt.simulate_genotypes(folder / "raw", 123, 300)).write(folder / "set.v1")
    return gt.read_cohort(folder / "set.v1")


@pytest.fixture
def copy(cohort, tmp_path):
    for suffix in (".bed", ".bim", ".fam"):
        shutil.copy(cohort.bed.path.with_suffix(suffix), tmp_path / f"set{suffix}")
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
