import numpy as np
import pandas as pd

from phenotree.datasets.sources import open_source
from phenotree.tables.audit import GIVES_AWAY, audit
from phenotree.tables.cohort import Cohort


def concerns(table, outcome):
    notes = audit(Cohort.of(table, outcomes=outcome))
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
        ("sodium", "missing-value codes"), ("died", "outcome unknown"),
    }  # fmt: skip
    assert found["sodium", "missing-value codes"].startswith("7 rows")
    assert found["died", "outcome unknown"].startswith("Under 5 rows")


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
