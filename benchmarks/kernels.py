"""A user's command with forked kernels, against the same with kernels started the plain way.

python benchmarks/kernels.py [STUDY] [ROUNDS]

It runs `phenotree run STUDY --effort quick --jobs 1` both ways at once, so that they meet the same
load. CPU time includes the kernels. Linux only, since only there are kernels forked.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

COMMAND = """
import sys
from phenotree.cli import main
from phenotree.runner import launcher
launcher.CAN_FORK = sys.argv[1] == "forked"
main(["run", sys.argv[2], "--effort", "quick", "--jobs", "1"])
"""


def cpu_seconds(way: str, study: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", COMMAND, way, study]
        run = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, run.returncode, usage = os.wait4(run.pid, 0)
    if run.returncode:
        sys.exit(f"The {way} run failed.")
    return usage.ru_utime + usage.ru_stime


def main(study: str = "support2", rounds: str = "2") -> None:
    for _ in range(int(rounds)):
        with ThreadPoolExecutor(2) as pool:
            forked, plain = pool.map(cpu_seconds, ["forked", "plain"], [study] * 2)
        print(f"CPU time: forked {forked:.1f} s, plain {plain:.1f} s, {plain / forked:.2f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
