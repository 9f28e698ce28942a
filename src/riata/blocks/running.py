"""Running one task for each partition, on this machine's threads or through Dask, and merging the results."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from itertools import count
from math import ceil
from queue import Empty, SimpleQueue
from threading import get_ident
from typing import Any, NamedTuple

from riata.errors import InputError
from riata.language import Message
from riata.runtime.threads import limited_threads, one_blas_thread, parallel_map, thread_count

Merge = Callable[[Any, Any], Any]
Progress = Callable[[int, int], None]

# Each open partition holds a batch and its file's buffers, so memory would otherwise grow with the cores.
MOST_AT_ONCE = 3
SECONDS_FOR_A_WORKER = 30


class Task(NamedTuple):
    """Stands for run(shared, **inputs)."""

    run: Callable[..., Any]
    inputs: Mapping[str, Any]  # some may be Dask's delayed values


def is_dask(value: Any) -> bool:
    return hasattr(type(value), "__dask_graph__")


def current_client() -> Any:
    """The `distributed.Client` in use, or None. Whoever has one has imported its module.

    A task on a worker has none: it would hold a thread that the tasks for which it waits may need.
    """
    if (distributed := sys.modules.get("distributed")) is None:
        return None
    with suppress(ValueError):
        distributed.get_worker()
        return None
    with suppress(ValueError):
        return distributed.Client.current()
    return None


def merge_present(merge: Merge, left: Any, right: Any) -> Any:
    """None is the result of no rows."""
    return right if left is None else left if right is None else merge(left, right)


def merge_in_pairs(results: Iterable[Any], merge: Merge) -> Any:
    """Merge neighbours as a binary tree, whose shape depends on their number alone. Few are held at a time."""
    pending: list[Any] = []
    for number, result in enumerate(results, 1):
        pending.append(result)
        for _ in range((number & -number).bit_length() - 1):
            pending[-2:] = [merge(*pending[-2:])]
    while len(pending) > 1:
        pending[-2:] = [merge(*pending[-2:])]
    return pending[0]


def run_tasks(tasks: Sequence[Task], shared: Any, merge: Merge, progress: Progress | None = None) -> Any:
    """The merged results, or the first task's error. Both are the same wherever and in whatever order the tasks ran."""
    report = progress or (lambda done, total: None)
    merge, client = partial(merge_present, merge), current_client()
    report(0, len(tasks))
    if client or any(is_dask(value) for task in tasks for value in task.inputs.values()):
        return _through_dask(tasks, shared, merge, report, client)
    return merge_in_pairs(_on_threads(tasks, shared, report), merge)


def _on_threads(tasks: Sequence[Task], shared: Any, report: Progress) -> Iterator[Any]:
    threads = thread_count()
    at_once = min(threads, len(tasks), MOST_AT_ONCE)
    wave, done, caller = 16 * at_once, count(1), get_ident()

    def run(task: Task) -> Any:
        with limited_threads(ceil(threads / at_once)):  # a task shares its work out only if cores are left over
            result, finished = task.run(shared, **task.inputs), next(done)
        if get_ident() == caller and finished < len(tasks):
            report(finished, len(tasks))
        return result

    for first in range(0, len(tasks), wave):
        yield from parallel_map(run, tasks[first : first + wave], at_once)
    report(len(tasks), len(tasks))


def _on_one_thread(run: Callable[..., Any], shared: Callable[[], Any], /, **inputs: Any) -> Any:
    """Dask keeps every core busy already."""
    with limited_threads(1), one_blas_thread():
        return run(shared(), **inputs)


def _itself(value: Any) -> Any:
    return value


def _through_dask(tasks: Sequence[Task], shared: Any, merge: Merge, report: Progress, client: Any) -> Any:
    from dask.delayed import delayed

    # Dask takes containers apart in search of its own objects, but leaves a partial alone.
    sealed = delayed(partial(_itself, shared), pure=False)
    leaves = [delayed(partial(_on_one_thread, task.run), pure=False)(sealed, **task.inputs) for task in tasks]
    root = merge_in_pairs(leaves, delayed(merge, pure=False))
    if client is None:
        result = root.compute()  # on a worker, Dask gives up the task's thread while it waits
        report(len(tasks), len(tasks))
        return result
    from distributed import wait

    with warnings.catch_warnings():
        # Data that are scattered instead, as the warning advises, are lost with the worker that holds them.
        warnings.filterwarnings("ignore", "Sending large graph")
        whole, *parts = client.compute([root, *leaves])
    finished: SimpleQueue[Any] = SimpleQueue()
    # No finished part is kept here, so that a worker can drop each result once it is merged.
    waiting = {part.key: part for part in parts}
    while parts:
        parts.pop().add_done_callback(finished.put)
    for done in range(1, len(tasks) + 1):
        if (part := _while_staffed(client, finished.get)).status in ("error", "cancelled"):
            for earlier in waiting.values():
                _while_staffed(client, partial(wait, earlier))
                earlier.result()
        del waiting[part.key]
        report(done, len(tasks))
    _while_staffed(client, partial(wait, whole))
    return whole.result()


def _while_staffed(client: Any, awaited: Callable[..., Any]) -> Any:
    """Dask itself would wait for ever on a cluster that has no workers, or has lost them all."""
    while True:
        with suppress(Empty, TimeoutError):
            return awaited(timeout=1)
        if client.status != "running":
            raise CancelledError
        require_workers(client)


def require_workers(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
    except TimeoutError:
        address = client.scheduler.address
        raise InputError(
            Message('The cluster has no workers. Start one with: dask worker "{address}"', address=address)
        ) from None
