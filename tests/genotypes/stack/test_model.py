import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import phenotree as pt
from phenotree import genotypes as gt
from phenotree.genotypes.io.plink import write_set

FEW = ["elastic_net", "splines"]


@pytest.fixture(scope="module")
def fitted(world):
    training, test = world[0].with_covariates([]).split()
    return gt.MetaLearner(gwas=world[1], effort="quick").fit(training), test


def test_the_stack_beats_the_plain_score_when_snps_interact(fitted):
    model, test = fitted
    evaluation = gt.evaluate(model, test)
    summary, chances = evaluation.summary(), model.predict_proba(test)
    assert summary["auc"]["stack"] == pytest.approx(roc_auc_score(test.status, chances[:, 1]))
    assert summary["gain_low"]["plain score"] > 0
    assert chances.sum(axis=1) == pytest.approx(1)
    assert evaluation.confusion().sum(axis=1).tolist() == np.bincount(test.status == 1).tolist()
    assert len(model.experts_) == 14


def test_shuffled_phenotypes_teach_nothing_even_on_the_folds(world):
    status = np.random.default_rng(0).permutation(world[0].status)
    training, test = world[0].with_status(status).split()
    model = gt.MetaLearner(experts=FEW, with_genotypes=True, effort="quick").fit(training)
    # SNPs chosen outside the folds would put these near 0.7.
    assert model.experts_["auc"].max() < 0.58
    assert model.meta_learners_["auc"].max() < 0.58
    low, high = gt.evaluate(model, test).summary().loc["stack", ["low", "high"]]
    assert low < 0.5 < high


def test_a_saved_model_scores_a_cohort_with_other_alleles_order_and_missing_calls(fitted, tmp_path):
    model, test = fitted
    model.save(tmp_path / "model.phenotree")
    loaded, expected = pt.load(tmp_path / "model.phenotree"), model.predict_proba(test)
    assert np.array_equal(loaded.predict_proba(test), expected)
    assert loaded.predict_proba(test.take([7])) == pytest.approx(expected[[7]])

    other = test.take_snps(np.random.default_rng(0).permutation(2000))
    flip = str.maketrans("ACGT", "TGCA")
    snps = other.snps.assign(
        id=".", chrom="chr" + other.snps["chrom"], a1=other.snps["a2"].str.translate(flip),
        a2=other.snps["a1"].str.translate(flip),
    )  # fmt: skip
    write_set(tmp_path / "other", other.people, snps, [2 - other.genotypes()])
    assert loaded.predict_proba(gt.read_cohort(tmp_path / "other")) == pytest.approx(
        expected, abs=1e-5
    )

    strongest = model.snps_.nsmallest(2, "p", keep="first")["id"]
    is_lost, dosages = test.snps["id"].isin(strongest).to_numpy(), test.genotypes()
    dosages[:, is_lost] = np.nan
    write_set(tmp_path / "missing", test.people, test.snps, [dosages])
    absent = loaded.predict_table(test.take_snps(~is_lost))
    missing = loaded.predict_table(gt.read_cohort(tmp_path / "missing"))
    pd.testing.assert_frame_equal(absent, missing, atol=0.01)
    in_model = test.snps["id"].isin(model.snps_["id"])
    assert absent["snps_filled"].tolist() == np.isnan(dosages[:, in_model]).sum(axis=1).tolist()
    with pytest.raises(pt.InputError, match="Too few SNPs of the model match the cohort's 20"):
        loaded.predict_proba(test.take_snps(slice(20)))


def test_results_do_not_depend_on_the_number_of_workers(world, monkeypatch):
    monkeypatch.setattr("phenotree.learning.tuning._CELLS_FOR_WORKERS", 0)
    monkeypatch.setattr("phenotree.learning.tuning._ROWS_FOR_WORKERS", 0)
    one, two = (
        gt.MetaLearner(experts=FEW, effort="quick", n_jobs=jobs).fit(world[0]) for jobs in (1, 2)
    )
    assert one.predict_proba(world[0]) == pytest.approx(two.predict_proba(world[0]), abs=1e-9)
    with pytest.raises(pt.InputError, match="needs the covariates 'population'"):
        one.predict_proba(world[0].with_covariates([]))
