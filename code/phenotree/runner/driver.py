"""Run studies: check them all, execute what has changed, and publish what succeeded."""

import shutil
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cached_property
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from rich.console import Console

from phenotree.core import dask_backend
from phenotree.core.errors import InputError
from phenotree.runner.launcher import Launcher
from phenotree.runner.pages import write_index, write_pages
from phenotree.runner.stage import Stage
from phenotree.runner.steps import Plan, make_plan
from phenotree.runner.studies import Study

EXIT_FAILED, EXIT_BAD_INPUT = 1, 2
# More would mostly add to the memory in use.
_MOST_AT_ONCE = 4
# The libraries' own settings for how many cores to use.
_CORE_LIMITS = [
    "LOKY_MAX_CPU_COUNT",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
]
# By the folder of a study's notebooks: the module whose `check` refuses what they would refuse.
_CHECKS = {
    "trajectories": "phenotree.trajectories.study",
    "validation": "phenotree.trajectories.validate.second_cohort",
    "comparison": "phenotree.comparison.study",
    "variants": "phenotree.variants.study",
    "genotypes": "phenotree.genotypes.study",
    "repositories": "phenotree.genotypes.study",
    "causal": "phenotree.causal.experiments.study",
    "audit": "phenotree.causal.audit.study",
}


def _plain_console(*, stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


class Driver:
    """Runs studies side by side, since much of a notebook, such as drawing, uses one core."""

    def __init__(
        self,
        out: Path,
        *,
        force: bool = False,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.out, self.force, self.jobs = out, force, jobs
        self.scheduler = scheduler or dask_backend.scheduler_address()
        self.console, self.errors = _plain_console(stderr=False), _plain_console(stderr=True)
        self._launcher = Launcher()
        self._unfinished: set[str] = set()

    def run(self, studies: list[Study], overrides: Mapping[str, Any]) -> int:
        """Return the exit status. Bad input in any study raises before a kernel starts."""
        stages = [Stage(make_plan(study, overrides), self.out) for study in studies]
        for stage in stages:
            stage.check_input_is_safe()
        due = [s.plan for s in stages if self.force or len(s.finished()) < len(s.plan.steps)]
        self._unfinished = {plan.study.name for plan in due}
        with ExitStack() as cleanup:
            pool = ThreadPoolExecutor(self._at_once() if due else 1)
            cleanup.callback(pool.shutdown, cancel_futures=True)
            cleanup.callback(self._launcher.close)
            if due:
                self._launcher.warm_up({m for p in due for step in p.steps for m in step.modules})
                self._check_cluster()
            for plan in due:
                _check(plan)
            runs = [pool.submit(self._run_alone, stage) for stage in sorted(stages, key=_is_brief)]
            with self.console.status("") as status:
                while wait(runs, timeout=0.2).not_done:
                    status.update(f"Studies to go: {len(self._unfinished)}")
            statuses = [run.result() for run in runs]
        if 0 in statuses:
            self.console.print(f"Open {self.out / 'reports' / 'index.html'}", style="bold")
        return max(statuses, default=0)

    @cached_property
    def _cores(self) -> int:
        return self.jobs or import_module("joblib").cpu_count()

    def _at_once(self) -> int:
        return max(1, min(self._cores, len(self._unfinished), _MOST_AT_ONCE))

    def _check_cluster(self) -> None:
        if self.scheduler and not dask_backend.count_workers(self.scheduler):
            self.console.print(f"{self.scheduler} has no workers yet. The run will wait for them.")

    def _run_alone(self, stage: Stage) -> int:
        name = stage.plan.study.name
        try:
            with self._locked(stage):
                if status := self._build(stage):
                    return status
                for path in stage.publish():
                    self.console.print(f"{name}: your edited notebook is kept as {path}")
                shutil.rmtree(stage.layout.scratch, ignore_errors=True)
            with FileLock(stage.folder.parent / ".index-lock"):
                write_index(self.out / "reports")
            return 0
        finally:
            self._unfinished.discard(name)

    def _locked(self, stage: Stage) -> AbstractContextManager[Any]:
        stage.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(stage.folder / "lock")
        for attempt in count():
            with suppress(Timeout):
                return lock.acquire(timeout=0.2)
            if self._launcher.is_closed:
                break
            if not attempt:
                self.console.print(f"{stage.plan.study.name}: waiting for another run of it")
        raise KeyboardInterrupt

    def _build(self, stage: Stage) -> int:
        if self.force:
            shutil.rmtree(stage.layout.scratch, ignore_errors=True)
        steps, finished = stage.plan.steps, [] if self.force else stage.finished()
        stage.keep_only(finished)
        for number, step in enumerate(steps, start=1):
            label = f"{stage.plan.study.name} [{number}/{len(steps)}] {step.name}"
            if number <= len(finished):
                self.console.print(f"{label}  unchanged", style="dim")
                continue
            from phenotree.runner.kernels import NotebookFailure, execute  # Slow to import.

            stage.begin(step)
            start = time.perf_counter()
            settings = dict.fromkeys(_CORE_LIMITS, str(self._cores // self._at_once()))
            settings[dask_backend.SCHEDULER] = self.scheduler or ""
            try:
                executed = execute(
                    step, stage.folder, stage.failed_notebook, self._launcher, settings
                )
            except NotebookFailure as failure:
                self.errors.print(f"{stage.plan.study.name}: {failure}", style="red")
                if not failure.is_bad_input:
                    self.errors.print(f"The notebook as far as it ran: {stage.failed_notebook}")
                return EXIT_BAD_INPUT if failure.is_bad_input else EXIT_FAILED
            write_pages(executed, step, stage.plan, stage.layout.reports)
            seconds = time.perf_counter() - start
            stage.finish(step, seconds)
            self.console.print(f"{label}  {seconds:.1f} s")
        return 0


def _is_brief(stage: Stage) -> bool:
    """A comparison takes as long as the rest together. Begun last, it would leave cores idle."""
    return all(step.notebook.parent.name != "comparison" for step in stage.plan.steps)


def _check(plan: Plan) -> None:
    for folder in {step.notebook.parent.name for step in plan.steps} & _CHECKS.keys():
        try:
            import_module(_CHECKS[folder]).check(plan.parameters)
        except InputError as error:
            if plan.study.table in str(error):
                raise
            raise InputError(f"{plan.study.table}: {error}") from error
