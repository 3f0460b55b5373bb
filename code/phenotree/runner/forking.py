"""Import once, and fork a kernel for each notebook. Run as `python -m THIS DOTTED_NAME...`.

Importing takes a kernel seconds, which is longer than most notebooks compute. Each line of standard
input asks for a kernel, whose process number is the answer. When that input closes, as it does
however the driver ends, so do the kernels.
"""

import gc
import json
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, cast

from ipykernel.kernelapp import IPKernelApp


def _preload(names: list[str]) -> None:
    # statsmodels imports polars wherever it finds it, and polars starts threads, unsafe to fork.
    sys.modules["polars"] = cast(Any, None)
    for name in names:
        with suppress(Exception):  # The notebook will meet the error again, and report it.
            resolve_name(name)
    del sys.modules["polars"]
    if numba := sys.modules.get("numba"):
        numba.njit(lambda: 0)()  # Its first use loads as much again as its import.
    gc.freeze()


def _serve() -> dict[str, Any]:
    """Return a request, in the process that was forked for it."""
    kernels: set[int] = set()
    signal.signal(signal.SIGCHLD, lambda *_: _bury(kernels))
    while request := sys.stdin.readline():
        if not (pid := os.fork()):
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return json.loads(request)
        os.setpgid(pid, pid)
        kernels.add(pid)
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), b"%d\n" % pid)
    for pid in list(kernels):
        _end_group(pid)
    while kernels:
        _bury(kernels)
    os._exit(0)


def _bury(kernels: set[int]) -> None:
    with suppress(ChildProcessError):
        while pid := os.waitpid(-1, os.WNOHANG)[0]:
            _end_group(pid)  # A kernel that was killed leaves its workers behind.
            kernels.discard(pid)
        return
    kernels.clear()


def _end_group(pid: int) -> None:
    # Not SIGKILL, which would also stop the process that frees the workers' semaphores.
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGTERM)


def _become_kernel(arguments: list[str], cwd: str, env: dict[str, str]) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)
    os.chdir(cwd)
    os.environ.update(env)
    # These libraries read their variables when they were imported.
    if "numpy" in sys.modules:
        import_module("threadpoolctl").threadpool_limits(int(env["OMP_NUM_THREADS"]))
        sys.modules["numpy"].random.seed()
    if numba := sys.modules.get("numba"):
        numba.config.reload_config()
    IPKernelApp.launch_instance([*arguments, f"--IPKernelApp.parent_handle={os.getppid()}"])


if __name__ == "__main__":
    _preload(sys.argv[1:])
    _become_kernel(**_serve())
