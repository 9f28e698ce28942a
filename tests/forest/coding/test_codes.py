import numpy as np

from riata.forest.coding.binning import MISSING, find_bins
from riata.forest.coding.codes import encode


def test_an_unknown_level_is_missing():
    bins = find_bins(np.array([[7.0], [2], [40]]), np.array([True]))
    assert encode(np.array([[2.0], [3], [40], [41]]), bins).table[:, 0].tolist() == [0, MISSING, 2, MISSING]
