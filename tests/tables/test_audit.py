import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree.datasets.sources import open_source
from phenotree.tables.audit import GIVES_AWAY, audit
from phenotree.tables.kinds import infer_schema
from phenotree.tables.outcomes import Outcome


def concerns(table, outcome):
    notes = audit(table, infer_schema(table.drop(columns=outcome)), [Outcome.of(table[outcome])])
    return {(note.column, note.concern): note.detail for note in notes.itertuples()}


def test_planted_problems_are_found_and_clean_columns_are_not():
    rng = np.random.default_rng(0)
    died = rng.random(400) < 0.2
    table = pd.DataFrame({
        "age": rng.normal(60, 10, 400) + 5 * died,
        "day3": np.where(died & (rng.random(400) < 0.5), np.nan, rng.normal(size=400)),
        "score": died + rng.normal(0, 0.2, 400),
        "left_to": np.where(died, "mortuary", rng.choice(["home", "ward"], 400)),
        "sodium": np.r_[[-999] * 7, rng.normal(138, 4, 393)],
        "died": np.r_[np.nan, died[1:]],
    })  # fmt: skip
    found = concerns(table, "died")
    assert set(found) == {
        ("day3", GIVES_AWAY), ("score", GIVES_AWAY), ("left_to", GIVES_AWAY),
        ("sodium", "stray values"), ("died", "outcome unknown"),
    }  # fmt: skip
    assert found["sodium", "stray values"].startswith("7 rows")


def test_the_infarction_leak_is_flagged_and_ignored_by_default(real_data):
    real_data("infarction/MI.data")
    source = open_source("infarction", {"ignore": None})
    found = concerns(source.table, "LET_IS")
    flagged = {column for column, concern in found if concern == GIVES_AWAY}
    assert flagged - set(source.roles["ignore"]) == {"K_SH_POST", "RAZRIV", "ZSN_A"}
    detail = found["R_AB_3_n", GIVES_AWAY]
    assert detail.startswith("Of 128 rows where it is missing, 123 are with")
    assert len(source.roles["ignore"]) == 9


def test_changing_a_presets_roles_never_lets_its_outcomes_into_the_tree():
    roles = {"outcomes": ["fac_dementia"], "ignore": ["num_age"], "time": None}
    merged = open_source("support2", roles).roles
    assert {"num_age", "event", "time", "num_surv2m"} <= set(merged["ignore"])
    assert merged["time"] is None


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("died", [0, 1, None], [0, 1, np.nan]),
        ("status", [2, 1, 1], [1, 0, 0]),
        ("status", ["Dead", "alive", "ALIVE"], [1, 0, 0]),
        ("survived", ["yes", "no", "?"], [0, 1, np.nan]),
        ("alive_30d", [1, 0], [0, 1]),
        ("died", ["No", "Yes", "Unknown"], [0, 1, np.nan]),
        ("status", ["Alive", "Dead", "Lost to follow-up"], [0, 1, np.nan]),
        ("status", ["alive", "dead, cardiac", "dead, other"], [0, 1, 1]),
        ("cause", [0, 0, 3, 7], [0, 0, 1, 1]),
        ("rankin", [0, 2, 3, 6], [0, 2, 3, 6]),
        ("readmitted", ["NO", "<30", ">30"], [0, 1, 1]),
        ("stay", [2.5, 11.0, 4.25], [2.5, 11, 4.25]),
    ],
)
def test_the_event_is_read_from_the_outcomes_levels(name, cells, expected):
    table = pd.DataFrame({name: cells})
    np.testing.assert_array_equal(Outcome.of(table[name]).values(table), expected)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("arm", ["A", "B"]),
        ("result", ["poor", "fair", "good"]),
        ("status", ["alive", "dead", "transplant"]),
        ("survival", [0, 1]),
        ("died", [-1, 0, 1]),
    ],
)
def test_an_outcome_with_no_evident_event_must_be_told(name, cells):
    table = pd.DataFrame({name: cells})
    with pytest.raises(pt.InputError, match=f"Which level of the outcome '{name}'"):
        Outcome.of(table[name])
    assert Outcome.of(table[name], cells[1]).values(table).tolist() == [0, 1, 0][: len(cells)]


def test_naming_the_event_leaves_unknowns_unknown_and_rare_levels_apart():
    causes = pd.DataFrame({"y": [f"c{i:02}" for i in range(25)] * 3 + ["Unknown", "lost"]})
    values = Outcome.of(causes["y"], {"event": "c19", "censored": "lost"}, has_time=True).values(
        causes
    )
    assert (np.nansum(values), np.isnan(values[-2]), values[-1]) == (3, True, 0)
    coded = pd.DataFrame({"y": [0, 1] * 20 + [-999]})
    assert np.isnan(Outcome.of(coded["y"], 1).values(coded)[-1])
