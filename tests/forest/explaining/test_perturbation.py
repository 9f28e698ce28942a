import numpy as np
import pytest

from riata.forest.explaining.perturbation import Perturber
from riata.forest.predicting.averaging import predict


def test_changing_codes_predicts_as_changing_the_table_does(bagged):
    X, _, forest = bagged
    groups = [[column] for column in range(X.shape[1])] + [[0, 5, 9]]
    found = Perturber(forest, X).map(next, [(np.array(group), [np.flipud]) for group in groups])
    for group, predictions in zip(groups, found, strict=True):
        changed = X.copy()
        changed[:, group] = X[::-1, group]
        assert predictions == pytest.approx(predict(forest, changed))
