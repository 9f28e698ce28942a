"""What holds for every family in the registry whose loss is a sum over rows."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics

from riata.errors import InputError
from riata.linear.families import elementary
from riata.linear.families.registry import FAMILIES, family_for_classes, family_named
from riata.linear.families.response import Response, loss_and_gradient

ROWS = 11
BY_ROW = [name for name, family in FAMILIES.items() if family.row_separable]
EVERY_FAMILY = [*map(family_named, BY_ROW), *(family_named("tweedie", power=power) for power in (1, 1.1, 2))]


@pytest.fixture(params=EVERY_FAMILY, ids=repr)
def response(request):
    family, rng = request.param, np.random.default_rng(0)
    classes = 3 if family == family_for_classes(3) else 2
    y = np.arange(ROWS) % classes if family.has_classes else rng.gamma(2, 1, ROWS)
    outputs = family.outputs(classes * family.has_classes)
    return Response.of(family, outputs, y, rng.uniform(0.5, 2, ROWS), rng.normal(size=(outputs, ROWS)))


@pytest.fixture
def predictor(response):
    return np.random.default_rng(1).normal(size=(response.outputs, ROWS))


def evaluate(response, predictor):
    losses, gradient = np.zeros(1), predictor.copy()
    loss_and_gradient(response, 0, ROWS, gradient, losses)
    return losses[0], gradient


def differences(response, predictor, place):
    step = np.zeros(predictor.shape)
    step[place] = 1e-5
    above, below = evaluate(response, predictor + step), evaluate(response, predictor - step)
    return [(high - low) / 2e-5 for high, low in zip(above, below, strict=True)]


def test_the_gradient_is_the_derivative_of_the_loss(response, predictor):
    expected = [differences(response, predictor, place)[0] for place in np.ndindex(predictor.shape)]
    assert_allclose(evaluate(response, predictor)[1].ravel(), expected, atol=1e-7)


def test_the_curvature_is_the_derivative_of_the_gradient(response, predictor):
    own, shared, _ = response.curvature(predictor.copy())
    for output, row in np.ndindex(predictor.shape):
        column = own[:, row] * ((np.arange(len(own)) == output) - (shared[output, row] if len(shared) else 0))
        assert_allclose(column, differences(response, predictor, (output, row))[1][:, row], atol=1e-7)


def test_the_deviance_is_scikit_learns(response, predictor):
    family, _, y, weights, offsets = response
    predicted = family.predict((predictor + offsets if offsets.size else predictor).T)
    if family.has_classes:
        expected = 2 * metrics.log_loss(y, predicted, sample_weight=weights)
    else:
        power = family.parameters.get("power", 0 if family.quadratic else 1)
        expected = metrics.mean_tweedie_deviance(y, predicted, sample_weight=weights, power=power)
    deviance = 2 * (evaluate(response, predictor)[0] - response.saturated_loss()) / weights.sum()
    assert deviance == pytest.approx(expected, rel=1e-12)


def test_the_link_of_the_mean_target_is_the_null_fit(response):
    family, outputs, y, weights, _ = response
    mean = family.targets(y, outputs) @ weights / weights.sum()
    predictor = np.repeat(family.link(mean)[:, None], ROWS, axis=1)
    assert_allclose(family.mean(predictor, class_axis=0)[:, 0], mean)
    assert_allclose(evaluate(Response.of(family, outputs, y, weights), predictor)[1].sum(axis=1), 0, atol=1e-12)


@pytest.mark.parametrize("size", [-1e4, 1e4])
def test_a_wild_predictor_has_a_finite_and_larger_loss(response, predictor, size):
    loss, gradient = evaluate(response, size * predictor)
    assert evaluate(response, predictor)[0] < loss < np.inf
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize("classes", [2, 4])
def test_log_probabilities_do_not_underflow(classes):
    family = family_for_classes(classes)
    scores = np.random.default_rng(0).normal(size=(5, family.outputs(classes)))
    assert_allclose(np.exp(family.log_probabilities(scores)), family.predict(scores))
    assert np.isfinite(family.log_probabilities(1e4 * scores)).all()


def test_families_are_told_apart_and_can_be_made_again():
    assert len(set(EVERY_FAMILY)) == len(EVERY_FAMILY)
    assert family_named("gaussian") != family_named("poisson")
    for family in EVERY_FAMILY:
        assert family and family == family_named(family.name, **family.parameters) == pickle.loads(pickle.dumps(family))


def test_bad_requests_are_explained():
    with pytest.raises(InputError, match="family must be one of 'gaussian'"):
        family_named("normal")
    with pytest.raises(InputError, match=r"poisson family has no power.*'tweedie'"):
        family_named("poisson", power=1.5)
    with pytest.raises(InputError, match="Use family='multinomial'"):
        family_named("binomial").outputs(3)


@settings(derandomize=True, deadline=None)
@given(st.floats(-700, 600), st.floats(0, 1, allow_subnormal=False))
def test_elementary_functions_agree_with_the_c_library(exponent, share):
    assert elementary.exp(exponent) == pytest.approx(math.exp(exponent), rel=2e-13, abs=0)
    assert elementary.log1p(share) == pytest.approx(math.log1p(share), rel=1e-14, abs=0)
