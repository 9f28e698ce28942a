import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit

import riata
from riata import InputError, cv_path, fit_path
from riata.blocks import Batch, running
from riata.models import source_folds, training
from riata.runtime.threads import limited_threads, thread_count

FAMILIES = ["gaussian", "binomial", "multinomial", "poisson"]
WEIGHTS = np.random.default_rng(1).integers(0, 4, 600) / 2
GROUPS = np.random.default_rng(2).choice(list("abcdefghijklm"), 600)


class Passes:
    count = 0

    def __call__(self, done, total):
        self.count += done == 0


@given(st.lists(st.integers(0, 600), max_size=6))
def test_any_partitioning_gives_the_curve_in_memory(table, split, assert_same, cuts):
    X, y = table()
    assert_same(cv_path(split(X, y, sorted(cuts), weights=WEIGHTS)), cv_path(X, y, sample_weight=WEIGHTS))


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_with_weights_and_offsets(table, split, assert_same, family):
    X, y = table(family)
    offset = np.random.default_rng(0).normal(size=(600, 3) if family == "multinomial" else 600) / 5
    options = {"family": family, "l1_ratio": 0.7, "n_alphas": 20}
    source = split(X, y, weights=WEIGHTS, offsets=offset)
    assert_same(fit_path(source, **options), fit_path(X, y, sample_weight=WEIGHTS, offset=offset, **options), 1e-6)
    assert_same(
        cv_path(source, cv=3, **options), cv_path(X, y, 3, sample_weight=WEIGHTS, offset=offset, **options), 1e-6
    )


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(
    "options",
    [
        {"cv": 4, "groups": GROUPS},
        {"cv": ShuffleSplit(3, test_size=0.4, random_state=0)},
        {"cv": [(np.arange(600).repeat(2)[::3], np.arange(0, 600, 7))]},
        {"cv": list(KFold(5, shuffle=True, random_state=1).split(WEIGHTS))[:2]},
        {"cv": 3, "adaptive": True, "relax": 0.5, "l1_ratio": [0.5, 1]},
    ],
)
def test_splits_and_options(table, split, assert_same, family, options):
    X, y = table(family)
    options = options | {"family": family, "n_alphas": 10}
    assert_same(cv_path(split(X, y), **options), cv_path(X, y, **options), 1e-6)


def test_sparse_batches_and_tables_too_wide_for_moments(table, split, assert_same, monkeypatch):
    X, y = table()
    expected = cv_path(X, y, TimeSeriesSplit(3), n_alphas=10)
    assert_same(cv_path(split(sparse.csr_array(X), y), cv=TimeSeriesSplit(3), n_alphas=10), expected)
    monkeypatch.setattr(training, "_CHEAP_PRODUCTS", 0)
    assert_same(cv_path(split(X, y, names=list("abcdef")), cv=TimeSeriesSplit(3), n_alphas=10), expected)


def test_folds_of_a_long_table_ignore_the_partitioning(table, split, assert_same, monkeypatch):
    monkeypatch.setattr(source_folds, "EXACT_ROWS", 100)
    X, y = table()
    found = cv_path(split(X, y))
    assert_same(found, cv_path(split(X, y, [17, 400])))
    assert found.mean_loss.min() == pytest.approx(cv_path(X, y).mean_loss.min(), rel=0.02)
    assert found.mean_loss.min() != cv_path(split(X, y), random_state=1).mean_loss.min()
    assert_same(cv_path(split(X, y, groups=GROUPS), cv=4), cv_path(X, y, 4, GROUPS))


def test_gaussian_cross_validation_reads_once(table, split, assert_same):
    (X, y), passes, folds = table(), Passes(), np.arange(600) % 4
    source = split(X, y, progress=passes, folds=folds)
    assert_same(cv_path(source, cv=4), cv_path(X, y, [(folds != k, folds == k) for k in range(4)]))
    cv_path(source, cv=4, l1_ratio=0.5)
    np.testing.assert_allclose(source.moments.mean[:-1], X.mean(axis=0))
    assert passes.count == 1


def test_folds_share_their_passes(table, split):
    (X, y), alone, together = table("binomial"), Passes(), Passes()
    alphas = fit_path(split(X, y, [300], progress=alone), family="binomial", n_alphas=20).alphas
    cv_path(split(X, y, [300], progress=together), family="binomial", alphas=alphas)
    assert together.count < 2 * alone.count


