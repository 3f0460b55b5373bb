"""Execute one notebook in a fresh kernel."""

import logging
import os
import re
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning.local_provisioner import LocalProvisioner
from jupyter_core.utils import ensure_event_loop
from nbformat import NotebookNode

from phenotree.runner.launcher import Launcher
from phenotree.runner.steps import Step
from phenotree.runner.studies import is_shipped

# A socket's whole path may have about 100 bytes.
_LONGEST_TEMPORARY_FOLDER = 60
_MOVED_NAME = re.compile(
    r"(No module named|cannot import name '\w+' from|module) 'phenotree[\w.]*'"
    r"( has no attribute '\w+')?"
)
_UPGRADE = (
    "{} seems to be a copy made for an earlier version of phenotree, and uses a name that has "
    "moved. To upgrade, run `phenotree init NEW_FOLDER` and carry your edits over to the new "
    "copies. If you made none, delete the old copies, and the shipped notebooks are used."
)


class NotebookFailure(Exception):
    """A notebook did not reach its end. The message names the notebook, the cell and the error."""

    def __init__(self, message: str, *, is_bad_input: bool) -> None:
        super().__init__(message)
        self.is_bad_input = is_bad_input


def execute(
    step: Step, folder: Path, failed_copy: Path, launcher: Launcher, settings: dict[str, str]
) -> NotebookNode:
    """Run a step in `folder`. If it fails, leave the notebook as far as it got at `failed_copy`."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    with _temporary_folder() as temporary, closing(ensure_event_loop()):
        # papermill treats braces in a path as a template, so it only sees paths of our own.
        source, target = Path(temporary, "source.ipynb"), Path(temporary, "executed.ipynb")
        source.write_bytes(step.notebook.read_bytes())
        manager = _manager_class(
            Path(temporary, "kernel"), partial(launcher.launch, cwd=folder, settings=settings)
        )
        # The saved notebook says where a cell failed, or the kernel died.
        with suppress(papermill.PapermillExecutionError, RuntimeError):
            papermill.execute_notebook(
                source,
                target,
                parameters=step.parameters,
                kernel_name="python3",
                progress_bar=False,
                kernel_manager_class=manager,
                extra_arguments=[
                    "--IPKernelApp.log_level=CRITICAL",
                    "--HistoryManager.enabled=False",
                ],
            )
        if launcher.is_closed:
            raise KeyboardInterrupt
        executed = nbformat.read(target, as_version=4)
    if failure := _first_failure(executed, step):
        nbformat.write(executed, failed_copy)
        raise failure
    # These hold this machine's temporary paths and clock times.
    for holder in (executed, *executed.cells):
        holder.metadata.pop("papermill", None)
        holder.metadata.pop("execution", None)
    return executed


def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    is_too_long = len(os.fsencode(tempfile.gettempdir())) > _LONGEST_TEMPORARY_FOLDER
    return tempfile.TemporaryDirectory(dir="/tmp" if is_too_long and os.name == "posix" else None)


def _manager_class(socket: Path, launch: Callable[[list[str]], Any]) -> type:
    class Provisioner(LocalProvisioner):
        async def launch_kernel(self, cmd: list[str], **_: Any) -> Any:
            self.process = launch(cmd)
            self.pid = self.pgid = self.process.pid
            return self.connection_info

    class Manager(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            # With nowhere to look, the kernel is this interpreter, whatever else is installed.
            super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
            # A kernel that has not left at once is waiting for its workers, or for itself.
            self.shutdown_wait_time = 0.6
            self.provisioner = Provisioner(kernel_spec=self.kernel_spec, parent=self)
            if sys.platform != "win32":
                self.transport, self.ip = "ipc", str(socket)

    return Manager


def _first_failure(executed: NotebookNode, step: Step) -> NotebookFailure | None:
    """Look at the cells themselves, since papermill takes `sys.exit(0)` for success."""
    added = {"injected-parameters", "papermill-error-cell-tag"}
    position = 0
    for cell in executed.cells:
        position += not added & set(cell.metadata.get("tags", []))
        where = f"{step.notebook.name} failed in cell {position}"
        for output in cell.get("outputs", []):
            if output.output_type == "error":
                message = f"{where}. {output.ename}: {output.evalue}"
                if (moved := _MOVED_NAME.match(output.evalue)) and not is_shipped(step.notebook):
                    message = f"{where}: {moved[0]}. {_UPGRADE.format(step.notebook)}"
                    return NotebookFailure(message, is_bad_input=True)
                return NotebookFailure(message, is_bad_input=output.ename == "InputError")
        has_code = cell.cell_type == "code" and cell.source.strip()
        if has_code and "shell.execute_reply" not in cell.metadata.get("execution", {}):
            why = "The kernel died, perhaps for lack of memory."
            return NotebookFailure(f"{where}. {why}", is_bad_input=False)
    return None
