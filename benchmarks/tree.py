"""Time the native tree engine against elpigraph-python, and print a Markdown table.

    PHENOTREE_DATA=FOLDER python benchmarks/tree.py [MATRIX ...] [--seeds N]

Both engines are warm and have one thread, and one function scores both trees. elpigraph runs
once, with its own defaults; the native engine runs once for each seed, and its time is the median.
"""

import argparse
import sys
import time
from contextlib import redirect_stdout
from typing import NamedTuple

import numpy as np
from matrices import MATRICES
from threadpoolctl import threadpool_limits

from phenotree.geometry.tree.energy import elastic_energy
from phenotree.geometry.tree.estimator import PrincipalTree

N_NODES = 50
HEADER = (
    "Matrix",
    "Rows × columns",
    "elpigraph, s (CPU / wall)",
    "Native, s (CPU / wall)",
    "Faster by (CPU / wall)",
    "Energy against elpigraph (mean / worst seed)",
)


class Run(NamedTuple):
    cpu: float
    wall: float
    energy: float


def run(X: np.ndarray, engine: str, seed: int = 0, n_nodes: int = N_NODES) -> Run:
    tree = PrincipalTree(n_nodes=n_nodes, engine=engine, random_state=seed, n_jobs=1)
    with threadpool_limits(1), redirect_stdout(sys.stderr):  # elpigraph prints its warnings
        cpu, wall = time.process_time(), time.perf_counter()
        tree.fit(X)
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    return Run(cpu, wall, elastic_energy(X, tree.nodes_, tree.edges_))


def compare(name: str, X: np.ndarray, n_seeds: int) -> tuple[str, ...]:
    for engine in ("elpigraph", "native"):
        run(X[:300], engine, n_nodes=8)  # compiles or loads the kernels
    peer = run(X, "elpigraph")
    cpus, walls, energies = np.transpose([run(X, "native", seed) for seed in range(n_seeds)])
    cpu, wall, excess = np.median(cpus), np.median(walls), energies / peer.energy - 1
    return (
        name,
        f"{X.shape[0]:,} × {X.shape[1]}",
        f"{peer.cpu:.1f} / {peer.wall:.1f}",
        f"{cpu:.3f} / {wall:.3f}",
        f"{peer.cpu / cpu:.0f}× / {peer.wall / wall:.0f}×",
        f"{excess.mean():+.2%} / {excess.max():+.2%}",
    )


def print_line(cells: tuple[str, ...]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="MATRIX", help=f"of {', '.join(MATRICES)}")
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in MATRICES]:
        parser.error(f"no matrix {unknown[0]!r}; choose from {', '.join(MATRICES)}")

    print_line(HEADER)
    print_line(("---",) * len(HEADER))
    for name in arguments.names or MATRICES:
        try:
            X = MATRICES[name]()
        except FileNotFoundError as error:
            print(f"Skipping {name}: no {error.filename}. Set PHENOTREE_DATA.", file=sys.stderr)
        else:
            print_line(compare(name, X, arguments.seeds))


if __name__ == "__main__":
    main()
