import numpy as np
import pytest

import riata


def test_the_quick_out_of_bag_means_are_those_of_oob_score():
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(200, 4)), random.exponential(size=200)
    forest = riata.RandomForestRegressor(25, oob_score=True, random_state=1).fit(X, X[:, 0], sample_weight=weights)
    assert forest._out_of_bag_means(X, X[:, 0], weights)[:, 0] == pytest.approx(forest.oob_prediction_, nan_ok=True)
