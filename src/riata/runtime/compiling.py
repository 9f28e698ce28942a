"""Compiling kernels with Numba."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from numba import extending, types
from numba.core import event
from numba.core.registry import CPUDispatcher

from riata.runtime.cache import KernelCache
from riata.runtime.linking import entry_point

# Full fastmath would assume that no value is NaN or infinite.
OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}


class Inner(CPUDispatcher):
    """A function that only kernels call."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=OPTIONS | {"nopython": True, "no_cpython_wrapper": True} | options)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Numba would compile it anew for each constant that it is given."""
        return super().get_call_template([types.unliteral(kind) for kind in args], kws)


class Kernel(CPUDispatcher):
    """Python's way into an `Inner`, which other kernels call directly."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        release_gil = options.pop("nogil", True)
        self._inner = Inner(function, options)
        super().__init__(function, targetoptions={"nopython": True})
        self._cache = KernelCache(function)
        compiler: Any = vars(self)["_compiler"]
        compiler.compile = lambda arguments, _: entry_point(self._inner, arguments, release_gil)

    @property
    def _numba_type_(self) -> Any:
        return self._inner._numba_type_


def _decorator(kind: type, function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    return partial(_decorator, kind, **options) if function is None else kind(function, options)


# Compiled at its first call, and cached. It releases the GIL. Options are those of `numba.njit`.
kernel: Any = partial(_decorator, Kernel)
# For kernels that take microseconds. Handing the GIL to another thread and waiting to get it back would take longer.
brief: Any = partial(kernel, nogil=False)
inner: Any = partial(_decorator, Inner)
# For functions that allocate nothing: counting references to their arrays would cost more than a short loop.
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
