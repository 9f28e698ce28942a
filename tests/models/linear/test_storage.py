"""However X is stored, the fit is the same, X is left alone, and the working memory stays under one copy of it."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

import riata
from riata.linear.design.base import design_of
from riata.runtime.threads import limited_threads


def shuffled(X, random, repeat=False):
    """With each line's entries out of order, read-only, and perhaps each stored as two halves."""
    order = np.lexsort((random.random(X.nnz), np.repeat(np.arange(len(X.indptr) - 1), np.diff(X.indptr))))
    times = 1 + repeat
    X = type(X)(
        (np.repeat(X.data[order] / times, times), np.repeat(X.indices[order], times), X.indptr * times), X.shape
    )
    X.data.flags.writeable = X.indices.flags.writeable = False
    return X


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.sampled_from([(7, 5), (60, 200), (400, 300), (2500, 700)]),
    st.sampled_from([0.03, 0.1, 0.5]),
    st.sampled_from(["csr", "csc"]),
    st.sampled_from([0.1, 0.8]),
    st.booleans(),
    st.integers(0, 99),
)
def test_sparse_products_are_those_of_the_dense_matrix(shape, density, format, share, repeat, seed):
    random = np.random.default_rng(seed)
    dense = random.normal(size=shape) * (random.random(shape) < density)
    dense[:, 0] = 1e9 + random.integers(0, 9, shape[0])
    center, factor, weights = dense.mean(axis=0), random.random(shape[1]), random.random(shape[0])
    Z = np.column_stack([(dense - center) * factor, np.ones(shape[0])])
    whole = design_of(shuffled(sparse.coo_array(dense).asformat(format), random, repeat)).standardized(center, factor)
    columns, rows = np.flatnonzero(random.random(shape[1]) < share), random.integers(0, shape[0], 9)
    design, part = whole.select(columns), Z[:, np.append(columns, -1)]
    points, residuals = random.normal(size=(11, len(columns) + 1)), random.normal(size=(11, shape[0]))
    for found, expected in [
        (design.multiply(points), points @ part.T),
        (design.correlate(residuals), residuals @ part),
        (design.cross(weights, design), part.T * weights @ part),
        (design.cross(weights, whole), part.T * weights @ Z),
        (design.take(rows).tile(2, 7), part[rows[2:7]].T),
        (whole.take(slice(1, 6)).outer(), Z[1:6, :-1] @ Z[1:6, :-1].T),
    ]:
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
@pytest.mark.parametrize("unit", [1.0, 1e-60])
def test_descent_on_most_of_a_large_row_major_matrix_is_exact(simulate, breach, family, unit):
    """Its Hessian comes from a copy in single precision, if the values fit."""
    X, y = simulate(1500, 1100, family, density=0.1, shared=0)
    options = {"family": family, "l1_ratio": 0.3, "alphas": [0.03, 0.01]}
    by_row = riata.fit_path(sparse.csr_array(X * unit), y, **options)
    by_column = riata.fit_path(sparse.csc_array(X), y, **options)
    assert breach(by_row, X * unit, y) < 1e-3
    assert by_row.coefs[-1].reshape(-1, 1100).any(axis=0).mean() > 1 / 3
    np.testing.assert_allclose(by_row.coefs * unit, by_column.coefs, atol=1e-5)


def working_memory(fit):
    with limited_threads(1):
        fit()  # compiles
        tracemalloc.start()
        _result = fit()
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    return peak - kept


FITS = {
    "path": lambda X, y: riata.fit_path(X, y, n_alphas=20, alpha_min_ratio=0.01),
    "elastic net": lambda X, y: riata.ElasticNet(0.02).fit(X, y),
    "logistic": lambda X, y: riata.fit_path(X, y > 0, "binomial", n_alphas=10, alpha_min_ratio=0.05),
    "folds": lambda X, y: riata.cv_path(X, y, 3, n_alphas=10, alpha_min_ratio=0.05),
    "ridge": lambda X, y: riata.Ridge().fit(X, y),
}


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(
    ("shape", "format"), [((10_000, 3_000), "csr"), ((10_000, 3_000), "csc"), ((8_000, 150), "C"), ((150, 10_000), "C")]
)
def test_working_memory_stays_under_one_copy(fit, shape, format):
    random = np.random.default_rng(0)
    X = random.normal(size=shape) if format == "C" else sparse.random(*shape, 0.03, format, random_state=random)
    y = X[:, :10] @ np.resize([1, -1], 10)
    y = y / y.std() + random.normal(size=shape[0])
    assert working_memory(partial(FITS[fit], X, y)) < (X.nbytes if format == "C" else X.data.nbytes + X.indices.nbytes)


@pytest.mark.parametrize("store", [np.ascontiguousarray, np.asfortranarray, sparse.csr_array, sparse.csc_array])
def test_single_precision_rows_are_predicted_in_double(simulate, store):
    X, y = simulate(3000, 40)
    X = (X + 1000).astype(np.float32)
    model, path = riata.Lasso(0.01).fit(X, y), riata.fit_path(X, y, n_alphas=3)
    np.testing.assert_allclose(model.predict(store(X)), X.astype(float) @ model.coef_ + model.intercept_, atol=1e-9)
    np.testing.assert_allclose(path.predict(store(X)), X.astype(float) @ path.coefs.T + path.intercepts, atol=1e-9)
    X[2999, 39] = np.nan
    with pytest.raises(riata.InputError, match="row 2999, column 39"):
        model.predict(store(X))


@pytest.mark.parametrize("library", [pd, pl])
def test_a_long_frame_is_read_where_its_columns_lie(simulate, library):
    X, y = simulate(30_000, 70)
    X[:, 3], X[:, 4] = X[:, 3].round(), X[:, 4] + 1e9
    columns = {f"x{j}": X[:, j].astype(int if j == 3 else float) for j in range(70)}
    frame = pd.DataFrame(columns, copy=False) if library is pd else pl.DataFrame(columns)
    for model, target in [
        (riata.LassoCV(cv=3), y),
        (riata.RidgeCV(cv=3), y),
        (riata.RidgeCV(), y),
        (riata.LogisticNetCV(alphas=3, cv=2), y > 0),
        (riata.LogisticNet(solver="cd"), y > 0),
    ]:
        expected = clone(model).fit(X, target)
        assert working_memory(partial(model.fit, frame, target)) < X.nbytes / 2
        np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).coef_, expected.coef_, atol=1e-8)
    np.testing.assert_allclose(model.decision_function(frame), expected.decision_function(X), atol=1e-4)
    columns["x69"][29_999] = np.nan
    with pytest.raises(riata.InputError, match="row 29999, column 'x69'"):
        riata.Lasso().fit(library.DataFrame(columns), y)


def test_a_few_full_columns_beside_very_many_are_not_spelled_out_with_them(simulate):
    numbers, y = simulate(8000, 10)
    levels = sparse.csr_array((np.ones(8000), np.arange(8000) * 30, np.arange(8001)), shape=(8000, 240_000))
    X = sparse.hstack([sparse.csr_array(numbers), levels], format="csr")
    assert working_memory(partial(riata.fit_path, X, y, alphas=[0.3, 0.1])) < 1e8
