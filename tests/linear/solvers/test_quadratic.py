"""The active-set method and coordinate descent, against closed forms and the optimality conditions."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from riata.linear.design.base import design_of
from riata.linear.settings import Settings
from riata.linear.solvers.hessians import on_columns
from riata.linear.solvers.quadratic import Quadratic
from riata.linear.solvers.subproblems import LINEAR, QUADRATIC, Subproblems
from riata.linear.solvers.warm_start import WarmStart

SOLVERS = ["active_set", "cd"]


def exact(solver):
    return replace(Settings.plain(1), solver=solver, tol=1e-11)


def follow(quadratic, penalty, alphas, gradient):
    zero = np.zeros(len(gradient))
    return quadratic.follow(penalty, np.array(alphas), zero, gradient, WarmStart.at(np.inf, zero))[0]


def assert_optimal(penalty, alpha, point, gradient):
    """A point is optimal if a proximal gradient step leaves it where it is."""
    free = point - gradient - alpha * penalty.l2 * point
    shrunk = np.sign(free) * np.maximum(np.abs(free) - alpha * penalty.l1, 0)
    assert_allclose(np.clip(shrunk, penalty.lower, penalty.upper), point, atol=1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_identity_gives_soft_thresholding(elastic_net, solver):
    penalty = elastic_net(4, l2=1, upper=[np.inf, np.inf, np.inf, 0.5])
    points = follow(Quadratic.of(np.eye(4), exact(solver)), penalty, [1.0], -np.array([3, -2, 0.5, 4]))
    assert_allclose(points[0], [1, -0.5, 0, 0.5])


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("seed", range(4))
def test_each_subproblem_is_solved_from_its_own_origin_and_scale(elastic_net, solver, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 12)) + rng.normal(size=(40, 1))
    gram = X.T @ X / 40
    penalty = elastic_net(12, rng.choice([0, 1, 2], 12), rng.choice([0, 0.5], 12), rng.choice([-np.inf, -0.2, 0], 12))
    problems = Subproblems(
        np.array([1, 0.3, 0.01]), np.array([1, 4, 0.25]), rng.random((3, 12)), rng.normal(size=(3, 12))
    )
    points, report = Quadratic.of(gram, exact(solver)).step(penalty, problems, np.arange(3))
    for fit, (alpha, scale, origin, gradient) in enumerate(zip(*problems, strict=True)):
        step = points[fit] - origin
        assert_optimal(penalty, alpha, points[fit], gradient + scale * gram @ step)
        assert_allclose(report[[LINEAR, QUADRATIC], fit], [gradient @ step, step @ gram @ step])


def test_the_active_set_copes_with_copies_and_more_columns_than_rows(elastic_net):
    rng = np.random.default_rng(0)
    X, y, alphas = rng.normal(size=(10, 20)).repeat(2, axis=1), rng.normal(size=10), np.geomspace(3, 1e-3, 15)
    points = follow(Quadratic.of(X.T @ X, exact("active_set")), elastic_net(40), alphas, -y @ X)
    for alpha, point in zip(alphas, points, strict=True):
        assert_optimal(elastic_net(40), alpha, point, (X @ point - y) @ X)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csc_array])
def test_descent_on_the_columns_solves_the_same_quadratic(elastic_net, storage):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(50, 6)) * (rng.random((50, 6)) < 0.5), rng.random(50) / 25
    center, factor, gradient = rng.normal(size=6), rng.uniform(0.5, 2, 6), rng.normal(size=7)
    Z, penalty = np.column_stack([(X - center) * factor, np.ones(50)]), elastic_net(7, l1=[1] * 6 + [0])
    columns = design_of(storage(X)).standardized(center, factor).compressed().with_ones()
    hessian = on_columns(columns, np.zeros(7, np.int64), weights[None], np.empty((0, 50)))
    (point,) = follow(Quadratic(hessian, exact("cd")), penalty, [0.3], gradient)
    assert_optimal(penalty, 0.3, point, gradient + Z.T @ (weights * (Z @ point)))


def test_a_warm_start_extrapolates_in_log_alpha_and_stops_at_zero_and_the_bounds(elastic_net):
    start = WarmStart.at(4.0, np.array([1.0, 3.0, 1.0])).then(2.0, np.array([2.0, 1.0, 2.0]))
    assert_allclose(start.guess(1.0, elastic_net(3, upper=[np.inf, np.inf, 2.5])), [3, 0, 2.5])
