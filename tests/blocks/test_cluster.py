"""Fits on a real cluster of worker processes."""

import os
import time
from functools import partial

import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone

import riata
from riata.blocks import Batch, Partition, Source, running
from riata.blocks.spreading import spread
from riata.errors import InputError
from riata.models.forest import streaming as forest_sources

LOCAL = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **LOCAL) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


def test_passes_run_on_the_workers_and_report_progress(client, table, split):
    reports = []
    source = split(*table(), progress=lambda done, total: reports.append((done, total)))
    found = source.reduce(lambda batch: [(os.getpid(), batch.y)], lambda left, right: left + right)
    assert {pid for pid, _ in found} <= set(client.run(os.getpid).values())
    assert np.array_equal(np.concatenate([y for _, y in found]), table()[1])
    assert reports == [(done, 5) for done in range(6)]


@pytest.mark.parametrize("chunks", [(600,), (0, 1, 299, 0, 300, 0), (50,) * 12])
@pytest.mark.parametrize(("shift", "tolerance"), [(0, 1e-8), (1e9, 1e-5)])
def test_lasso_and_ridge_whatever_the_chunks_and_means(client, table, assert_same, chunks, shift, tolerance):
    X, y = (values + shift for values in table())
    lazy = da.from_array(X, (chunks, 6)), da.from_array(y, (chunks,))
    found = riata.cv_path(*lazy)
    assert_same(found, riata.cv_path(X, y), tolerance)
    np.testing.assert_allclose(found.path.coefs, riata.cv_path(*table()).path.coefs, atol=tolerance)
    ridge = riata.RidgeCV().fit(*lazy)
    np.testing.assert_allclose(ridge.cv_loss_, riata.RidgeCV().fit(X, y).cv_loss_, rtol=tolerance)
    np.testing.assert_allclose(ridge.predict(lazy[0]).compute(), ridge.predict(X), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_other_families_on_a_frame_with_large_means(client, table, assert_same, family):
    X, y = table(family)
    lazy = dd.from_pandas(pd.DataFrame(X + 1e9).assign(y=y), 3)
    options = {"family": family, "alphas": [0.05, 0.03], "cv": 2}
    found = riata.cv_path(lazy.drop(columns="y"), lazy["y"], **options)
    assert_same(found, riata.cv_path(X + 1e9, y, **options), 1e-5)


def test_a_bad_value_on_a_worker_is_named(client, table):
    X, y = table()
    X[431, 2] = np.nan
    with pytest.raises(riata.InputError, match="NaN at row 431, column 2"):
        riata.Lasso().fit(da.from_array(X, (100, 6)), y)


def test_a_forest_is_the_one_grown_on_threads(cluster, table, split, monkeypatch):
    monkeypatch.setattr(forest_sources, "SUBSAMPLE_ROWS", 200)
    (X, y), model = table(), riata.RandomForestRegressor(12, random_state=0)
    expected = clone(model).fit(split(X, y))
    with Client(cluster):
        found = model.fit(da.from_array(X, (170, 6)), y)
        assert np.array_equal(found.predict(da.from_array(X, (300, 6))).compute(), expected.predict(X))


def test_a_worker_killed_during_a_fit_changes_no_bit(cluster, table, tmp_path):
    X, y = table()

    def read(first, marker):
        if first == 400 and marker and not marker.exists():
            marker.touch()
            os._exit(1)
        yield Batch(X[first : first + 50], y[first : first + 50])

    def fit(marker):
        return riata.cv_path(Source([Partition(partial(read, first, marker), 50) for first in range(0, 600, 50)]))

    expected = fit(None)
    with Client(cluster):
        found = fit(tmp_path / "killed")
    assert (tmp_path / "killed").exists()
    assert np.array_equal(found.fold_losses, expected.fold_losses)
    assert np.array_equal(found.path.coefs, expected.path.coefs)


def test_a_cluster_without_workers_is_an_error_rather_than_an_endless_wait(table, split, monkeypatch):
    monkeypatch.setattr(running, "SECONDS_FOR_A_WORKER", 0.1)
    with LocalCluster(n_workers=0, **LOCAL) as empty, Client(empty), pytest.raises(InputError, match="no workers"):
        riata.fit_path(split(*table()))


def test_so_is_a_cluster_that_loses_its_last_worker(table, split, monkeypatch):
    monkeypatch.setattr(running, "SECONDS_FOR_A_WORKER", 0.1)
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **LOCAL) as cluster, Client(cluster):
        source = split(*table(), progress=lambda done, total: cluster.scale(0) if done == 1 else None)
        with pytest.raises(InputError, match="no workers"):
            source.reduce(lambda batch: time.sleep(0.3), max)


def test_work_that_a_task_spreads_runs_in_that_task(client, table, split):
    X, y = table()

    def job(_):
        pids = spread(lambda item: os.getpid(), range(3))
        fits = [riata.Ridge().fit(*data).coef_ for data in ((split(X, y),), (da.from_array(X, (200, 6)), y))]
        return set(pids) == {os.getpid()}, fits

    # As many tasks as the cluster has threads, so that none is left for the tasks that they might wait for.
    for future in client.map(job, range(2)):
        local, fits = future.result(timeout=120)
        assert local
        np.testing.assert_allclose(fits, [riata.Ridge().fit(X, y).coef_] * 2)


def test_a_task_can_fit_an_array_that_the_cluster_holds(client, table):
    X, y = table()
    held = da.from_array(X, (200, 6)).map_blocks(np.negative).persist()
    # A bare collection among a task's arguments would be computed for it.
    job = partial(lambda X, _: riata.Ridge().fit(X, y).coef_, held)
    for future in client.map(job, range(2)):
        np.testing.assert_allclose(future.result(timeout=60), riata.Ridge().fit(-X, y).coef_)


def test_a_selector_under_joblibs_dask_backend(client, table):
    X, y = table()
    selector = riata.StabilitySelector(random_state=0)
    with joblib.parallel_config("dask"):
        found = joblib.Parallel(timeout=120)(joblib.delayed(clone(selector).fit)(X, y) for _ in range(2))
    assert [fitted.get_support().tolist() for fitted in found] == [selector.fit(X, y).get_support().tolist()] * 2
