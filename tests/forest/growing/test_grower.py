import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from riata.forest.growing.response import Response
from riata.forest.growing.scans import FEW_ROWS
from riata.forest.predicting.averaging import predict
from riata.forest.storage import forest_to_arrays

seeds = st.integers(0, 2**32 - 1)


def table(seed, missing):
    r = np.random.default_rng(seed)
    X = r.integers(0, 40, (150, 4)).astype(float)
    signal = X[:, 0] - X[:, 1] + 10 * r.normal(size=150)
    X[r.random(X.shape) < missing] = np.nan
    return X, signal, r.uniform(0.1, 3, 150)


@given(seeds, st.sampled_from([0, 0.2]), st.sampled_from([1, 7]))
def test_a_regression_tree_is_the_exact_greedy_one(grown, seed, missing, leaf):
    X, y, weights = table(seed, missing)
    ours = grown(X, Response.of_numbers(y, weights), max_depth=3, min_samples_leaf=leaf)
    exact = DecisionTreeRegressor(max_depth=3, min_samples_leaf=leaf).fit(X, y, weights)
    assert predict(ours, X)[:, 0] == pytest.approx(exact.predict(X))


@given(seeds, st.sampled_from([0, 0.2]), st.sampled_from([2, 5]), st.sampled_from(["gini", "entropy"]))
def test_a_classification_tree_is_the_exact_greedy_one(grown, seed, missing, classes, criterion):
    X, signal, weights = table(seed, missing)
    y = signal.argsort().argsort() * classes // len(signal)
    limits = {"max_depth": 2, "min_samples_leaf": 3}
    ours = grown(X, Response.of_classes(y, classes, weights), entropy=criterion == "entropy", **limits)
    exact = DecisionTreeClassifier(criterion=criterion, **limits).fit(X, y, weights)
    assert predict(ours, X) == pytest.approx(exact.predict_proba(X))


@given(seeds)
def test_any_response_is_split_on_its_scores_and_predicts_its_mean_values(grown, seed):
    X, y, weights = table(seed, 0.1)
    numbers = Response.of_numbers(y, weights)
    curves = numbers._replace(values=1.0 * (numbers.values > [-10, 0, 10, 20]))
    limits = {"max_depth": 2, "min_samples_leaf": 5}
    leaves = DecisionTreeRegressor(**limits).fit(X, y, weights).apply(X)
    expected = [np.average(curves.observed, axis=0, weights=weights * (leaves == leaf)) for leaf in leaves]
    assert predict(grown(X, curves, **limits), X) == pytest.approx(np.array(expected))


@given(seeds, st.integers(1, 3000), st.integers(1, 40), st.booleans())
def test_a_full_tree_tells_all_distinct_rows_apart(grown, seed, rows, columns, categorical):
    r = np.random.default_rng(seed)
    X = np.where(r.random((rows, columns)) < 0.3, np.nan, r.integers(0, 3, (rows, columns)))
    X[:, -1] = r.permutation(rows)
    X[0, -1] = np.nan
    y = r.standard_cauchy(rows)
    tree = grown(X, Response.of_numbers(y, np.ones(rows)), categorical=categorical, max_features=1)
    assert np.array_equal(predict(tree, X)[:, 0], y)


def test_a_sharp_edge_is_cut_exactly_at_once(grown):
    x = np.random.default_rng(0).permutation(9000).astype(float)
    tree = grown(x[:, None], Response.of_classes(x > 3456, 2, np.ones(9000)))
    assert forest_to_arrays(tree, 1)["threshold"].tolist() == [3456.5, 0, 0]


def test_the_best_subset_of_levels_is_found_in_one_split(grown):
    x = np.arange(600.0) % 100
    y = np.isin(x, np.random.default_rng(0).choice(100, 40))
    tree = grown(x[:, None], Response.of_classes(y, 2, np.ones(600)), categorical=True, max_depth=1)
    assert np.array_equal(predict(tree, x[:, None])[:, 1], y)


@pytest.mark.parametrize("leaf", [1, 4])
def test_tallying_two_valued_columns_together_grows_the_trees_of_histograms(grown, monkeypatch, leaf):
    r = np.random.default_rng(0)
    X = np.column_stack([r.normal(size=(200, 5)), r.random((200, 40)) < r.random(40)])
    X[:9, 7] = np.nan
    response = Response.of_numbers(np.nan_to_num(X) @ r.normal(size=45), r.exponential(size=200))
    forests = []
    for cost in (0, np.inf):
        monkeypatch.setattr("riata.forest.growing.workspace.RUN_COST", cost)
        forests.append(
            grown(X, response, 5, max_features=15, min_samples_leaf=leaf, draws=200, min_samples_split=FEW_ROWS + 1)
        )
    assert np.array_equal(forests[0].trees.nodes, forests[1].trees.nodes)


@given(seeds, st.integers(4, FEW_ROWS), st.sampled_from([1, 2]))
def test_a_node_of_few_rows_gets_the_best_of_all_cuts(grown, seed, rows, leaf):
    random = np.random.default_rng(seed)
    X, y, weights = (
        random.integers(0, 6, (rows, 11)).astype(float),
        random.normal(size=rows),
        random.uniform(1, 3, rows),
    )
    ours = grown(X, Response.of_numbers(y, weights), max_depth=1, min_samples_leaf=leaf)
    exact = DecisionTreeRegressor(max_depth=1, min_samples_leaf=leaf).fit(X, y, weights)
    assert predict(ours, X)[:, 0] == pytest.approx(exact.predict(X))
