"""The variant commands."""

import pandas as pd
import pytest

import phenotree as pt

pytestmark = pytest.mark.xdist_group("variants")


def test_the_commands_from_build_to_lookup(new_missense, name_of, cli, simulation, tmp_path):
    options = [
        x for name, paths in simulation.sources.items() for p in paths for x in (f"--{name}", p)
    ]
    assert cli("variants", "build", simulation.clinvar, *options, "--features", "f.csv")[0] == 0
    features = pt.read_table(tmp_path / "f.csv")
    assert ("phylop" in features, "revel" in features) == (True, False)
    assert cli("variants", "train")[0] == 0
    assert cli("variants", "predict", simulation.sample, "--out", "p.csv")[0] == 0
    assert pd.read_csv(tmp_path / "p.csv")["call"].count() == (~simulation.truth["is_known"]).sum()
    output = cli("variants", "lookup", name_of(new_missense))[1]
    assert all(word in output for word in ("Likelihood ratio", "not for diagnosis", "simulated"))
    assert cli("variants", "predict", simulation.sample, "--annotated")[0] == 2
    assert cli("variants", "predict", simulation.sample, "--out", "variants.parquet")[0] == 2
    assert "has no tree" in cli("place", "variants.phenotree", "f.csv")[2]
