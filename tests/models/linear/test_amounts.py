"""Gamma and Tweedie regression through the public functions and estimators."""

import numpy as np
import pytest
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import KFold

import riata
from riata.blocks import Batch, Partition, Source

CASES = pytest.mark.parametrize(
    ("options", "power"),
    [({"family": "gamma"}, 2), ({"family": "tweedie"}, 1.5), ({"family": "tweedie", "power": 1.2}, 1.2)],
)


@pytest.fixture
def amounts(simulate):
    X, counts = simulate(90, 4, "poisson")
    return X, np.random.default_rng(0).gamma(counts + 1)


@CASES
def test_estimators_match_scikit_learn(amounts, options, power):
    X, y = amounts
    theirs = TweedieRegressor(power=power, alpha=0.1, link="log", solver="newton-cholesky", tol=1e-12).fit(X, y)
    ours = riata.ElasticNet(0.1, 0, standardize=False, **options).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-6)


@CASES
def test_the_held_out_loss_is_the_deviance_in_memory_and_streamed(amounts, options, power):
    (X, y), folds, alphas = amounts, KFold(3), [0.2, 0.02]
    expected = []
    for train, test in folds.split(X):
        means = riata.fit_path(X[train], y[train], alphas=alphas, **options).predict(X[test])
        expected.append([mean_tweedie_deviance(y[test], mean, power=power) for mean in means.T])
    source = Source([Partition(lambda: [Batch(X[:50], y[:50]), Batch(X[50:], y[50:])])])
    for data in ((X, y), (source,)):
        model = riata.LassoCV(alphas=alphas, cv=folds, **options).fit(*data)
        np.testing.assert_allclose(model.mse_path_.T, expected, rtol=1e-3)


def test_what_the_family_does_not_allow_is_refused(amounts):
    X, y = amounts
    for model, target, cause in [
        (riata.Lasso(family="gamma"), np.append(y[1:], 0), "gamma"),
        (riata.Lasso(family="tweedie"), 0 * y, "tweedie"),
        (riata.Lasso(power=1.5), y, "no power"),
        (riata.Lasso(family="binomial"), y > 1, "family must be one of"),
    ]:
        with pytest.raises(riata.InputError, match=cause):
            model.fit(X, target)
