"""Files saved in each released format must open and answer as they did. Data are simulated."""

from pathlib import Path

import pandas as pd
import pytest

import phenotree as pt
from phenotree.variants import Lookup

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("model", sorted(STORED.glob("*.phenotree")), ids=lambda path: path.stem)
def test_a_stored_model_places_patients_as_it_did(model):
    expected = pd.read_csv(model.with_suffix(".csv"))
    placed = pt.load(model).transform(pt.read_table(STORED / "simulated_patients.csv"))
    pd.testing.assert_frame_equal(placed[expected.columns], expected, check_dtype=False, atol=1e-6)


@pytest.mark.parametrize("store", sorted(STORED.glob("*/*.parquet")), ids=lambda path: path.stem)
def test_a_stored_variant_store_and_model_answer_as_they_did(store):
    expected = pd.read_csv(store.with_suffix(".csv"))
    lookup = Lookup(store, store.with_suffix(".phenotree"))
    records = [lookup.find(f"{v.chrom}-{v.pos}-{v.ref}-{v.alt}") for v in expected.itertuples()]
    answers = lookup.predictor.predict(pd.DataFrame(records))
    assert answers["call"].tolist() == expected["call"].tolist()
    assert answers["probability"].to_numpy() == pytest.approx(expected["probability"], abs=1e-6)
