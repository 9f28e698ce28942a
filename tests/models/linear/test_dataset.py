import pickle

import numpy as np
import pytest

import riata
from riata.blocks import Batch, Partition, Source
from riata.models.linear.dataset import prepare
from riata.models.linear.fitting import cv_path_of, path_of
from riata.models.linear.options import Options

OPTIONS = {"l1_ratio": 0.5, "n_alphas": 8, "alpha_min_ratio": 0.1}


@pytest.mark.parametrize(("columns", "streamed"), [(4, False), (400, False), (4, True), (2500, True)])
def test_a_unit_target_is_y_over_its_deviation(simulate, columns, streamed):
    X, y = simulate(40, columns)
    y, weights = 30 * y + 100, np.linspace(1, 2, 40)
    deviation = np.sqrt(np.cov(y, aweights=weights, ddof=0))
    source = Source([Partition(lambda: [Batch(X[:25], y[:25]), Batch(X[25:], y[25:])])], width=columns)
    given = (source, None) if streamed else (X, y)
    data = prepare(*given, Options(**OPTIONS), weights, cv=3).with_unit_target()
    assert (data.without_rows() is None) == (columns > 4)
    found, expected = cv_path_of(data), riata.cv_path(X, y / deviation, 3, sample_weight=weights, **OPTIONS)
    assert data.target_scale == pytest.approx(deviation)
    np.testing.assert_allclose(found.fold_losses, expected.fold_losses, rtol=1e-6)
    np.testing.assert_allclose(found.path.coefs, expected.path.coefs, atol=1e-6)


def test_other_losses_keep_their_target(simulate):
    assert prepare(*simulate(40, 3, "poisson"), Options(family="poisson")).with_unit_target().target_scale == 1


def test_without_rows_the_path_is_the_same_and_x_is_gone(simulate):
    X, y = simulate(2000, 4)
    stored = pickle.dumps(prepare(X, y, Options(**OPTIONS)).without_rows())
    assert len(stored) < X.nbytes / 10
    np.testing.assert_array_equal(path_of(pickle.loads(stored)).coefs, riata.fit_path(X, y, **OPTIONS).coefs)
