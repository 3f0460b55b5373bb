"""Run studies: check them all, execute what has changed, and publish what succeeded."""

import shutil
import time
from collections.abc import Container, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, suppress
from functools import cached_property
from importlib import import_module
from itertools import chain, count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from phenotree.core import dask_backend
from phenotree.runner.checks import check_plan
from phenotree.runner.index import write_index
from phenotree.runner.launcher import Launcher
from phenotree.runner.naming import with_own_folder
from phenotree.runner.pages import write_pages
from phenotree.runner.progress import Reporter
from phenotree.runner.stage import Stage
from phenotree.runner.steps import Step, make_plan
from phenotree.runner.studies import FIRST_STUDY, Study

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


class Driver:
    """Runs studies side by side, since much of a notebook, such as drawing, uses one core."""

    def __init__(
        self,
        out: Path,
        overrides: Mapping[str, Any],
        *,
        force: bool = False,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.out, self.overrides, self.force, self.jobs = out, overrides, force, jobs
        self.scheduler = scheduler or dask_backend.scheduler_address()
        self._index = out / "reports" / "index.html"
        self._launcher, self._reporter = Launcher(), Reporter()
        #: The studies among which the cores are divided.
        self._busy: set[str] = set()

    def run(self, studies: list[Study]) -> int:
        """Return the exit status. Bad input in any study raises before a kernel starts."""
        stages = [self._stage(study) for study in studies]
        due = {stage: steps for stage in stages if (steps := self._steps_due(stage))}
        # The first report should not wait for the others, so its study has every core.
        first = [stage for stage in stages if stage.asked.name == FIRST_STUDY]
        rest = sorted((stage for stage in stages if stage not in first), key=_is_brief)
        with closing(self._launcher):
            if due:
                self._prepare(due)
            statuses = self._run_side_by_side(first, due)
            if statuses == [0] and due.keys() - first:
                self._reporter.say(f"Open {self._index} now. The rest will be added.", "bold")
            statuses += self._run_side_by_side(rest, due)
        if 0 in statuses:
            self._reporter.say(f"Open {self._index}", "bold")
        return max(statuses, default=0)

    def _stage(self, study: Study) -> Stage:
        plan = make_plan(with_own_folder(study, self.out), self.overrides)
        stage = Stage(study, plan, self.out)
        stage.check_input_is_safe()
        return stage

    def _steps_due(self, stage: Stage) -> list[Step]:
        return stage.plan.steps[0 if self.force else len(stage.finished()) :]

    def _prepare(self, due: Mapping[Stage, list[Step]]) -> None:
        steps = list(chain.from_iterable(due.values()))
        self._reporter.n_notebooks = len(steps)
        self._launcher.warm_up({name for step in steps for name in step.imports})
        if self.scheduler and not dask_backend.count_workers(self.scheduler):
            self._reporter.say(f"{self.scheduler} has no workers yet. The run will wait for them.")
        readings = [f"{stage.name}: {line}" for stage in due for line in check_plan(stage.plan)]
        for reading in readings:
            self._reporter.say(reading)

    @cached_property
    def _cores(self) -> int:
        return self.jobs or import_module("joblib").cpu_count()

    def _at_once(self) -> int:
        return max(1, min(self._cores, len(self._busy), _MOST_AT_ONCE))

    def _run_side_by_side(self, stages: list[Stage], due: Container[Stage]) -> list[int]:
        self._busy = {stage.name for stage in stages if stage in due}
        pool = ThreadPoolExecutor(self._at_once() if self._busy else 1)
        try:
            runs = [pool.submit(self._run_study, stage) for stage in stages]
            self._reporter.follow(runs)
        except BaseException:
            self._launcher.close()  # Or the threads would wait for their kernels.
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        return [run.result() for run in runs]

    def _run_study(self, stage: Stage) -> int:
        try:
            with self._locked(stage):
                # While this run waited, another may have published its own table under the name.
                if with_own_folder(stage.asked, self.out).name == stage.name:
                    return self._build(stage) or self._publish(stage)
            return self._run_study(self._stage(stage.asked))
        finally:
            self._busy.discard(stage.name)

    def _locked(self, stage: Stage) -> AbstractContextManager[Any]:
        stage.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(stage.folder / "lock")
        for attempt in count():
            with suppress(Timeout):
                return lock.acquire(timeout=0.2)
            if self._launcher.is_closed:
                break
            if not attempt:
                self._reporter.say(f"{stage.name}: waiting for another run of it")
        raise KeyboardInterrupt

    def _build(self, stage: Stage) -> int:
        if stage.name != stage.asked.name:
            self._reporter.say(
                f"{stage.asked.name} holds another table's results. "
                f"These go to {stage.public.results}"
            )
        if self.force:
            shutil.rmtree(stage.layout.scratch, ignore_errors=True)
        steps, finished = stage.plan.steps, [] if self.force else stage.finished()
        stage.keep_only(finished)
        for number, step in enumerate(steps, start=1):
            label = f"{stage.name} [{number}/{len(steps)}] {step.name}"
            if number <= len(finished):
                self._reporter.say(f"{label}  unchanged", "dim")
            elif status := self._execute(stage, step, label):
                return status
        return 0

    def _execute(self, stage: Stage, step: Step, label: str) -> int:
        from phenotree.runner.kernels import NotebookFailure, execute  # Slow to import.

        stage.begin(step)
        start = time.perf_counter()
        settings = dict.fromkeys(_CORE_LIMITS, str(self._cores // self._at_once()))
        settings[dask_backend.SCHEDULER] = self.scheduler or ""
        try:
            with self._reporter.running(label):
                executed = execute(
                    step, stage.folder, stage.failed_notebook, self._launcher, settings
                )
        except NotebookFailure as failure:
            self._reporter.complain(f"{stage.name}: {failure}")
            if failure.is_bad_input:
                return EXIT_BAD_INPUT
            self._reporter.complain(f"The notebook as far as it ran: {stage.failed_notebook}")
            return EXIT_FAILED
        write_pages(executed, step, stage.plan, stage.layout.reports)
        seconds = time.perf_counter() - start
        stage.finish(step, seconds)
        self._reporter.say(f"{label}  {seconds:.1f} s")
        return 0

    def _publish(self, stage: Stage) -> int:
        for path in stage.publish():
            self._reporter.say(f"{stage.name}: your edited notebook is kept as {path}")
        shutil.rmtree(stage.layout.scratch, ignore_errors=True)
        with FileLock(stage.folder.parent / ".index-lock"):
            write_index(self._index)
        return 0


def _is_brief(stage: Stage) -> bool:
    """A comparison takes as long as the rest together. Begun last, it would leave cores idle."""
    return "comparison" not in stage.asked.analyses
