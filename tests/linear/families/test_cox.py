"""The partial likelihood and its derivatives, against their definitions."""

import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import logsumexp, softmax

from riata.linear.design import coupling
from riata.linear.design import rows as passes
from riata.linear.families import elementary
from riata.linear.families.baseline_hazard import log_baseline_hazards
from riata.linear.families.cox import Cox
from riata.linear.families.risk_sets import RiskSets


@st.composite
def problems(draw):
    random = np.random.default_rng(draw(st.integers(0, 10_000)))
    rows, times = draw(st.integers(1, 60)), draw(st.sampled_from([1, 4, 1000]))
    stop = random.integers(0, times, rows).astype(float)
    start = np.where(
        random.random(rows) < draw(st.sampled_from([0, 0.5, 1])), stop - random.integers(1, times + 1, rows), -np.inf
    )
    outcome = np.column_stack(
        [start, stop, random.random(rows) < 0.7, random.integers(0, draw(st.integers(1, 4)), rows)]
    )
    weights = random.choice([0, 0.5, 1, 3], rows)
    outcome[0, 2] = weights[0] = 1
    predictor = random.normal(size=rows) * draw(st.sampled_from([1, 40, 2000]))
    return outcome, weights, predictor, draw(st.sampled_from(["efron", "breslow"]))


def terms(outcome, weights, ties):
    """Each term's stratum, time, weight, and the weight that it gives to each row."""
    start, stop, event, strata = outcome.T
    died = (event == 1) & (weights > 0)
    for stratum, time in sorted(set(zip(strata[died], stop[died], strict=True))):
        at_risk, tied = (
            (strata == stratum) & (start < time) & (time <= stop),
            died & (strata == stratum) & (stop == time),
        )
        for k in range(tied.sum()):
            shares = weights * (at_risk - tied * k / tied.sum() * (ties == "efron"))
            yield stratum, time, weights[tied].mean(), shares, shares[tied].sum()


@settings(derandomize=True, deadline=None, max_examples=150)
@given(problems(), st.booleans())
def test_the_loss_and_its_derivatives_are_those_of_the_definition(problem, as_sparse):
    outcome, weights, predictor, ties = problem
    loss, gradient = -(weights * outcome[:, 2]) @ predictor, -weights * outcome[:, 2]
    hessian = np.zeros((len(weights), len(weights)))
    for _, _, weight, shares, perfect in terms(outcome, weights, ties):
        with np.errstate(divide="ignore"):
            exponents = predictor + np.log(shares)
        chances = softmax(exponents)
        loss, gradient = loss + weight * (logsumexp(exponents) - np.log(perfect)), gradient + weight * chances
        hessian += weight * (np.diag(chances) - np.outer(chances, chances))
    identity = sparse.eye_array(len(weights), format="csr") if as_sparse else np.eye(len(weights))
    block, point = passes.Block.of(identity, outcome, weights, Cox(ties)), np.append(predictor, 0)[None]
    losses, gradients = passes.evaluate(point, block)
    assert losses[0] - block.response.saturated_loss() == pytest.approx(loss, rel=1e-11, abs=1e-9)
    assert_allclose(gradients[0, :-1], gradient, atol=1e-10)
    own, _, coupled = block.response.curvature(predictor[None].copy())
    coupling.subtract_coupling(coupled, block.design, exact := block.design.cross(own[0], block.design))
    assert_allclose(exact[:-1, :-1], hessian, atol=1e-10)
    excess = passes.hessian(point, [np.arange(len(weights))], block) - exact
    assert np.linalg.eigvalsh(excess).min() > -1e-10


@pytest.mark.parametrize("digits", [1, 9])
def test_the_solvers_hessian_has_few_terms_and_is_close(digits):
    random = np.random.default_rng(0)
    X, stops = random.normal(size=(2000, 3)), random.exponential(size=2000).round(digits)
    outcome = np.column_stack([np.full(2000, -np.inf), stops, random.random(2000) < 0.7, X[:, 2] > 0])
    X[:, 2] = outcome[:, 3]
    block, point = passes.Block.of(X, outcome, np.ones(2000), Cox()), np.array([[1.0, -0.5, 0, 0]])
    own, _, coupled = block.response.curvature(block.design.multiply(point))
    coupling.subtract_coupling(coupled, block.design, exact := block.design.cross(own[0], block.design))
    coarse = passes.hessian(point, [np.arange(3)], block)
    assert len(coupled.coarsened().scales) < len(coupled.scales) / 8
    assert_allclose(coarse, exact, atol=2e-3 * exact[0, 0])
    assert not coarse[2].any()


@settings(derandomize=True, deadline=None)
@given(problems())
def test_the_baseline_hazard_is_that_of_the_definition(problem):
    outcome, weights, predictor, ties = problem
    found = log_baseline_hazards(outcome[:, :3], weights, predictor, ties, outcome[:, 3].astype(int))
    totals, expected = np.full(len(found), -np.inf), {}
    for stratum, time, weight, shares, _ in terms(outcome, weights, ties):
        step = np.log(weight) - logsumexp(predictor[shares > 0], b=shares[shares > 0])
        expected[int(stratum), time] = totals[int(stratum)] = np.logaddexp(totals[int(stratum)], step)
    steps = {(k, time): value for k, own in enumerate(found) for time, value in zip(own.times, own.values, strict=True)}
    assert steps == pytest.approx(expected, abs=1e-9)


def test_the_hessian_does_not_depend_on_how_the_columns_are_cut(monkeypatch):
    random = np.random.default_rng(0)
    outcome = np.column_stack([np.full(50, -np.inf), random.random(50), np.ones(50)])
    block, point = (
        passes.Block.of(random.normal(size=(50, 21)), outcome, np.ones(50), Cox()),
        random.normal(size=(1, 22)),
    )
    whole = passes.hessian(point, [np.arange(21)], block)
    monkeypatch.setattr(coupling, "_CHUNK_ENTRIES", 1)
    assert_allclose(passes.hessian(point, [np.arange(21)], block), whole, atol=1e-11)


def test_late_entry_takes_n_log_n_room():
    start = np.random.default_rng(0).random(4096)
    outcome = np.column_stack([start, start + np.random.default_rng(1).random(4096), np.ones(4096), np.zeros(4096)])
    sets = RiskSets.of(outcome, np.ones(4096), efron=True)
    assert len(sets.rows) <= 2 * 4096 and len(sets.entries) <= 13 * 4096


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-300, 1e300))
def test_the_logarithm_agrees_with_the_c_library(value):
    assert elementary.log(value) == pytest.approx(math.log(value), rel=1e-14, abs=1e-15)


def test_the_baseline_hazard_loads_no_numba():
    code = "import sys, riata.linear.families.baseline_hazard; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
