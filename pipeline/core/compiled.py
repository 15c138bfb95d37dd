"""The one way that kernels are compiled.

Kernels release the GIL and never start threads of their own: `parallel=True` can abort Python
when called from threads. A kernel calls only kernels of its own file, because numba's disk cache
misses edits to other files. Kernels make no arrays: without numba's memory management they
compile far sooner, so their callers pass in scratch arrays.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba

OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use. Sums keep their written order, so no value depends on a tile."""
    compiled = numba.njit(nogil=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # Where no folder is writable, each run compiles anew.
        compiled.enable_caching()
    return cast(Function, compiled)


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """A part that only kernels call, which saves compiling a way in from Python."""
    options: dict[str, Any] = OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))
