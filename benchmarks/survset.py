"""Run the trajectory study on every SurvSet cohort, as a user would from a CSV file.

    python benchmarks/survset.py FOLDER [COHORT ...]

Each must give a report, or be refused with a message. The exit status is 1 if any does neither.
"""

import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import cpu_count
from pathlib import Path

from SurvSet.data import SurvLoader

REPORT, REFUSED = 0, 2


def run(folder, name):
    table = SurvLoader().load_dataset(name)["df"]
    table.to_csv(file := folder / f"{name}.csv", index=False)
    roles = ["--id", "pid", "--outcome", "event", "--time", "time"]
    if name == "follic":  # Its other kind of event competes.
        roles[3] = "event=1"
    if "time2" in table:  # A row for each interval, from time to time2.
        roles[-1:] = ["time2", "--visit", "time"]
    command = [sys.executable, "-m", "phenotree", "run", "--table", file, *roles]
    start = time.perf_counter()
    done = subprocess.run(
        [*command, "--effort", "quick", "--jobs", "1", "--out", folder / name],
        capture_output=True,
        text=True,
    )
    seconds, message = time.perf_counter() - start, " ".join(done.stderr.split())
    print(f"{name} {table.shape}: status {done.returncode}, {seconds:.0f} s {message}", flush=True)
    return done.returncode


if __name__ == "__main__":
    warnings.simplefilter("ignore", DeprecationWarning)  # The cohorts were pickled under NumPy 1.
    folder, names = Path(sys.argv[1]), sys.argv[2:] or SurvLoader().df_ds["ds"].tolist()
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(cpu_count()) as pool:
        statuses = list(pool.map(partial(run, folder), names))
    reports, refusals = statuses.count(REPORT), statuses.count(REFUSED)
    print(f"Of {len(names)} cohorts, {reports} gave a report and {refusals} were refused.")
    sys.exit(reports + refusals < len(names))
