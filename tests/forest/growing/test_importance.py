import numpy as np
import pytest

from riata.forest.coding.binning import find_bins
from riata.forest.coding.codes import encode
from riata.forest.growing.grower import grow
from riata.forest.growing.response import Response
from riata.forest.growing.sampling import draw_bag
from riata.forest.growing.training import TrainingSet, TreeParameters


def test_a_stumps_gains_are_the_formulas_in_and_out_of_the_bag():
    r = np.random.default_rng(0)
    x, ones = r.integers(0, 2, 300).astype(float), np.ones(300)
    response, bins = Response.of_numbers(x + r.normal(size=300), ones), find_bins(x[:, None], np.zeros(1, bool))
    training = TrainingSet(bins, encode(x[:, None], bins), response, TreeParameters(1, 1, 2, 1, draws=300))
    [batch], bag = grow(training, np.ones(1, np.uint64)), np.empty(300)
    draw_bag(np.ones(1, np.uint64), ones, 300, bag)

    def split(weights):
        sides = [weights * (x == side) for side in (0, 1)]
        means, sizes = [np.average(response.scores, weights=side) for side in sides], np.sum(sides, axis=1)
        return sizes.prod() / sizes.sum(), means[0] - means[1]

    (size, difference), (oob_size, oob_difference) = split(bag), split(bag == 0)
    assert batch.gains[:, 0] == pytest.approx([size * difference**2, oob_size * difference * oob_difference])
