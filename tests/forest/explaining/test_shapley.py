from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import betaln

from riata.forest.explaining.shapley import _gauss_legendre, point_count, shapley_values
from riata.forest.growing.response import Response
from riata.forest.predicting.averaging import find_leaves, predict
from riata.forest.storage import forest_to_arrays


def brute_force(forest, X):
    """Shapley's formula over all subsets, for the game that Lundberg et al. (2020) define in their Algorithm 1."""
    arrays, width = forest_to_arrays(forest, X.shape[1]), X.shape[1]
    starts = arrays["tree_starts"]
    weights = arrays["node_weights"].astype(float)

    def goes_right(tree, node):
        values, column = X[:, arrays["column"][node]], arrays["column"][node]
        if arrays["categorical"][column]:
            own = slice(arrays["level_counts"][:column].sum(), arrays["level_counts"][: column + 1].sum())
            ranks = dict(zip(arrays["levels"][own], arrays["level_ranks"][tree, own], strict=True))
            values = np.array([np.nan if ranks.get(value, -1) < 0 else ranks[value] for value in values])
        return np.where(np.isnan(values), not arrays["missing_left"][node], values > arrays["threshold"][node])

    def expected(tree, node, known):
        if arrays["column"][node] < 0:
            return np.tile(arrays["values"][arrays["value_row"][node]], (len(X), 1))
        left = starts[tree] + arrays["left_child"][node]
        right = weights[left + 1] / (weights[left] + weights[left + 1])
        if arrays["column"][node] in known:
            right = goes_right(tree, node)[:, None]
        return (1 - right) * expected(tree, left, known) + right * expected(tree, left + 1, known)

    subsets = [frozenset(own) for size in range(width + 1) for own in combinations(range(width), size)]
    game = {own: np.mean([expected(t, starts[t], own) for t in range(forest.size)], axis=0) for own in subsets}
    values = [
        sum((game[own | {j}] - game[own]) / (width * comb(width - 1, len(own))) for own in subsets if j not in own)
        for j in range(width)
    ]
    return np.stack(values, axis=1), game[frozenset()][0]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), width=st.integers(1, 5), classes=st.sampled_from([0, 2, 3]))
def test_values_are_those_of_shapleys_formula(grown, seed, width, classes):
    r = np.random.default_rng(seed)
    X = np.where(r.random((110, width)) < 0.15, np.nan, r.normal(size=(110, width)))
    X[:, 0] = np.round(2 * X[:, 0])  # levels, of which the new rows have some unseen
    weights = r.exponential(size=40)
    response = (
        Response.of_classes(r.integers(classes, size=40), classes, weights)
        if classes
        else Response.of_numbers(r.normal(size=40), weights)
    )
    forest = grown(X[:40], response, 2, np.arange(width) == 0, max_features=1, draws=40)
    (values, base), (expected, expected_base) = shapley_values(forest, X), brute_force(forest, X)
    assert np.allclose(values, expected, rtol=0, atol=1e-12)
    assert np.allclose(base, expected_base, rtol=0, atol=1e-12)


def test_node_weights_count_the_rows_of_the_bag(grown):
    X = np.random.default_rng(0).normal(size=(50, 3))
    forest = grown(X, Response.of_numbers(X[:, 0], np.ones(50)), max_depth=3)
    counts = np.bincount(find_leaves(forest, X)[:, 0], minlength=len(forest.trees.nodes))
    assert forest.trees.weights[0] == 50
    assert np.array_equal(forest.trees.weights[counts > 0], counts[counts > 0])


def test_unread_columns_get_nothing_and_threads_change_nothing(bagged):
    X, _, forest = bagged
    values, base = shapley_values(forest, X, n_jobs=1)
    assert not np.delete(values, forest.columns, axis=1).any()
    assert np.allclose(values.sum(axis=1) + base, predict(forest, X), rtol=0, atol=1e-12)
    assert np.array_equal(values, shapley_values(forest, X, n_jobs=2)[0])
    assert np.array_equal(values[70:71], shapley_values(forest, X[70:71])[0])


def test_a_sparse_table_with_paths_of_hundreds_of_columns_adds_up(grown):
    X = np.eye(300)
    forest = grown(X, Response.of_numbers(np.random.default_rng(0).normal(size=300), np.ones(300)))
    values, base = shapley_values(forest, sparse.csc_array(X))
    assert np.allclose(values.sum(axis=1) + base, predict(forest, X), rtol=0, atol=1e-10)


def test_extreme_weights_and_a_constant_target_are_explained(grown):
    r = np.random.default_rng(0)
    X = r.normal(size=(60, 3))
    forest = grown(X, Response.of_numbers(X[:, 0], 10.0 ** r.uniform(-80, 0, 60)))
    values, base = shapley_values(forest, X)
    assert np.allclose(values.sum(axis=1) + base, predict(forest, X), rtol=0, atol=1e-10)
    values, base = shapley_values(grown(X, Response.of_numbers(np.full(60, 7.0), np.ones(60))), X)
    assert not values.any() and base == 7


@pytest.mark.parametrize("columns", [1, 2, 9, 82, 300, 1500])
def test_the_points_integrate_every_coalitions_weight(columns):
    """A leaf's polynomial is a sum of t^k (1 - t)^(columns - 1 - k), with coefficients of one sign."""
    points, weights = _gauss_legendre(point_count(columns))
    known = np.arange(columns)[:, None]
    logs = known * np.log(points) + (columns - 1 - known) * np.log1p(-points) - betaln(known + 1, columns - known)
    assert np.allclose(np.exp(logs) @ weights, 1, rtol=0, atol=1e-9)


def test_trees_that_need_different_numbers_of_points_add_up(grown):
    X = np.random.default_rng(0).normal(size=(40, 12))
    forest = grown(X, Response.of_numbers(X.sum(axis=1), np.ones(40)), 30, max_features=1, draws=20)
    values, base = shapley_values(forest, X)
    assert np.allclose(values.sum(axis=1) + base, predict(forest, X), rtol=0, atol=1e-12)


def test_an_empty_batch_is_predicted_and_explained(bagged):
    X, _, forest = bagged
    assert predict(forest, X[:0]).shape == (0, 3)
    assert shapley_values(forest, X[:0])[0].shape == (0, 80, 3)
