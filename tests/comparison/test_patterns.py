"""No count under five can be read from the missingness report, or worked out from it."""

import numpy as np
import pandas as pd

from phenotree.comparison import labelled_cohort, missingness_mechanisms, narrative
from phenotree.comparison.patterns import common_patterns
from phenotree.datasets import Source


def opened(**missing):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=[*"abc"])
    table["died"] = np.arange(200) % 2.0
    for name, rows in missing.items():
        table.loc[rows, name] = np.nan
    source = Source(table, {"outcomes": ["died"]}, {})
    return source, labelled_cohort(source)


def shown(data):
    return {"".join(row.missing): row.rows for row in common_patterns(data).itertuples()}


def test_large_patterns_are_all_shown():
    _, data = opened(a=range(40), b=range(20, 60))
    assert shown(data) == {"": 140, "a": 20, "ab": 20, "b": 20}
    assert (common_patterns(data)["positive"] == 0.5).all()


def test_a_features_total_does_not_give_a_rare_pattern_away():
    # Two rows lack both. That would be what is left of either feature's 40, or of all 200.
    _, data = opened(a=range(40), b=range(38, 78), c=range(100, 130))
    assert not {"a", "b", "ab"} & shown(data).keys()


def test_a_class_with_few_missing_values_is_withheld():
    source, data = opened(a=[*range(0, 40, 2), 1, 3], b=range(100, 140))
    table = narrative.mechanism_table(source, data, missingness_mechanisms(data))
    table = table.set_index("Feature")[["Missing if positive", "If negative", "q"]]
    assert table.loc["a"].tolist() == ["withheld"] * 3
    assert table.loc["b"].tolist()[:2] == ["20%", "20%"]


def test_a_few_unlabelled_rows_cannot_be_counted():
    source, data = opened(a=range(40), died=[198, 199])
    text = " ".join(narrative.missingness_finding(source, data, missingness_mechanisms(data)))
    assert "198" not in text
    assert sum(shown(data).values()) < 198
