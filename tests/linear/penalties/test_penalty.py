"""The solvers need nothing of a penalty but its methods. One that is not convex shows that."""

from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

from riata.linear.design import rows as passes
from riata.linear.path.fitter import Fitter
from riata.linear.penalties.elastic_net import ElasticNet
from riata.linear.penalties.penalty import Penalty, descent_rate, violation_scale
from riata.linear.penalties.registry import PENALTIES

GAMMA = 3.0


class Fields(NamedTuple):
    factors: np.ndarray
    zeros: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    unit: np.ndarray
    gradient_scale: float


class MinimaxConcave(Fields, Penalty):
    """Without bounds, and for curvatures above 1 / GAMMA. After an edit here, rename it: its kernels are cached."""

    @classmethod
    def of(cls, variables, settings, gradient_scale):
        factors, _, lower, upper, unit = variables
        return cls(factors, np.zeros(len(factors)), lower, upper, unit, gradient_scale)

    def is_penalized(self, j):
        return self.factors[j] > 0

    has_kink = is_penalized

    def value(self, alpha, point):
        total = 0.0
        for j in range(len(point)):
            size = min(abs(point[j]), GAMMA * alpha * self.factors[j])
            total += alpha * self.factors[j] * size - size**2 / (2 * GAMMA)
        return total

    def prox(self, j, alpha, value, slope, curvature):
        free, threshold = curvature * value - slope, alpha * self.factors[j]
        if abs(free) >= GAMMA * threshold * curvature:
            return free / curvature
        return np.sign(free) * max(abs(free) - threshold, 0.0) / (curvature - 1 / GAMMA)

    def coordinate_violation(self, j, alpha, value, slope):
        kink = max(alpha * self.factors[j] - abs(value) / GAMMA, 0.0)
        rate = descent_rate(value, slope, kink, self.lower[j], self.upper[j])
        return abs(rate) / violation_scale(self.unit[j], alpha, self.gradient_scale)

    def entry_alpha(self, j, gradient):
        return abs(gradient[j]) / self.factors[j] if self.factors[j] > 0 else 0.0

    def as_weighted_l1(self, alpha, point, scratch):
        for j in range(len(point)):
            scratch[j] = max(self.factors[j] - abs(point[j]) / (GAMMA * alpha), 0.0)
        return ElasticNet(scratch, self.zeros, self.lower, self.upper, self.unit, self.gradient_scale)


@pytest.mark.parametrize("solver", ["active_set", "cd"])
def test_orthogonal_columns_are_firmly_thresholded(fitter, monkeypatch, solver):
    monkeypatch.setitem(PENALTIES, "minimax_concave", MinimaxConcave)
    X = np.linalg.qr(np.column_stack([np.ones(50), np.random.default_rng(0).normal(size=(50, 5))]))[0][:, 1:] * 50**0.5
    truth = np.array([4, -2, 1, -0.5, 0.1])
    fit = fitter(X, 3 + X @ truth, penalty="minimax_concave", solver=solver)
    fit = Fitter(passes.moments(fit.sample), fit.settings)
    alphas = fit.grid(12, 0.01)
    shrunk = np.maximum(np.abs(truth) - alphas[:, None], 0) / (1 - 1 / GAMMA)
    assert alphas[0] == pytest.approx(4)
    assert_allclose(
        fit.solve(alphas).dense_coefs()[:, 0], np.sign(truth) * np.minimum(shrunk, np.abs(truth)), atol=1e-7
    )
