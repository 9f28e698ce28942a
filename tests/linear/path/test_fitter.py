import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from sklearn.linear_model import lasso_path

from riata.linear.design import rows as passes
from riata.linear.families.poisson import Poisson
from riata.linear.path.fitter import Fitter
from riata.linear.path.validation import held_out_loss


def table(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, X[:, :3] @ [1, -0.5, 0.25] + rng.normal(size=rows)


@pytest.mark.parametrize("by_moments", [False, True])
def test_screening_and_covariance_updates_give_scikit_learns_lasso(fitter, by_moments):
    X, y = table(60, 300)
    fit = fitter(X, y, standardize=False)
    fit = Fitter(passes.moments(fit.sample), fit.settings) if by_moments else fit
    alphas, coefs, _ = lasso_path(X - X.mean(axis=0), y - y.mean(), alphas=20, eps=0.05, tol=1e-13, max_iter=100_000)
    assert_allclose(fit.grid(20, 0.05), alphas)
    assert_allclose(fit.solve(alphas).dense_coefs()[:, 0], coefs.T, atol=1e-7)


def test_with_offsets_the_null_deviance_has_its_intercept_fitted(fitter):
    X, y = table(200, 4)
    y, offset = (y > 1).astype(float), 3 * X[:, 3]

    def loss(predictor):
        return np.mean(np.logaddexp(0, predictor + offset) - y * (predictor + offset))

    solution = fitter(X, y, "binomial", offset=offset, tol=1e-13).solve(np.array([10, 0.01]))
    fitted = loss(X @ solution.dense_coefs()[1, 0] + solution.intercepts[1])
    assert_allclose(solution.explained, [0, 1 - fitted / minimize_scalar(loss).fun], atol=1e-6)


def test_a_loss_that_is_no_sum_over_rows_is_never_cut_into_parts(fitter, monkeypatch):
    X, y = table(200, 4)
    counts, alphas = np.floor(np.exp(y / 2)), np.array([0.1, 0.01])
    fit = fitter(X, counts, "poisson")
    expected = fit.solve(alphas)
    deviance = held_out_loss(fit.sample, expected)[0]
    monkeypatch.setattr(Poisson, "row_separable", False)
    monkeypatch.delattr("riata.linear.design.tiles.evaluate")
    monkeypatch.delattr("riata.linear.design.rows.predictors_of")
    monkeypatch.setattr("riata.linear.solvers.compiled_set._ONE_THREAD", 0)
    assert_allclose(fitter(X, counts, "poisson").solve(alphas).coefs, expected.coefs, atol=1e-7)
    assert_allclose(held_out_loss(fit.sample, expected)[0], deviance)


def test_a_family_without_an_intercept_gets_centred_columns_and_none(fitter, monkeypatch):
    X, y = table(200, 4)
    counts, alphas = np.floor(np.exp(y / 2)), np.array([0.1, 0.01])
    expected = fitter(X - X.mean(axis=0), counts, "poisson", fit_intercept=False).solve(alphas)
    monkeypatch.setattr(Poisson, "has_intercept", False)
    found = fitter(X + 5, counts, "poisson").solve(alphas)
    assert not found.levels.any()
    assert_allclose(found.coefs, expected.coefs, atol=1e-5)
