"""The variant studies, their evidence strengths, and the real sources and labels."""

import numpy as np
import pandas as pd
import pysam
import pytest
from scipy.special import expit, logit
from sklearn.metrics import matthews_corrcoef, roc_auc_score

import phenotree as pt
from phenotree.runner.selection import select_studies
from phenotree.variants import (
    Lookup,
    Predictor,
    annotate,
    read_variants,
)
from phenotree.variants.io.columns import KEY
from phenotree.variants.model import training
from phenotree.variants.model.evaluation import calibration_error
from phenotree.variants.model.evidence import evidence_thresholds
from phenotree.variants.model.features import is_missense

CONSTRAINT = "variants/sources/gnomad_v2.1.1_lof_metrics_by_gene.tsv.gz"


def test_evidence_thresholds_lie_just_beyond_the_exact_ones():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 3, 60_000)
    labels = rng.random(len(scores)) < expit(scores)  # So the likelihood ratio is exp(score).
    genes, weights = rng.integers(500, size=len(scores)), np.ones(len(scores))
    found = evidence_thresholds(scores, labels, weights, genes, rng)
    for strength, ratio in {"supporting": 2.41, "moderate": 5.79, "strong": 33.5}.items():
        assert 0 < found[f"PP3 {strength}"] - np.log(ratio) + logit(labels.mean()) < 0.6
        assert 0 < -found[f"BP4 {strength}"] - np.log(ratio) - logit(labels.mean()) < 0.6
    assert evidence_thresholds(scores, rng.permutation(labels), weights, genes, rng) == {}


def test_the_simulated_study_runs_and_says_so_on_every_page(run_all, tmp_path):
    result = run_all("variants_simulated", "--set", "n_folds=2", "--jobs", 1, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    pages = list((tmp_path / "reports/variants_simulated").glob("*.html"))
    assert [("These data are simulated" in page.read_text()) for page in pages] == [True] * 3
    results = tmp_path / "data/derived/variants_simulated"
    store = read_variants(results / "variants.parquet")
    assert pd.read_csv(results / "predictions.csv")["call"].count() == store["label"].isna().sum()
    assert Lookup(results / "variants.parquet").annotator.build == "SimGenome1"


def test_a_study_that_lacks_one_of_its_sources_is_skipped(monkeypatch, tmp_path):
    monkeypatch.setenv("PHENOTREE_DATA", str(tmp_path))
    pt.datasets.CATALOGUE["capice"].path.parent.mkdir(parents=True)
    pt.datasets.CATALOGUE["capice"].path.touch()
    chosen, absent = select_studies([], None, "trajectories")
    assert [study.name for study in chosen if "variants" in study.name] == ["variants_simulated"]
    assert any(line.startswith("variants is skipped") and "gnomad" in line for line in absent)


def test_real_consequences_agree_with_clinvars_and_the_wrong_build_is_named(real_data):
    panel = read_variants(real_data("variants/clinvar/clinvar_20260226_panel.grch38.vcf.gz"))
    reference = real_data("variants/reference/brca_masked.grch38.fa.gz")
    called = annotate(
        panel, reference=reference, genes=real_data("variants/reference/brca.grch38.gff3")
    )
    coding = called["consequence"].isin(["missense_variant", "stop_gained", "synonymous_variant"])
    snvs = called[coding & (called["ref"].str.len() + called["alt"].str.len() == 2)]
    snvs = snvs[panel["consequence"][snvs.index].notna()]
    assert len(snvs) > 20_000
    with pysam.VariantFile(panel.attrs["file"]) as file:  # ClinVar lists every transcript's term.
        listed = {record.id: str(record.info.get("MC")) for record in file}
    pairs = zip(
        snvs["clinvar_id"], snvs["consequence"].replace("stop_gained", "nonsense"), strict=True
    )
    assert np.mean([term in listed[name] for name, term in pairs]) > 0.999
    old = read_variants(real_data("variants/clinvar/clinvar_20180701_brca1.grch37.vcf.gz"))
    with pytest.raises(pt.InputError, match=r"is on GRCh37, but .* is on GRCh38"):
        annotate(old, reference=reference)


@pytest.mark.parametrize("name", ["v2.1_exomes_chr1.grch37", "v4.0_genomes_chr1.grch38"])
def test_real_gnomad_frequencies_are_gnomads_own(real_data, name):
    path = real_data(f"variants/sources/gnomad_{name}.vcf.gz")
    raw = pd.read_csv(path, sep="\t", comment="#", header=None, usecols=[6, 7])
    passed, stated = raw[6] == "PASS", raw[7].str.extract(";AF=([^;]+)")[0].astype(float)
    table = annotate(read_variants(path)[KEY], gnomad=path)
    assert passed.sum() > 5
    np.testing.assert_allclose(table["gnomad_af"][passed], stated[passed], rtol=1e-4)


def test_real_constraint_of_both_versions(real_data):
    asked = pd.DataFrame(
        {"chrom": "1", "pos": 1, "ref": "A", "alt": "G", "gene": ["MED13", "AAGAB"]}
    )
    assert annotate(asked, constraint=real_data(CONSTRAINT))["loeuf"][0] == pytest.approx(0.03)
    newer = real_data("variants/sources/gnomad_v4.1_constraint_subset.tsv.gz")
    assert annotate(asked, constraint=newer)["loeuf"][1] == pytest.approx(1.156)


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
