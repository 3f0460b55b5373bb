"""A user's command with forked kernels, against the same with kernels started the plain way.

python benchmarks/kernels.py [STUDY] [ROUNDS]

It runs `phenotree run STUDY --effort quick --jobs 1`, each way in turn, and gives the best round.
CPU time includes the kernels. Linux only, since only there are kernels forked.
"""

import os
import subprocess
import sys
import tempfile
import time

COMMAND = """
import sys
from phenotree.cli import main
from phenotree.runner import launcher
launcher.CAN_FORK = sys.argv[1] == "forked"
main(["run", sys.argv[2], "--effort", "quick", "--jobs", "1"])
"""


def seconds(way: str, study: str) -> tuple[float, float]:
    """Return the CPU time and the time on the clock of a run in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        before, start = os.times(), time.perf_counter()
        command = [sys.executable, "-c", COMMAND, way, study]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        after, clock = os.times(), time.perf_counter() - start
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system, clock


def main(study: str = "support2", rounds: str = "2") -> None:
    ways = ("forked", "plain")
    timings = [{way: seconds(way, study) for way in ways} for _ in range(int(rounds))]
    best = {way: min(timing[way] for timing in timings) for way in ways}
    for way, (cpu, clock) in best.items():
        print(f"{way}: {cpu:.1f} s of CPU, {clock:.1f} s on the clock")
    print(f"Forking takes {best['forked'][0] / best['plain'][0]:.0%} of the CPU time.")


if __name__ == "__main__":
    main(*sys.argv[1:])
