"""Tell the user how a run is going, whether on a terminal or in a log."""

import time
from collections.abc import Collection, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager

from rich.console import Console

#: Where no spinner can show, the longest that a run stays silent.
QUIET_SECONDS = 30


class Reporter:
    """The console of a run, which several studies' threads write to."""

    def __init__(self) -> None:
        self._console, self._errors = (
            Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)
            for stderr in (False, True)
        )
        #: How many the run has to execute.
        self.n_notebooks = 0
        self._done: list[str] = []
        self._started: dict[str, float] = {}
        self._last_line = time.monotonic()

    def say(self, line: str, style: str | None = None) -> None:
        self._last_line = time.monotonic()
        self._console.print(line, style=style)

    def complain(self, line: str) -> None:
        self._errors.print(line, style="red")

    @contextmanager
    def running(self, notebook: str) -> Iterator[None]:
        self._started[notebook] = time.monotonic()
        try:
            yield
        finally:
            del self._started[notebook]
            self._done.append(notebook)

    def follow(self, runs: Collection[Future[int]]) -> None:
        """Show what is running until all `runs` have ended."""
        with self._console.status("") as spinner:
            while wait(runs, timeout=0.2).not_done:
                if self._console.is_interactive:
                    spinner.update(self._console.render_str(self._status()))
                elif self._started and time.monotonic() - self._last_line > QUIET_SECONDS:
                    self.say(self._status())

    def _status(self) -> str:
        now, started = time.monotonic(), self._started.copy()
        running = ", ".join(f"{name} ({now - start:.0f} s)" for name, start in started.items())
        done = f"{len(self._done)} of {self.n_notebooks} notebooks done."
        return f"{done} Running: {running}" if running else done
