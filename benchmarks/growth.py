"""Time each feature on a usual number of patients and on ten times as many. All data are simulated.

    python benchmarks/growth.py [FEATURE ...]

Times are by the clock and warm, with all cores. `report` is the whole trajectory study of a table
with 100 columns, through the command line.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import cache

import phenotree as pt
from phenotree.impute.catalogue import make_imputer

USUAL = 2_000
ROLES = {"id": "pid", "outcomes": ["died"], "time": "years"}


@cache
def cohort(size, width=30):
    simulated = pt.datasets.simulate_cohort(size, shape="star", n_variables=width, random_state=91)
    simulated.table.to_csv(f"{size}x{width}.csv", index=False)
    return simulated.table


def variables(size):
    return cohort(size).drop(columns=["pid", "died", "years"])


@cache
def model(size):
    fitted = pt.TrajectoryModel(**ROLES).fit(cohort(size))
    fitted.save(f"{size}.phenotree")
    return fitted


@cache
def genotypes(size):
    return pt.genotypes.simulate_status(pt.genotypes.simulate_genotypes(f"{size}", size, 5_000))


def command(*arguments):
    subprocess.run([sys.executable, "-m", "phenotree", *arguments], check=True, capture_output=True)


def place(size):
    model(size)
    return command, "place", f"{size}.phenotree", f"{size}x30.csv"


def report(size):
    cohort(size, 100)
    roles = "--id", "pid", "--outcome", "died", "--time", "years"
    return command, "run", "--table", f"{size}x100.csv", *roles


def counts(size):
    """The size is the number of genes."""
    drawn = pt.causal.SCENARIOS["rnaseq_uncorrected"](genes=size).source.sample(44)
    return pt.causal.ComBatSeq().fit_transform, drawn["counts"], drawn["batch"], drawn["group"]


def compare(table):
    return pt.compare_imputers(table, label="died", group="pid", ignore=["years"], effort="quick")


def audit(table):
    return pt.causal.audit_shift(table, outcome="case", site="site")


# Each prepares its input, and gives the function to time with its arguments.
FEATURES = {
    "read_table": lambda n: (pt.read_table, f"{len(cohort(n))}x30.csv"),
    "Quantifier": lambda n: (pt.Quantifier(optimal_scaling=True).fit_transform, variables(n)),
    **{
        name: lambda n, name=name: (make_imputer(name).fit_transform, variables(n))
        for name in ("gaussian", "svd", "boosted", "knn", "mice_pmm", "missforest")
    },
    "TrajectoryModel": lambda n: (pt.TrajectoryModel(**ROLES).fit, cohort(n)),
    "place": place,
    "compare_imputers": lambda n: (compare, cohort(n)),
    "StackedClassifier": lambda n: (pt.StackedClassifier().fit, variables(n), cohort(n)["died"]),
    "MetaLearner": lambda n: (pt.genotypes.MetaLearner().fit, genotypes(n)),
    "audit_shift": lambda n: (audit, pt.causal.simulate_sites(n)),
    "ComBatSeq": counts,
    "report": report,
}


def seconds(feature, size):
    function, *arguments = FEATURES[feature](size)
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for feature in sys.argv[1:] or FEATURES:
            if feature != "report":
                seconds(feature, 200)  # Loads the compiled code, and starts the workers.
            usual, large = (seconds(feature, size) for size in (USUAL, 10 * USUAL))
            print(f"| `{feature}` | {usual:.3g} | {large:.3g} | {large / usual:.1f}× |", flush=True)
