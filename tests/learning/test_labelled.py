import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree.learning.labelled import Labelled
from phenotree.tables.cohort import Cohort


def test_the_label_is_the_event_within_the_horizon_of_each_visit():
    patients = pd.DataFrame({"status": ["died", "transplant", "alive"], "days": [150, 120, 130]})
    patients = pd.concat([patients] * 5, ignore_index=True).reset_index(names="pid")
    table = patients.merge(pd.DataFrame({"day": [0, 100]}), how="cross").assign(x=range(30))
    data = Labelled.of(
        Cohort.of(
            table, id="pid", outcomes="status", events={"status": "died"}, time="days",
            visit="day", horizon=100,
        )
    )  # fmt: skip
    # From day 100, the death is in time, the transplant competes, and the living are censored.
    assert data.labels.tolist() == [False, True, False, False, False] * 5
    assert data.reading.startswith("Event: died (5). Competing: transplant (5). Censored: 5.")
    assert "censored before the horizon have no label" in data.reading


def test_a_stack_takes_a_cohort_and_never_keeps_a_repeated_name():
    table = pt.datasets.simulate_cohort(60, n_variables=4).table.drop(columns="years")
    table = pd.concat([table.assign(surname=[f"Name{n}" for n in range(60)])] * 6)
    stack = pt.StackedClassifier(experts=["lda"], effort="quick")
    variables = table.drop(columns=["pid", "died"])
    chances = stack.fit(variables, table["died"], table["pid"]).predict_proba(variables)
    assert "surname" not in stack.encoder_.names
    stack.fit(Cohort.of(table, id="pid", outcomes="died"))
    np.testing.assert_allclose(stack.predict_proba(variables), chances)
    with pytest.raises(pt.InputError, match="takes the ids as `groups`"):
        stack.fit(variables, table["died"])
