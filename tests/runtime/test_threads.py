import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import permutations

import numpy as np
import pytest
import sklearn  # noqa: F401  (it loads OpenMP)
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from riata.runtime import threads
from riata.runtime.threads import one_blas_thread, parallel_map


def counts(api="blas"):
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == api}


def limit_for_good(count, api="blas"):
    threadpool_limits(count, api)
    with threadpool_limits():  # leaving it lets other threads set limits
        pass


@pytest.fixture
def three_blas_threads():
    before = max(counts())
    limit_for_good(3)
    yield
    limit_for_good(before)


@pytest.fixture
def limits_by_thread(monkeypatch):
    """OpenMP stands in for MKL, as its limits too hold only in the thread that sets them."""
    everything = ThreadpoolController()
    if not counts("openmp") or sys.platform == "win32":
        pytest.skip("No library here has limits by thread.")
    scopes = threads._BlasByScope(everything.select(filepath=[]), everything.select(user_api="openmp"))
    monkeypatch.setattr(threads, "_blas_by_scope", lambda: scopes)


class Worker:
    """A thread that stays alive between calls, as those of joblib and Dask do."""

    def __init__(self):
        self.pool, self.block = ThreadPoolExecutor(1), ExitStack()

    def run(self, function, *args):
        return self.pool.submit(function, *args).result()

    def enter(self):
        self.run(self.block.enter_context, one_blas_thread())

    def leave(self):
        self.run(self.block.close)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_overlapping_blocks_hold_blas_until_the_last_ends(three_blas_threads, order):
    workers = [Worker() for _ in order]
    for worker in workers:
        worker.enter()
    for number in order:
        assert workers[number].run(counts) == {1}
        workers[number].leave()
    assert counts() == {3}
    with threadpool_limits(2, "blas"):
        assert counts() == {2}


def test_a_users_limit_returns_after_a_block_and_stays_theirs(three_blas_threads):
    with threadpool_limits(2, "blas"):
        with one_blas_thread(), one_blas_thread():
            assert counts() == {1}
        worker = Worker()
        worker.enter()
        worker.leave()
        assert counts() == {2}
    assert counts() == {3}


def test_limits_by_thread_are_set_and_lifted_in_each_thread(limits_by_thread):
    workers = {3: Worker(), 4: Worker()}
    for count, worker in workers.items():
        worker.run(limit_for_good, count, "openmp")
        worker.enter()
    for count, worker in workers.items():
        assert worker.run(counts, "openmp") == {1}
        worker.leave()
        assert worker.run(counts, "openmp") == {count}


def test_limits_by_thread_reach_the_pools_threads(limits_by_thread):
    both_started = threading.Barrier(2, timeout=10)

    def look(_):
        both_started.wait()
        return counts("openmp")

    assert parallel_map(look, range(2), n_jobs=2) == [{1}, {1}]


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
