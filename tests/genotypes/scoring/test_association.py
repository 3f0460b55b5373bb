import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import phenotree as pt
from phenotree import genotypes as gt


def test_the_scan_is_the_score_test_given_covariates(world):
    cohort = world[0].take_snps(slice(20))
    scan, dosages = gt.association_scan(cohort), cohort.genotypes().astype(float)
    design = pd.get_dummies(cohort.covariates).to_numpy(float)
    null = sm.GLM(cohort.status, design, sm.families.Binomial()).fit()
    for column, row in zip(dosages.T, scan.itertuples(), strict=True):
        column = np.where(np.isnan(column), np.nanmean(column), column)[:, None]
        assert row.p == pytest.approx(null.score_test(exog_extra=column)[1][0], rel=1e-3)
        full = sm.Logit(cohort.status, np.hstack([column, design])).fit(disp=0)
        assert row.effect == pytest.approx(full.params[0], rel=0.1, abs=1e-3)


def test_a_gwas_of_the_cohorts_own_people_is_refused(tmp_path):
    cohort = gt.simulate_status(gt.simulate_genotypes(tmp_path / "set", 300, 20_000))
    gwas = gt.association_scan(cohort.take(slice(150)))
    with pytest.raises(pt.InputError, match="run on people of this cohort"):
        gt.MetaLearner(gwas=gwas).fit(cohort)
    people, _ = gt.MetaLearner(gwas=gwas).snp_selector(cohort.take(slice(150, None)))
    assert len(people) == 150
