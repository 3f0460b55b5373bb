from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from phenotree import genotypes as gt

FLIP = str.maketrans("ACGT", "TGCA")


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


def test_a_snp_that_does_not_vary_matches_by_its_one_allele(cohort, gwas):
    person = cohort.take([5])
    lacks_a1 = person.genotypes()[0] == 0
    is_usable = gwas["a1"] != gwas["a2"].str.translate(FLIP)
    alone = replace(person, snps=person.snps.assign(a1=person.snps["a1"].mask(lacks_a1, "")))
    assert gt.polygenic_score(alone, gwas).iloc[0] == pytest.approx(
        np.nan_to_num(person.genotypes()[0]) @ (gwas["effect"] * is_usable)
    )