def test_the_thread_count_changes_no_bit(table, split):
    X, y = table()
    with limited_threads(1):
        alone = cv_path(split(X, y, range(20, 600, 20)))
    assert np.array_equal(alone.fold_losses, cv_path(split(X, y, range(20, 600, 20))).fold_losses)


@pytest.mark.parametrize(("family", "shift"), [("gaussian", 0), ("gaussian", 1e9), ("binomial", 0)])
@pytest.mark.parametrize("splitter", [KFold(3, shuffle=True, random_state=0), ShuffleSplit(2, random_state=0)])
def test_each_fold_imputes_from_its_training_rows(table, split, assert_same, family, shift, splitter):
    X, y = table(family)
    splits = list(splitter.split(X))
    X[splits[0][0], 4] = 0  # constant in one training fold
    X += shift
    X[np.random.default_rng(0).random(X.shape) < 0.2] = X[:260, 1] = X[splits[0][0], 5] = np.nan

    def filled(rows):
        means = np.ma.average(np.ma.masked_invalid(X[rows] - shift), axis=0, weights=WEIGHTS[rows]).filled(0)
        return np.where(np.isnan(X), means + shift, X)

    options = {"family": family, "alphas": [0.1, 0.01, 0.001], "sample_weight": WEIGHTS}
    found = cv_path(split(X, y, impute=True), cv=splits, **options)
    assert_same(found.path, fit_path(filled(slice(None)), y, **options), 1e-5)
    expected = [cv_path(filled(train), y, [(train, test)], **options).mean_loss for train, test in splits]
    np.testing.assert_allclose(found.fold_losses, expected, rtol=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        riata.LinearRegression(),
        riata.Ridge(30, fit_intercept=False),
        riata.RidgeCV(),
        riata.RidgeCV(criterion="gcv"),
        riata.RidgeCV(cv=4),
    ],
)
def test_ridge_with_two_targets_and_its_inference(table, split, model):
    X, y = table()
    Y = np.column_stack([y, y**2])
    found, expected = clone(model).fit(split(X, Y, weights=WEIGHTS)), clone(model).fit(X, Y, WEIGHTS)
    for name in ("coef_", "intercept_", "standard_errors_", "df_", "cv_loss_"):
        np.testing.assert_allclose(getattr(found, name, 0), getattr(expected, name, 0), rtol=1e-8)
    np.testing.assert_allclose(found.predict(split(X, Y)), expected.predict(X), rtol=1e-7)


@pytest.mark.parametrize("model", [riata.LinearRegression(), riata.Ridge(9), riata.Lasso(0.05), riata.ElasticNet(0.1)])
@pytest.mark.parametrize("start", ["fit", "partial_fit"])
def test_partial_fit_is_the_fit_on_all_rows_so_far(table, split, model, start):
    (X, y), grown = table(), clone(model)
    getattr(grown, start)(X[:50], y[:50], WEIGHTS[:50])
    for first, last in [(50, 51), (51, 300), (300, 600)]:
        with pytest.raises(InputError, match="NaN"):
            grown.partial_fit(X[:2] * np.nan, y[:2])
        grown = pickle.loads(pickle.dumps(grown)).partial_fit(X[first:last], y[first:last], WEIGHTS[first:last])
        expected = clone(model).fit(X[:last], y[:last], WEIGHTS[:last])
        np.testing.assert_allclose(grown.predict(X), expected.predict(X), atol=1e-9)
    np.testing.assert_allclose(clone(model).partial_fit(split(X, y, weights=WEIGHTS)).coef_, grown.coef_, atol=1e-9)
    np.testing.assert_allclose(clone(model).partial_fit(X[:1], y[:1]).predict(X), y[0])
    np.testing.assert_allclose(grown.fit(X[:99], y[:99]).coef_, clone(model).fit(X[:99], y[:99]).coef_)


def test_partial_fit_never_forgets_rows_in_silence(table):
    X, y = table(rows=20, columns=400)
    with pytest.raises(InputError, match="kept no moments"):
        riata.Lasso().fit(X, y).partial_fit(X, y)
    assert not hasattr(riata.Lasso(family="poisson"), "partial_fit") and not hasattr(riata.LogisticNet(), "partial_fit")


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_bad_values_are_named(table, split, family):
    X, y = table("poisson")
    X[431, 2] = np.nan
    with pytest.raises(InputError, match="NaN at row 431, column 'c'"):
        cv_path(split(X, y, names=list("abcdef")), family=family)
    with pytest.raises(InputError, match="partition 4: X has NaN at row 181"):
        fit_path(split(X, y), family=family)
    X[500, 0] = np.inf
    with pytest.raises(InputError, match="infinity at row 500"):
        cv_path(split(X, y, impute=True), family=family)


