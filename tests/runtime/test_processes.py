import os
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import riata
from riata.blocks.spreading import spread
from riata.language import speaking, tr
from riata.plots import style
from riata.plots.saving import to_png
from riata.runtime import processes, threads
from riata.runtime.processes import ahead, on_workers, worker_processes


@pytest.fixture
def jobs(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.setattr(processes, "MOST_WORKERS", 1)
    return import_module("worker_jobs")


@pytest.fixture
def worker(monkeypatch, jobs):
    monkeypatch.setattr(threads, "_cores", lambda: 2)
    with worker_processes(jobs.__name__):
        workers = processes._workers.get()
        workers.idle.put(workers.idle.get(timeout=60))
        yield workers.all[0]
    assert workers.all[0].returncode is not None


def test_a_worker_speaks_the_language_and_its_warnings_pass_the_callers_filters(worker, jobs):
    with speaking("zh"), warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", "hidden")
        assert [*map(on_workers(jobs.chatter), ["hidden", "shown"])] == [(worker.pid, tr("Interrupted."))] * 2
    assert [str(warning.message) for warning in shown] == ["shown"]


def test_what_is_large_or_cannot_be_sent_stays_here(worker, jobs):
    assert on_workers(lambda _: os.getpid())(0) == os.getpid()
    assert on_workers(partial(jobs.where, np.zeros(processes.MOST_BYTES // 8 + 1)))(0) == os.getpid()
    assert on_workers(partial(jobs.where, np.zeros(1000)))(0) == worker.pid


def test_an_error_is_raised_by_the_caller(worker, jobs):
    with pytest.raises(riata.InputError, match=f"^{os.getpid()}$"):
        on_workers(jobs.refuse)(0)


def test_a_worker_that_dies_loses_no_job(worker, jobs):
    assert spread(jobs.die_unless_in, [os.getpid()] * 5) == [os.getpid()] * 5


def test_jobs_within_a_job_stay_in_its_process(worker, jobs):
    assert all(spread(jobs.nested, range(6)))


def test_no_job_waits_for_a_worker_that_never_starts(monkeypatch, jobs):
    monkeypatch.setattr(threads, "_cores", lambda: 2)
    with worker_processes("no_such_module"):
        assert spread(jobs.where, range(3)) == [ahead(jobs.where)()] * 3 == [os.getpid()] * 3


def test_a_figure_drawn_ahead_has_the_same_pixels(worker, jobs):
    figure, ax = style.styled(style.new_axes)()
    ax.plot([1, 3, 2])
    place, png = ahead(jobs.where), ahead(to_png, figure)
    processes._workers.get().senders.shutdown()
    assert place() == worker.pid
    assert png() == to_png(figure)


def test_a_study_is_the_same_with_a_worker(worker):
    random = np.random.default_rng(0)
    table = {name: random.normal(size=90) for name in "abc"}
    table = pd.DataFrame(table).eval("y = a + b ** 2")
    shared = riata.analyze(table, "y", repeats=2).to_dict()
    assert worker.task
    processes._workers.set(None)
    assert shared == riata.analyze(table, "y", repeats=2).to_dict()
