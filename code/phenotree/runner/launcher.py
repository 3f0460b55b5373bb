"""Start kernels, and see to it that none outlives the run."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

# Windows cannot fork, and macOS cannot do it safely.
CAN_FORK = sys.platform == "linux"
_SERVER_SETTINGS = {
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    # Arrow's allocator would start a thread, and a process with threads cannot fork safely.
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}
# Refits free and ask again for the same few megabytes, which glibc would hand back each time.
_MALLOC_SETTINGS = {
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
}


class Launcher:
    def __init__(self) -> None:
        self.is_closed = False
        self._lock, self._kernels = threading.Lock(), list[Any]()
        self._server: Any = None

    def warm_up(self, names: Iterable[str]) -> None:
        """Begin to import what the kernels will need, if they can be forked from there."""
        if CAN_FORK:
            self._server = subprocess.Popen(
                [sys.executable, "-P", "-m", "phenotree.runner.forking", *sorted(names)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env=os.environ | _MALLOC_SETTINGS | _SERVER_SETTINGS,
                start_new_session=True,
            )

    def launch(self, command: list[str], cwd: Path, settings: dict[str, str]) -> Any:
        """Start a kernel, in a process group of its own, with `settings` in its environment."""
        from jupyter_client.launcher import launch_kernel  # Slow to import.

        with self._lock:
            if self.is_closed:
                raise RuntimeError("The run has ended.")
            if self._server:
                arguments = command[command.index("-f") :]
                request = {"arguments": arguments, "cwd": str(cwd), "env": settings}
                self._server.stdin.write(json.dumps(request).encode() + b"\n")
                if not (pid := self._server.stdout.readline()):
                    raise RuntimeError("The process that forks kernels has died.")
                self._kernels.append(_Forked(int(pid)))
            else:
                self._kernels.append(
                    launch_kernel(
                        command, cwd=str(cwd), env=os.environ | _MALLOC_SETTINGS | settings
                    )
                )
            return self._kernels[-1]

    def close(self) -> None:
        with self._lock:
            if self.is_closed:
                return
            self.is_closed = True
            for kernel in self._kernels:
                kernel.send_signal(signal.SIGTERM)
            if self._server:
                if not self._kernels:  # It may still be importing.
                    self._server.terminate()
                self._server.communicate()


class _Forked(psutil.Process):
    """As much of `Popen` as Jupyter uses, for a process that is not our own child."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        with suppress(psutil.NoSuchProcess):
            if self.is_running() and self.status() != psutil.STATUS_ZOMBIE:
                return None
        return 0

    def send_signal(self, sig: int) -> None:
        with suppress(psutil.NoSuchProcess):
            super().send_signal(sig)
