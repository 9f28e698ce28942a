"""Letting several fits share their passes over one source.

Each fit runs on a thread of its own and asks for passes as if it were alone. Once all wait, one pass serves them.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from riata.blocks.running import Merge, merge_present
from riata.blocks.source import Batch, Source

_MOST_FITS = 32
_LEAST_PATIENCE = 0.5  # seconds
_inbox: ContextVar[SimpleQueue[_Request | None] | None] = ContextVar("shared_pass", default=None)


class _Request(NamedTuple):
    function: Callable[[Batch], Any]
    merge: Merge
    answer: Future[Any]


def shared_reduce(source: Source, function: Callable[[Batch], Any], merge: Merge) -> Any:
    """`source.reduce`, which inside `map_in_step` waits for the other calls."""
    if (inbox := _inbox.get()) is None:
        return source.reduce(function, merge)
    request = _Request(function, merge, Future())
    inbox.put(request)
    return request.answer.result()


def map_in_step(source: Source, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """`[function(item) for item in items]`, whose calls of `shared_reduce` are all on `source`."""
    tasks = list(items)
    groups = [tasks[first : first + _MOST_FITS] for first in range(0, len(tasks), _MOST_FITS)]
    return [result for group in groups for result in _run_in_step(source, function, group)]


def _run_in_step(source: Source, function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    inbox: SimpleQueue[_Request | None] = SimpleQueue()
    outcomes: list[Future[Any]] = [Future() for _ in items]

    def fit(item: Any, outcome: Future[Any]) -> None:
        _inbox.set(inbox)
        try:
            outcome.set_result(function(item))
        except BaseException as error:
            outcome.set_exception(error)
        inbox.put(None)

    for pair in zip(items, outcomes, strict=True):
        threading.Thread(target=copy_context().run, args=(fit, *pair), daemon=True).start()
    active, patience = len(items), _LEAST_PATIENCE
    while active:
        requests, finished = _collect(inbox, active, patience)
        active -= finished
        if requests:
            began = time.monotonic()
            _serve(source, requests)
            patience = max(_LEAST_PATIENCE, time.monotonic() - began)
    return [outcome.result() for outcome in outcomes]


def _collect(inbox: SimpleQueue[_Request | None], active: int, patience: float) -> tuple[list[_Request], int]:
    """The requests, and how many fits have ended. A straggler is not awaited for longer than a pass would take."""
    requests: list[_Request] = []
    finished = 0
    with suppress(Empty):
        while len(requests) + finished < active:
            if request := inbox.get(timeout=patience):
                requests.append(request)
            else:
                finished += 1
    return requests, finished


def _serve(source: Source, requests: list[_Request]) -> None:
    functions, merges, answers = zip(*requests, strict=True)
    try:
        results = source.reduce(partial(_apply_each, functions), partial(_merge_each, merges))
    except BaseException as error:
        # The fits raise it, Ctrl-C included, so none is left waiting.
        for answer in answers:
            answer.set_exception(error)
    else:
        for answer, result in zip(answers, results, strict=True):
            answer.set_result(result)


def _apply_each(functions: Iterable[Any], batch: Batch) -> list[Any]:
    return [function(batch) for function in functions]


def _merge_each(merges: Iterable[Merge], left: list[Any], right: list[Any]) -> list[Any]:
    return [merge_present(*triple) for triple in zip(merges, left, right, strict=True)]
