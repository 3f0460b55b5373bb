"""The shift audit, and the causal notebooks. Data are simulated unless named."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

import phenotree as pt
from phenotree.causal import audit_shift, simulate_sites
from phenotree.causal.audit.association import site_association
from phenotree.causal.audit.data import Audited
from phenotree.causal.audit.study import open_audited
from phenotree.causal.audit.verdict import diagnose
from phenotree.causal.experiments.scenarios import make_scenario

ROLES = {"outcome": "case", "site": "site"}
QUICK = ROLES | {"effort": "quick", "n_jobs": 1}


def verdict_of(data, seed=0):
    return diagnose(data, effort="quick", random_state=seed).verdict


def finding(folder, study, page):
    summary = json.loads((folder / "reports" / study / f"{page}.summary.json").read_bytes())
    return " ".join(summary["finding"])


@pytest.mark.parametrize(
    ("options", "least", "most"),
    [({}, 36, 40), ({"tie": 0}, 0, 4), ({"shift": 0}, 0, 4), ({"tie": 0, "shift": 0}, 0, 4)],
)
def test_planted_confounding_is_flagged_and_either_link_alone_is_not(options, least, most):
    tables = (simulate_sites(**options, features=10, random_state=seed) for seed in range(40))
    verdicts = [verdict_of(Audited.of(table, **ROLES), seed) for seed, table in enumerate(tables)]
    assert least <= verdicts.count("confounded") <= most


def test_the_test_of_outcome_by_site_agrees_with_fishers():
    rng = np.random.default_rng(0)
    labels, sites = rng.random(80) < 0.4, np.repeat([0, 1], 40)
    exact = fisher_exact(pd.crosstab(labels, sites)).pvalue
    assert site_association(labels, sites, rng).p == pytest.approx(exact, abs=0.015)


def test_a_model_that_only_knows_the_site_is_exposed():
    audit = audit_shift(simulate_sites(1500, tie=0.35, shift=1.5, signal=0), **QUICK)
    auc = audit.performance["auc"]
    assert audit.verdict == "confounded"
    assert auc["random_folds"] > 0.75
    for scheme in ("within_sites", "deconfounded_folds", "leave_site_out"):
        assert auc[scheme] == pytest.approx(0.5, abs=0.06)
    assert set(audit.features.query("is_confounded")["feature"]) == {
        "batch_4",
        "batch_5",
        "batch_6",
    }
    assert audit.sites.loc[["A", "C"], "recognised"].min() > 0.9


def test_true_markers_survive_at_another_site():
    audit = audit_shift(simulate_sites(1500), **QUICK)
    # Three markers 0.6 apart allow an AUC of 0.77.
    assert audit.performance.loc["deconfounded_folds", "auc"] == pytest.approx(0.77, abs=0.04)
    assert not audit.features.query("is_confounded")["feature"].str.startswith("marker").any()


def test_repeat_rows_of_a_patient_neither_leak_nor_count_as_evidence():
    table = simulate_sites(90, tie=0, shift=0, signal=0, features=100).assign(pid=range(90))
    audit = audit_shift(pd.concat([table] * 6), id="pid", **QUICK)
    assert not audit.is_flagged
    assert audit.performance.loc["random_folds", "auc"] < 0.65


def test_no_small_count_can_be_read_or_worked_out_from_the_sites():
    counts = {"A": (30, 2), "B": (20, 25), "C": (40, 40), "D": (2, 1), "E": (50, 45)}
    rows = [(site, c) for site, pair in counts.items() for c in (0, 1) for _ in range(pair[c])]
    table = simulate_sites(len(rows), features=6)
    table[["site", "case"]] = rows
    table = table.assign(job=["judge"] * 2 + ["clerk", "nurse", "cook"] * 84 + ["cook"])
    audit = audit_shift(table, **QUICK)
    assert audit.reading == "Event: case (113). No event: 142."
    assert audit.sites["patients"].dropna().to_dict() == {"B": 45, "C": 80, "E": 95}
    assert audit.sites["case_proportion"].isna()[["A", "B"]].all()
    assert audit.sites.loc["E", "case_proportion"] == 45 / 95
    assert "job=judge" not in set(audit.features["feature"])


def test_an_identifier_is_no_feature_and_a_repeated_one_is_asked_about():
    table = simulate_sites(60, features=6).assign(mrn=[f"H{number}" for number in range(60)])
    with pytest.raises(pt.InputError, match="'mrn' looks like a patient's identifier"):
        Audited.of(pd.concat([table] * 3), **ROLES)
    twice = pd.concat([table] * 3).assign(pid=lambda t: t.index)
    assert "mrn" not in Audited.of(twice, id="pid", **ROLES).labelled.variables


def test_counts_and_repertoires_are_joined_to_their_sheet_by_name(tmp_path):
    drawn = make_scenario("rnaseq_uncorrected", genes=200).source.sample(60)
    names = [f"{number:03}" for number in range(60)]
    sheet = pd.DataFrame({"sample": names, "case": 1 * drawn["group"], "site": 1 * drawn["batch"]})
    sheet[::-1].to_csv(tmp_path / "metadata.csv", index=False)
    pd.DataFrame(drawn["counts"], names).T.to_csv(tmp_path / "counts.txt", index_label="gene")
    signal = pt.causal.Signal(["WWW"])
    marked = pt.causal.implant(pt.causal.naive_repertoires(60, 40), signal, 9 * drawn["batch"])
    pt.causal.write_airr(marked, tmp_path / "all.tsv", names=names)
    for index, name in enumerate(names):
        pt.causal.write_airr(marked[index], tmp_path / "each" / f"{name}.tsv")
    for table in ("counts.txt", "all.tsv", "each"):
        opened = open_audited(
            str(tmp_path / table),
            samples=str(tmp_path / "metadata.csv"),
            site="site",
            outcomes="case",
        )
        assert verdict_of(opened.data) == "confounded"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"site": "sight"}, "Did you mean 'site'"),
        ({"site": "noise_7"}, "--set bins=4"),
        ({"outcome": "noise_7"}, "not binary"),
        ({"site": "case"}, "both outcome and site"),
    ],
)
def test_roles_that_cannot_be_audited_are_named(change, message):
    with pytest.raises(pt.InputError, match=message):
        audit_shift(simulate_sites(), **ROLES | change)


def test_lane_and_disease_cannot_be_separated_in_immunarch(real_data, cli, tmp_path):
    real_data("repertoires/immunarch_trb/metadata.csv")
    assert cli("run", "immunarch_audit")[0] == 0
    assert "cannot be separated" in finding(tmp_path, "immunarch_audit", "01_audit")


def test_the_offline_studies_run_and_say_what_is_simulated_or_stands_in(cli, tmp_path):
    status, _, errors = cli(
        "run", "causal", "support2_audit", "--effort", "quick", "--set", "repetitions=1",
        "--set", "options={size=100, junctions=100}",
        "--set", 'batch_scenarios=["receptors_no_batch", "rnaseq_uncorrected"]',
    )  # fmt: skip
    assert status == 0, errors
    for page in ("01_cohorts", "02_batches", "03_remedies"):
        assert "simulated" in finding(tmp_path, "causal", page)
    assert "stands in for a site" in finding(tmp_path, "support2_audit", "01_audit")
    assert len(pd.read_csv(tmp_path / "data/derived/causal/cohort_scores.csv")) == 5
