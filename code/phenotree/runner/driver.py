"""Run studies: check them all, execute what has changed, and publish what succeeded."""

import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from rich.console import Console

from phenotree.errors import InputError
from phenotree.runner.pages import write_index, write_pages
from phenotree.runner.stage import Stage
from phenotree.runner.steps import Plan, make_plan
from phenotree.runner.studies import Study

EXIT_FAILED, EXIT_BAD_INPUT = 1, 2
# By the folder of a study's notebooks: the module whose `check` refuses what they would refuse.
_CHECKS = {
    "trajectories": "phenotree.trajectories.study",
    "validation": "phenotree.trajectories.validation",
    "comparison": "phenotree.comparison.study",
    "variants": "phenotree.variants.study",
    "genotypes": "phenotree.genotypes.study",
    "repositories": "phenotree.genotypes.study",
    "causal": "phenotree.causal.study",
    "audit": "phenotree.causal.audit_study",
}


def _plain_console(*, stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


@dataclass(frozen=True)
class Driver:
    out: Path
    force: bool = False
    jobs: int | None = None
    console: Console = field(default_factory=lambda: _plain_console(stderr=False))
    errors: Console = field(default_factory=lambda: _plain_console(stderr=True))

    def run(self, studies: list[Study], overrides: Mapping[str, Any]) -> int:
        """Return the exit status. Bad input in any study raises before a kernel starts."""
        stages = [Stage(make_plan(study, overrides), self.out) for study in studies]
        for stage in stages:
            stage.check_input_is_safe()
            if self.force or len(stage.finished()) < len(stage.plan.steps):
                _check(stage.plan)
        statuses = [self._run_alone(stage) for stage in stages]
        if 0 in statuses:
            self.console.print(f"Open {self.out / 'reports' / 'index.html'}", style="bold")
        return max(statuses, default=0)

    def _run_alone(self, stage: Stage) -> int:
        name = stage.plan.study.name
        self.console.print(name, style="bold")
        stage.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(stage.folder / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            self.console.print("  waiting for another run of this study")
            lock.acquire()
        try:
            if status := self._build(stage):
                return status
            for path in stage.publish():
                self.console.print(f"  your edited notebook is kept as {path}")
            shutil.rmtree(stage.layout.scratch, ignore_errors=True)
            write_index(self.out / "reports")
            return 0
        finally:
            lock.release()

    def _build(self, stage: Stage) -> int:
        if self.force:
            shutil.rmtree(stage.layout.scratch, ignore_errors=True)
        steps, finished = stage.plan.steps, [] if self.force else stage.finished()
        stage.keep_only(finished)
        for number, step in enumerate(steps, start=1):
            label = f"  [{number}/{len(steps)}] {step.name}"
            if number <= len(finished):
                self.console.print(f"{label}  unchanged", style="dim")
                continue
            from phenotree.runner.kernels import NotebookFailure, execute  # Slow to import.

            stage.begin(step)
            start = time.perf_counter()
            try:
                with self.console.status(label):
                    executed = execute(step, stage.folder, stage.failed_notebook, self.jobs)
                    write_pages(executed, step, stage.plan, stage.layout.reports)
            except NotebookFailure as failure:
                self.errors.print(f"{stage.plan.study.name}: {failure}", style="red")
                if not failure.is_bad_input:
                    self.errors.print(f"The notebook as far as it ran: {stage.failed_notebook}")
                return EXIT_BAD_INPUT if failure.is_bad_input else EXIT_FAILED
            seconds = time.perf_counter() - start
            stage.finish(step, seconds)
            self.console.print(f"{label}  {seconds:.1f} s")
        return 0


def _check(plan: Plan) -> None:
    for folder in {step.notebook.parent.name for step in plan.steps} & _CHECKS.keys():
        try:
            import_module(_CHECKS[folder]).check(plan.parameters)
        except InputError as error:
            if plan.study.table in str(error):
                raise
            raise InputError(f"{plan.study.table}: {error}") from error
