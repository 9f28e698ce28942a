import threading
import weakref

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from riata.runtime.threads import parallel_map


def test_nested_calls_keep_their_order():
    table = parallel_map(lambda row: parallel_map(lambda column: row * column, range(5)), range(7))
    assert table == np.outer(range(7), range(5)).tolist()


def test_an_error_stops_further_items_and_frees_blas():
    before, started = threadpool_info(), []

    def fail(item):
        started.append(item)
        raise KeyError(item)

    with pytest.raises(KeyError):
        parallel_map(fail, range(100), n_jobs=2)
    assert len(started) <= 2
    assert threadpool_info() == before


def test_items_are_freed_while_the_pool_is_busy():
    finished, alive = threading.Event(), []

    def task(number):
        if number:
            return finished.wait(10)
        item = np.zeros(3)
        reference = weakref.ref(item)
        parallel_map(len, [item] * 2, n_jobs=2)
        del item
        alive.append(reference() is not None)
        return finished.set()

    parallel_map(task, range(2), n_jobs=2)
    assert alive == [False]


def test_the_error_is_the_first_items_and_not_the_quickest():
    second_failed = threading.Event()

    def fail(item):
        if item == 0:
            second_failed.wait(5)
        second_failed.set()
        raise ValueError(f"item {item}")

    with pytest.raises(ValueError, match="item 0"):
        parallel_map(fail, range(4), 2)
