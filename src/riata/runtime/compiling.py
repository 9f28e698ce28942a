"""Compiling kernels with Numba."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numba
from numba import extending
from numba.core import event

from riata.runtime.cache import KernelCache

# Full fastmath would assume that no value is NaN or infinite.
OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile on first call, release the GIL, and cache the machine code. `options` go to `numba.njit`."""
    if function is None:
        return partial(kernel, **options)
    compiled: Any = numba.njit(**(OPTIONS | options))(function)
    compiled._cache = KernelCache(function)
    return compiled


# For kernels that take microseconds. Handing the GIL to another thread and waiting to get it back would take longer.
brief: Any = partial(kernel, nogil=False)
# For functions that only kernels call. Without entry points for Python and C they compile in half the time.
inner: Any = partial(numba.njit, no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)
# And for those that allocate nothing: counting references to their arrays would cost more than a short loop.
leaf: Any = partial(inner, _nrt=False)
# Typed loosely, as a call does not pass the typing context that the definition takes first.
intrinsic: Any = extending.intrinsic


@contextmanager
def on_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` whenever a kernel is compiled rather than read from the cache."""

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            callback()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
