"""Worker processes for jobs that are mostly Python, and so would take turns on threads: small folds, and figures.

A job goes to a worker only if one is idle, so nothing waits for a worker to start. A job that cannot be sent, or that
fails there, is done by the caller, and raises its error here.
"""

from __future__ import annotations

import gc
import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from importlib import import_module
from queue import SimpleQueue
from typing import IO, Any, TypeVar

from riata.language import current_language, speaking
from riata.runtime.threads import limited_threads, one_blas_thread, thread_count

Result = TypeVar("Result")
MOST_WORKERS = 3  # each holds the libraries anew
MOST_BYTES = 1 << 24  # jobs on more data spend their time in kernels, where threads do as well without a copy

_workers: ContextVar[_Workers | None] = ContextVar("workers", default=None)


class _Worker(subprocess.Popen[bytes]):
    stdin: IO[bytes]
    stdout: IO[bytes]
    task = b""  # the last that it was sent

    def __init__(self, module: str) -> None:
        super().__init__(
            [sys.executable, "-P", "-m", __name__, module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )


class _Workers:
    def __init__(self, module: str, count: int) -> None:
        self.all, self.idle = [_Worker(module) for _ in range(count)], SimpleQueue[_Worker]()
        self.senders = ThreadPoolExecutor(count)
        for worker in self.all:
            threading.Thread(target=self._await, args=(worker,), daemon=True).start()

    def _await(self, worker: _Worker) -> None:
        with suppress(Exception):
            pickle.load(worker.stdout)
            self.idle.put(worker)

    def run(self, task: bytes, *arguments: Any) -> list[Any]:
        """The result in a list, which is empty if no worker gave one."""
        with suppress(Exception):
            worker = self.idle.get_nowait()
            _send((None if task is worker.task else task, arguments), worker.stdin)
            worker.task, (result, shown) = task, pickle.load(worker.stdout)
            self.idle.put(worker)
            for warning in shown:
                warnings.showwarning(*warning)
            return [result]
        return []

    def stop(self) -> None:
        self.senders.shutdown(wait=False, cancel_futures=True)
        for worker in self.all:
            with suppress(OSError), worker:
                worker.kill()


@contextmanager
def worker_processes(module: str) -> Iterator[None]:
    """Inside the block there is a worker for each spare core. They import `module` while the caller does."""
    count = min(thread_count() - 1, MOST_WORKERS)
    workers = _Workers(module, count) if count else None
    token = _workers.set(workers)
    try:
        yield
    finally:
        _workers.reset(token)
        if workers:
            workers.stop()


def on_workers(function: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """`function`, for several threads to call."""
    if not (workers := _workers.get()) or not (task := _task(function)):
        return function

    def here(item: Any) -> Result:
        _workers.set(None)  # the jobs within a job stay with it
        return function(item)

    return lambda item: (workers.run(task, item) or [copy_context().run(here, item)])[0]


def ahead(function: Callable[..., Result], *arguments: Any) -> Callable[[], Result]:
    """A call whose result a worker may have by the time that it is made. Workers take such calls in order."""
    call = partial(function, *arguments)
    if not (workers := _workers.get()) or not (task := _task(call)):
        return call
    job = workers.senders.submit(workers.run, task)
    return lambda: ((not job.cancel() and job.result()) or [call()])[0]


def _task(function: Callable[..., Any]) -> bytes:
    """Empty if the function cannot be sent, or holds too much."""
    size = 0

    def in_band(array: pickle.PickleBuffer) -> bool:
        nonlocal size
        size += array.raw().nbytes
        return size <= MOST_BYTES

    with suppress(pickle.PickleError, AttributeError, TypeError):
        task = pickle.dumps((function, current_language(), warnings.filters), 5, buffer_callback=in_band)
        return task if max(size, len(task)) <= MOST_BYTES else b""
    return b""


def _send(value: Any, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(value, 5))
    pipe.flush()


def _serve(module: str) -> None:
    """Until the caller is gone, or a job fails."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not pass for a reply
    gc.disable()
    import_module(module)
    gc.freeze()
    gc.enable()
    _send(None, replies)
    while True:
        task, arguments = pickle.load(sys.stdin.buffer)
        if task:
            function, language, filters = pickle.loads(task)
        with warnings.catch_warnings(record=True) as shown, speaking(language), limited_threads(1), one_blas_thread():
            warnings.filters = list(filters)
            result = function(*arguments)
        _send((result, [(str(own.message), own.category, own.filename, own.lineno) for own in shown]), replies)


if __name__ == "__main__":
    _serve(sys.argv[1])
