"""Execute one notebook in a fresh kernel."""

import logging
import os
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from phenotree.runner.steps import Step

# The libraries' own settings for how many cores to use.
_CORE_LIMITS = [
    "LOKY_MAX_CPU_COUNT",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
]


class NotebookFailure(Exception):
    """A notebook did not reach its end. The message names the notebook, the cell and the error."""

    def __init__(self, message: str, *, is_bad_input: bool) -> None:
        super().__init__(message)
        self.is_bad_input = is_bad_input


def execute(step: Step, folder: Path, failed_copy: Path, jobs: int | None) -> NotebookNode:
    """Run a step in `folder`. If it fails, leave the notebook as far as it got at `failed_copy`."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as temporary:
        # papermill treats braces in a path as a template, so it only sees paths of our own.
        source, target = Path(temporary, "source.ipynb"), Path(temporary, "executed.ipynb")
        source.write_bytes(step.notebook.read_bytes())
        shutdown = threading.Event()
        try:
            papermill.execute_notebook(
                source,
                target,
                parameters=step.parameters,
                kernel_name="python3",
                cwd=folder,
                progress_bar=False,
                kernel_manager_class=_kernel_class(Path(temporary, "kernel"), jobs, shutdown),
                extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            )
        except papermill.PapermillExecutionError:
            pass  # The saved notebook says where.
        except (DeadKernelError, AssertionError) as error:
            # nbclient answers Ctrl-C by shutting the kernel down, and then finds it gone.
            if shutdown.is_set():
                raise KeyboardInterrupt from error
        executed = nbformat.read(target, as_version=4)
    if failure := _first_failure(executed, step):
        nbformat.write(executed, failed_copy)
        raise failure
    # These hold this machine's temporary paths and clock times.
    for holder in (executed, *executed.cells):
        holder.metadata.pop("papermill", None)
        holder.metadata.pop("execution", None)
    return executed


def _kernel_class(socket: Path, jobs: int | None, shutdown: threading.Event) -> type:
    limits = dict.fromkeys(_CORE_LIMITS, str(jobs)) if jobs else {}

    class Kernel(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            # With nowhere to look, the kernel is this interpreter, whatever else is installed.
            super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
            if sys.platform != "win32":
                self.transport, self.ip = "ipc", str(socket)

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options, env=os.environ | limits)

        async def shutdown_kernel(self, *, now: bool = False) -> None:  # type: ignore[override]
            shutdown.set()
            await super().shutdown_kernel(now=now)

    return Kernel


def _first_failure(executed: NotebookNode, step: Step) -> NotebookFailure | None:
    """Look at the cells themselves, since papermill takes `sys.exit(0)` for success."""
    added = {"injected-parameters", "papermill-error-cell-tag"}
    position = 0
    for cell in executed.cells:
        position += not added & set(cell.metadata.get("tags", []))
        where = f"{step.notebook.name} failed in cell {position}"
        for output in cell.get("outputs", []):
            if output.get("ename") == "KeyboardInterrupt":
                raise KeyboardInterrupt
            if output.output_type == "error":
                message = f"{where}. {output.ename}: {output.evalue}"
                return NotebookFailure(message, is_bad_input=output.ename == "InputError")
        has_code = cell.cell_type == "code" and cell.source.strip()
        if has_code and "shell.execute_reply" not in cell.metadata.get("execution", {}):
            why = "The kernel died, perhaps for lack of memory."
            return NotebookFailure(f"{where}. {why}", is_bad_input=False)
    return None
