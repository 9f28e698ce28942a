"""Sharing a range of rows or columns among threads."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

from riata.linear.arrays import Floats
from riata.runtime.threads import parallel_map

Result = TypeVar("Result")
_TASK_WORK = 1e7  # multiply-adds that are worth waking a thread for


def spans(length: int, work: float, most: float = 16) -> list[tuple[int, int]]:
    """Even parts of a range, by how many multiply-adds it takes. They do not depend on the number of threads."""
    count = int(min(work / _TASK_WORK, max(2, most), 16, length / 16)) // 2 * 2
    if count < 2:
        return [(0, length)]
    return list(pairwise([*(length * part // count // 8 * 8 for part in range(count)), length]))


def in_spans(function: Callable[[int, int], Result], length: int, work: float, most: float = 16) -> list[Result]:
    """Call function(start, stop) on each of the `spans`."""
    if work < 2 * _TASK_WORK:
        return [function(0, length)]
    return parallel_map(lambda span: function(*span), spans(length, work, most))


def total(parts: list[Floats]) -> Floats:
    for part in parts[1:]:
        parts[0] += part
    return parts[0]
