"""Independent jobs on data in memory, such as folds and resamples, spread over a cluster if there is one."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from riata.blocks.running import Task, current_client, run_tasks
from riata.runtime.processes import on_workers
from riata.runtime.threads import parallel_map


def spread(
    function: Callable[[Any], Any],
    items: Iterable[Any],
    done: Callable[[], None] = lambda: None,
    n_jobs: int | None = None,
) -> list[Any]:
    """`[function(item) for item in items]`, on the current `distributed.Client` or else on threads and workers.

    `function`, with all the data that it holds, goes to each worker once. `done` is called here after each item.
    """
    items = list(items)
    if not items or current_client() is None:
        apply = on_workers(function)

        def run(item: Any) -> Any:
            result = apply(item)
            done()
            return result

        return parallel_map(run, items, n_jobs)
    tasks = [Task(partial(_apply, item), {}) for item in items]
    return list(run_tasks(tasks, function, operator.add, lambda count, total: done() if count else None))


def _apply(item: Any, function: Callable[[Any], Any]) -> list[Any]:
    return [function(item)]
