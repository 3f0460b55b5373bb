import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import phenotree as pt
from phenotree.impute.multiple.chain import ChainedEquations
from phenotree.impute.multiple.design import Variable


@pytest.mark.parametrize("method", ["pmm", "bayes", "forest"])
def test_copies_are_valid_and_remove_the_bias(method):
    rng = np.random.default_rng(0)
    x = rng.normal(size=800)
    full = pd.DataFrame({
        "x": x,
        "y": 6 + x + rng.normal(size=800),
        "ward": np.array(["east", "north", "west"])[np.digitize(x + rng.normal(size=800), [-1, 1])],
    })  # fmt: skip
    table = full.assign(
        **{c: full[c].mask(rng.random(800) < expit(x - 0.5)) for c in ("y", "ward")}
    )
    copies = pt.MICEImputer(method=method).multiple_imputations(table, 3)
    assert not copies[0].equals(copies[1])
    for copy in copies:
        assert copy.notna().all(axis=None)
        pd.testing.assert_frame_equal(copy.mask(table.isna()), table)
    assert table["y"].mean() < full["y"].mean() - 0.25
    together = pd.concat(copies)
    assert together["y"].mean() == pytest.approx(full["y"].mean(), abs=0.12)
    assert (together["ward"] == "west").mean() == pytest.approx(
        (full["ward"] == "west").mean(), abs=0.04
    )


def test_tied_donors_give_a_mean_its_whole_uncertainty():
    rng = np.random.default_rng(0)
    values = np.append(rng.normal(size=100), np.full(900, np.nan))
    chains = ChainedEquations([Variable(values), Variable(np.arange(1000.0) % 2, 2)], rounds=1)
    means = [chains.draw(rng)[0].mean() for _ in range(300)]
    assert np.std(means) == pytest.approx(0.1 * np.nanstd(values), rel=0.2)


def test_what_never_differs_within_a_patient_is_drawn_once_for_each():
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(100), 3)
    height = rng.normal(size=100)[patients]
    seen = np.where((rng.random(300) < 0.3) | (patients < 20), np.nan, height)
    variables = [Variable(seen), Variable(rng.normal(size=300))]
    drawn = ChainedEquations(variables, patients=patients).draw(rng)[0]
    assert not np.ptp(drawn.reshape(100, 3), axis=1).any()
    is_known = ~np.isnan(seen).reshape(100, 3).all(axis=1)[patients]
    assert (drawn == height)[is_known].all()
