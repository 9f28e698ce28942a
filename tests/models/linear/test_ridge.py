import pickle
from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import KFold, cross_val_score

from riata import InputError, LinearRegression, Ridge, RidgeCV, fit_path
from riata.models.linear.paths import ridge_path


def exact_least_squares(X, y):
    """Gauss-Jordan elimination on the normal equations, in fractions."""
    rows = np.array([[Fraction(value) for value in row] for row in np.column_stack([np.ones(len(y)), X, y])])
    system = rows[:, :-1].T @ rows
    for k in range(len(system)):
        system[k] /= system[k, k]
        for other in set(range(len(system))) - {k}:
            system[other] -= system[other, k] * system[k]
    return system[:, -1].astype(float)


@given(
    seed=st.integers(0, 10_000),
    shape=st.sampled_from([(40, 6), (20, 90), (30, 30)]),
    solver=st.sampled_from(["auto", "spectral", "dual", "cg"]),
    storage=st.sampled_from([np.array, sparse.csr_array, sparse.csc_array]),
    intercept=st.booleans(),
)
def test_every_solver_matches_scikit_learn(simulate, seed, shape, solver, storage, intercept):
    X, y = simulate(*shape, seed=seed, density=0.5)
    targets, weights = np.column_stack([y, y**2]), np.random.default_rng(seed).integers(0, 4, len(y)) / 2
    ours = Ridge(2, standardize=False, solver=solver, fit_intercept=intercept).fit(storage(X), targets, weights)
    theirs = linear_model.Ridge(2, fit_intercept=intercept).fit(X, targets, weights)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-6)


def test_raw_wdbc_is_one_model_dense_or_sparse():
    X, y = load_breast_cancer(return_X_y=True)
    for stored in (X, sparse.csr_array(X)):
        assert Ridge(1, standardize=False).fit(stored, y).score(X, y) == pytest.approx(0.7454, abs=5e-5)


def test_units_do_not_decide_the_rank(cube):
    model = LinearRegression().fit(cube[:, :2] * [1e7, 1], cube[:, 0] + cube[:, 1])
    np.testing.assert_allclose(model.coef_, [1e-7, 1])


def test_a_polynomial_of_degree_ten_keeps_its_digits():
    random = np.random.default_rng(0)
    x = random.uniform(-8.8, -3.1, 82)
    X, y = x[:, None] ** np.arange(1, 11), np.tanh(x + 6) + 0.003 * random.normal(size=82)
    model = LinearRegression().fit(X, y)
    assert model.rank_ == 10
    np.testing.assert_allclose([model.intercept_, *model.coef_], exact_least_squares(X, y), rtol=1e-5)


def test_longley_with_interactions_at_alpha_zero():
    table = sm.datasets.longley.load_pandas().data
    gnp, people, year, y = table.GNP / 1000, table.POP / 1000, table.YEAR, table.TOTEMP / 1000
    X = np.column_stack([gnp, people, year, gnp * people, gnp * year, people * year])
    expected = exact_least_squares(X, y)
    assert expected[1] == pytest.approx(-20.73, abs=0.005)
    for coefs in (Ridge(0).fit(X, y).coef_, LinearRegression().fit(X, y).coef_, fit_path(X, y, alphas=[0]).coefs[0]):
        np.testing.assert_allclose(coefs, expected[1:], rtol=1e-8)


@pytest.mark.parametrize("shape", [(30, 5), (20, 40), (20, 100)])
@pytest.mark.parametrize("shift", [0, 1e9])
def test_dependent_columns_get_the_shortest_solution(simulate, shape, shift):
    X, y = simulate(*shape)
    X = np.column_stack([X, X[:, 0] + 2 * X[:, 1]])
    expected = np.linalg.pinv(X - X.mean(axis=0), rcond=1e-10) @ y
    np.testing.assert_allclose(LinearRegression(standardize=False).fit(X + shift, y).coef_, expected, atol=1e-5)


def test_least_squares_inference_matches_statsmodels(simulate):
    X, y = simulate(50, 4)
    weights = np.linspace(0.5, 2, 50)
    ours, theirs = LinearRegression().fit(X, y, weights), sm.WLS(y, sm.add_constant(X), weights).fit()
    np.testing.assert_allclose(
        ours.summary()[["coef", "std_error", "p_value"]].T, [theirs.params, theirs.bse, theirs.pvalues]
    )
    np.testing.assert_allclose(ours.covariance_, theirs.cov_params()[1:, 1:])
    assert (ours.df_, ours.noise_variance_) == (4, pytest.approx(theirs.scale))


@pytest.mark.parametrize(
    ("shape", "solver"), [((50, 6), "auto"), ((25, 80), "auto"), ((50, 6), "cg"), ((25, 80), "cg")]
)
def test_ridge_inference_follows_the_definitions(simulate, shape, solver):
    X, y = simulate(*shape)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    smoother = np.linalg.solve(Z.T @ Z + 7 * np.eye(shape[1]), Z.T)
    rest = np.eye(len(y)) - Z @ smoother - 1 / len(y)
    noise = ((rest @ y) ** 2).sum() / (rest**2).sum()
    model = pickle.loads(pickle.dumps(Ridge(7, solver=solver).fit(X, y)))
    assert (model.df_, model.noise_variance_) == pytest.approx((np.trace(Z @ smoother), noise))
    np.testing.assert_allclose(model.standard_errors_, np.sqrt(noise * (smoother**2).sum(axis=1)) / X.std(axis=0))
    assert "p_value" not in model.summary()


