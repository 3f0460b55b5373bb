"""Scoring and clumping against PLINK. Needs plink1.9 and plink2 on the PATH.

python benchmarks/scoring.py small                       The real sets under PHENOTREE_DATA
python benchmarks/scoring.py large FOLDER [THREADS] [SNPS] [WORK ...]    Simulated, and kept

Give plink2 an optimised BLAS: with the reference one, 50 scores take it ten times as long.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from phenotree import genotypes as gt
from phenotree.datasets.catalogue import data_folder

REAL = {
    "snpstats_chr10/chr10": "snpstats_chr10/base_gwas.tsv",
    "1000g_eur_chr22/1000G_eur_chr22": "1000g_eur_chr22/ukb_height_chr22.fastGWA.gz",
}
CLUMPING = ["--clump-p1", 1, "--clump-p2", 1, "--clump-r2", 0.1]
N_SCORES = 50
# Reports a command's cost. It is small, since a child's peak memory starts at its parent's.
TIMER = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, used = os.wait4(child.pid, 0)
print(used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss / 2**20)
sys.exit(bool(status))
"""


class Cost(NamedTuple):
    cpu: float
    wall: float
    gigabytes: float = 0


def process(*command):
    command = [sys.executable, "-S", "-c", TIMER, *map(str, command)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return Cost(*map(float, done.stdout.split()))


def warm_process(folder, *command):
    """Read the inputs first, so that nobody is charged for the disk."""
    named = [Path(word) for word in command if isinstance(word, Path)]
    for path in [*folder.glob("cohort.*"), *named, *(f for p in named for f in p.glob("*.txt"))]:
        if path.is_file():
            with path.open("rb") as file:
                while file.read(1 << 22):
                    pass
    return process(*command)


def call(function, prefix, gwas):
    cpu, wall = time.process_time(), time.perf_counter()
    function(gt.read_cohort(prefix), gwas, n_jobs=1)
    return Cost(time.process_time() - cpu, time.perf_counter() - wall)


def small(out):
    """Both get four plain columns, already aligned. plink1.9 cannot read the published file."""
    for prefix, gwas in REAL.items():
        prefix, gwas = (data_folder() / "genotypes" / name for name in (prefix, gwas))
        aligned = gt.clump(gt.read_cohort(prefix), gwas)[["id", "a1", "effect", "p"]]
        aligned.to_csv(out / "aligned", sep="\t", index=False, header=["SNP", "A1", "BETA", "P"])
        plink = ["plink1.9", "--bfile", prefix, "--threads", 1, "--out", out / "plink"]
        for function, options in (
            (gt.polygenic_score, ["--score", out / "aligned", "header", "sum"]),
            (gt.clump, ["--clump", out / "aligned", *CLUMPING]),
        ):
            costs = [
                (
                    process(*plink, *options),
                    call(function, prefix, out / "aligned"),
                    call(function, prefix, gwas),
                )
                for _ in range(15)
            ]
            peer, same, published = np.min(costs, axis=0)[:, 0] * 1000
            print(
                f"{prefix.name}, {function.__name__}, in ms of CPU: plink1.9 {peer:.1f}; ours "
                f"{same:.1f} ({peer / same:.2f}×), and {published:.1f} ({peer / published:.2f}×) "
                "on the published file"
            )


def write_table(path, columns, header=""):
    with path.open("wb") as file:
        file.write((header + "\t".join(columns) + "\n").encode())
        options = pa.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
        pa.csv.write_csv(pa.table(columns), file, options)


def simulate(folder, n_snps):
    """Every score has a weight for every SNP, which is the most work."""
    bim, rng = folder / "cohort.bim", np.random.default_rng(0)
    if not bim.exists():
        gt.simulate_genotypes(folder / "cohort", 10_000, n_snps)
        bim.write_text(bim.read_text().replace("A\tT", "A\tG"))  # PLINK would keep A/T SNPs.
    snps = gt.read_cohort(bim).snps
    weights = {f"PGS{n:06}": rng.normal(0, 0.01, len(snps)).round(7) for n in range(N_SCORES)}
    named = {"SNP": snps["id"], "A1": snps["a1"]}
    p = (rng.permutation(len(snps)) + 1) / len(snps)
    write_table(folder / "gwas.tsv", named | {"BETA": weights["PGS000000"], "P": p})
    headers = ["chr_name", "rsID", "chr_position", "effect_allele", "other_allele"]
    catalog = dict(snps.set_axis(headers, axis="columns").items())
    (folder / "scores").mkdir(exist_ok=True)
    for name, own in weights.items():
        header = f"###PGS CATALOG SCORING FILE\n#pgs_id={name}\n#weight_type=beta\n"
        write_table(folder / f"scores/{name}.txt", catalog | {"effect_weight": own}, header)
    write_table(folder / "merged.tsv", named | weights)


def large(out, folder, threads=1, n_snps=500_000, *chosen):
    """Whole processes. plink2 gets the 50 scores merged into one table, and no percentiles."""
    folder = Path(folder)
    if not (folder / "merged.tsv").exists():
        simulate(folder, int(n_snps))
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads))
    cohort, gwas, sums = folder / "cohort", folder / "gwas.tsv", ["header", "cols=+scoresums"]
    works = {
        "one": (
            ["score", cohort, gwas],
            {"plink1.9": ["--score", gwas, "header", "sum"], "plink2": ["--score", gwas, *sums]},
        ),
        "fifty": (
            ["score", cohort, folder / "scores"],
            {"plink2": ["--score", folder / "merged.tsv", *sums, "--score-col-nums", "3-52"]},
        ),
        "clump": (["clump", cohort, gwas], {"plink1.9": ["--clump", gwas, *CLUMPING]}),
    }
    for work in chosen or works:
        arguments, peers = works[work]
        command = [sys.executable, "-m", "phenotree", "genotypes", *arguments, "--jobs", threads]
        shared = ["--bfile", cohort, "--threads", threads, "--out", out / "plink"]
        commands = {"ours": [*command, "--out", out / "ours.csv"]}
        commands |= {name: [name, *shared, *options] for name, options in peers.items()}
        costs = {name: warm_process(folder, *own) for name, own in commands.items()}
        for name, cost in costs.items():
            print(
                f"{work}, {name}: {cost.cpu:.2f} s of CPU ({cost.cpu / costs['ours'].cpu:.2f}×), "
                f"{cost.wall:.2f} s of wall ({cost.wall / costs['ours'].wall:.2f}×), "
                f"{cost.gigabytes:.2f} GB"
            )
        print(f"  {agreement(work, out)}; load average {os.getloadavg()[0]:.1f}", flush=True)


def agreement(work, out):
    ours = pd.read_csv(out / "ours.csv")
    if work == "clump":
        leads = set(pd.read_csv(out / "plink.clumped", sep=r"\s+")["SNP"])
        return f"the same {len(leads):,} leads: {leads == set(ours['lead'])}"
    theirs = pd.read_csv(out / "plink.sscore", sep="\t").filter(regex=r"^SCORE\d+_SUM")
    difference = ours.filter(regex=r"^(score|PGS\d+)$").to_numpy() - theirs.to_numpy()
    return f"largest difference from plink2, which prints 6 digits: {np.abs(difference).max():.1g}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        globals()[sys.argv[1]](Path(scratch), *sys.argv[2:])
