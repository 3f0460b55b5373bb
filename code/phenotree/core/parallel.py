"""The one parallel map, and a limit on the time that one piece of work may take."""

import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from phenotree.core import dask_backend
from phenotree.core.errors import check_number


class OutOfTime(BaseException):
    """Not an Exception, so that no library on the way up mistakes it for its own failure."""


def parallel_map[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None = None,
    *,
    on_result: Callable[[Item, Result], object] | None = None,
) -> list[Result]:
    """Apply `function` to each item in worker processes: by default, one for each core.

    If a scheduler is set, the workers are its own, unless `n_jobs` is 1. Each call gets one thread,
    so results do not depend on the workers. `on_result` is called here, as each result arrives.
    """
    if n_jobs is not None and n_jobs != -1:
        check_number("n_jobs", n_jobs, 1, whole=True)
    items, results = list(items), {}
    with threadpool_limits(1), closing(_as_ready(function, items, n_jobs)) as ready:
        for position, result in ready:
            results[position] = result
            if on_result:
                on_result(items[position], result)
    return [results[position] for position in range(len(items))]


def _as_ready[Item, Result](
    function: Callable[[Item], Result], items: list[Item], n_jobs: int | None
) -> Generator[tuple[int, Result]]:
    if n_jobs == 1 or len(items) < 2 or dask_backend.IS_WORKER.get():
        yield from enumerate(map(function, items))
    elif address := dask_backend.scheduler_address():
        yield from dask_backend.on_cluster(address, function, items)
    else:
        with parallel_config("loky", inner_max_num_threads=1):
            workers = Parallel(n_jobs or -1, max_nbytes=None, return_as="generator_unordered")
            yield from workers(delayed(_numbered)(function, *pair) for pair in enumerate(items))


def _numbered[Item, Result](
    function: Callable[[Item], Result], position: int, item: Item
) -> tuple[int, Result]:
    return position, function(item)


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Raise OutOfTime once the block has used `seconds` of CPU, which a busy machine cannot hasten.

    On Windows, or off the main thread as on a Dask worker, that can only be done at its end.
    """
    if not hasattr(signal, "SIGPROF") or threading.current_thread() is not threading.main_thread():
        start = time.process_time()
        yield
        if time.process_time() - start > seconds:
            raise OutOfTime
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
