"""The causal experiments against the published results, and their parts against their peers.

python benchmarks/causal.py cohorts|batches|peers|counts|audit

`cohorts` reports the time on the clock with two workers. Ratios are of CPU time on one thread.
`peers` needs uv on the PATH, to give righor a Python that it has a build for.
`counts` needs R with sva and DESeq2, and adds pasilla if it is under PHENOTREE_DATA.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler, normalize
from threadpoolctl import threadpool_limits

from phenotree import causal
from phenotree.causal.audit.data import Audited
from phenotree.causal.audit.verdict import diagnose
from phenotree.causal.experiments import study
from phenotree.causal.experiments.lasso import fit_lasso
from phenotree.causal.experiments.scenarios import make_scenario, run_scenarios
from phenotree.causal.narrative.experiments import error_table
from phenotree.datasets import CATALOGUE

ORACLE = Path(__file__).parents[1] / "tests/stored/causal/oracle.R"
RIGHOR = """
import righor, time
draw = righor.load_model("human", "trb").generator(seed=0).generate_without_errors
start = time.process_time()
junctions = [draw(True).junction_aa for _ in range(500_000)]
print(time.process_time() - start)
"""


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def compare(job, ours, peer, peer_name):
    print(f"{job}: {ours:.3f} s, {peer_name} {peer:.2f} s, {peer / ours:.1f}x")


def cohorts():
    start = time.perf_counter()
    runs = run_scenarios(study.cohort_plan(None, "full", None), n_jobs=2)
    print(f"{len(runs.scores)} runs in {time.perf_counter() - start:.0f} s")
    print(error_table(runs.scores).to_string(index=False))


def batches():
    """As often as published, and then often enough to tell chance from a real difference."""
    plan = study.batch_plan(study.SIMULATED, None, None, "full", None)
    print(error_table(run_scenarios(plan).scores).to_string(index=False))
    doubtful = ["receptors_no_batch", "rnaseq_uncorrected", "rnaseq_corrected"]
    plan = study.batch_plan(study.SIMULATED, doubtful, "published", "full", 60)
    print(error_table(run_scenarios(plan).scores).to_string(index=False))


def peers():
    """The three steps of one repetition, each against the usual library."""
    make_scenario("confounder_stable", size=20, junctions=20).run(0)  # Loads the compiled code.
    drawn, ours = timed(causal.naive_repertoires, 1000, 500)
    python = ["uv", "run", "--no-project", "--python", "3.12", "--with", "righor", "python"]
    peer = float(subprocess.check_output([*python, "-c", RIGHOR]))
    compare("500,000 junctions", ours, peer, "righor")

    texts = drawn.junctions.to_numpy().reshape(1000, 500)
    counter = CountVectorizer(
        analyzer=lambda row: [one[at : at + 3] for one in row for at in range(1, len(one) - 3)]
    )
    peer = timed(lambda: normalize(counter.fit_transform(texts)))[1]
    compare("Their 3-mers", timed(causal.encode_kmers, drawn, cdr3_only=True)[1], peer, "sklearn")

    scenario = make_scenario("selection_with_signal")
    rows, labels, *_ = scenario.cohort("source", 0)
    ours = timed(fit_lasso, rows, labels, np.random.default_rng(0), tuning=scenario.tuning)[1]
    rows = rows.sorted_indices()
    rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    lasso = LogisticRegression(l1_ratio=1, solver="liblinear", random_state=0)
    alphas = 1 / np.array(scenario.tuning.grid)
    search = GridSearchCV(lasso, {"alpha": alphas}, scoring="balanced_accuracy")
    peer = timed(search.fit, StandardScaler(with_mean=False).fit_transform(rows), labels)[1]
    compare("The tuned lasso", ours, peer, "liblinear")
    print(f"One whole repetition: {timed(scenario.run, 0)[1]:.2f} s")


def ask_r(tool, reads, batch, group):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("counts.csv", "samples.csv", "answer.csv")]
        reads.T.to_csv(files[0])
        pd.DataFrame({"batch": batch, "group": group}).to_csv(files[1])
        done = subprocess.run(["Rscript", ORACLE, tool, *files], capture_output=True, check=True)
        return pd.read_csv(files[2], index_col=0), float(done.stdout)


def counts():
    drawn = make_scenario("rnaseq_uncorrected").source.sample(44)
    cases = {"5,000 x 44": (pd.DataFrame(drawn["counts"]), drawn["batch"], drawn["group"])}
    if (pasilla := CATALOGUE["pasilla"]).is_present:
        is_paired, is_treated = [0, 0, 1, 1, 0, 1, 1], [0, 0, 0, 0, 1, 1, 1]
        cases["pasilla"] = causal.read_counts(pasilla.path), is_paired, is_treated
    causal.ComBatSeq().fit_transform(*cases["5,000 x 44"])  # Loads the compiled code.
    for name, (reads, batch, group) in cases.items():
        theirs, peer = ask_r("sva", reads, batch, group)
        corrected, ours = timed(causal.ComBatSeq().fit_transform, reads, batch, group)
        compare(f"ComBat-seq, {name}", ours, peer, "sva")
        differences = np.abs(corrected.to_numpy() - theirs.to_numpy().T)
        print(f"  equal {(differences == 0).mean():.2%}, within 1 {(differences <= 1).mean():.3%}")

        theirs, peer = ask_r("deseq2", reads, batch, group)
        tested, ours = timed(causal.differential_expression, reads, group, batch=batch)
        compare(f"Differential expression, {name}", ours, peer, "DESeq2")
        calls = tested["q"].to_numpy() < 0.1, theirs["padj"].to_numpy() < 0.1
        print(f"  called {calls[0].sum()} and {calls[1].sum()}, both {np.all(calls, 0).sum()}")


def audit():
    tables = {
        "planted": {},
        "planted, 100 patients": {"patients": 100},
        "planted, half as strong": {"tie": 0.1, "shift": 0.3},
        "clean": {"tie": 0, "shift": 0},
        "clean, but features differ by site": {"tie": 0},
        "clean, but the outcome differs by site": {"shift": 0},
    }
    for name, options in tables.items():
        simulated = (causal.simulate_sites(**options, random_state=seed) for seed in range(200))
        report(f"Tables, {name}", (Audited.of(t, outcome="case", site="site") for t in simulated))
    for name, options in {"planted": {}, "clean": {"source_bias": 0.5}}.items():
        for size, junctions in ((200, 500), (60, 200)):
            graph = make_scenario("selection_with_signal", junctions=junctions, **options).source
            roles = "repertoire", "diseased", "hospital"
            assays = (assayed(graph, seed, *roles, size) for seed in range(50))
            report(f"{size} repertoires of {junctions}, {name}", assays)
    planted = make_scenario("rnaseq_uncorrected", genes=1000).source
    for name, graph in {
        "planted": planted,
        "clean": planted.replace(group=causal.Bernoulli(0.5)),
    }.items():
        report(
            f"Counts, {name}", (assayed(graph, n, "counts", "group", "batch") for n in range(50))
        )


def assayed(graph, seed, features, outcome, site, size=60):
    drawn = graph.sample(size, random_state=seed)
    data = pd.DataFrame(drawn[features]) if features == "counts" else drawn[features]
    sheet = pd.DataFrame({"case": drawn[outcome], "site": drawn[site]})
    return Audited.of(data, outcome="case", site="site", samples=sheet)


def report(name, simulations):
    verdicts = pd.Series(
        diagnose(data, effort="standard", random_state=seed).verdict
        for seed, data in enumerate(simulations)
    )
    print(f"{name}: {verdicts.isin(['confounded', 'inseparable']).mean():.1%} of {len(verdicts)}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cohorts, batches, peers, counts, audit)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
