"""Training and predicting."""

import numpy as np
import pytest
from sklearn.metrics import matthews_corrcoef, roc_auc_score
from sklearn.utils import estimator_checks

import phenotree as pt
from phenotree.variants import (
    PathogenicityModel,
    Predictor,
    annotate,
    read_variants,
)
from phenotree.variants.io.columns import GNOMAD
from phenotree.variants.model import training
from phenotree.variants.model.evaluation import calibration_error
from phenotree.variants.model.features import is_missense
from phenotree.variants.simulation import simulate_sources

pytestmark = pytest.mark.xdist_group("variants")
CONSTRAINT = "variants/sources/gnomad_v2.1.1_lof_metrics_by_gene.tsv.gz"


def test_models_are_calibrated_on_new_genes_with_or_without_a_source(tmp_path):
    # Genes differ at random, so it takes many of them to measure calibration.
    many = simulate_sources(tmp_path, n_genes=300, per_gene=30, random_state=1)
    table = annotate(read_variants(many.clinvar), **many.sources).dropna(subset="label")
    test = table[table["chrom"] == "2"]
    for model in Predictor().fit(table[table["chrom"] == "1"]).models_.values():
        for absent in ([], ["phylop"], GNOMAD, test.filter(like="spliceai").columns):
            chances = model.predict_proba(test.drop(columns=absent))[:, 1]
            assert calibration_error(test["label"].to_numpy() == 1, chances) < 0.04
            assert roc_auc_score(test["label"], chances) > 0.85


def test_thinning_a_large_table_keeps_its_prevalence(variants, monkeypatch):
    monkeypatch.setattr(training, "_MOST_ROWS", 1500)
    monkeypatch.setattr(training, "_ONE_HOLDOUT_FROM", 500)
    known = variants.dropna(subset="label")
    chances = PathogenicityModel().fit(known).predict_proba(known)[:, 1]
    assert chances.mean() == pytest.approx(known["label"].mean(), abs=0.05)


def test_training_repeats_with_its_seed_and_needs_enough_genes(variants, predictor):
    again = PathogenicityModel().fit(variants).predict_proba(variants)
    np.testing.assert_array_equal(again, predictor.sequence.predict_proba(variants))
    with pytest.raises(pt.InputError, match="in 2 genes"):
        PathogenicityModel().fit(variants[variants["gene"].isin(["SIM1", "SIM2"])])


def test_a_score_that_training_never_saw_changes_nothing(variants, predictor):
    full = predictor.models_["full"]
    np.testing.assert_array_equal(
        full.predict_proba(variants.assign(mpc=2.0)), full.predict_proba(variants)
    )


def test_each_variant_goes_to_the_model_its_data_allow(variants, predictor):
    rows = variants[is_missense(variants)].iloc[[0] * 3].reset_index(drop=True)
    rows = rows.drop(columns=[*GNOMAD, "cadd_raw", "cadd_phred", "revel"])
    rows["gnomad_af"] = [0, np.nan, 0]
    rows.loc[2, "consequence"] = None
    result = predictor.predict(rows)
    assert result["model"].fillna("none").tolist() == ["full", "sequence", "none"]
    assert result["probability"].isna().tolist() == [False, False, True]
    assert result["evidence"][0] == result["evidence"][1]


def test_the_prior_moves_the_probability_by_bayes_rule(variants, predictor):
    rows, full = variants[:200], predictor.models_["full"]
    assert full.prevalence_ == pytest.approx(variants["label"].mean())
    as_trained, rare = (predictor.predict(rows, prior=p) for p in (full.prevalence_, 0.01))
    np.testing.assert_allclose(as_trained["probability"], full.predict_proba(rows)[:, 1])
    odds = as_trained["likelihood_ratio"] / 99
    np.testing.assert_allclose(rare["probability"], odds / (1 + odds))
    assert (rare["probability"][rare["call"] == "pathogenic"] > 0.75).all()
    is_low, points_to_harm = rare["probability"] < 0.25, rare["likelihood_ratio"] > 1
    assert (is_low & points_to_harm).any()
    assert (is_low & ~points_to_harm)[rare["call"] == "benign"].all()
    # The reasons account for all of a prediction but a constant.
    assert np.ptp(full.decision_function(rows) - full.contributions(rows).sum(axis=1)) < 1e-6


def test_real_variants_in_held_out_genes(real_data):
    table = read_variants(real_data("variants/labelled/capice_vep_scores.grch37.tsv.gz"))
    table = annotate(table, constraint=real_data(CONSTRAINT))
    is_test = training.gene_folds(training.gene_groups(table), 3, np.random.default_rng(0)) == 0
    test, models = table[is_test], Predictor().fit(table[~is_test]).models_
    sequence, full = (model.predict_proba(test)[:, 1] for model in models.values())
    missense = is_missense(test)
    assert roc_auc_score(test["label"][missense], sequence[missense]) > 0.89
    assert matthews_corrcoef(test["label"], full > 0.5) > 0.97
    assert calibration_error(test["label"].to_numpy() == 1, sequence) < 0.02


# The checks that feed an estimator a matrix do not apply: it takes a table of variants.
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_valid_tag_types,
    ],
)
def test_the_model_follows_scikit_learns_conventions(check):
    check("PathogenicityModel", PathogenicityModel())