def test_bad_sources(table, split):
    X, y = table()
    with pytest.raises(InputError, match="no rows"):
        cv_path(split(X[:0], y[:0], []))
    with pytest.raises(InputError, match="weight is zero"):
        fit_path(split(X, y, weights=0 * y))
    with pytest.raises(InputError, match="one class"):
        fit_path(split(X, 0 * y), family="binomial")
    with pytest.raises(InputError, match="5 features, but earlier rows had 6"):
        fit_path(riata.blocks.Source([*split(X, y).partitions, *split(X[:, 1:], y).partitions]))


def test_a_pass_that_fails_midway_ends_all_folds(table, split):
    (X, y), passes = table("binomial"), Passes()

    def read_badly(batch):
        if passes.count > 8:
            raise InputError("damaged")
        return batch

    with pytest.raises(InputError, match="damaged"):
        cv_path(split(X, y, progress=passes).map(read_badly), family="binomial")


def test_a_source_needs_no_dask():
    script = """
import sys, numpy as np, riata
from riata.blocks import Batch, Partition, Source, running
from riata.runtime.threads import limited_threads, thread_count
riata.Ridge().fit(Source([Partition(lambda: [Batch(np.eye(3), np.arange(3.0))])]))
assert "dask" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_nearly_and_exactly_dependent_columns_keep_their_digits(table, split):
    X, _ = table()
    X[:, 1] = X[:, 0] + 1e-8 * X[:, 1]
    coefs = np.arange(1.0, 7)
    np.testing.assert_allclose(riata.LinearRegression().fit(split(X, X @ coefs)).coef_, coefs, rtol=1e-5)
    X[:, 1], y = X[:, 0], table()[1]
    found, expected = riata.LinearRegression().fit(split(X + 100, y)), riata.LinearRegression().fit(X + 100, y)
    assert found.rank_ == 5 and found.noise_variance_ == pytest.approx(expected.noise_variance_)
    np.testing.assert_allclose(found.coef_, expected.coef_)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_fold_with_nothing_to_train_on(table, split, family):
    with pytest.raises(InputError, match="every training row"):
        cv_path(split(*table(family), folds=np.zeros(600, int)), cv=2, family=family)


def test_few_partitions_are_open_at_once_however_many_cores_there_are(monkeypatch):
    asked = []
    monkeypatch.setattr(running, "parallel_map", lambda run, tasks, n_jobs: asked.append(n_jobs) or map(run, tasks))
    with limited_threads(64):
        shares = running.run_tasks([running.Task(lambda shared: {thread_count()}, {})] * 40, None, set.union)
    assert (set(asked), shares) == ({3}, {22})


def test_rows_are_dealt_evenly_and_by_position_alone():
    whole = Batch(np.empty((1000, 1))).dealt(7, seed=3).folds
    cut = [Batch(np.empty((stop - start, 1)), start=start) for start, stop in [(0, 5), (5, 6), (6, 640), (640, 1000)]]
    assert np.concatenate([batch.dealt(7, seed=3).folds for batch in cut]).tolist() == whole.tolist()
    assert np.ptp(np.bincount(whole)) == 1
    assert np.bincount(whole[::7]).min() > 5  # so a weekly pattern does not fall into one fold


@pytest.mark.parametrize("family", ["binomial", "poisson", "multinomial"])
def test_a_pilot_spares_passes_and_leaves_the_path_as_it_is(table, split, monkeypatch, family):
    X, y = table(family, rows=16_000, columns=3)
    reports = []

    def fit():
        reports.append([])
        source = split(X, y, cuts=(7_000,), progress=lambda *done: reports[-1].append(done))
        return riata.fit_path(source, family=family, n_alphas=60)

    guided = fit()
    monkeypatch.setattr("riata.linear.path.fitter.Fitter.can_guide", False)
    fit()
    exact = riata.fit_path(X, y, family=family, alphas=guided.alphas, tol=1e-12)
    assert len(reports[0]) < 0.7 * len(reports[1]) and guided.certificate.max() < 5e-3
    np.testing.assert_allclose(guided.coefs, exact.coefs, atol=2e-3)
