import numpy as np
import pytest
from scipy.special import gammaln

from phenotree import genotypes as gt
from phenotree.genotypes.io.passes import missing_counts
from phenotree.genotypes.io.plink import write_set


def test_quality_matches_direct_counts_and_the_exact_test(world):
    cohort = world[0].take(slice(5, 400, 3)).take_snps(slice(60))
    dosages, quality = cohort.genotypes(), gt.snp_quality(cohort)
    assert quality["call_rate"].to_numpy() == pytest.approx(1 - np.isnan(dosages).mean(axis=0))
    assert quality["frequency"].to_numpy() == pytest.approx(np.nanmean(dosages, axis=0) / 2)
    assert missing_counts(cohort).tolist() == np.isnan(dosages).sum(axis=1).tolist()
    for column, p in zip(dosages[cohort.status == 0].T, quality["hardy_weinberg"], strict=True):
        total, copies = int(np.isfinite(column).sum()), int(np.nansum(column))
        mixed = np.arange(copies % 2, min(copies, 2 * total - copies) + 1, 2)
        counts = np.array([mixed, (copies - mixed) // 2, total - (copies + mixed) // 2])
        chances = np.exp((logs := mixed * np.log(2) - gammaln(counts + 1).sum(axis=0)) - logs.max())
        seen = chances[mixed == (column == 1).sum()]
        assert p == pytest.approx(chances[chances <= seen * (1 + 1e-9)].sum() / chances.sum())


def test_each_filter_catches_its_fault_and_mixed_ancestry_is_none(tmp_path):
    cohort = gt.simulate_genotypes(tmp_path / "raw", 4000, 500, fst=0.15)
    assert (gt.snp_quality(cohort)["hardy_weinberg"] < 1e-6).mean() > 0.2
    dosages = cohort.genotypes()
    dosages[:400, 0], dosages[:, 1], dosages[:, 2] = np.nan, np.arange(4000) < 9, 1
    dosages[:, 3] = 2 * (np.arange(4000) % 2)
    write_set(tmp_path / "faulty", cohort.people, cohort.snps, [dosages])
    fails = gt.snp_quality(gt.read_cohort(tmp_path / "faulty"))["fails"]
    assert fails[:4].tolist() == ["call rate", "allele frequency", *["Hardy–Weinberg"] * 2]
    assert (fails[4:] == "Hardy–Weinberg").mean() < 0.01
