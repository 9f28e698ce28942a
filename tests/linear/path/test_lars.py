import numpy as np
import pytest
from numpy.testing import assert_allclose

from riata.linear.path.lars import lars


@pytest.mark.parametrize("columns", [8, 800], ids=["whole Gram matrix", "working sets"])
@pytest.mark.parametrize("lasso", [True, False])
def test_at_each_knot_the_active_columns_share_the_largest_correlation(fitter, columns, lasso):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, columns)) + rng.normal(size=(30, 1)), rng.normal(size=30)
    fit = fitter(X, y, standardize=False)
    knots = lars(fit.sample, fit.settings, lasso)
    residuals = y - knots.coefs @ X.T - knots.intercepts[:, None]
    correlations, active = residuals @ X / 30, knots.coefs != 0
    assert knots.alphas[-1] == 0 and knots.rank == min(columns, 29)
    assert_allclose(np.abs(correlations).max(axis=1), knots.alphas, atol=1e-9)
    signs = np.sign(knots.coefs if lasso else correlations)
    assert_allclose(correlations[active], (signs * knots.alphas[:, None])[active], atol=1e-9)
    assert_allclose(knots.squared_errors, (residuals**2).mean(axis=1), atol=1e-9)
