import re

import numpy as np
import pandas as pd
import pytest

from phenotree.report import table_one
from phenotree.tables.cohort import Cohort


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    treated = np.arange(400) < 150
    table = pd.DataFrame({
        "age": rng.normal(60 + 5 * treated, 10),
        "crp": rng.lognormal(2, 1, 400),
        "year": rng.integers(2011, 2016, 400),
        "nyha": rng.choice(["I", "II", "III", "IV"], 400),
        "smoker": np.where(rng.random(400) < 0.2 + 0.2 * treated, "yes", "no"),
        "town": ["Xanadu", *rng.choice(["Leeds", "York", "Hull"], 399)],
        "treated": treated,
    })  # fmt: skip
    return table.assign(crp=table["crp"].mask(np.arange(400) % 10 == 0))


def described(table, **options):
    groups = {"Treated": table["treated"], "Not": ~table["treated"]}
    return table_one(Cohort.of(table, ignore="treated"), groups, **options).set_index("Variable")


def test_each_variable_gets_the_summary_that_suits_it(table):
    one = described(table, labels={"crp": "CRP (mg/L)", "town=Hull": "Kingston"})
    by_group = table.assign(smokes=table["smoker"] == "yes").groupby("treated")
    assert one.loc["Patients, n"].tolist() == ["", "400", "150", "250", ""]
    mean, deviation = by_group["age"].mean(), by_group["age"].std()
    assert one.loc["age, mean (SD)", "Treated"] == f"{mean[True]:.3g} ({deviation[True]:.3g})"
    difference = np.ptp(mean) / np.sqrt(np.mean(deviation**2))
    assert one.loc["age, mean (SD)", "SMD"] == f"{difference:.2f}"
    crp = one.loc["CRP (mg/L), median (quartiles)"]
    assert (crp["Missing"], crp["All"].split()[0]) == ("40", f"{table['crp'].median():.3g}")
    smokes = by_group["smokes"].mean()
    difference = np.ptp(smokes) / np.sqrt(np.mean(smokes * (1 - smokes)))
    assert one.loc["smoker, n (%)", "SMD"] == f"{difference:.2f}"
    assert one.loc["smoker, n (%)", "Not"] == f"{250 * smokes[False]:.0f} ({smokes[False]:.0%})"
    assert one.filter(like="year", axis="index")["All"].item().startswith("2013 (")
    assert {"nyha: III, n (%)", "town: Kingston, n (%)"} <= set(one.index)


def test_no_rare_level_or_small_count_can_be_read_or_worked_out(table):
    one = described(table.assign(nyha=table["nyha"].mask(table.index == 3)))
    assert "Xanadu" not in one.to_csv()
    assert not re.search(r"(?<![\d.])[1-4] \([\d.]+%", one.to_csv())
    assert (one.filter(like="town", axis="index")["All"] == "withheld").sum() >= 2
    nyha = one.filter(like="nyha", axis="index")
    assert nyha["Missing"].iloc[0] == "under 5"
    assert nyha[["All", "Treated", "Not"]].stack().str.fullmatch(r"\d+%").all()
