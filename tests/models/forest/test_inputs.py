import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from riata import RandomForestClassifier, RandomForestRegressor
from riata.errors import InputError


@pytest.mark.parametrize("kind", ["object", "category", "polars", "array"])
def test_text_columns_are_matched_by_label_and_new_levels_follow_the_majority(r, kind):
    def make(cities):
        frame = pd.DataFrame({"city": cities, "x": r.normal(size=len(cities))})
        if kind in ("polars", "array"):
            return pl.from_pandas(frame) if kind == "polars" else frame.to_numpy()
        return frame.astype({"city": kind})

    cities = r.choice(["北京", "b", "c", "d"], 300)
    model = RandomForestClassifier(random_state=0, categorical_features=[0] if kind == "array" else "from_dtype")
    model.fit(make(cities), np.where(cities == "c", "yes", "no"))
    assert model.is_categorical_.tolist() == [True, False]
    assert model.predict(make(["c", "new", None, "北京"])).tolist() == ["yes", "no", "no", "no"]


def test_text_in_a_numeric_column_is_named(r):
    model = RandomForestRegressor(3).fit(pd.DataFrame({"age": r.normal(size=9)}), r.normal(size=9))
    with pytest.raises(InputError, match=r"age .* old"):
        model.predict(pd.DataFrame({"age": [1, "old"]}))


def test_dates_and_several_targets_are_refused_with_a_way_out(r):
    X = pd.DataFrame({"x": r.normal(size=9), "born": pd.date_range("2020", periods=9)})
    with pytest.raises(InputError, match="born holds dates"):
        RandomForestRegressor(3).fit(X, X["x"])
    with pytest.raises(ValueError, match="MultiOutputRegressor"):
        RandomForestRegressor(3).fit(X[["x"]], np.ones((9, 2)))


def test_sparse_input_gives_the_same_forest(r):
    X, y = sparse.random_array((200, 300), density=0.05, random_state=0), r.normal(size=200)
    model = RandomForestRegressor(10, random_state=0)
    expected = model.fit(X, y).predict(X)
    assert np.array_equal(model.fit(X.toarray(), y).predict(X.toarray()), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)


def test_a_sparse_table_is_never_made_dense(r):
    X, y = sparse.random_array((3000, 30_000), density=2e-4, format="csr", random_state=r), r.normal(size=3000)
    model = RandomForestRegressor(2, max_features="sqrt", oob_score=True)
    model.fit(X[:50], y[:50])
    tracemalloc.start()
    model.fit(X, y).predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.shape[0] * X.shape[1] / 4


@pytest.mark.parametrize("rows", [1, 9, 3000])
@pytest.mark.parametrize("density", [0.02, 0.5])
def test_every_container_reaches_the_leaves_that_the_thresholds_give(r, rows, density):
    X = sparse.random_array((3060, 400), density=density, format="csr", random_state=r).toarray().astype(np.float32)
    X[r.random(3060) < 0.3, 7] = np.nan
    model = RandomForestRegressor(4, random_state=0).fit(X[-60:], np.isnan(X[-60:, 7]) + r.normal(size=60))
    X, arrays = X[:rows], model.to_arrays()
    assert len(model.forest_.columns) < 200
    roots = arrays["tree_starts"][:-1]
    nodes = np.tile(roots, (rows, 1))
    while (split := arrays["column"][nodes] >= 0).any():
        cells = np.take_along_axis(X, arrays["column"][nodes], axis=1)
        right = np.where(np.isnan(cells), ~arrays["missing_left"][nodes], cells > arrays["threshold"][nodes])
        nodes = np.where(split, roots + arrays["left_child"][nodes] + right, nodes)
    expected = arrays["values"][arrays["value_row"][nodes], 0].mean(axis=1)
    stores = [np.float64, np.asfortranarray, pd.DataFrame, sparse.csr_array, sparse.csc_matrix, sparse.coo_array]
    for store in stores:
        assert np.array_equal(model.apply(store(X)), nodes - roots)
        assert model.predict(store(X)) == pytest.approx(expected)
    X[0, -1] = -np.inf
    for store in stores:
        with pytest.raises(ValueError, match="infinity"):
            model.predict(store(X))


def test_whole_numbers_and_mixed_frames_are_read_as_their_values(r):
    X = np.c_[r.integers(0, 2, 90), 2**40 + r.integers(0, 9, 90), r.integers(0, 9, 90)]
    model, y = RandomForestRegressor(5, random_state=0), r.normal(size=90)
    expected = model.fit(X, y).predict(X.astype(float))
    assert np.array_equal(model.predict(X), expected)
    assert np.array_equal(model.predict(sparse.csr_array(X)), expected)
    frame = pd.DataFrame(X, columns=list("abc")).astype({"a": bool, "c": np.float32})
    model.fit(frame, y)
    for rows in (frame, pl.from_pandas(frame), pl.from_pandas(frame.astype({"a": np.uint8}))):
        assert np.array_equal(model.predict(rows), expected)
    gaps = pl.from_pandas(frame.astype(int)).with_columns(pl.lit(None, pl.Int64).alias("c"))
    assert np.array_equal(model.predict(gaps), model.predict(frame.assign(c=np.nan)))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("b", [[3.0, 1, 2, 0], list("uvuv")])
def test_frames_of_every_kind_must_have_the_columns_of_the_fit(kind, b):
    a = [0.0, 1, 2, 3]
    model = RandomForestRegressor(1, bootstrap=False).fit(kind({"a": a, "b": b}), a)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert model.predict(kind({"a": a, "b": b})).tolist() == a
    for other in ({"b": b, "a": a}, {"a": a}, {"a": a, "c": b}):
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(kind(other))


def test_rows_in_another_order_and_a_missing_target_are_named(r):
    X = pd.DataFrame({"x": r.normal(size=9)})
    with pytest.raises(InputError, match="different orders"):
        RandomForestRegressor(3).fit(X, X["x"].sort_values())
    with pytest.raises(InputError, match="at row 4"):
        RandomForestRegressor(3).fit(X, X["x"].where(X.index != 4))


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "category", "string"])
def test_labels_keep_their_type(dtype):
    y = pd.Series([0, 1] * 5).astype(dtype)
    X = np.arange(10)[:, None] % 2
    assert list(map(repr, RandomForestClassifier(9).fit(X, y).predict(X).tolist())) == list(map(repr, y.tolist()))
