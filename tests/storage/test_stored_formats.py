"""Files saved in each released format must open and answer as they did. Data are simulated."""

from pathlib import Path

import pandas as pd
import pytest

import phenotree as pt
from phenotree.variants import Lookup

STORED = Path(__file__).parents[1] / "stored"
GENOTYPES = STORED / "genotypes"


@pytest.mark.parametrize("model", sorted(STORED.glob("*.phenotree")), ids=lambda path: path.stem)
def test_a_stored_model_places_patients_as_it_did(model):
    expected = pd.read_csv(model.with_suffix(".csv"))
    placed = pt.load(model).transform(pt.read_table(STORED / "simulated_patients.csv"))
    pd.testing.assert_frame_equal(placed[expected.columns], expected, check_dtype=False, atol=1e-6)


@pytest.mark.parametrize(
    "store", sorted(STORED.glob("variants/*.parquet")), ids=lambda path: path.stem
)
def test_a_stored_variant_store_and_model_answer_as_they_did(store):
    expected = pd.read_csv(store.with_suffix(".csv"))
    lookup = Lookup(store, store.with_suffix(".phenotree"))
    records = [lookup.find(f"{v.chrom}-{v.pos}-{v.ref}-{v.alt}") for v in expected.itertuples()]
    answers = lookup.predictor.predict(pd.DataFrame(records))
    assert answers["call"].tolist() == expected["call"].tolist()
    assert answers["probability"].to_numpy() == pytest.approx(expected["probability"], abs=1e-6)


@pytest.mark.parametrize(
    "model", sorted(STORED.glob("genotypes/*.phenotree")), ids=lambda path: path.stem
)
def test_a_stored_genotype_model_scores_people_as_it_did(model):
    cohort = pt.genotypes.read_cohort(GENOTYPES / "simulated", covariates=GENOTYPES / "ages.csv")
    expected = pd.read_csv(model.with_suffix(".csv"))["probability"]
    assert pt.load(model).predict_proba(cohort)[:, 1] == pytest.approx(expected, abs=1e-5)


def test_stored_experts_and_opinions_can_still_be_combined(cli):
    experts = [f"--expert={path}" for path in GENOTYPES.glob("v1_*.expert")]
    status, output, _ = cli("genotypes", "stack", *GENOTYPES.glob("v1_*.opinions"), *experts)
    assert (status, "v1_a" in output, "v1_b" in output) == (0, True, True)
    assert len(pt.load(GENOTYPES / "v1_a.private").people) == 200


def test_a_stored_stack_answers_as_it_did():
    table = pt.read_table(STORED / "simulated_patients.csv")
    chances = pt.load(STORED / "stacks/v1.phenotree").predict_proba(table)[:, 1]
    assert chances == pytest.approx(pd.read_csv(STORED / "stacks/v1.csv")["probability"], abs=1e-5)
