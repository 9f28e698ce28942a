import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from riata.errors import InputError
from riata.survival.concordance import concordance
from riata.survival.curves import censoring_distribution
from riata.survival.outcome import STOP, as_outcome


@pytest.mark.parametrize(
    ("entry", "weighted", "pairs"),
    [
        ("plain", False, (731.5, 1061)),
        ("plain", True, (1703.875, 2408.25)),
        ("late", False, (500.5, 749)),
        ("late", True, (1166.125, 1714.75)),
    ],
)
def test_pairs_equal_those_of_r(cohort, entry, weighted, pairs):
    assert concordance(getattr(cohort, entry), cohort.risk, cohort.weights if weighted else None) == pairs


def test_harrell_and_uno_equal_scikit_survival(cohort):
    outcome = cohort.plain
    assert concordance(outcome, cohort.risk).value == pytest.approx(0.6894439208294062, rel=1e-12)
    with np.errstate(divide="ignore"):
        inverse = censoring_distribution(outcome).at(outcome[:, STOP]) ** -2
    uno = concordance(outcome, cohort.risk, event_weights=inverse, limit=15)
    assert uno.value == pytest.approx(0.6668584029358691, rel=1e-12)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 40), st.integers(1, 70))
def test_many_weightings_equal_a_count_of_all_pairs(seed, rows, samples):
    rng = np.random.default_rng(seed)
    stop, event, risk = rng.integers(1, 9, rows), rng.random(rows) < 0.6, rng.integers(-3, 4, rows)
    start = rng.integers(0, stop)
    weights, factors = rng.poisson(1, (samples, rows)), rng.random((samples, rows))
    time = stop[:, None]
    comparable = event[:, None] & (time < 7) & (start < time) & ((stop > time) | ((stop == time) & ~event))
    concordant = comparable * (np.sign(risk[:, None] - risk) + 1) / 2
    expected = [np.einsum("si,ij,sj->s", weights * factors, pairs, weights) for pairs in (concordant, comparable)]
    outcome = as_outcome(np.column_stack([start, stop, event]), needs_event=False)
    assert_allclose(concordance(outcome, risk, weights, event_weights=factors, limit=7), expected, atol=1e-12)


def test_only_rounding_ties_risks_whatever_their_scale():
    outcome = as_outcome([[1, 1], [2, 1]])
    assert concordance(outcome, np.array([0.1 + 0.2, 0.3])).value == 0.5
    assert concordance(outcome, np.array([2e-30, 1e-30])).value == 1


def test_no_pairs_give_nan_and_a_missing_risk_is_refused():
    outcome = as_outcome([[1, 0], [2, 1]])
    assert np.isnan(concordance(outcome, np.array([1, 2])).value)
    with pytest.raises(InputError, match="one risk for each row"):
        concordance(outcome, np.array([1, np.nan]))
