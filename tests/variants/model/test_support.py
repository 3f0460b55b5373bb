"""No call goes beyond what held-out genes support."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from phenotree.variants import Predictor


@pytest.fixture(scope="module")
def table():
    """Conservation decides missense variants, and nothing else says anything about them."""
    rng, count = np.random.default_rng(0), 9000
    kinds = rng.choice(["missense_variant", "stop_gained", "synonymous_variant"], count)
    phylop = rng.normal(0, 3, count)
    harm = np.select(
        [kinds == "stop_gained", kinds == "synonymous_variant"], [7, -7], 2 * phylop - 3
    )
    columns = {"consequence": kinds, "phylop": phylop, "label": rng.random(count) < expit(harm)}
    return pd.DataFrame(columns).assign(
        ref="A", alt="G", gene=rng.integers(300, size=count).astype(str)
    )


@pytest.fixture(scope="module")
def fitted(table):
    return Predictor().fit(table[:6000].astype({"label": float}))


def test_without_its_source_a_consequence_is_ambiguous_and_the_source_is_named(table, fitted):
    test = table[6000:]
    result = fitted.predict(test.drop(columns="phylop"), reasons=False)
    calls = result["call"].groupby(test["consequence"]).unique().map(list).to_dict()
    assert calls == {
        "missense_variant": ["ambiguous"],
        "stop_gained": ["pathogenic"],
        "synonymous_variant": ["benign"],
    }
    missense = result[test["consequence"] == "missense_variant"]
    assert (missense["probability"] < 0.25).all()
    assert missense["note"].str.contains("add conservation").all()


def test_with_it_the_calls_are_made_and_hold(table, fitted):
    test = table[6000:].query("consequence == 'missense_variant'")
    result = fitted.predict(test, prior=0.3, reasons=False)
    outcomes = test["label"].groupby(result["call"]).agg(["mean", "size"])
    assert outcomes.loc["benign", "mean"] < 0.03 < 0.95 < outcomes.loc["pathogenic", "mean"]
    is_weak = result["likelihood_ratio"].between(1 / 5.79, 5.79)
    assert set(result["call"][is_weak]) == {"ambiguous"}
    assert outcomes.loc["ambiguous", "size"] < 0.3 * len(test)


def test_a_consequence_that_training_never_met_gets_no_call(table, fitted):
    unseen = table[:200].assign(consequence="inframe_deletion")
    assert set(fitted.predict(unseen, reasons=False)["call"]) == {"ambiguous"}
