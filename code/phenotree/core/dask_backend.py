"""The back end of the parallel map that runs on a Dask cluster."""

import os
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from importlib.metadata import version
from typing import Any

from phenotree.core.errors import InputError
from phenotree.core.imports import require

#: The variable of the environment that holds a scheduler's address.
SCHEDULER = "PHENOTREE_SCHEDULER"
_SECONDS_TO_CONNECT = 10
IS_WORKER = ContextVar("is_worker", default=False)
# Limits on threads and CPU time hold for a whole process, so each runs one task at a time.
_ONE_AT_A_TIME = threading.Lock()


def scheduler_address() -> str | None:
    return os.environ.get(SCHEDULER) or None


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        client = require("distributed").Client(
            address, timeout=_SECONDS_TO_CONNECT, set_as_default=False
        )
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` "
            f"prints, such as tcp://HOST:8786. ({error})"
        ) from error
    with client:
        yield client


def count_workers(address: str) -> int:
    with connected(address) as client:
        return len(client.nthreads())


def on_cluster(
    address: str, function: Callable[[Any], Any], items: Sequence[Any]
) -> Iterator[tuple[int, Any]]:
    """Give each item's position and result as it is ready."""
    import cloudpickle

    with connected(address) as client:
        batch = f"phenotree-{uuid.uuid4().hex}"
        # A task and not scattered data, since only a task is made again when its worker dies.
        shared = client.submit(bytes, cloudpickle.dumps(function), key=f"{batch}-function")
        call = partial(_call, version("phenotree"))
        positions = {
            client.submit(call, shared, cloudpickle.dumps(item), key=(batch, position)): position
            for position, item in enumerate(items)
        }
        for future in require("distributed").as_completed(positions, loop=client.loop):
            yield positions[future], future.result()


def _call(wanted: str, function: bytes, item: bytes) -> Any:
    import cloudpickle
    from threadpoolctl import threadpool_limits

    if (installed := version("phenotree")) != wanted:
        raise InputError(f"A worker has phenotree {installed}, not {wanted}. Install the same.")
    with _ONE_AT_A_TIME:
        # Loading comes first, since it imports the libraries whose threads are to be limited.
        call, argument = cloudpickle.loads(function), cloudpickle.loads(item)
        outside = IS_WORKER.set(True)
        try:
            with threadpool_limits(1):
                return call(argument)
        finally:
            IS_WORKER.reset(outside)
