"""The one parallel map, and a limit on the time that one piece of work may take."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from phenotree.errors import check_number

Item = TypeVar("Item")
Result = TypeVar("Result")


class OutOfTime(BaseException):
    """Not an Exception, so that no library on the way up mistakes it for its own failure."""


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> list[Result]:
    """Apply `function` to each item in worker processes: by default, one for each core.

    Each call gets one thread, so results do not depend on the number of workers.
    """
    if n_jobs is not None and n_jobs != -1:
        check_number("n_jobs", n_jobs, 1, whole=True)
    with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1):
        return Parallel(n_jobs or -1, max_nbytes=None)(delayed(function)(item) for item in items)


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Raise OutOfTime once the block has used `seconds` of CPU, which a busy machine cannot hasten.

    There is no limit on Windows, or off the main thread, where such timers do not exist.
    """
    if not hasattr(signal, "SIGPROF") or threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(*_: object) -> None:
        raise OutOfTime

    previous = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.1)  # Again, should a callback swallow it.
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
