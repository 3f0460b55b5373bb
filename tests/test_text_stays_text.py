"""Awkward names and levels through the studies. Trajectories have their own such test."""

import csv
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import phenotree as pt
from phenotree.storage.atomic import to_csv

AWKWARD = "=<img src=x onerror=alert(1)>$\\frac{$ {0} \"../{}'"
FILE = "a {b} $c <i> 'd'"


def awkward(word):
    return word + AWKWARD if word == "site" else AWKWARD + word


def audit(folder):
    table = pt.causal.simulate_sites(tie=0.35, shift=1.5, features=6)
    table = table.assign(
        site=table["site"].map(awkward), case=table["case"].map({0: "no", 1: awkward("ill")})
    )
    table.rename(columns=awkward).to_csv(folder / f"{FILE}.csv", index=False)
    return ["--set", f"site={awkward('site')}", "--outcome", awkward("case")]


def comparison(folder):
    table = pt.causal.simulate_sites(features=6)
    table = table.assign(
        site=table["site"].map(awkward), marker_1=table["marker_1"].mask(table["marker_2"] > 1)
    )
    table.rename(columns=awkward).to_csv(folder / f"{FILE}.csv", index=False)
    return ["--outcome", awkward("case"), "--set", "methods=mean", "--set", "rates=[0.2]"]


def repositories(folder):
    cohort = pt.genotypes.simulate_genotypes(folder / FILE, 400, 300)
    people = pt.genotypes.simulate_status(cohort, n_causal=3).people[["iid", "status"]]
    people.to_csv(folder / "status.csv", index=False)
    sites = {awkward("site"): np.resize([awkward("A"), awkward("B")], 400)}
    people[["iid"]].assign(**sites).to_csv(folder / "sites.csv", index=False)
    settings = ["phenotype=status.csv", "covariates=sites.csv", "experts=lda"]
    return [f"--set={each}" for each in [*settings, f"repository={awkward('site')}"]]


@pytest.mark.parametrize("prepare", [audit, comparison, repositories])
def test_names_and_levels_are_shown_and_never_run(cli, tmp_path, prepare):
    table = FILE + (".bed" if prepare is repositories else ".csv")
    arguments = ["--table", table, "--analysis", prepare.__name__, *prepare(tmp_path)]
    status, _, errors = cli("run", *arguments, "--effort", "quick", "--out", "out")
    assert status == 0, errors
    out = tmp_path / "out"
    pages = "".join(path.read_text() for path in out.glob("reports/**/*.html"))
    assert "&lt;img src=x" in pages
    assert not re.search("<img src=x|<i> ", pages)
    for figure in out.glob("figures/*/*.svg"):
        assert not ElementTree.parse(figure).findall(".//{*}img")
    for result in out.glob("data/derived/*/*.csv"):
        cells = [cell for row in csv.reader(result.read_text().splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")]
    assert [path.name for path in out.glob("figures/*")] == [f"{FILE}_{prepare.__name__}"]


def test_no_formula_appears_when_a_spreadsheet_splits_on_semicolons():
    text = to_csv(pd.DataFrame({"id": range(4), "note": ["a;=1+1", "a\n@b", "a; +b", "-1;-2"]}))
    cells = [cell.strip() for cell in re.split("[;\n]", text)]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == ["-2"]
    assert text.endswith("3,'-1;-2\n")
