"""One thread pool for everything. Kernels and BLAS release the GIL, and unlike OpenMP the pool survives a fork."""

from __future__ import annotations

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import scipy.linalg  # noqa: F401  (SciPy brings its own BLAS, which the controller must find loaded)
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


@cache
def _cores() -> int:
    # joblib's worker processes set OMP_NUM_THREADS to their share of the machine.
    limit = os.environ.get("RIATA_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(limit)) if limit.isdigit() else int(cpu_count())


def thread_count(n_jobs: int | None = None) -> int:
    """None and -1 mean all cores, -2 all but one."""
    if n_jobs is None:
        return _limit.get() or _cores()
    return max(1, _cores() + 1 + n_jobs if n_jobs < 0 else n_jobs)


@contextmanager
def limited_threads(n_jobs: int | None) -> Iterator[None]:
    """Inside the block, calls that name no number of threads use this one."""
    token = _limit.set(thread_count(n_jobs))
    try:
        yield
    finally:
        _limit.reset(token)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _BlasByScope(NamedTuple):
    process: ThreadpoolController  # OpenBLAS with its own threads, where one limit holds for the whole process
    thread: ThreadpoolController  # the others, such as MKL, where a limit may hold only in the thread that set it


@cache
def _blas_by_scope() -> _BlasByScope:
    process = _blas().select(internal_api="openblas").select(threading_layer="pthreads")
    others = [library.filepath for library in _blas().lib_controllers if library not in process.lib_controllers]
    return _BlasByScope(process, _blas().select(filepath=others))


def blas_architectures() -> set[str | None]:
    return {library.get("architecture") for library in _blas().info()} or {None}


class _Shared:
    """What all calls in one process share."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.pool = ThreadPoolExecutor(max(1, _cores() - 1), thread_name_prefix="riata")
        self.lock = threading.Lock()
        self.blas_holders = 0
        self.blas_limit: AbstractContextManager[object] = nullcontext()


_shared, _this_thread = _Shared(), threading.local()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.reset)


if TYPE_CHECKING:
    from functools import cached_property as lazy
else:

    class lazy:
        """A cached property. Before Python 3.12 the standard one lets only one thread compute, across all instances."""

        def __init__(self, function):
            self.function, self.__doc__ = function, function.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = vars(instance)[self.function.__name__] = self.function(instance)
            return value


def one_blas_thread() -> AbstractContextManager[None]:
    """Hold BLAS to one thread: its own would fight ours for the cores, and round differently with their number."""
    return nullcontext() if getattr(_this_thread, "holds_blas", False) else _holding_blas()


@contextmanager
def _holding_blas() -> Iterator[None]:
    with _limit_process_blas(), _limit_thread_blas():
        _this_thread.holds_blas = True
        try:
            yield
        finally:
            _this_thread.holds_blas = False


@contextmanager
def _limit_process_blas() -> Iterator[None]:
    """Blocks overlap across threads, so the first to start sets the limit and the last to end lifts it.

    threadpoolctl lets only the thread that set such a limit change it, until that thread leaves a `with` of a limit.
    """
    libraries = _blas_by_scope().process
    with _shared.lock:
        first = not _shared.blas_holders
        if first:
            _shared.blas_limit = libraries.limit(limits=1)
        _shared.blas_holders += 1
    try:
        yield
    finally:
        with _shared.lock:
            _shared.blas_holders -= 1
            if not _shared.blas_holders:
                with _shared.blas_limit:
                    pass  # leaving restores the numbers from before the limit
            elif first:
                with libraries.limit():
                    pass  # leaving changes no number, and lets the last thread restore them


def _limit_thread_blas() -> AbstractContextManager[object]:
    """A library that is at one thread is left alone: that may be another block's doing, which must not be restored."""
    libraries = _blas_by_scope().thread
    with _shared.lock:
        threaded = [library.filepath for library in libraries.lib_controllers if library.num_threads != 1]
        return libraries.select(filepath=threaded).limit(limits=1) if threaded else nullcontext()


def _help(reference: Callable[[], Callable[[], None] | None]) -> None:
    if work := reference():
        with _limit_thread_blas():
            work()


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None) -> list[Result]:
    """`[function(item) for item in items]`, on several threads.

    The caller works too, and idle threads join in, so calls may nest. After an error or Ctrl-C no further item starts.
    The error is that of the first item to have one, and not of the quickest.
    """
    tasks = list(items)
    results: list[Any] = [None] * len(tasks)
    faults: dict[int, Exception] = {}
    waiting = iter(range(len(tasks)))

    def work() -> None:
        try:
            for index in waiting:
                results[index] = function(tasks[index])
        except Exception as error:
            faults[index] = error
        finally:
            deque(waiting, maxlen=0)  # leaves no item to start

    with one_blas_thread():
        spare = min(thread_count(n_jobs), len(tasks)) - 1
        # A cancelled helper waits in the pool's queue, so it must not be what keeps the items alive.
        helpers = [_shared.pool.submit(copy_context().run, _help, weakref.ref(work)) for _ in range(spare)]
        try:
            work()
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
        for helper in started:
            helper.result()
    if faults:
        raise faults[min(faults)]
    return results
