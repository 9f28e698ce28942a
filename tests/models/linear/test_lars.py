from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_diabetes

from riata import InputError, LassoLars, fit_path, lars_path

ENTRIES = ["+bmi", "+s5", "+bp", "+s3", "+sex", "+s6", "+s1", "+s4", "+s2", "+age"]


@pytest.mark.parametrize(("method", "order"), [("lar", ENTRIES), ("lasso", [*ENTRIES, "-s3", "+s3"])])
def test_diabetes_follows_r_lars(method, order):
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    path = lars_path(X, y, method)
    assert path.order == order
    assert (len(path.alphas), path.cp.argmin()) == (len(order) + 1, 7)
    assert path.cp[7] == pytest.approx(8.877451, abs=1e-6)
    assert path.noise_variance == pytest.approx(2932.681637)
    np.testing.assert_allclose(path.explained, 1 - ((path.predict(X).T - y.to_numpy()) ** 2).mean(1) / y.var(ddof=0))
    assert np.count_nonzero(LassoLars(criterion="bic").fit(X, y).coef_) == 7


def test_ties_and_tiny_units(cube):
    np.testing.assert_allclose(LassoLars(0.1).fit(cube, cube.sum(axis=1)).coef_, 0.9)
    np.testing.assert_allclose(LassoLars(1e-9).fit(cube, cube @ [3, 2, 1] * 1e-8).coef_, [2.9e-8, 1.9e-8, 0.9e-8])
    assert lars_path(cube, cube.sum(axis=1)).alphas.tolist() == [1, 0]


@given(
    seed=st.integers(0, 10_000),
    shape=st.sampled_from([(8, 6), (12, 30), (40, 10), (25, 25)]),
    storage=st.sampled_from([np.array, sparse.csc_array]),
    standardize=st.booleans(),
)
def test_knots_and_the_lines_between_are_optimal_despite_ties_and_copies(breach, seed, shape, storage, standardize):
    random = np.random.default_rng(seed)
    X = random.integers(0, 2, shape).astype(float)
    X[:, -1], X[:, -2] = X[:, 0], 1 - X[:, 1]
    y = random.integers(0, 3, shape[0]) + X[:, 0]
    path = lars_path(storage(X), y, standardize=standardize)
    assert path.alphas[-1] == 0 and (np.diff(path.alphas) < 0).all()
    between = (path.alphas[1:] + path.alphas[:-1]) / 2
    if len(between):
        exact = fit_path(X, y, alphas=between, standardize=standardize)
        np.testing.assert_allclose([path.predict(X, alpha) for alpha in between], exact.predict(X).T, atol=1e-7)


def test_least_angle_keeps_the_active_correlations_level(simulate):
    X, y = simulate(30, 60)
    path = lars_path(X, y, "lar")
    correlations = np.abs((y[:, None] - path.predict(X)).T @ (X / X.std(axis=0))) / 30
    assert list(path.sizes) == list(range(30))
    np.testing.assert_allclose(correlations.max(axis=1), path.alphas, atol=1e-10)
    np.testing.assert_allclose((correlations - path.alphas[:, None])[path.coefs != 0], 0, atol=1e-10)


def test_a_criterion_on_wide_data_needs_the_noise(simulate):
    X, y = simulate(30, 60)
    with pytest.raises(InputError, match="noise_variance"):
        LassoLars(criterion="aic").fit(X, y)
    assert 0 < len(LassoLars(criterion="bic", noise_variance=0.8).fit(X, y).active_) < 15


def test_a_column_in_huge_units_does_not_hide_the_later_knots(simulate):
    X, y = simulate(50, 6)
    X[:, 1] *= 1e12
    expected = fit_path(X, y, alphas=[0.1], standardize=False).coefs[0]
    np.testing.assert_allclose(lars_path(X, y, standardize=False).at(0.1)[0], expected, rtol=1e-8)


@settings(max_examples=24)
@given(
    seed=st.integers(0, 10_000),
    rows=st.sampled_from([6, 40, 90]),
    binary=st.booleans(),
    storage=st.sampled_from([np.array, sparse.csr_array]),
    standardize=st.booleans(),
)
def test_no_column_of_a_wide_table_is_missed(breach, seed, rows, binary, storage, standardize):
    """Its knots are found among a few columns at a time."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 1500)) + random.normal(size=(rows, 1))
    X = (X > 0.5).astype(float) if binary else X * random.lognormal(size=1500)
    X[:, 1000:1100] = X[:, :100]
    y, weights = X[:, :5].sum(axis=1) + random.normal(size=rows), random.integers(1, 3, rows)
    path = lars_path(storage(X), y, standardize=standardize, sample_weight=weights)
    assert path.alphas[-1] == 0 and path.explained[-1] == pytest.approx(1)
    assert not path.coefs[:, 1000:1100].any()
    above_zero = {name: getattr(path, name)[:-1] for name in ("alphas", "coefs", "intercepts")}
    assert breach(replace(path, **above_zero), X, y, weights) < 1e-6
