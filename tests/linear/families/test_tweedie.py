import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import GammaRegressor, TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

from riata.errors import InputError
from riata.linear.families.registry import family_named
from riata.linear.path.validation import cross_validate, folds_of_rows

POWERS = [1.0, 1.1, 1.5, 1.9, 2.0, 2.5, 3.0]


def amounts(power, rows=300, columns=8, shape=2.0):
    """X, y, weights and offsets. Below power 2 about a third of y is zero."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)) * (rng.random((rows, columns)) < 0.4)
    offset = rng.normal(0, 0.3, rows)
    y = rng.gamma(shape, np.exp(1 + X[:, :3] @ [0.6, -0.4, 0.3] + offset) / shape)
    return X, y * (rng.random(rows) < (0.65 if power < 2 else 1)), rng.uniform(0.5, 2, rows), offset


def worst_violation(solution, X, y, weights, offset, power, l1_ratio=1.0):
    """Of the optimality conditions without standardising, as a share of alpha."""
    coefs, alphas = solution.dense_coefs()[:, 0], solution.alphas[:, None]
    mean = np.exp(coefs @ X.T + solution.intercepts + offset)
    residuals = weights / weights.sum() * mean ** (1 - power) * (mean - y)
    slopes = (residuals @ X + alphas * (1 - l1_ratio) * coefs) / alphas
    errors = np.where(coefs == 0, np.abs(slopes) - l1_ratio, np.abs(slopes + l1_ratio * np.sign(coefs)))
    return max(errors.max(), np.abs(residuals.sum(axis=1) / solution.alphas).max())


@pytest.mark.parametrize("power", POWERS)
@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_array])
def test_a_path_is_optimal(fitter, power, storage):
    X, y, weights, offset = amounts(power)
    fit = fitter(storage(X), y, "tweedie", power, weights, offset, l1_ratio=0.7, standardize=False)
    solution = fit.solve(fit.grid(30))
    assert worst_violation(solution, X, y, weights, offset, power, 0.7) < 5e-3
    assert not solution.coefs[0].any() and solution.coefs[1].any()
    assert solution.explained[0] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("power", "shape"), [(1.5, 2.0), (2.0, 2.0), (2.0, 0.2), (3.0, 2.0)])
def test_a_wide_path_is_optimal(fitter, power, shape):
    X, y, weights, offset = amounts(power, 80, 400, shape)
    fit = fitter(X, y, "tweedie", power, weights, offset, standardize=False)
    assert worst_violation(fit.solve(fit.grid(40)), X, y, weights, offset, power) < 5e-3


@pytest.mark.parametrize("power", POWERS)
@pytest.mark.parametrize("alpha", [0.0, 0.1])
def test_ridge_is_scikit_learns(fitter, power, alpha):
    X, y, weights, _ = amounts(power)
    solution = fitter(X, y, "tweedie", power, weights, l1_ratio=0.0, standardize=False).solve(np.array([alpha]))
    peer = TweedieRegressor(power=power, alpha=alpha, link="log", tol=1e-11, max_iter=1000).fit(X, y, weights)
    assert_allclose(solution.dense_coefs()[0, 0], peer.coef_, atol=2e-6)
    assert solution.intercepts[0, 0] == pytest.approx(peer.intercept_, abs=2e-6)
    assert solution.explained[0] == pytest.approx(peer.score(X, y, weights), abs=1e-7)


def test_gamma_is_scikit_learns(fitter):
    X, y, weights, _ = amounts(2)
    solution = fitter(X, y, "gamma", None, weights, l1_ratio=0.0, standardize=False).solve(np.array([0.05]))
    peer = GammaRegressor(alpha=0.05, solver="newton-cholesky", tol=1e-12).fit(X, y, weights)
    assert_allclose(solution.dense_coefs()[0, 0], peer.coef_, atol=1e-6)


# The intercept and the coefficients from glum 3.4.1, by power.
GLUM = {
    1.5: [0.61421859, 0.69352346, -0.44732306, 0.26359411, 0.0, -0.02024132],
    2.0: [1.04069748, 0.49021399, -0.3634264, 0.20410441, 0.0, -0.03737272],
    3.0: [1.03626206, 0.29756871, -0.24714235, 0.12653475, 0.0, 0.0],
}


@pytest.mark.parametrize("power", GLUM)
def test_the_elastic_net_is_glums(fitter, power):
    X, y, weights, offset = amounts(power, columns=5)
    solution = fitter(X, y, "tweedie", power, weights, offset, l1_ratio=0.5, standardize=False).solve(np.array([0.05]))
    assert_allclose(np.append(solution.intercepts, solution.dense_coefs()), GLUM[power], atol=1e-6)


@pytest.mark.parametrize("power", [1.0, 1.5, 2.0, 3.0])
@pytest.mark.parametrize("unit", [1e-60, 1e60])
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_the_unit_of_y_moves_only_the_intercept_and_the_grid(fitter, power, unit, l1_ratio):
    X, y, weights, _ = amounts(power)
    fits = [fitter(X, values, "tweedie", power, weights, l1_ratio=l1_ratio) for values in (y, y * unit)]
    plain, scaled = (fit.solve(fit.grid(20)) for fit in fits)
    assert_allclose(scaled.alphas, plain.alphas * unit ** (2 - power), rtol=1e-9)
    assert_allclose(scaled.dense_coefs(), plain.dense_coefs(), atol=1e-5)
    assert_allclose(scaled.intercepts, plain.intercepts + np.log(unit), atol=1e-5)
    assert_allclose(scaled.explained, plain.explained, atol=1e-6)


@pytest.mark.parametrize(("power", "near"), [(1.0, 1 + 1e-15), (1.0, 1 + 1e-7), (2.0, 2 + 1e-15), (2.0, 2 - 1e-7)])
def test_a_power_next_to_a_limit_fits_as_the_limit_does(fitter, power, near):
    X, y, _, _ = amounts(2)
    exact, close = (fitter(X, y, "tweedie", value).solve(np.array([0.1, 0.01])) for value in (power, near))
    assert_allclose(close.dense_coefs(), exact.dense_coefs(), atol=1e-5)
    assert_allclose(close.explained, exact.explained, atol=1e-5)


def test_cross_validation_gives_the_held_out_deviance(fitter):
    X, y, weights, offset = amounts(1.5)
    whole, alphas = fitter(X, y, "tweedie", 1.5, weights, offset), np.array([0.2, 0.02])
    splits = [(np.flatnonzero(np.arange(300) % 3 != fold), np.arange(fold, 300, 3)) for fold in range(3)]
    found = cross_validate(whole, folds_of_rows(whole.sample, splits), whole.settings, alphas, grow=False)
    for (train, test), losses in zip(splits, found.fold_losses, strict=True):
        fold = fitter(X[train], y[train], "tweedie", 1.5, weights[train], offset[train]).solve(alphas)
        means = np.exp(fold.dense_coefs()[:, 0] @ X[test].T + fold.intercepts + offset[test])
        expected = [mean_tweedie_deviance(y[test], mean, sample_weight=weights[test], power=1.5) for mean in means]
        assert_allclose(losses, expected, rtol=1e-6)


def test_a_level_with_only_zeros_has_no_finite_unpenalised_fit(fitter):
    X, y, _, _ = amounts(1.5)
    X[:, 4] = (y == 0) & (np.arange(len(y)) < 40)
    assert fitter(X, y, "tweedie").solve(np.zeros(1)).separating.tolist() == [4]


@pytest.mark.parametrize("power", [1.5, 2.0, 3.0])
def test_a_constant_y_gives_the_null_model(fitter, power):
    X = amounts(power)[0]
    fit = fitter(X, np.full(len(X), 7.0), "tweedie", power)
    solution = fit.solve(fit.grid(5))
    assert not solution.coefs.any() and solution.violations.max() < 5e-3
    assert_allclose(solution.intercepts, np.log(7))


@pytest.mark.parametrize("power", [0, 0.5, -1, np.nan, np.inf, "1.5", [1.5]])
def test_a_bad_power_is_refused(power):
    with pytest.raises(InputError, match="power must be one number, at least 1"):
        family_named("tweedie", power=power)


def test_a_bad_y_is_refused():
    tweedie, gamma = family_named("tweedie"), family_named("gamma")
    tweedie.check_values(np.array([0.0, 1.0]))
    with pytest.raises(InputError, match="cannot be negative, but has -2"):
        tweedie.check_values(np.array([1.0, -2.0]))
    with pytest.raises(InputError, match="zero throughout"):
        tweedie.check_total(0.0)
    with pytest.raises(InputError, match=r"y has zeros.*between 1 and 2"):
        gamma.check_values(np.array([0.0, 1.0]))
    with pytest.raises(InputError, match="use family='tweedie'"):
        family_named("gamma", power=1.5)
