import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from riata import RandomForestClassifier, RandomForestRegressor
from riata.forest.coding.binning import find_bins
from riata.forest.coding.codes import encode
from riata.forest.growing.grower import grow
from riata.forest.growing.joining import join
from riata.forest.growing.sampling import draw_bag
from riata.forest.growing.training import Rules, Target, Training
from riata.forest.predicting.averaging import predict

ONE_TREE = {"n_estimators": 1, "bootstrap": False, "max_features": None, "random_state": 0}
seeds = st.integers(0, 2**32 - 1)


def table(seed, missing):
    r = np.random.default_rng(seed)
    X = r.integers(0, 40, (150, 4)).astype(float)
    signal = X[:, 0] - X[:, 1] + 10 * r.normal(size=150)
    X[r.random(X.shape) < missing] = np.nan
    return X, signal, r.uniform(0.1, 3, 150)


@given(seeds, st.sampled_from([0, 0.2]), st.sampled_from([1, 7]))
def test_a_regression_tree_is_the_exact_greedy_one(seed, missing, leaf):
    X, y, weights = table(seed, missing)
    ours = RandomForestRegressor(**ONE_TREE, max_depth=3, min_samples_leaf=leaf).fit(X, y, weights)
    exact = DecisionTreeRegressor(max_depth=3, min_samples_leaf=leaf).fit(X, y, weights)
    assert ours.predict(X) == pytest.approx(exact.predict(X))


@given(seeds, st.sampled_from([0, 0.2]), st.sampled_from([2, 5]), st.sampled_from(["gini", "entropy"]))
def test_a_classification_tree_is_the_exact_greedy_one(seed, missing, classes, criterion):
    X, signal, weights = table(seed, missing)
    y = signal.argsort().argsort() * classes // len(signal)
    options = {"max_depth": 2, "min_samples_leaf": 3, "criterion": criterion}
    ours = RandomForestClassifier(**ONE_TREE, **options).fit(X, y, weights)
    assert ours.predict_proba(X) == pytest.approx(DecisionTreeClassifier(**options).fit(X, y, weights).predict_proba(X))


@given(seeds, st.integers(1, 3000), st.integers(1, 40), st.booleans())
def test_a_full_tree_tells_all_distinct_rows_apart(seed, rows, columns, categorical):
    r = np.random.default_rng(seed)
    X = np.where(r.random((rows, columns)) < 0.3, np.nan, r.integers(0, 3, (rows, columns)))
    X[:, -1] = r.permutation(rows)
    X[0, -1] = np.nan
    y = r.standard_cauchy(rows)
    model = RandomForestRegressor(**ONE_TREE | {"max_features": 1}, categorical_features=[categorical] * columns)
    assert np.array_equal(model.fit(X, y).predict(X), y)


def test_a_sharp_edge_is_cut_exactly_at_once():
    x = np.random.default_rng(0).permutation(9000).astype(float)
    model = RandomForestClassifier(**ONE_TREE).fit(x[:, None], x > 3456)
    assert model.to_arrays()["threshold"].tolist() == [3456.5, 0, 0]


def test_the_best_subset_of_levels_is_found_in_one_split():
    x = np.arange(600) % 100
    y = np.isin(x, np.random.default_rng(0).choice(100, 40))
    model = RandomForestClassifier(**ONE_TREE, max_depth=1, categorical_features=[0]).fit(x[:, None], y)
    assert model.score(x[:, None], y) == 1


def test_a_bag_weighs_each_row_rightly_on_average_and_leaves_heavy_rows_out_too():
    weights, state, bags = np.tile([0.2, 1, 1.8], 100), np.ones(1, np.uint64), np.empty((400, 300))
    for bag in bags:
        draw_bag(state, weights, 300, bag)
    assert bags.reshape(-1, 3).mean(axis=0) == pytest.approx(weights[:3], abs=0.02)
    assert (bags[:, 2::3] == 0).mean() == pytest.approx(np.exp(-1), abs=0.01)


def test_groves_grown_apart_and_with_pauses_join_into_the_same_forest():
    r = np.random.default_rng(0)
    X = r.normal(size=(30_000, 60))  # enough for a kernel to pause inside a tree
    target = Target.of_numbers(X[:, 0] + r.normal(size=len(X)), np.ones(len(X)))
    bins = find_bins(X, np.zeros(60, bool))
    training = Training(bins, encode(X, bins), target, Rules(60, 99, 6, 3, len(X), False))
    seeds = np.arange(3, dtype=np.uint64)
    together = predict(join(grow(training, seeds), bins, target.values), X[:500])
    groves = grow(training, seeds[:1]) + grow(training, seeds[1:])
    assert np.array_equal(predict(join(groves, bins, target.values), X[:500]), together)
    alone = [predict(join([grove], bins, target.values), X[:500]) for grove in groves]
    assert np.mean(alone, axis=0) == pytest.approx(together)
    assert np.corrcoef(together[:, 0], X[:500, 0])[0, 1] > 0.8
