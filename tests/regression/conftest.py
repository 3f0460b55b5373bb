import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


@pytest.fixture(scope="session")
def simulate():
    """Return a function that gives a simulated table, and the same with values missing."""

    def tables(rows=400, seed=0):
        rng = np.random.default_rng(seed)
        full = pd.DataFrame({
            "age": rng.normal(60, 10, rows),
            "crp": rng.lognormal(0, 0.8, rows),
            "smoker": rng.choice(["yes", "no"], rows),
            "site": rng.choice(["lung", "colon", "breast"], rows, p=[0.5, 0.3, 0.2]),
        })  # fmt: skip
        linear = 0.03 * (full["age"] - 60) + 0.4 * full["crp"] + 0.6 * (full["smoker"] == "yes") - 1
        death, censoring = rng.exponential(np.exp(-linear)), rng.uniform(0, 2, rows)
        full["died"], full["years"] = 1 * (death < censoring), np.minimum(death, censoring)
        full["score"] = linear + rng.normal(size=rows)
        chance = expit(1.5 * full["died"] - 1.3)
        lacking = {name: full[name].mask(rng.random(rows) < chance) for name in ("crp", "smoker")}
        return full, full.assign(**lacking)

    return tables
