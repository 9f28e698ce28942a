from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from riata.linear.penalties.elastic_net import ElasticNet
from riata.linear.penalties.penalty import entry_alphas, kkt_violations
from riata.linear.penalties.registry import penalty_of
from riata.linear.settings import Settings, scaling_of


def violation(penalty, alpha, point, gradient):
    kkt_violations(
        penalty, np.array([alpha]), np.array([point], float), np.array([gradient], float), out := np.empty(1)
    )
    return out[0]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(-3, 3), st.floats(-5, 5), st.floats(0.1, 3), st.floats(0, 2), st.floats(0, 2), st.floats(-2, 0))
def test_prox_is_the_minimum_and_violates_nothing(value, slope, curvature, l1, l2, lower):
    penalty = ElasticNet(*np.array([[l1], [l2], [lower], [1.5], [1.0]]), 100.0)
    found, grid = penalty.prox(0, 0.7, value, slope, curvature), np.linspace(lower, 1.5, 201)

    def objective(b):
        return slope * (b - value) + curvature * (b - value) ** 2 / 2 + penalty.value(0.7, np.array([b]))

    assert lower <= found <= 1.5
    assert objective(found) <= min(map(objective, grid)) + 1e-12
    assert violation(penalty, 0.7, [found], [slope + curvature * (found - value)]) < 1e-12


def test_a_violation_is_a_share_of_alpha(elastic_net):
    assert violation(elastic_net(2), 2.0, [0, 0], [1.9, -3]) == pytest.approx(0.5)
    assert violation(elastic_net(2, l2=1), 2.0, [1, 0], [-4.2, 0]) == pytest.approx(0.1)
    assert violation(elastic_net(2, upper=0), 2.0, [0, 0], [1.9, -3]) == 0


def test_entry_alphas_heed_weights_and_bounds(elastic_net):
    penalty = elastic_net(4, l1=[1, 2, 1, 0], lower=[-np.inf, -np.inf, 0, -np.inf])
    assert_allclose(entry_alphas(penalty, np.array([3.0, -3, 3, 3])), [3, 1.5, 0, 0])


def test_it_falls_on_the_users_scale_and_spares_the_intercept():
    chosen = replace(Settings.plain(3), factors=np.array([1, 2, np.inf]), l1_ratio=0.25, standardize=False)
    deviations, coefs = np.array([2.0, 5.0, 1.0]), np.array([0.3, -0.2, 0.0])
    penalty = penalty_of(scaling_of(np.ones(3), deviations**2, chosen), chosen, 1.0)
    expected = [1, 2, 0] @ (0.25 * np.abs(coefs) + 0.75 * coefs**2 / 2)
    assert penalty.value(3.0, np.append(coefs * deviations, 9.0)) == pytest.approx(3 * expected)
    left_out = penalty.restricted(np.array([2]))
    assert left_out.lower == left_out.upper == 0
