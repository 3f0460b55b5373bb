"""The stack on genotypes against its targets. Needs PHENOTREE_DATA.

python benchmarks/genotypes.py genoml2 | simulations | shuffled | large
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from phenotree import genotypes as gt
from phenotree.datasets.catalogue import data_folder
from phenotree.stats.delong import estimate_auc
from phenotree.stats.estimates import auc

DATA = data_folder() / "genotypes"


def run(*command):
    """Return a command's wall seconds, and the whole machine's CPU seconds meanwhile."""
    before, start = psutil.cpu_times(), time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    after = psutil.cpu_times()
    return time.perf_counter() - start, after.user + after.system - before.user - before.system


def phenotree(*arguments):
    return run(sys.executable, "-m", "phenotree", *arguments)


def genoml2(folder):
    files = DATA / "genoml2"
    gwas = files / "example_GWAS.csv"
    for with_covariates in (False, True):
        training, validation = (
            gt.read_cohort(
                files / part,
                files / f"{part}_pheno.csv",
                files / f"{part}_addit.csv" if with_covariates else None,
            )
            for part in ("training", "validation")
        )
        model = gt.MetaLearner(gwas=gwas, effort="quick").fit(training)
        labels = validation.status == 1
        ours, plain = model.predict_proba(validation)[:, 1], gt.polygenic_score(validation, gwas)
        gain = estimate_auc(labels, ours) - estimate_auc(labels, plain.to_numpy())
        print(
            f"covariates {with_covariates}: stack {auc(labels, ours):.3f}, score of all SNPs "
            f"{auc(labels, plain):.3f}, paired margin "
            f"{gain.margin(validation.families):.3f}"
        )
    model = folder / "model.phenotree"
    train = ["train", files / "training", "--gwas", gwas, "--effort", "quick", "--model", model]
    seconds = np.add(
        phenotree("genotypes", *train, "--phenotype", files / "training_pheno.csv"),
        phenotree("genotypes", "predict", model, files / "validation"),
    )
    print("train and predict: {:.1f} s, {:.1f} CPU s".format(*seconds))
    seconds = phenotree("run", "genoml2", "--effort", "quick", "--out", folder)
    print("the four notebooks: {:.1f} s, {:.1f} CPU s".format(*seconds))


def mean_and_margin(values):
    return f"{np.mean(values):+.4f} ± {2.093 * np.std(values, ddof=1) / np.sqrt(len(values)):.4f}"


def simulations(folder, first_seed=0):
    """Twenty phenotypes of each kind, on real genotypes, with the scan inside the folds."""
    seeds = range(int(first_seed), int(first_seed) + 20)
    cohort = gt.read_cohort(DATA / "snpstats_chr10/chr10")
    for interaction in (0, 0.5):
        aucs = []
        for seed in seeds:
            simulated = gt.simulate_status(
                cohort, n_causal=4, heritability=0.7, interaction=interaction, random_state=seed
            )
            training, test = simulated.split(random_state=seed)
            model = gt.MetaLearner(effort="quick", random_state=seed).fit(training)
            aucs.append(gt.evaluate(model, test).summary()["auc"])
        aucs = pd.DataFrame(aucs)
        print(f"interaction {interaction}: stack {aucs['stack'].mean():.3f}")
        for rival in ("best single expert", "plain score"):
            print(f"  less {rival}: {mean_and_margin(aucs['stack'] - aucs[rival])}")
    aucs = []
    for seed in seeds:
        training, test = gt.simulate_status(
            cohort, n_causal=4, heritability=0.7, random_state=seed
        ).split(random_state=seed)
        parts = {name: training.take(slice(at, None, 3)) for at, name in enumerate("ABC")}
        model = gt.RepositoryStack(effort="quick", random_state=seed).fit(parts)
        aucs.append(gt.evaluate(model, test).summary()["auc"])
    aucs = pd.DataFrame(aucs)
    stack, singles = aucs.pop("stack"), aucs.mean(axis=1)
    print(f"three repositories: nSmE {stack.mean():.3f}")
    print(f"  less the average repository's expert: {mean_and_margin(stack - singles)}")


def shuffled(folder):
    cohort, rows = gt.read_cohort(DATA / "snpstats_chr10/chr10"), []
    for seed in range(20):
        status = np.random.default_rng(seed).permutation(cohort.status)
        training, test = cohort.with_status(status).split(random_state=seed)
        model = gt.MetaLearner(effort="quick", with_genotypes=True, random_state=seed).fit(training)
        rows.append(gt.evaluate(model, test).summary().loc["stack"])
    table = pd.DataFrame(rows)
    covered = ((table["low"] <= 0.5) & (table["high"] >= 0.5)).sum()
    print(
        f"AUC less 0.5: {mean_and_margin(table['auc'] - 0.5)}; {covered} of 20 intervals hold 0.5"
    )


def large(folder):
    """Simulate 10,000 × 500,000, then run the whole study on it in other processes."""
    cohort = gt.simulate_genotypes(folder / "large", 10_000, 500_000)
    cohort = gt.simulate_status(cohort, n_causal=40, interaction=0.3)
    cohort.people[["iid", "status"]].to_csv(folder / "status.csv", index=False)
    command = ["run", "--table", folder / "large.bed", "--analysis", "genotypes", "--out", folder]
    seconds = phenotree(*command, "--set", f"phenotype={folder / 'status.csv'}")
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(
        "the four notebooks: {:.0f} s, {:.0f} CPU s;".format(*seconds),
        f"largest process {peak:.2f} GB",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        globals()[sys.argv[1]](Path(scratch), *sys.argv[2:])
