import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone

import riata
from riata.models import frames

MODELS = [
    riata.Lasso(0.1),
    riata.LassoCV(alphas=5, cv=3),
    riata.LassoLars(0.1),
    riata.LogisticNet(),
    riata.Ridge(),
    riata.Ridge(positive=True),
    riata.RidgeCV(),
]


@pytest.fixture
def table(simulate):
    X, y = simulate(40, 3, "binomial")
    return pd.DataFrame(X, columns=["a", "b", "c"]), pd.Series(y)


@pytest.mark.parametrize("model", MODELS)
def test_one_index_in_two_orders_is_refused(table, model):
    X, y = table
    shuffled = X.sort_values("a")
    with pytest.raises(riata.InputError, match=r"X and y have the same index in different orders.*y\.loc\[X\.index\]"):
        clone(model).fit(shuffled, y)
    fitted = clone(model).fit(shuffled, y.loc[shuffled.index])
    with pytest.raises(riata.InputError, match="different orders"):
        fitted.score(shuffled, y)


@pytest.mark.parametrize("name", ["sample_weight", "offset", "groups", "cv"])
@pytest.mark.parametrize("kind", [pd.DataFrame, np.asarray])
def test_so_it_is_for_whatever_goes_with_the_rows(table, name, kind):
    X, y = table
    with pytest.raises(riata.InputError, match=f"and {name} have the same index"):
        riata.cv_path(kind(X), y, **{name: pd.Series(np.arange(40) % 4)[::-1]})


def test_so_it_is_for_more_rows_and_for_predictions(table):
    X, y = table
    for call in (riata.Ridge().partial_fit, riata.Lasso().fit(X, y).predict):
        with pytest.raises(riata.InputError, match="different orders"):
            call(X, y[::-1])
    with pytest.raises(riata.InputError, match="different orders"):
        riata.fit_path(X, y).predict(X, offset=y[::-1])


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(1, 41),
        pd.Index(range(40), dtype="Int64"),
        pd.Index([f"row {number}" for number in range(40)]),
        pd.MultiIndex.from_product([range(20), ["a", "b"]]),
    ],
)
def test_indexes_that_merely_differ_pair_rows_by_position(table, index):
    X, y = table
    np.testing.assert_array_equal(riata.Ridge().fit(X, y.set_axis(index)).coef_, riata.Ridge().fit(X, y).coef_)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_taken_by_position_from_any_frame(kind):
    frame = kind({"a": [1.0], "b": [2.0], "c": [3.0]})
    taken = frames.take_columns(frame, np.array([2, 0]))
    assert type(taken) is type(frame)
    assert (frames.column_labels(taken), frames.to_numpy(taken).tolist()) == (["c", "a"], [[3, 1]])


def test_a_pandas_frame_may_repeat_a_column(table):
    X, y = table
    twice = X[["a", "a"]]
    model = riata.LinearRegression().fit(twice, y)
    np.testing.assert_allclose(model.predict(twice), np.polyval(np.polyfit(X["a"], y, 1), X["a"]))


def test_a_path_on_arrays_loads_no_library_of_frames():
    script = """
import sys, numpy as np, riata
riata.fit_path(np.eye(3), np.arange(3.0)).predict(np.eye(3))
assert not {"narwhals", "pandas", "sklearn"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
