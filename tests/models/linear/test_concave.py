"""MCP and SCAD."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit

import riata
from riata.errors import InputError


def slope(penalty, size, alpha):
    if penalty == "mcp":
        return np.maximum(alpha - size / 3, 0)
    return np.clip((3.7 * alpha - size) / 2.7, 0, alpha)


@pytest.mark.parametrize("solver", ["active_set", "cd"])
@pytest.mark.parametrize("penalty", ["mcp", "scad"])
def test_orthogonal_columns_follow_the_thresholding_rules(cube, penalty, solver):
    truth, alphas = np.array([4, -2, 1.0]), np.array([[5, 3, 1.5, 0.8, 0.6, 0.1, 0]]).T
    size, soft = np.abs(truth), np.maximum(np.abs(truth) - alphas, 0)
    shrunk = soft * 1.5 if penalty == "mcp" else np.where(size <= 2 * alphas, soft, (2.7 * size - 3.7 * alphas) / 1.7)
    path = riata.fit_path(cube * [1, 10, 0.1], cube @ truth, alphas=alphas[:, 0], penalty=penalty, solver=solver)
    assert_allclose(path.standardized_coefs, np.sign(truth) * np.minimum(shrunk, size), atol=1e-7)


@pytest.mark.parametrize("penalty", ["mcp", "scad"])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(("rows", "columns", "storage"), [(200, 12, np.asarray), (150, 400, sparse.csc_array)])
def test_each_fit_is_stationary(interpreted_loop, simulate, penalty, family, rows, columns, storage):
    X, y = simulate(rows, columns, family, density=0.5)
    X, factors = X * np.linspace(0.5, 2, columns), np.linspace(0.5, 2, columns)
    options = {"penalty": penalty, "standardize": False, "n_alphas": 30, "alpha_min_ratio": 0.05}
    path = riata.fit_path(storage(X), y, family, 0.8, penalty_factor=factors, **options)
    for alpha, coefs, level in zip(path.alphas, path.coefs, path.intercepts, strict=True):
        predictor = X @ coefs + level
        errors = (expit(predictor) if family == "binomial" else predictor) - y
        smooth = errors @ X / rows + 0.2 * alpha * factors * coefs
        kinks = slope(penalty, np.abs(coefs), 0.8 * alpha * factors)
        assert np.where(coefs, np.abs(smooth + kinks * np.sign(coefs)), np.abs(smooth) - kinks).max() < 0.01 * alpha


@pytest.mark.parametrize("solver", ["active_set", "cd"])
def test_a_coefficient_in_use_leaves_its_local_optimum_for_a_lower_one(cube, solver):
    # With curvature 1/4 and slope g at 0, the optimum 4 (g - 1) lasts until g = 1.25, but 4 g is lower from 1.0875.
    y = cube @ [2.1, 2.4, 0]
    path = riata.fit_path(cube / 2, y, alphas=1, penalty="scad", gamma=3.7, standardize=False, solver=solver)
    assert_allclose(path.coefs[0], [0.2, 4.8, 0], atol=1e-6)


def test_an_estimator_ends_where_the_path_leads(simulate):
    X, y = simulate(40, 30, shared=3)
    path = riata.fit_path(X, y, penalty="mcp", gamma=1.5)
    assert_allclose(riata.Lasso(path.alphas[45], penalty="mcp", gamma=1.5).fit(X, y).coef_, path.coefs[45], atol=1e-6)


def test_the_tuned_fit_is_least_squares_on_its_large_coefficients(simulate):
    X, y = simulate(2000, 12)
    model = riata.LassoCV(penalty="scad").fit(X, y)
    rest = y - X[:, 3:] @ model.coef_[3:]
    assert_allclose(model.coef_[:3], riata.LinearRegression().fit(X[:, :3], rest).coef_, atol=1e-6)
    assert np.abs(model.coef_[3:]).max() < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": "l1"}, "one of 'lasso', 'mcp', 'scad'"),
        ({"penalty": "mcp", "gamma": 1}, "above 1"),
        ({"penalty": "scad", "gamma": 2}, "above 2"),
        ({"gamma": 0.5}, "relax=1 - gamma"),
    ],
)
def test_bad_options_are_refused(cube, options, message):
    with pytest.raises(InputError, match=message):
        riata.fit_path(cube, np.arange(8), **options)


def test_a_logistic_coefficient_leaves_zero_for_a_lower_optimum_before_its_slope_reaches_the_kink():
    x = np.repeat([-1.0, 1], 100)
    y = np.r_[np.arange(100) < 15, np.arange(100) < 85]
    # The slope at zero is 0.35. Unpenalised, the loss falls by 0.270, for a level penalty of 1.5 alpha² = 0.205.
    path = riata.fit_path(x[:, None], y, "binomial", alphas=0.37, penalty="mcp", gamma=3)
    assert_allclose(path.coefs[0], np.log(85 / 15), atol=1e-4)
