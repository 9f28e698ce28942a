import numpy as np
import pytest

from riata.forest.coding.binning import find_bins
from riata.forest.coding.codes import encode
from riata.forest.growing.grower import grow
from riata.forest.growing.joining import join
from riata.forest.growing.response import Response
from riata.forest.growing.training import TrainingSet, TreeParameters
from riata.forest.predicting.averaging import predict


def test_batches_grown_apart_and_with_pauses_join_into_the_same_forest():
    r = np.random.default_rng(0)
    X = r.normal(size=(30_000, 60))  # enough for a kernel to pause inside a tree
    response = Response.of_numbers(X[:, 0] + r.normal(size=len(X)), np.ones(len(X)))
    bins = find_bins(X, np.zeros(60, bool))
    training = TrainingSet(bins, encode(X, bins), response, TreeParameters(60, 99, 6, 3, len(X), False))
    seeds = np.arange(3, dtype=np.uint64)
    together = predict(join(grow(training, seeds), bins, response.values), X[:500])
    batches = grow(training, seeds[:1]) + grow(training, seeds[1:])
    assert np.array_equal(predict(join(batches, bins, response.values), X[:500]), together)
    alone = [predict(join([batch], bins, response.values), X[:500]) for batch in batches]
    assert np.mean(alone, axis=0) == pytest.approx(together)
    assert np.corrcoef(together[:, 0], X[:500, 0])[0, 1] > 0.8
