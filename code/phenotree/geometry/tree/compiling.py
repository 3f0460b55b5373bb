"""The one set of options with which the tree's kernels are compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

KERNEL_MODULES = ("compiling", "rows", "assignment", "elastic", "edits", "screening", "step")
_SOURCES = b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in KERNEL_MODULES)
_SOURCE_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:8]

# Kernels work in arrays that their callers own. Without numba's runtime they cannot allocate, and
# in return they count no references and compile much sooner.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # numba names a cache entry after its function and misses changes to callees in other files.
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels may call. It is cached as part of them."""
    return numba.extending.register_jitable(**_OPTIONS)(function)
