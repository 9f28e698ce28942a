import numpy as np
import pytest

from riata.forest.coding.binning import find_bins
from riata.forest.coding.codes import encode
from riata.forest.growing.grower import grow
from riata.forest.growing.joining import join
from riata.forest.growing.response import Response
from riata.forest.growing.training import TrainingSet, TreeParameters


@pytest.fixture(scope="session")
def grown():
    def forest(X, response, trees=1, categorical=False, **changes):
        """Tree t has the seed t. By default it is the greedy tree of all rows and columns."""
        bins = find_bins(X, np.full(X.shape[1], categorical))
        parameters = TreeParameters(X.shape[1], len(X), 2, 1, draws=0)._replace(**changes)
        batches = grow(TrainingSet(bins, encode(X, bins), response, parameters), np.arange(trees, dtype=np.uint64))
        return join(batches, bins, response.values)

    return forest


@pytest.fixture(scope="session")
def bagged(grown):
    """X, its response, and 12 shallow trees that each draw 100 rows and leave most columns unread."""
    r = np.random.default_rng(0)
    X = np.where(r.random((100, 80)) < 0.1, np.nan, r.normal(size=(100, 80)))
    response = Response.of_classes(np.digitize(X[:, 0], [-0.5, 0.5]), 3, np.ones(100))
    return X, response, grown(X, response, 12, max_features=20, max_depth=2, draws=100)
