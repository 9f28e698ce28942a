import numpy as np
import pytest

from riata.models.linear.dataset import prepare
from riata.models.linear.fitting import cv_path_of
from riata.models.linear.options import Options


@pytest.mark.parametrize(("rows", "is_shorter"), [(400, True), (4_000, False)])
def test_a_grid_that_is_cut_short_has_the_curve_and_the_choice_of_the_whole_one(rows, is_shorter):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 170))
    y = X[:, 0] - X[:, 1] + random.logistic(size=rows) > 0
    data = prepare(X, y, Options("binomial", n_alphas=30), cv=3, seed=0)
    short, whole = cv_path_of(data, cut_short=True), cv_path_of(data)
    assert (len(short.alphas) < len(whole.alphas), short.index_min) == (is_shorter, whole.index_min)
    np.testing.assert_allclose(short.mean_loss, whole.mean_loss[: len(short.alphas)], rtol=1e-3)
