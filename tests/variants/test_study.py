"""The variant studies."""

import pandas as pd

import phenotree as pt
from phenotree.runner.selection import select_studies
from phenotree.variants import (
    Lookup,
    read_variants,
)


def test_the_simulated_study_runs_and_says_so_on_every_page(run_all, tmp_path):
    result = run_all("variants_simulated", "--set", "n_folds=2", "--jobs", 1, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    pages = list((tmp_path / "reports/variants_simulated").glob("*.html"))
    assert [("These data are simulated" in page.read_text()) for page in pages] == [True] * 4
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
    assert "need a download" in absent[-1]
