"""Every way to ridge, against the normal equations."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from riata.linear.design.base import design_of
from riata.linear.ridge import qr, validation
from riata.linear.ridge.inference import Inference
from riata.linear.ridge.solver import RidgeSolver
from riata.linear.ridge.spectrum import Spectrum, residual_df, shrinkage
from riata.linear.settings import Settings

rng = np.random.default_rng(0)
X, Y, WEIGHTS = rng.normal(3, 1, (24, 5)), rng.normal(size=(2, 24)), rng.uniform(0.5, 2, 24)
ALPHAS, SETTINGS = np.array([30, 0.5]), replace(Settings.plain(5), standardize=False)
WITH_ONES = np.column_stack([X, np.ones(24)])


def estimator(alpha, weights=WEIGHTS):
    """The matrix that takes y to the coefficients and the intercept."""
    return np.linalg.solve(WITH_ONES.T * weights @ WITH_ONES + np.diag([alpha] * 5 + [0]), WITH_ONES.T * weights)


def moments(weights=WEIGHTS, table=X):
    return design_of(table).moments(Y, weights).pooled()


def from_triangle(table):
    whole = moments(table=table)
    halves = [slice(12), slice(12, 24)]
    parts = [
        qr.centered_triangle(design_of(table[rows]), Y[:, rows].copy(), WEIGHTS[rows], whole.mean) for rows in halves
    ]
    return RidgeSolver.of_triangle(qr.joined(*parts), whole, 24, SETTINGS)


@pytest.mark.parametrize("way", ["spectral", "dual", "cg", "moments", "triangle"])
def test_coefficients_and_their_errors(way):
    if way == "moments":
        ridge = RidgeSolver.of_moments(moments(), 24, SETTINGS)
    else:
        ridge = from_triangle(X) if way == "triangle" else RidgeSolver(design_of(X), Y, WEIGHTS, SETTINGS, way)
    expected = np.array([Y @ estimator(alpha).T for alpha in ALPHAS])
    assert_allclose(ridge.path(ALPHAS), expected[:, :, :-1], atol=1e-9)
    assert_allclose(ridge.solve(0.5), expected[1, :, :-1], atol=1e-9)
    assert_allclose(ridge.intercepts(ridge.solve(0.5)), expected[1, :, -1], atol=1e-8)
    left = np.eye(24) - WITH_ONES @ estimator(0.5)
    noise = (Y @ left.T) ** 2 @ WEIGHTS / np.trace(left @ left)
    variances = np.outer(noise, estimator(0.5) ** 2 @ (1 / WEIGHTS))
    assert_allclose(Inference(ridge, 0.5, None).standard_errors, np.sqrt(variances[:, :-1]))


def test_a_triangle_keeps_the_digits_that_moments_lose():
    close = X.copy()
    close[:, 1] = X[:, 0] + 1e-7 * X[:, 1]
    roots = np.sqrt(WEIGHTS)[:, None]
    expected = np.linalg.lstsq(np.column_stack([close, np.ones(24)]) * roots, Y.T * roots)[0][:-1].T
    assert RidgeSolver.of_moments(moments(table=close), 24, SETTINGS).needs_rows(0.0)
    assert not RidgeSolver.of_moments(moments(), 24, SETTINGS).needs_rows(0.0)
    assert_allclose(from_triangle(close).solve(0.0), expected, rtol=1e-5)


def squared_errors(alpha, test):
    return (Y - Y @ (WITH_ONES @ estimator(alpha, WEIGHTS * ~test)).T) ** 2 @ (WEIGHTS * test)


def test_leave_one_out_equals_refitting():
    expected = [sum(squared_errors(alpha, row) for row in np.eye(24, dtype=bool)) / WEIGHTS.sum() for alpha in ALPHAS]
    for way in ("spectral", "dual"):
        assert_allclose(
            validation.leave_one_out(RidgeSolver(design_of(X), Y, WEIGHTS, SETTINGS, way), ALPHAS), expected
        )
    ridge = RidgeSolver.of_moments(moments(), 24, SETTINGS)
    batches = [ridge.with_rows(design_of(X[rows]), Y[:, rows], WEIGHTS[rows]) for rows in (slice(9), slice(9, 24))]
    assert_allclose(sum(validation.leave_one_out(part, ALPHAS, ridge.spectrum(ALPHAS)) for part in batches), expected)


def test_held_out_errors_from_rows_and_from_moments():
    test, ridge = np.arange(24) % 3 == 0, RidgeSolver(design_of(X), Y, WEIGHTS, SETTINGS, "auto")
    expected = [squared_errors(alpha, test).mean() for alpha in ALPHAS]
    assert_allclose(validation.held_out(ridge, ALPHAS, np.flatnonzero(~test), np.flatnonzero(test))[0], expected)
    found = validation.held_out_moments(SETTINGS, ALPHAS, moments(WEIGHTS * ~test), moments(WEIGHTS * test))
    assert_allclose(found[0], expected)


def test_a_dependent_direction_gets_no_weight_and_no_degree_of_freedom():
    table = np.column_stack([X, X[:, 0] + X[:, 1]])
    spectrum, zero = Spectrum.of_products(table.T @ table, Y @ table, (Y**2).sum(axis=1)), np.zeros(1)
    assert_allclose(spectrum.coefs(zero)[0], Y @ np.linalg.pinv(table).T)
    assert residual_df(spectrum.values, zero, 24) == 19
    assert_allclose(shrinkage(np.array([1.0, 0.0]), np.array([1e-30])), [[1e-30, 1]])
