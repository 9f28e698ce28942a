import numpy as np
import pytest

from riata.forest.coding.codes import encode
from riata.forest.predicting.averaging import find_leaves, predict, staged_out_of_bag


def by_tree(forest, X):
    """Rows × trees × outputs."""
    return forest.trees.values[forest.trees.outcomes[find_leaves(forest, X) + forest.trees.starts[:-1]]]


def test_a_prediction_is_the_mean_of_the_leaves_that_a_row_reaches(bagged):
    X, _, forest = bagged
    X = np.tile(X, (30, 1))  # more than one block
    assert predict(forest, X) == pytest.approx(by_tree(forest, X).mean(axis=1))


def test_each_stage_averages_the_trees_so_far_that_may_predict_a_row(bagged):
    X, _, forest = bagged
    mask = np.random.default_rng(0).random((12, 100)) < 0.3
    stages = list(staged_out_of_bag(forest, encode(forest.select(X), forest.bins), mask, None))
    with np.errstate(invalid="ignore"):
        expected = np.cumsum(by_tree(forest, X) * mask.T[..., None], axis=1) / mask.T.cumsum(axis=1)[..., None]
    np.testing.assert_allclose(np.stack(stages, axis=1), expected)
