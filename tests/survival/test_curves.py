import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from riata.survival.curves import (
    StepFunction,
    censoring_distribution,
    kaplan_meier,
    kaplan_meier_interval,
    nelson_aalen,
    number_at_risk,
)
from riata.survival.outcome import as_outcome

TIMES = [3, 10, 17]
# From R's survfit(conf.type="log-log", robust=FALSE): survival, its limits, the cumulative hazard, the number at risk.
SURVFIT = {
    ("plain", False): (
        [0.896967655, 0.6439175569, 0.2796507982],
        [0.7848212571, 0.4979886511, 0.1464968106],
        [0.9523747342, 0.7573544142, 0.4294265068],
        [0.1067834681, 0.4301311655, 1.207295478],
        [53, 31, 9],
    ),
    ("plain", True): (
        [0.90192257, 0.631313574, 0.2523447888],
        [0.8167907192, 0.514249431, 0.1453650156],
        [0.948708129, 0.7275245818, 0.3741299806],
        [0.1014417705, 0.4479605597, 1.292586408],
        [79.5, 47, 13.5],
    ),
    ("late", False): (
        [0.7792207792, 0.508936027, 0.2207256695],
        [0.5723709992, 0.3450860395, 0.1101379368],
        [0.894463658, 0.6513005911, 0.3553247989],
        [0.2392607393, 0.6521124408, 1.430599504],
        [28, 28, 9],
    ),
    ("late", True): (
        [0.800273264, 0.5031152856, 0.20060626],
        [0.6453469631, 0.3724341312, 0.1117210965],
        [0.8928438923, 0.6201711582, 0.3080799942],
        [0.2147196604, 0.6617221102, 1.508663488],
        [44, 43, 13.5],
    ),
}


@pytest.mark.parametrize(("entry", "weighted"), SURVFIT)
def test_curves_equal_survfit(cohort, entry, weighted):
    outcome, weights = getattr(cohort, entry), cohort.weights if weighted else None
    curves = kaplan_meier(outcome, weights), *kaplan_meier_interval(outcome, weights), nelson_aalen(outcome, weights)
    found = [curve.at(TIMES) for curve in curves] + [number_at_risk(outcome, TIMES, weights)]
    assert_allclose(found, SURVFIT[entry, weighted], rtol=1e-9)


def test_censoring_equals_scikit_survival(cohort):
    expected = [0.9290561690832144, 0.7247304591161924, 0.3575888238173147]
    assert_allclose(censoring_distribution(cohort.plain).at(TIMES), expected, rtol=1e-12)


def test_survival_times_censoring_is_the_share_still_followed(cohort):
    times, weights = np.arange(21), cohort.weights
    product = kaplan_meier(cohort.plain, weights).before(times) * censoring_distribution(cohort.plain, weights).before(
        times
    )
    assert_allclose(product, number_at_risk(cohort.plain, times, weights) / weights.sum(), atol=1e-14)


def test_an_event_at_time_zero_counts_and_a_row_of_no_weight_does_not():
    outcome, weights = as_outcome([[0, 1], [1, 1], [5, 0]]), np.array([1.0, 1, 0])
    assert_array_equal(kaplan_meier(outcome, weights).at([0, 1, 9]), [0.5, 0, 0])
    assert [limit.at(1) for limit in kaplan_meier_interval(outcome, weights)] == [0, 0]
    assert censoring_distribution(outcome, weights).at(9) == 1


def test_a_step_is_taken_at_its_time():
    curves = StepFunction(np.array([1.0, 2]), np.array([[0.8, 0.5], [0.6, 0.1]]), 1.0)
    assert_array_equal(curves.at([0, 1, 2, 3]), [[1, 0.8, 0.5, 0.5], [1, 0.6, 0.1, 0.1]])
    assert_array_equal(curves.before(2), [0.8, 0.6])
