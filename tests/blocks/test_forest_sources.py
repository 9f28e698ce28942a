import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from riata import InputError, RandomForestClassifier, RandomForestRegressor
from riata.models.forest import streaming


@pytest.fixture
def small_subsamples(monkeypatch):
    monkeypatch.setattr(streaming, "SUBSAMPLE_ROWS", 500)


@pytest.mark.parametrize(
    ("model", "family"),
    [
        (RandomForestRegressor(12, oob_score=True, random_state=0), "gaussian"),
        (RandomForestClassifier(12, oob_score=True, class_weight="balanced", random_state=0), "multinomial"),
    ],
)
def test_a_short_table_gives_the_forest_in_memory(table, split, model, family):
    (X, y), weights = table(family), np.arange(600) % 3
    X[::7, 1] = np.nan
    found, expected = clone(model).fit(split(X, y, weights=weights)), clone(model).fit(X, y, weights)
    assert np.array_equal(found.predict(split(X, y)), expected.predict(X))
    assert found.oob_score_ == expected.oob_score_
    np.testing.assert_allclose(found.feature_importances_, expected.feature_importances_)


def test_each_tree_sees_the_whole_of_a_sorted_table(table, split, small_subsamples):
    X, y = table(rows=5000)
    train, test = np.arange(5000) % 5 > 0, np.arange(5000) % 5 == 0
    X, y, held_out = X[train], y[train], (X[test], y[test])
    model, source = RandomForestRegressor(40, random_state=0), split(X, y, range(500, 4000, 500))
    found = clone(model).fit(source)
    assert found.score(*held_out) > clone(model).fit(X[::8], y[::8]).score(*held_out)
    assert np.diff(found.forest_.trees.starts).max() < 1000
    trees = [RandomForestRegressor(1, random_state=seed) for seed in range(20)]
    streamed = np.mean([tree.fit(source).score(*held_out) for tree in trees])
    sampled = np.mean([tree.fit(X[k % 8 :: 8], y[k % 8 :: 8]).score(*held_out) for k, tree in enumerate(trees)])
    assert streamed == pytest.approx(sampled, abs=0.08)
    for other in (split(X, y, [0, 7, 7]), split(sparse.csr_array(X), y)):
        assert np.array_equal(clone(model).fit(other).predict(X), found.predict(X))
    assert np.array_equal(RandomForestRegressor.from_arrays(found.to_arrays()).predict(X), found.predict(X))
    with pytest.raises(InputError, match="too long for oob_score"):
        RandomForestRegressor(oob_score=True).fit(source)


def test_a_dask_frame_with_text_gaps_and_a_rare_class(small_subsamples):
    random = np.random.default_rng(0)
    town = np.sort(random.choice(["Oslo", "Lima", "Pune"], 3000))
    X = pd.DataFrame({"town": town, "noise": np.where(random.random(3000) < 0.1, np.nan, random.random(3000))})
    y = np.where(town == "Oslo", "north", "south")
    y[5] = "odd"
    lazy = dd.from_pandas(X.assign(y=y), 5)
    model = RandomForestClassifier(10, max_features=None, random_state=0).fit(lazy[["town", "noise"]], lazy["y"])
    assert list(model.classes_) == ["north", "odd", "south"] and list(model.feature_names_in_) == ["town", "noise"]
    assert model.score(lazy[["town", "noise"]], lazy["y"]) > 0.998
    assert np.array_equal(model.predict_proba(lazy[["town", "noise"]]).compute(), model.predict_proba(X))


def test_a_wide_sparse_source_keeps_its_rows(split):
    X = sparse.random_array((900, 40_000), density=0.001, format="csr", rng=np.random.default_rng(0))
    y = X[:, :2000].sum(axis=1) > 1
    forests = [RandomForestClassifier(3, random_state=0).fit(*data) for data in [(X, y), (split(X, y),)]]
    np.testing.assert_array_equal(*(forest.predict_proba(X) for forest in forests))
