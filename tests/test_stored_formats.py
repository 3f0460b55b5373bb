"""Models saved in each released format must open and answer as they did. Data are simulated."""

from pathlib import Path

import pandas as pd
import pytest

import phenotree as pt

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("model", sorted(STORED.glob("*.phenotree")), ids=lambda path: path.stem)
def test_a_stored_model_places_patients_as_it_did(model):
    expected = pd.read_csv(model.with_suffix(".csv"))
    placed = pt.load(model).transform(pt.read_table(STORED / "simulated_patients.csv"))
    pd.testing.assert_frame_equal(placed[expected.columns], expected, check_dtype=False, atol=1e-6)