def test_wide_inference_notices_that_x_was_changed(simulate):
    X, y = simulate(20, 100)
    model = Ridge().fit(X, y)
    X *= 2
    with pytest.raises(InputError, match="changed"):
        model.summary()


@pytest.mark.parametrize("shape", [(25, 4), (15, 80), (15, 30)])
@pytest.mark.parametrize("intercept", [True, False])
def test_leave_one_out_is_exact(simulate, shape, intercept):
    X, y = simulate(*shape)
    alphas, weights = [100, 1, 0.01], np.linspace(0, 2, len(y))
    expected = np.zeros(3)
    for k, alpha in enumerate(alphas):
        for row in range(len(y)):
            others = np.arange(len(y)) != row
            fit = linear_model.Ridge(alpha, fit_intercept=intercept).fit(X[others], y[others], weights[others])
            expected[k] += weights[row] * (fit.predict(X[[row]])[0] - y[row]) ** 2 / weights.sum()
    model = RidgeCV(alphas, standardize=False, fit_intercept=intercept).fit(X, y, weights)
    np.testing.assert_allclose(model.cv_loss_, expected, rtol=1e-7)


def test_gcv_and_folds(simulate):
    X, y = simulate(40, 8)
    fit = Ridge(5).fit(X, y)
    expected = ((y - fit.predict(X)) ** 2).mean() / (1 - (fit.df_ + 1) / 40) ** 2
    assert RidgeCV([5], criterion="gcv").fit(X, y).cv_loss_[0] == pytest.approx(expected)
    by_folds = cross_val_score(Ridge(5), X, y, cv=KFold(4), scoring="neg_mean_squared_error").mean()
    assert RidgeCV([5], cv=KFold(4)).fit(X, y).best_score_ == pytest.approx(by_folds)


def test_the_default_grid_holds_the_optimum():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(50, 20)), random.normal(size=50)
    assert 35 < RidgeCV().fit(X, y).alpha_ < 70
    units = RidgeCV(standardize=False).fit(X * 1e5, y).alpha_ / 1e10
    assert 35 < units < 70


@pytest.mark.parametrize("shape", [(50, 6), (25, 80)])
def test_the_trace_is_on_ridges_scale(simulate, shape):
    X, y = simulate(*shape)
    path = ridge_path(X, y)
    np.testing.assert_allclose(path.coefs[40], Ridge(path.alphas[40]).fit(X, y).coef_, atol=1e-10)


@pytest.mark.parametrize("shape", [(50, 6), (20, 70)])
@pytest.mark.parametrize("unit", [1e8, 1e12])
def test_one_huge_column_is_as_good_as_unpenalised(simulate, shape, unit):
    X, y = simulate(*shape)
    factors, units = np.arange(shape[1]) != 1, np.where(np.arange(shape[1]) == 1, unit, 1)
    centered = X - X.mean(axis=0)
    smoother = np.linalg.solve(centered.T @ centered + np.diag(2.0 * factors), centered.T)
    model, path = Ridge(2, standardize=False).fit(X * units, y), ridge_path(X * units, y, [2], standardize=False)
    others = RidgeCV([2], standardize=False), Ridge(2, standardize=False, solver="cg")
    for coefs in (model.coef_, path.coefs[0], *(other.fit(X * units, y).coef_ for other in others)):
        np.testing.assert_allclose(coefs * units, smoother @ y, atol=1e-8)
    assert model.df_ == pytest.approx(np.trace(centered @ smoother))
    np.testing.assert_allclose(model.standard_errors_ * units, np.sqrt(model.noise_variance_ * (smoother**2).sum(1)))


def test_gcv_on_wide_data_has_its_limit_at_zero(simulate):
    losses = RidgeCV([1e-7, 0], criterion="gcv").fit(*simulate(30, 100)).cv_loss_
    assert losses[1] == pytest.approx(losses[0], rel=1e-6)


def test_least_squares_uses_a_column_of_ones(simulate):
    X, y = simulate(40, 3)
    ones = np.column_stack([np.ones(40), X])
    np.testing.assert_allclose(
        LinearRegression(fit_intercept=False).fit(ones, y + 5).coef_, exact_least_squares(X, y + 5)
    )


def test_slow_iterations_give_way_to_a_direct_solver(simulate):
    X, y = simulate(300, 80, density=0.2)
    X *= np.geomspace(1e-4, 1e4, 80)
    model = LinearRegression(standardize=False, solver="cg").fit(sparse.csr_array(X), y)
    np.testing.assert_allclose(model.coef_, LinearRegression().fit(X, y).coef_, rtol=1e-7)
