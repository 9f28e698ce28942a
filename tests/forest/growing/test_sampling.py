import numpy as np
import pytest

from riata.forest.growing.response import Response
from riata.forest.growing.sampling import draw_bag, out_of_bag_mask
from riata.forest.predicting.averaging import predict


def test_a_bag_weighs_each_row_rightly_on_average_and_leaves_heavy_rows_out_too():
    weights, state, bags = np.tile([0.2, 1, 1.8], 100), np.ones(1, np.uint64), np.empty((400, 300))
    for bag in bags:
        draw_bag(state, weights, 300, bag)
    assert bags.reshape(-1, 3).mean(axis=0) == pytest.approx(weights[:3], abs=0.02)
    assert (bags[:, 2::3] == 0).mean() == pytest.approx(np.exp(-1), abs=0.01)


def test_the_out_of_bag_rows_are_those_that_a_full_tree_does_not_know(grown):
    x = np.arange(200.0)
    forest = grown(x[:, None], Response.of_numbers(x, np.ones(200)), draws=200)
    [mask] = out_of_bag_mask(np.zeros(1, np.uint64), np.ones(200), 200)
    assert np.array_equal(mask, predict(forest, x[:, None])[:, 0] != x)
